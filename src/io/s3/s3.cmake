# Adds the S3 module, if the Arrow that was found has that file system. Newer releases keep it in a
# library of its own.
set(s3_libraries ${arrow_library})
if(s3_library)
  list(PREPEND s3_libraries ${s3_library})
endif()

file(STRINGS ${arrow_headers}/arrow/util/config.h arrow_has_s3 REGEX "^#define ARROW_S3$")
if(arrow_has_s3)
  farout_add_module(s3 "${s3_libraries}" ${CMAKE_CURRENT_LIST_DIR}/s3.cpp)
  target_include_directories(farout-s3 SYSTEM PRIVATE ${arrow_headers})
  target_compile_options(farout-s3 PRIVATE -Wall -Wextra $<$<BOOL:${FAROUT_WERROR}>:-Werror>)
  set_target_properties(farout-s3 PROPERTIES CXX_STANDARD 20)
endif()
