# An application that builds polyop from the git repository REPOSITORY, without Vulkan.
cmake_minimum_required(VERSION 3.20)
project(parent C)

include(FetchContent)
set(POLYOP_VULKAN OFF CACHE BOOL "")
FetchContent_Declare(polyop GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(polyop)

add_executable(snippet ${SNIPPET})
target_link_libraries(snippet PRIVATE polyop::polyop)
add_executable(snippet_static ${SNIPPET})
target_link_libraries(snippet_static PRIVATE polyop::polyop_static)
add_executable(run_model ../consumer/run_model.c)
target_link_libraries(run_model PRIVATE polyop::onnx)
add_custom_target(shadergen) # a name that polyop must leave to us

foreach(variable CMAKE_BUILD_TYPE CMAKE_C_STANDARD CMAKE_EXPORT_COMPILE_COMMANDS
                 CMAKE_LIBRARY_OUTPUT_DIRECTORY CMAKE_RUNTIME_OUTPUT_DIRECTORY CPACK_GENERATOR)
  if(${variable})
    message(FATAL_ERROR "polyop set its parent's ${variable} to ${${variable}}")
  endif()
endforeach()
# What the program is compiled with, its own and inherited: this must stay empty.
file(GENERATE OUTPUT flags CONTENT
     "$<TARGET_PROPERTY:snippet,COMPILE_OPTIONS>$<TARGET_PROPERTY:snippet,COMPILE_DEFINITIONS>")
