# protobuf-c is linked statically where it can be, so that a wheel or a bundle needs no package.
include(CheckCSourceCompiles)

# Sets result to what links protobuf-c into a shared library, or into a program.
function(polyop_protobuf_c_libraries result)
  set(${result} ${POLYOP_PROTOBUF_C} PARENT_SCOPE)
  cmake_path(REPLACE_FILENAME POLYOP_PROTOBUF_C libprotobuf-c.a OUTPUT_VARIABLE archive)
  if(NOT can_hide_symbols OR NOT EXISTS ${archive})
    return()
  endif()

  # Debian's is compiled for programs, and fits a shared library only once its symbols are hidden.
  # Another system's may not fit at all.
  set(libraries ${archive} -Wl,--exclude-libs,libprotobuf-c.a)
  set(CMAKE_REQUIRED_LIBRARIES ${libraries})
  set(CMAKE_REQUIRED_FLAGS -fPIC)
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared -Wl,-z,text)
  set(CMAKE_REQUIRED_QUIET ON)
  check_c_source_compiles("const char *protobuf_c_version(void);
                           int main(void) { return *protobuf_c_version(); }"
                          POLYOP_PROTOBUF_C_IS_STATIC)
  if(POLYOP_PROTOBUF_C_IS_STATIC)
    set(${result} ${libraries} PARENT_SCOPE)
  endif()
endfunction()

# Its licence asks that a binary which holds it comes with its notice.
function(polyop_install_protobuf_c_licence folder component)
  if(NOT POLYOP_PROTOBUF_C_IS_STATIC)
    return()
  endif()
  find_file(POLYOP_PROTOBUF_C_LICENCE NAMES copyright LICENSE NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
            PATHS ${POLYOP_PROTOBUF_C_INCLUDE}/../share
            PATH_SUFFIXES doc/libprotobuf-c-dev licenses/protobuf-c)
  if(POLYOP_PROTOBUF_C_LICENCE)
    file(REAL_PATH ${POLYOP_PROTOBUF_C_LICENCE} licence)
    install(FILES ${licence} DESTINATION ${folder} RENAME copyright.protobuf-c COMPONENT ${component})
  else()
    message(STATUS "polyop: protobuf-c is linked in, but its licence was not found to install "
                   "with it; set POLYOP_PROTOBUF_C_LICENCE")
  endif()
endfunction()
