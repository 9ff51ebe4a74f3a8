# What ./run sanitize builds and runs: for each KIND, a target KIND_suites and the tests labelled KIND.
# They are further runs of suites, and exist only in a build that has that sanitizer.
function(add_sanitized_suite kind name target)
  if(NOT TARGET ${kind}_suites)
    add_custom_target(${kind}_suites)
  endif()
  add_dependencies(${kind}_suites ${target})
  # PoCL alone: merely loading Intel's driver uses RTLD_DEEPBIND, which the sanitizers refuse.
  add_suite(${kind}.${name} ${target} ${ARGN} OCL_ICD_VENDORS=pocl.icd
            UBSAN_OPTIONS=print_stacktrace=1
            LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/stress/driver_leaks.txt
            TSAN_OPTIONS=ignore_noninstrumented_modules=1)
  set_tests_properties(${kind}.${name} PROPERTIES LABELS ${kind})
endfunction()

if(CMAKE_C_FLAGS MATCHES "-fsanitize=[^ ]*address")
  foreach(configuration opencl.cpu vulkan.weak)
    foreach(suite runtime_threads runtime_tensor runtime_views runtime_streams
                  runtime_recordings)
      add_sanitized_suite(address_sanitizer ${suite}.${configuration} test_${suite}
                          ${${configuration}})
    endforeach()
  endforeach()
  # It counts its own blocks, and makes the loader unload drivers, whose leaks then have no name.
  add_sanitized_suite(address_sanitizer stress_faults test_stress_faults ${opencl.cpu}
                      ASAN_OPTIONS=detect_leaks=0)
  add_sanitized_suite(address_sanitizer long_tensors test_long_tensors ${vulkan.weak})
  foreach(suite stress_cache stress_limits)
    add_sanitized_suite(address_sanitizer ${suite} test_${suite} POLYOP_DEVICE=opencl)
  endforeach()
elseif(CMAKE_C_FLAGS MATCHES "-fsanitize=[^ ]*thread")
  foreach(configuration opencl.cpu vulkan.weak)
    foreach(suite runtime_threads runtime_batch runtime_faults runtime_streams
                  runtime_recordings)
      add_sanitized_suite(thread_sanitizer ${suite}.${configuration} test_${suite}
                          ${${configuration}})
    endforeach()
  endforeach()
endif()
