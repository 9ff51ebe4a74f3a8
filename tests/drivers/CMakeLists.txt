# Drivers that polyop must cope with, made from lavapipe or from nothing.
add_library(polyop_odd_vulkan SHARED odd_vulkan.c)
target_link_libraries(polyop_odd_vulkan PRIVATE polyop_objects)
target_link_options(polyop_odd_vulkan PRIVATE LINKER:--wrap=volkLoadDeviceTable
                                              LINKER:--wrap=volkLoadInstanceOnly)
set_target_properties(polyop_odd_vulkan PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(test_odd_vulkan test_odd_vulkan.c)
target_link_libraries(test_odd_vulkan PRIVATE polyop_odd_vulkan polyop_test_support)
add_suite(odd_drivers.vulkan test_odd_vulkan ${vulkan.gpu})

set(vendor_folder ${CMAKE_CURRENT_BINARY_DIR}/vendor)
add_library(vendor_opencl MODULE vendor_opencl.c)
set_target_properties(vendor_opencl PROPERTIES OUTPUT_NAME OpenCL-pixel
                                               LIBRARY_OUTPUT_DIRECTORY ${vendor_folder})
add_test(NAME odd_drivers.opencl COMMAND polyop_cli devices)
set_tests_properties(odd_drivers.opencl PROPERTIES
  ENVIRONMENT "${common_environment};OCL_ICD_VENDORS=${vendor_folder};LD_LIBRARY_PATH=${vendor_folder}"
  PASS_REGULAR_EXPRESSION "vulkan:0.*Note: .*RUSTICL_ENABLE")
