if(NOT TARGET polyop_onnx)
  message(STATUS "POLYOP_ONNX is off: its tests are left out")
  return()
endif()

set(POLYOP_ONNX_TEST_DATA /usr/share/libonnx-testdata/data CACHE PATH "ONNX's backend tests")
add_compile_definitions(TEST_DATA="${POLYOP_ONNX_TEST_DATA}"
                        REFUSED_LIST="${CMAKE_CURRENT_SOURCE_DIR}/refused.txt")
include_directories(${PROJECT_SOURCE_DIR}/host)

foreach(suite backend graph rules)
  add_executable(test_onnx_${suite} test_${suite}.c ${PROJECT_SOURCE_DIR}/host/base/os_posix.c)
  target_link_libraries(test_onnx_${suite} PRIVATE polyop_test_support polyop_onnx polyop_onnx_messages)
  foreach(configuration opencl.cpu vulkan.gpu)
    add_suite(onnx_${suite}.${configuration} test_onnx_${suite} ${${configuration}})
  endforeach()
endforeach()

# The library again, over the mock, whose allocator it shares.
add_library(polyop_onnx_mock SHARED)
target_link_libraries(polyop_onnx_mock PUBLIC polyop_mock PRIVATE polyop_onnx_objects)
set_target_properties(polyop_onnx_mock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(polyop_onnx_mock PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=free)
add_executable(test_onnx_faults test_faults.c)
target_link_libraries(test_onnx_faults PRIVATE polyop_onnx_mock polyop_mock polyop_test_support)
add_suite(onnx_faults.mock test_onnx_faults POLYOP_DEVICE=opencl)

add_test(NAME host_exports_onnx
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:polyop_onnx>
                 -DHEADERS=${PROJECT_SOURCE_DIR}/include/polyop/*.h "-DONLY=/(onnx|graph|decoder)\\.h$"
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/../check_exports.cmake)
