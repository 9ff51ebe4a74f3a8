add_executable(test_subgroups test_subgroups.c)
target_link_libraries(test_subgroups PRIVATE polyop_test_support)
add_suite(subgroups.vulkan.gpu test_subgroups ${vulkan.gpu})
# lavapipe's subgroups are as wide as its vectors.
add_suite(subgroups.vulkan.of_4 test_subgroups ${vulkan.gpu} LP_NATIVE_VECTOR_WIDTH=128)

add_executable(test_host_adapt_module test_adapt_module.c)
target_link_libraries(test_host_adapt_module PRIVATE polyop_objects)
add_suite(host_adapt_module test_host_adapt_module)
