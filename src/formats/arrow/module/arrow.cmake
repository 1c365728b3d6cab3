# Finds libarrow and libparquet, inside a pyarrow wheel or else on the system, and adds their module.
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)
  return()
endif()

set(FAROUT_PYARROW "" CACHE PATH "The folder of the pyarrow package; by default Python is asked")
set(wheel ${FAROUT_PYARROW})
foreach(python ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/.venv/bin/python python3)
  if(NOT wheel)
    execute_process(
      COMMAND ${python} -c
        "import importlib.util as u; print(u.find_spec('pyarrow').submodule_search_locations[0])"
      OUTPUT_VARIABLE wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
endforeach()

# Copies pyarrow's lib`name` into the build, to be installed with the modules, so that they work
# whatever becomes of that pyarrow. A process may load another Arrow too, and the loader tells
# libraries apart by name, so "lib" becomes "fo-" in the copies' names. The new names are as long as
# the old, and so nothing else in the files moves.
function(farout_copy_arrow_library name result)
  file(GLOB versions ${wheel}/lib${name}.so.*)
  set(copy "")
  if(versions)
    list(GET versions 0 original)
    string(REGEX REPLACE ".*/lib" "${PROJECT_BINARY_DIR}/fo-" copy ${original})
    if(${original} IS_NEWER_THAN ${copy})
      execute_process(
        COMMAND env LC_ALL=C sed -E "s/lib(arrow|arrow_s3|parquet)[.]so[.]/fo-\\1.so./g" ${original}
        OUTPUT_FILE ${copy}.new COMMAND_ERROR_IS_FATAL ANY)
      file(RENAME ${copy}.new ${copy})
    endif()
    farout_install_with_modules(PROGRAMS ${copy})
  endif()
  set(${result} ${copy} PARENT_SCOPE)
endfunction()

file(GLOB wheel_parquet ${wheel}/libparquet.so.*)
if(wheel_parquet AND EXISTS ${wheel}/include/parquet)
  farout_copy_arrow_library(arrow arrow_library)
  farout_copy_arrow_library(parquet parquet_library)
  farout_copy_arrow_library(arrow_s3 s3_library)
  set(arrow_headers ${wheel}/include)
  file(GLOB_RECURSE notices ${wheel}-*.dist-info/LICENSE.txt ${wheel}-*.dist-info/NOTICE.txt)
  foreach(notice ${notices})
    cmake_path(GET notice FILENAME name)
    farout_install_with_modules(FILES ${notice} RENAME ARROW-${name})
  endforeach()
else()
  farout_find_library(arrow arrow/api.h arrow arrow)
  farout_find_library(parquet parquet/arrow/reader.h parquet parquet)
  if(NOT TARGET farout::arrow OR NOT TARGET farout::parquet)
    return()
  endif()
  farout_find_library(arrow_s3 arrow/api.h arrow_s3 arrow)
  set(arrow_library ${arrow_FILE})
  set(parquet_library ${parquet_FILE})
  set(s3_library ${arrow_s3_FILE})
  set(arrow_headers ${arrow_HEADERS})
endif()
set(arrow_libraries ${parquet_library} ${arrow_library})

# A compiler or a release of Arrow that is too old must cost this reader only, not the build, unless
# even a warning is to fail that.
enable_language(CXX)
set(arrow_sources ${CMAKE_CURRENT_LIST_DIR}/UnifiedSource.cpp)
if(NOT FAROUT_WERROR AND NOT FAROUT_ARROW_CHECKED STREQUAL "${arrow_libraries}")
  try_compile(arrow_works ${PROJECT_BINARY_DIR}/arrow-check
    SOURCES ${CMAKE_CURRENT_LIST_DIR}/arrow_check.cpp ${arrow_sources}
    CMAKE_FLAGS
      "-DINCLUDE_DIRECTORIES=${arrow_headers};${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/src"
    LINK_LIBRARIES ${arrow_libraries}
    CXX_STANDARD 20)
  if(NOT arrow_works)
    return()
  endif()
  set(FAROUT_ARROW_CHECKED "${arrow_libraries}" CACHE INTERNAL "")
endif()

farout_add_module(arrow "${arrow_libraries}" ${arrow_sources})
target_include_directories(farout-arrow SYSTEM PRIVATE ${arrow_headers})
target_compile_options(farout-arrow PRIVATE
  -Wall -Wextra -Wno-deprecated-declarations $<$<BOOL:${FAROUT_WERROR}>:-Werror>)
set_target_properties(farout-arrow PROPERTIES CXX_STANDARD 20 CXX_VISIBILITY_PRESET hidden)
