# The application's side is the camera example's. Its instance is not ours to watch, so the
# validation layer is turned on from outside, and prints what it finds.
set(validation VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
set(frames "")
foreach(rows 30 50 70 90)
  string(APPEND frames "waiting for the sensor. the sky has ${rows} rows\n")
endforeach()

foreach(configuration opencl.cpu vulkan.gpu)
  string(REGEX REPLACE "\\..*" "" api ${configuration})
  if(NOT TARGET camera_${api})
    add_test(NAME interop.${api} COMMAND ${CMAKE_COMMAND} -E false) # it needs the camera example
    continue()
  endif()
  add_executable(test_interop_${api} test_interop.c handles_${api}.c)
  target_link_libraries(test_interop_${api} PRIVATE polyop_test_support camera_${api})
  add_suite(interop.${api} test_interop_${api} ${${configuration}} ${validation})
  add_suite(find_horizon.${api} find_horizon_${api} ${${configuration}} ${validation})
  set_tests_properties(find_horizon.${api} PROPERTIES PASS_REGULAR_EXPRESSION "${frames}")
  set_tests_properties(interop.${api} find_horizon.${api} PROPERTIES TIMEOUT 180
                       FAIL_REGULAR_EXPRESSION "Validation (Error|Warning|Performance)")
endforeach()
