cmake_minimum_required(VERSION 3.22)
project(farout VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(FAROUT_WERROR "Treat warnings as errors" OFF)

# Without -ffp-contract=off a compiler may fuse a multiply and an add, and change the answer.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno;-Wall;-Wextra;-Wshadow;-Wvla>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  "$<$<AND:$<COMPILE_LANGUAGE:C>,$<BOOL:${FAROUT_WERROR}>>:-Werror>")
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)

find_package(Threads REQUIRED)

add_library(farout STATIC)
target_include_directories(farout PUBLIC include PRIVATE src)
target_link_libraries(farout PRIVATE Threads::Threads m)

# Each layer adds its own sources and dependencies to the library.
foreach(layer base table device search outlier report)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/sources.cmake)
    include(src/${layer}/sources.cmake)
  endif()
endforeach()
