#include "private/magnitude.h"

#include "base/numbers.h"
#include "kernels/magnitude.h"

enum {
    GPU_STEPS = 16,
    CPU_STEPS = 1024
};

Status magnitude_measure(const char *function, Tensor x, Tensor records, int record,
                         Tensor *narrowed)
{
    Call call = call_begin(function);
    if (!call_input(&call, "x", x, TYPE_BIT(TYPE_FLOAT16) | TYPE_BIT(TYPE_FLOAT32)) ||
        !call_input(&call, "records", records, TYPE_BIT(TYPE_UINT32)))
        return call_end(&call);
    uint32_t team = MIN(device_max_team(&call), 128u);
    int64_t stretch =
        team * (int64_t)device_lanes(&call, TYPE_FLOAT32) * (team > 1 ? GPU_STEPS : CPU_STEPS);
    Span converted = call_optional_output(&call, narrowed, TYPE_FLOAT16, x->shape);
    launch_measure_magnitude(&call, TYPE_FLOAT32, work_teams(ceil_div(x->count, stretch), team),
                             &(MeasureMagnitudeArgs){.x = span_of(x),
                                                     .converted = converted,
                                                     .records = call_modify(&call, records),
                                                     .count = x->count,
                                                     .stretch = stretch,
                                                     .record = record,
                                                     .SUBGROUP = device_subgroup(&call)});
    return call_end(&call);
}
