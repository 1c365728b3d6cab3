# The readers that rest on libraries. One whose library is not found, or whose option is off, is
# left out, and the command then says what to install when it meets such a file.
include(GNUInstallDirs)
include(CheckLanguage)
find_package(PkgConfig QUIET)

set(formats ${CMAKE_CURRENT_LIST_DIR})
set(FAROUT_MODULE_FOLDER ${CMAKE_INSTALL_LIBDIR}/farout)
foreach(reader ARROW DELTA ECSV FITS HDF5 MAT NPZ VOTABLE)
  option(FAROUT_${reader} "Build the ${reader} reader if its library is found" ON)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS ${formats}/*.c ${formats}/*/*.c)
list(FILTER sources EXCLUDE REGEX "/(delta[^/]*|ecsv[^/]*|votable[^/]*|fits.c|zip.c)$")
target_sources(farout PRIVATE ${sources})
target_link_libraries(farout PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/io/module.c PROPERTIES COMPILE_DEFINITIONS
  "FAROUT_INSTALL_PREFIX=\"${CMAKE_INSTALL_PREFIX}\";FAROUT_MODULE_FOLDER=\"${FAROUT_MODULE_FOLDER}\"")

# Defines the target farout::`name` if the library is found. Further arguments are subfolders to try.
function(farout_find_library name header library package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name}_HINT QUIET ${package})
  endif()
  find_path(${name}_HEADERS ${header} HINTS ${${name}_HINT_INCLUDE_DIRS} PATH_SUFFIXES ${ARGN})
  find_library(${name}_FILE ${library} HINTS ${${name}_HINT_LIBRARY_DIRS} PATH_SUFFIXES ${ARGN})
  if(${name}_HEADERS AND ${name}_FILE)
    add_library(farout::${name} UNKNOWN IMPORTED)
    set_target_properties(farout::${name} PROPERTIES
      IMPORTED_LOCATION ${${name}_FILE} INTERFACE_INCLUDE_DIRECTORIES ${${name}_HEADERS})
  endif()
endfunction()

# Builds `stem`*.c into farout itself, if the small library `name` has been found.
function(farout_add_reader stem name definition)
  if(TARGET farout::${name})
    file(GLOB sources CONFIGURE_DEPENDS ${formats}/${stem}*.c)
    target_sources(farout PRIVATE ${sources})
    target_include_directories(farout SYSTEM PRIVATE ${${name}_HEADERS})
    target_link_libraries(farout PRIVATE ${${name}_FILE})
    set_property(SOURCE ${formats}/registry.c ${formats}/lake/open.c
      APPEND PROPERTY COMPILE_DEFINITIONS ${definition})
  endif()
endfunction()

# Takes the arguments of install(), but for the destination.
function(farout_install_with_modules)
  install(${ARGN} DESTINATION ${FAROUT_MODULE_FOLDER})
  install(${ARGN} DESTINATION farout/lib COMPONENT wheel EXCLUDE_FROM_ALL)
endfunction()

# farout-`name`.so, which lies beside the command and is loaded when a file needs it.
function(farout_add_module name library)
  add_library(farout-${name} MODULE ${ARGN} ${PROJECT_SOURCE_DIR}/src/base/error.c)
  target_include_directories(farout-${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(farout-${name} PRIVATE ${library} Threads::Threads)
  set_target_properties(farout-${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  farout_install_with_modules(TARGETS farout-${name})
  add_dependencies(farout-modules farout-${name})
endfunction()
add_custom_target(farout-modules)
add_dependencies(farout farout-modules)

if(FAROUT_VOTABLE)
  farout_find_library(expat expat.h expat expat)
endif()
farout_add_reader(astro/votable expat FAROUT_HAVE_EXPAT)

if(FAROUT_ECSV)
  farout_find_library(yaml yaml.h yaml yaml-0.1)
endif()
farout_add_reader(astro/ecsv yaml FAROUT_HAVE_YAML)

if(FAROUT_DELTA)
  farout_find_library(jansson jansson.h jansson jansson)
endif()
farout_add_reader(lake/delta jansson FAROUT_HAVE_JANSSON)

if(FAROUT_NPZ)
  farout_find_library(zip zip.h zip libzip)
endif()
if(TARGET farout::zip)
  farout_add_module(zip farout::zip ${formats}/npy/zip.c)
endif()

if(FAROUT_FITS)
  farout_find_library(cfitsio fitsio.h cfitsio cfitsio cfitsio)
endif()
if(TARGET farout::cfitsio)
  farout_add_module(fits farout::cfitsio ${formats}/astro/fits.c)
endif()

if(FAROUT_MAT)
  farout_find_library(matio matio.h matio matio)
endif()
if(TARGET farout::matio)
  farout_add_module(mat "farout::matio;ZLIB::ZLIB"
    ${formats}/records/mat/mat.c ${formats}/records/mat/mat_check.c)
endif()

if(FAROUT_HDF5)
  farout_find_library(hdf5 hdf5.h hdf5 hdf5-serial hdf5/serial)
endif()
if(TARGET farout::hdf5)
  # A build of HDF5 for MPI has headers that do not compile without MPI's.
  include(CheckCSourceCompiles)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_LIBRARIES farout::hdf5)
  check_c_source_compiles("#include <hdf5.h>
    int main(void) { return H5open() + H5O_INFO_BASIC; }" FAROUT_HDF5_WORKS)
  cmake_pop_check_state()
  if(FAROUT_HDF5_WORKS)
    file(GLOB hdf5_sources CONFIGURE_DEPENDS ${formats}/records/hdf5/*.c)
    farout_add_module(hdf5 "farout::hdf5;m" ${hdf5_sources})
  else()
    unset(FAROUT_HDF5_WORKS CACHE)
  endif()
endif()

if(FAROUT_ARROW)
  include(${formats}/arrow/module/arrow.cmake)
endif()
if(TARGET farout-arrow)
  include(${PROJECT_SOURCE_DIR}/src/io/s3/s3.cmake)
endif()

# A module from an earlier configuration would still be found.
foreach(name arrow fits hdf5 mat s3 zip)
  if(NOT TARGET farout-${name})
    file(REMOVE ${PROJECT_BINARY_DIR}/farout-${name}.so)
    message(STATUS "Building without the ${name} module; see docs/install.md")
  endif()
endforeach()
