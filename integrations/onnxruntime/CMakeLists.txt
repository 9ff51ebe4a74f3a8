include(${PROJECT_SOURCE_DIR}/cmake/OnnxRuntime.cmake)
if(NOT POLYOP_ONNXRUNTIME_INCLUDE)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(polyop_onnxruntime MODULE ${sources})
target_include_directories(polyop_onnxruntime SYSTEM PRIVATE ${POLYOP_ONNXRUNTIME_INCLUDE})
target_link_libraries(polyop_onnxruntime PRIVATE polyop_onnx Threads::Threads)
set_target_properties(polyop_onnxruntime PROPERTIES C_VISIBILITY_PRESET hidden PREFIX lib
                                                    EXPORT_NAME onnxruntime)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  # A value on the device may outlive the registration, and is still released through this code.
  target_link_options(polyop_onnxruntime PRIVATE LINKER:-z,nodelete)
endif()
