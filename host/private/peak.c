#include "private/peak.h"

#include "kernels/peak.h"

enum {
    WAVES = 16,
    GPU_ROUNDS = 64,
    CPU_ROUNDS = 1024
};

Status peak_arithmetic(const char *function, PolyopDevice *device, DataType dtype)
{
    Call call = call_begin(function);
    if (!call_on_device(&call, device))
        return call_end(&call);
    DataType real = dtype_real(dtype);
    Work work = work_items(WAVES * device_parallelism(&call));
    uint32_t rounds = device_is_cpu_shaped(&call) ? CPU_ROUNDS : GPU_ROUNDS;
    int64_t count = work.items * device_lanes(&call, real);
    work.multiply_adds = (double)count * rounds * PEAK_SUMS * PEAK_STEPS;
    call_count_multiply_adds(&call, work.multiply_adds);
    launch_peak_arithmetic(&call, real, work,
                           &(PeakArithmeticArgs){.result = call_scratch(&call, real, count),
                                                 .rounds = rounds,
                                                 .factor = 0.5,
                                                 .term = 1});
    return call_end(&call);
}

Status peak_copy(const char *function, Tensor source, Tensor target)
{
    Call call = call_begin(function);
    if (call_input(&call, "source", source, TYPE_BIT(TYPE_FLOAT32)) &&
        call_input(&call, "target", target, TYPE_BIT(TYPE_FLOAT32)))
        launch_peak_copy(
            &call, TYPE_FLOAT32, work_vectors(&call, TYPE_FLOAT32, source->count),
            &(PeakCopyArgs){.source = span_of(source), .target = call_modify(&call, target)});
    return call_end(&call);
}
