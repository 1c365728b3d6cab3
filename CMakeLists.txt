cmake_minimum_required(VERSION 3.22)
project(farout VERSION 0.2.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(FAROUT_WERROR "Treat warnings as errors" OFF)
option(FAROUT_SANITIZE "Check memory accesses and undefined behaviour; or, if \"thread\", data races" OFF)
option(FAROUT_EXTRAS "Build the C tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})

# Without -ffp-contract=off a compiler may fuse a multiply and an add, and change the answer.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno;-Wall;-Wextra;-Wshadow;-Wvla>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  "$<$<AND:$<COMPILE_LANGUAGE:C>,$<BOOL:${FAROUT_WERROR}>>:-Werror>")
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)

if(FAROUT_SANITIZE)
  if(FAROUT_SANITIZE STREQUAL "thread")
    set(sanitizers -fsanitize=thread)
  else()
    set(sanitizers -fsanitize=address,undefined)
  endif()
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX>:${sanitizers};-fno-sanitize-recover=all;-fno-omit-frame-pointer;-g1>")
  add_link_options(${sanitizers})
endif()

find_package(Threads REQUIRED)
include(cmake/embed.cmake)

add_library(farout STATIC)
target_include_directories(farout PUBLIC include PRIVATE src)
target_link_libraries(farout PRIVATE Threads::Threads m)

find_package(ZLIB REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
target_include_directories(farout SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
target_link_libraries(farout PRIVATE ZLIB::ZLIB ${ZSTD_LIBRARY})

# Two layers have optional parts, and choose their own sources.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER sources EXCLUDE REGEX "^src/(formats|device)/")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(src/outlier/multiscale/packet_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(
    src/outlier/multiscale/packet_avx512.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq")
else()
  list(FILTER sources EXCLUDE REGEX "/packet_avx")
endif()
target_sources(farout PRIVATE ${sources})
include(src/formats/sources.cmake)
include(src/device/sources.cmake)
include(src/result/page/embed.cmake)

# This changes no value; it lets loops that choose between values be vectorised.
file(GLOB sources src/metric/pair_group.c src/table/*.c)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

# Compiling with a sanitizer takes longer than running most files does, so only those that loop over
# rows are optimised.
if(FAROUT_SANITIZE)
  set(folders base clustering/dbscan device/cpu device/keyed formats/csv io/spill metric
    outlier/multiscale pairwise search table)
  list(JOIN folders | folders)
  set(FAROUT_OPTIMIZED "src/(${folders})/|/(decide|values)\\.c"
    CACHE STRING "The library's files that are optimised under a sanitizer, as a regular expression")
  get_target_property(sources farout SOURCES)
  list(FILTER sources EXCLUDE REGEX "${FAROUT_OPTIMIZED}|\\.cu$")
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -O0)
  # The float64 routines' loops test the type and the metric for each value unless they are split.
  set_property(SOURCE src/outlier/brute.c src/metric/pair_group.c APPEND PROPERTY COMPILE_OPTIONS -O3)
endif()

# The same objects. Linking the static library brings in what they depend on.
add_library(farout-shared SHARED $<TARGET_OBJECTS:farout>)
target_include_directories(farout-shared INTERFACE include)
target_link_libraries(farout-shared PRIVATE farout)
target_link_options(farout-shared PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map LINKER:--as-needed)
set_target_properties(farout-shared PROPERTIES
  OUTPUT_NAME farout LINKER_LANGUAGE C VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# A program that may use the library's internal headers too.
function(farout_add_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE farout Threads::Threads m rt) # timers, before glibc 2.34
  target_link_options(${name} PRIVATE LINKER:--as-needed)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(farout-cli OBJECT ${sources})
target_include_directories(farout-cli PRIVATE include src)
farout_add_program(farout-command cli/main.c $<TARGET_OBJECTS:farout-cli>)
set_target_properties(farout-command PROPERTIES OUTPUT_NAME farout)

# The names that the installed package gives them.
add_library(farout::farout ALIAS farout-shared)
add_library(farout::static ALIAS farout)
add_executable(farout::command ALIAS farout-command)
include(cmake/install.cmake)
include(cli/mpi/program.cmake)

if(FAROUT_EXTRAS)
  file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.c)
  foreach(source ${benchmarks})
    get_filename_component(name ${source} NAME_WE)
    farout_add_program(bench-${name} ${source})
  endforeach()

  farout_add_program(python-keywords scripts/python_keywords.c)

  # The examples see only what any other user of the library does.
  foreach(name detect parcels)
    add_executable(example-${name} examples/${name}.c)
    target_link_libraries(example-${name} PRIVATE farout-shared m)
  endforeach()

  enable_testing()
  add_subdirectory(tests)
endif()
