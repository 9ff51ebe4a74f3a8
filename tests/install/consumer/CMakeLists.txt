# An application that finds an installed polyop. SNIPPET is the README's C program.
cmake_minimum_required(VERSION 3.20)
project(consumer C)
find_package(polyop 0.1 REQUIRED COMPONENTS ${COMPONENTS})

add_executable(snippet_shared ${SNIPPET})
target_link_libraries(snippet_shared PRIVATE polyop::polyop)
add_executable(snippet_static ${SNIPPET})
target_link_libraries(snippet_static PRIVATE polyop::polyop_static)

add_executable(ascend ../../../examples/ascend_conv_tbc.c)
target_link_libraries(ascend PRIVATE polyop::acl)

add_executable(run_model run_model.c)
target_link_libraries(run_model PRIVATE polyop::onnx)

add_executable(own_loader own_names.c)
target_link_libraries(own_loader PRIVATE polyop::polyop_static vulkan)
add_executable(own_volk own_names.c)
target_link_libraries(own_volk PRIVATE polyop::polyop_static)
target_compile_definitions(own_volk PRIVATE OWN_VOLK)
