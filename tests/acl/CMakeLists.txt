if(NOT TARGET polyop_acl)
  return()
endif()

add_executable(test_acl test_acl.c)
target_link_libraries(test_acl PRIVATE polyop_test_support polyop_acl)

set(example ${PROJECT_SOURCE_DIR}/examples/ascend_conv_tbc.c)
add_executable(ascend_example_c ${example})
set(examples ascend_example_c)
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  configure_file(${example} ascend_conv_tbc.cpp COPYONLY)
  add_executable(ascend_example_cpp ${CMAKE_CURRENT_BINARY_DIR}/ascend_conv_tbc.cpp)
  # The project's own flags include some that only C has.
  set_property(TARGET ascend_example_cpp PROPERTY COMPILE_OPTIONS -Wall -Wextra -Wpedantic -Werror)
  list(APPEND examples ascend_example_cpp)
else()
  message(STATUS "No C++ compiler: the Ascend example is tested as C only")
endif()

foreach(configuration opencl.cpu vulkan.gpu vulkan.weak)
  add_suite(acl.${configuration} test_acl ${${configuration}})
endforeach()
foreach(program IN LISTS examples)
  target_link_libraries(${program} PRIVATE polyop_acl)
  foreach(configuration opencl.cpu vulkan.gpu)
    add_suite(${program}.${configuration} ${program} ${${configuration}})
    set_tests_properties(${program}.${configuration} PROPERTIES
                         PASS_REGULAR_EXPRESSION "result: 3.5 20 6.5 30 9.5 60 7.5 -40\n"
                         FAIL_REGULAR_EXPRESSION "error")
  endforeach()
endforeach()

add_test(NAME host_exports_acl
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:polyop_acl>
                 -DHEADERS=${PROJECT_SOURCE_DIR}/include/polyop/ascend/*/*.h
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/../check_exports.cmake)
