add_executable(test_shadergen test_shadergen.c)
target_link_libraries(test_shadergen PRIVATE polyop_test_support)
target_compile_definitions(test_shadergen PRIVATE SHADERGEN="$<TARGET_FILE:polyop_shadergen>"
                           GLSLC="${POLYOP_GLSLC}" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(test_shadergen polyop_shadergen)
add_suite(host_shadergen test_shadergen)
