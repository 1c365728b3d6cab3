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

# A wheel has only the libraries' versioned names.
file(GLOB wheel_arrow ${wheel}/libarrow.so.*)
file(GLOB wheel_parquet ${wheel}/libparquet.so.*)
if(wheel_arrow AND wheel_parquet AND EXISTS ${wheel}/include/parquet)
  list(GET wheel_arrow 0 wheel_arrow)
  list(GET wheel_parquet 0 wheel_parquet)
  set(arrow_libraries ${wheel_parquet} ${wheel_arrow})
  set(arrow_headers ${wheel}/include)
else()
  farout_find_library(arrow arrow/api.h arrow arrow)
  farout_find_library(parquet parquet/arrow/reader.h parquet parquet)
  if(NOT TARGET farout::arrow OR NOT TARGET farout::parquet)
    return()
  endif()
  set(arrow_libraries ${parquet_FILE} ${arrow_FILE})
  set(arrow_headers ${arrow_HEADERS})
endif()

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
