# Only headers are needed: the loaders are opened at run time, and volk, xxHash and stb compile in.

# Sets result to the folder from which `header` can be included, or to a false value.
function(polyop_find_headers result header)
  string(MAKE_C_IDENTIFIER POLYOP_DIR_${header} folder)
  # These headers are the same for every system, so a cross build may take this machine's.
  find_path(${folder} ${header} HINTS ENV VULKAN_SDK PATH_SUFFIXES include include/volk
            PATHS /usr/local/include /usr/include CMAKE_FIND_ROOT_PATH_BOTH)
  set(${result} ${${folder}} PARENT_SCOPE)
endfunction()

# Lets target include `header`, and the files matching the patterns after it, which lie beside it.
function(polyop_use_headers target advice header)
  polyop_find_headers(source ${header})
  if(NOT source)
    message(FATAL_ERROR "${header} was not found; on Debian and Ubuntu it is in ${advice}")
  endif()
  if(NOT CMAKE_CROSSCOMPILING)
    target_include_directories(${target} SYSTEM PRIVATE ${source})
    return()
  endif()

  # The same folder holds this machine's C library, which the cross compiler must not see.
  set(copy ${PROJECT_BINARY_DIR}/dependencies)
  list(TRANSFORM ARGN PREPEND ${source}/ OUTPUT_VARIABLE patterns)
  file(GLOB files RELATIVE ${source} ${source}/${header} ${patterns})
  foreach(file IN LISTS files)
    configure_file(${source}/${file} ${copy}/${file} COPYONLY)
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE ${copy})
endfunction()
