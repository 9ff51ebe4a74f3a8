# Fails unless LIBRARY exports exactly the functions that the files matching HEADERS and
# PRIVATE declare. Headers that match EXCEPT, or do not match ONLY, belong to another library.
cmake_minimum_required(VERSION 3.20)
include(${CMAKE_CURRENT_LIST_DIR}/declared_functions.cmake)

file(GLOB headers ${HEADERS} ${PRIVATE})
if(EXCEPT)
  list(FILTER headers EXCLUDE REGEX "${EXCEPT}")
elseif(ONLY)
  list(FILTER headers INCLUDE REGEX "${ONLY}")
endif()
declared_functions(declared ${headers})

execute_process(COMMAND ${NM} --dynamic --defined-only --format=posix ${LIBRARY}
                OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${table}")
list(TRANSFORM exported REPLACE "[ @].*" "")
list(REMOVE_ITEM exported _init _fini _edata _end __bss_start) # some linkers' own
if(NOT declared OR NOT exported)
  message(FATAL_ERROR "Found no declarations in ${HEADERS}, or no symbols in ${LIBRARY}")
endif()

set(missing ${declared})
list(REMOVE_ITEM missing ${exported})
set(extra ${exported})
list(REMOVE_ITEM extra ${declared})
if(missing OR extra)
  message(FATAL_ERROR "Declared but not exported: ${missing}\nExported but not declared: ${extra}")
endif()
