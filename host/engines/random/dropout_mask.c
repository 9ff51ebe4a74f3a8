#include "engines/random/dropout_mask.h"

#include "base/numbers.h"
#include "kernels/dropout.h"

#include <math.h>

void dropout_draw_mask(Call *call, Span mask, int64_t offset, int64_t count, double rate, Seed seed)
{
    if (!call_ok(call) || count == 0)
        return;
    int64_t step = 4 * (int64_t)device_lanes(call, TYPE_FLOAT32), end = offset + count;
    launch_dropout_mask(call, TYPE_FLOAT32, work_items(ceil_div(end, step) - offset / step),
                        &(DropoutMaskArgs){SEED_ARGUMENTS(seed), .words = {mask.range, TYPE_UINT32},
                                           .bytes = mask, .begin = offset, .end = end,
                                           .threshold = (uint32_t)round(rate * 0x1p31)});
}
