# `polyop bench` must give figures; what they are is not tested.
function(add_bench_test name expected)
  add_test(NAME bench.${name} COMMAND polyop_cli bench --seconds 0 ${ARGN})
  set_tests_properties(bench.${name} PROPERTIES ENVIRONMENT "${common_environment}"
                       PASS_REGULAR_EXPRESSION "${expected}" FAIL_REGULAR_EXPRESSION "failed|nan|inf")
endfunction()

set(figure "[0-9.]+ ms +[0-9.]+")
add_bench_test(workloads "measured peak.*gemm/1024 +${figure} GFLOP/s.*sgd +${figure} GB/s" --device opencl)
add_bench_test(case "measured peak.*matmul/f32/last/1 +${figure} G.*% of peak" --device vulkan --case matmul/f32/last/1)
add_bench_test(unknown_workload "no workload's name contains 'fft'" --workload fft)
