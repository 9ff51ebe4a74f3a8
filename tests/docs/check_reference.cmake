# Fails unless the headers under ROOT declare all of the standard's functions, and the operator
# reference names every function of the operator headers and none that does not exist.
cmake_minimum_required(VERSION 3.20)
include(${CMAKE_CURRENT_LIST_DIR}/../declared_functions.cmake)

set(standard_function_count 142)

# Appends to `documented` the names that one stands for: a_{b,c} is a_b and a_c, and a_* is
# a_forward and a_backward.
function(add_documented name)
  string(REPLACE "*" "{forward,backward}" name ${name})
  if(name MATCHES "^([^{]*){([^}]*)}(.*)$")
    set(before "${CMAKE_MATCH_1}")
    set(after "${CMAKE_MATCH_3}")
    string(REPLACE "," ";" choices ${CMAKE_MATCH_2})
    foreach(choice IN LISTS choices)
      add_documented(${before}${choice}${after})
    endforeach()
  else()
    list(APPEND documented ${name})
  endif()
  set(documented ${documented} PARENT_SCOPE)
endfunction()

file(GLOB headers ${ROOT}/include/polyop/*.h)
declared_functions(declared ${headers})
list(FILTER headers EXCLUDE REGEX "/(decoder|device|formula|graph|onnx|opencl|recording|stream|tensor|types|view|vulkan)\\.h$")
declared_functions(operators ${headers})

set(standard ${declared})
list(FILTER standard INCLUDE REGEX "^op_")
list(LENGTH standard count)
if(NOT count EQUAL standard_function_count)
  message(SEND_ERROR "The headers declare ${count} op_* functions, not ${standard_function_count}")
endif()

file(READ ${ROOT}/docs/operators.md reference)
string(REGEX MATCHALL "`(poly)?op_[a-z{][a-z0-9_{},*]*`" names "${reference}")
list(TRANSFORM names REPLACE "`" "")
set(documented "")
foreach(name IN LISTS names)
  add_documented(${name})
endforeach()

set(missing ${operators})
list(REMOVE_ITEM missing ${documented})
set(unknown ${documented})
list(REMOVE_ITEM unknown ${declared})
if(missing OR unknown)
  message(SEND_ERROR "Missing from docs/operators.md: ${missing}\n"
                     "Named there but not declared: ${unknown}")
endif()
