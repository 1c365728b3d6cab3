# Each tests/AREA/test_NAME.c is one program, which CTest knows as AREA-NAME. The other C files of
# its folder are linked into it.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(test ${tests})
  get_filename_component(area ${test} DIRECTORY)
  string(REGEX REPLACE "/test_(.*)\\.c$" "-\\1" name ${test})
  file(GLOB helpers CONFIGURE_DEPENDS ${area}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  farout_add_program(test-${name} ${test} ${helpers})
  target_include_directories(test-${name} PRIVATE .)
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

# Used by the Python tests of the file formats.
farout_add_program(dump-reader formats/dump.c)

# The whole command runs inside this test, whose wrappers stand between it and the C library.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS commands/inject.c)
file(STRINGS commands/inject.c wrapped REGEX "^WRAP\\(")
list(TRANSFORM wrapped REPLACE "^[^,]*, ([a-z0-9_]+),.*" "\\1")
list(APPEND wrapped main farout_signals_catch)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_sources(test-commands-faults PRIVATE
  $<TARGET_OBJECTS:farout-command> $<TARGET_OBJECTS:farout-cli>)
add_dependencies(test-commands-faults farout-command)
target_link_options(test-commands-faults PRIVATE ${wrapped})
target_compile_definitions(test-commands-faults PRIVATE SEEDS="${PROJECT_SOURCE_DIR}/fuzz/seeds")

# This one stands between the library and OpenCL, if that is built in.
foreach(property COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
  set_property(TARGET test-device-opencl_faults APPEND
    PROPERTY ${property} $<TARGET_PROPERTY:farout,${property}>)
endforeach()

# Fails until `make keywords` has been run after a change to the option table.
add_test(NAME python-keywords COMMAND sh -c
  "$<TARGET_FILE:python-keywords> | diff ${PROJECT_SOURCE_DIR}/python/farout/_keywords.py -")
