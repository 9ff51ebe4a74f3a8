if(NOT TARGET polyop_onnx)
  message(STATUS "POLYOP_ONNX is off: its tests are left out")
  return()
endif()

set(POLYOP_ONNX_TEST_DATA /usr/share/libonnx-testdata/data CACHE PATH "ONNX's backend tests")

add_executable(test_onnx_backend test_backend.c ${PROJECT_SOURCE_DIR}/host/base/os_posix.c)
target_include_directories(test_onnx_backend PRIVATE ${PROJECT_SOURCE_DIR}/host)
target_compile_definitions(test_onnx_backend PRIVATE TEST_DATA="${POLYOP_ONNX_TEST_DATA}")
target_link_libraries(test_onnx_backend PRIVATE polyop_test_support polyop_onnx polyop_onnx_messages)

foreach(configuration opencl.cpu vulkan.gpu)
  add_suite(onnx_backend.${configuration} test_onnx_backend ${${configuration}})
endforeach()

add_test(NAME host_exports_onnx
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:polyop_onnx>
                 -DHEADERS=${PROJECT_SOURCE_DIR}/include/polyop/onnx.h
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/../check_exports.cmake)
