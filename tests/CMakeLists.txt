find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(POLYOP_TEST_CACHE_DIR ${CMAKE_CURRENT_BINARY_DIR}/cache CACHE PATH
    "The drivers' caches under CTest, which several builds can share")
set(cache ${POLYOP_TEST_CACHE_DIR})
file(MAKE_DIRECTORY ${cache}/pocl ${cache}/mesa)

# A configuration is a driver and a kernel shape. Each driver's own shape runs every case.
set(configurations opencl.cpu vulkan.gpu opencl.gpu vulkan.cpu vulkan.weak)
set(opencl.cpu POLYOP_DEVICE=opencl POLYOP_KERNELS=cpu POLYOP_TEST_CUT=full)
set(vulkan.gpu POLYOP_DEVICE=vulkan POLYOP_KERNELS=gpu POLYOP_TEST_CUT=full)
# PoCL compiles faster if it does not try to vectorise across a workgroup.
set(opencl.gpu POLYOP_DEVICE=opencl POLYOP_KERNELS=gpu POLYOP_TEST_CUT=single
    POCL_WORK_GROUP_METHOD=loops)
set(vulkan.cpu POLYOP_DEVICE=vulkan POLYOP_KERNELS=cpu POLYOP_TEST_CUT=single)
set(vulkan.weak POLYOP_DEVICE=vulkan POLYOP_KERNELS=gpu POLYOP_TEST_CUT=narrow
    POLYOP_RESTRICT=phone,discrete)
# No cache of our own: exporting a kernel makes PoCL generate its code twice.
set(common_environment
    POLYOP_VALIDATION=1 POLYOP_GEMM=builtin POLYOP_CACHE_DIR= POLYOP_TUNING=off
    XDG_CACHE_HOME=${cache} POCL_CACHE_DIR=${cache}/pocl MESA_SHADER_CACHE_DIR=${cache}/mesa)

# These are left to ./run test-long, as is each family in every configuration.
string(JOIN "|" long_suites "\\.(weak|groups_of_64)$" "^(gemm_tiles|long_tensors|onnx_backend)\\."
       "^(stress_faults|tune_command)\\." "^(cli_faults|cli_run_image|opencl_clblast)$")

# The arguments after the target are its environment.
function(add_suite name target)
  add_test(NAME ${name} COMMAND ${target})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${common_environment};${ARGN}" TIMEOUT 900)
  if(name MATCHES "${long_suites}")
    set_tests_properties(${name} PROPERTIES LABELS long)
  endif()
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(polyop_test_support STATIC ${support_sources})
target_include_directories(polyop_test_support PUBLIC support)
target_compile_definitions(polyop_test_support PRIVATE SCRATCH_PARENT="${cache}")
target_link_libraries(polyop_test_support PUBLIC polyop_conform PkgConfig::CHECK Threads::Threads)

file(GLOB suite_sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS suite_sources)
  cmake_path(GET source STEM target)
  string(REGEX REPLACE "^test_" "" suite ${target})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE polyop_test_support)
  if(suite MATCHES "^host_")
    add_suite(${suite} ${target})
  elseif(suite MATCHES "^opencl_")
    add_suite(${suite} ${target} ${opencl.cpu})
  elseif(suite STREQUAL "gemm_tiles")
    add_suite(${suite}.opencl.gpu ${target} ${opencl.gpu} POLYOP_GUARDS=1)
    add_suite(${suite}.vulkan.gpu ${target} ${vulkan.gpu} POLYOP_GUARDS=1)
  elseif(suite STREQUAL "long_tensors")
    add_suite(${suite}.vulkan.gpu ${target} ${vulkan.gpu} POLYOP_RESTRICT=small-range)
    add_suite(${suite}.vulkan.weak ${target} ${vulkan.weak})
    # At their real size they take minutes, so only `./run test -C Long` has this.
    add_test(NAME ${suite}.full_size COMMAND ${target} CONFIGURATIONS Long)
    set_tests_properties(${suite}.full_size PROPERTIES ENVIRONMENT "${common_environment};${vulkan.gpu}")
  elseif(NOT suite STREQUAL "conformance")
    # Rules do not depend on the kernel shape; the runtime's depend on how memory is reached.
    set(own_configurations opencl.cpu vulkan.gpu)
    if(suite MATCHES "^runtime_")
      list(APPEND own_configurations vulkan.weak)
    endif()
    foreach(configuration IN LISTS own_configurations)
      add_suite(${suite}.${configuration} ${target} ${${configuration}})
    endforeach()
  endif()
endforeach()

set(quick_cases 8) # of each operator, in ./run test
get_target_property(families polyop_conform POLYOP_FAMILIES)
foreach(family IN LISTS families)
  foreach(configuration IN LISTS configurations)
    set(environment ${${configuration}} POLYOP_TEST_FAMILY=${family})
    # These take every type through the engines that the others are built on.
    if(family MATCHES "^(arithmetic|reduce|matmul)$")
      list(TRANSFORM environment REPLACE "=single" "=thin")
    endif()
    # Their many cases differ in geometry and options, which every type treats alike.
    if(family MATCHES "^(attention|convolution|normalization|pooling|recurrent|vector_norm)$")
      list(TRANSFORM environment REPLACE "=full" "=paired")
    endif()
    # Guards add waits, which would hide a missing barrier: one configuration does without.
    if(NOT configuration STREQUAL "vulkan.gpu")
      list(APPEND environment POLYOP_GUARDS=1)
    endif()
    add_suite(${family}.${configuration} test_conformance ${environment})
    # The status with which a family says that POLYOP_TEST_FILTER matched none of its cases.
    set_tests_properties(${family}.${configuration} PROPERTIES SKIP_RETURN_CODE 77 LABELS long)
  endforeach()
  foreach(configuration opencl.cpu vulkan.gpu)
    string(REGEX REPLACE "\\..*" "" api ${configuration})
    add_suite(${family}.${api} test_conformance ${${configuration}} POLYOP_TEST_CUT=single
              POLYOP_TEST_FIRST=${quick_cases} POLYOP_TEST_FAMILY=${family})
    set_tests_properties(${family}.${api} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

add_test(NAME host_exports
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:polyop>
                 -DHEADERS=${PROJECT_SOURCE_DIR}/include/polyop/*.h
                 -DPRIVATE=${PROJECT_SOURCE_DIR}/host/private/*.h
                 "-DEXCEPT=/(onnx|graph|decoder)\\.h$"
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)

file(GLOB folder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder_list IN LISTS folder_lists)
  cmake_path(GET folder_list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# Some OpenCL GPUs allow workgroups of only 64.
add_suite(matmul.opencl.groups_of_64 test_conformance ${opencl.gpu} POCL_MAX_WORK_GROUP_SIZE=64
          POLYOP_TEST_FAMILY=matmul POLYOP_TEST_FILTER=linear_forward/f32/*)

include(stress/Sanitizers.cmake)
