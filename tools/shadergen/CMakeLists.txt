add_executable(shadergen main.c emit_device.c emit_host.c template.c text.c translate.c)
target_include_directories(shadergen PRIVATE ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/include)
set_target_properties(shadergen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
