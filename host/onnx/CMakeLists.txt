include(${PROJECT_SOURCE_DIR}/cmake/ProtobufC.cmake)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
  COMMAND ${POLYOP_PROTOC_C} --c_out=${generated} -I${CMAKE_CURRENT_SOURCE_DIR}/read onnx.proto
  DEPENDS read/onnx.proto
  VERBATIM)

# A target of its own, as the tests read and write ONNX files with it.
add_library(polyop_onnx_messages STATIC EXCLUDE_FROM_ALL ${generated}/onnx.pb-c.c)
target_include_directories(polyop_onnx_messages SYSTEM PUBLIC ${generated} ${POLYOP_PROTOBUF_C_INCLUDE})
polyop_protobuf_c_libraries(protobuf_c_libraries)
target_link_libraries(polyop_onnx_messages PUBLIC ${protobuf_c_libraries})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(polyop_onnx_objects OBJECT EXCLUDE_FROM_ALL ${sources} ../base/error.c ../base/os_posix.c
            ../base/os_windows.c ../base/versioned.c ../base/words.c
            ../core/tensor/dtype.c ../core/tensor/shape.c)
target_include_directories(polyop_onnx_objects PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                       ${PROJECT_SOURCE_DIR}/host
                                                       ${CMAKE_CURRENT_BINARY_DIR}/../generated)
add_dependencies(polyop_onnx_objects polyop_objects) # for the names that the kernels' templates give
target_compile_definitions(polyop_onnx_objects PRIVATE POLYOP_BUILDING_ONNX)
target_link_libraries(polyop_onnx_objects PUBLIC polyop_onnx_messages ${system_libraries})
set_target_properties(polyop_onnx_messages polyop_onnx_objects
                      PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)

add_library(polyop_onnx SHARED)
add_library(polyop::onnx ALIAS polyop_onnx)
target_link_libraries(polyop_onnx PUBLIC polyop PRIVATE polyop_onnx_objects)
set_target_properties(polyop_onnx PROPERTIES VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME onnx)
