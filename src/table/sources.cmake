file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c ${CMAKE_CURRENT_LIST_DIR}/text/*.c)
target_sources(farout PRIVATE ${sources})

# This changes no value; it lets loops that choose between values be vectorised.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/summary.c ${CMAKE_CURRENT_LIST_DIR}/table.c
  PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

find_package(ZLIB REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
target_include_directories(farout SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
target_link_libraries(farout PRIVATE ZLIB::ZLIB ${ZSTD_LIBRARY})

include(${CMAKE_CURRENT_LIST_DIR}/formats/sources.cmake)
