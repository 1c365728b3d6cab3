# What `cmake --install` gives, and the component "wheel", which is the Python package's share.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The command describes itself, so these two cannot drift from its options.
set(man_page ${PROJECT_BINARY_DIR}/farout.1)
set(completion ${PROJECT_BINARY_DIR}/farout.bash)
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT ${man_page} ${completion}
    COMMAND farout-command --man-page > ${man_page}
    COMMAND farout-command --bash-completion > ${completion}
    DEPENDS farout-command VERBATIM)
  add_custom_target(farout-manual ALL DEPENDS ${man_page} ${completion})
endif()

# Further arguments go to install().
function(farout_install_manual man_folder data_folder)
  if(TARGET farout-manual)
    install(FILES ${man_page} DESTINATION ${man_folder}/man1 ${ARGN})
    install(FILES ${completion} DESTINATION ${data_folder}/bash-completion/completions
      RENAME farout ${ARGN})
  endif()
endfunction()

# The linker flags that the static library needs, so that its users need not find the packages.
function(farout_static_flags result)
  set(flags "")
  set(last "")
  get_target_property(libraries farout LINK_LIBRARIES)
  foreach(library ${libraries})
    if(library STREQUAL "Threads::Threads")
      list(APPEND flags -pthread)
      continue()
    elseif(library STREQUAL "CUDA::cudart_static")
      list(APPEND last -lrt -ldl)
    endif()
    if(TARGET ${library})
      get_target_property(library ${library} LOCATION)
    endif()
    if(IS_ABSOLUTE ${library})
      cmake_path(GET library PARENT_PATH folder)
      if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND flags -L${folder})
      endif()
      string(REGEX REPLACE ".*/lib([^/]+)\\.(a|so[.0-9]*)$" "\\1" library ${library})
    endif()
    list(APPEND flags -l${library})
  endforeach()
  list(APPEND flags ${last})
  list(REMOVE_DUPLICATES flags)
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# ---- For C and the shell ----

install(FILES include/farout.h TYPE INCLUDE)
install(TARGETS farout farout-shared farout-command)
farout_install_manual(${CMAKE_INSTALL_MANDIR} ${CMAKE_INSTALL_DATADIR})

# Both descriptions find the prefix from their own place, so an installed tree can be moved.
farout_static_flags(static_flags)
list(JOIN static_flags " " static_words)
file(RELATIVE_PATH headers_from_libraries
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH command_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
set(package ${PROJECT_BINARY_DIR}/package)
configure_file(cmake/farout.pc.in ${package}/farout.pc @ONLY)
configure_file(cmake/farout-config.cmake.in ${package}/farout-config.cmake @ONLY)
write_basic_package_version_file(${package}/farout-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${package}/farout.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${package}/farout-config.cmake ${package}/farout-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/farout)

# ---- For Python ----

# A wheel cannot hold links, so the library goes in under its plain name alone.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:farout-shared> DESTINATION farout/lib RENAME libfarout.so ${in_wheel})
install(TARGETS farout-command DESTINATION farout/lib ${in_wheel})
if(SKBUILD)
  farout_install_manual(${SKBUILD_DATA_DIR}/share/man ${SKBUILD_DATA_DIR}/share ${in_wheel})
  # The library is copied as it was linked, so it must not search the folders of the build.
  set_target_properties(farout-shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  set_target_properties(farout-shared farout-command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  # The prefix is a temporary folder, where anyone could later put a module for us to load.
  get_source_file_property(definitions src/io/module.c COMPILE_DEFINITIONS)
  string(REPLACE ${CMAKE_INSTALL_PREFIX} /usr/local definitions "${definitions}")
  set_source_files_properties(src/io/module.c PROPERTIES COMPILE_DEFINITIONS "${definitions}")
endif()
