#include "engines/reduce/held_rows.h"

#include "base/numbers.h"
#include "core/device/family.h"

HeldRows held_rows_plan(const Call *call, AxisView view)
{
    /* Few sizes, as each is a kernel to compile. */
    static const uint32_t teams[] = {16, 64, 128, 256};
    if (!call_ok(call) || view.inner != 1 || view.axis <= teams[0])
        return (HeldRows){0};
    uint32_t most = device_family(call->device) == FAMILY_MALI ? 2 : 8;
    for (size_t i = 0; i < COUNT_OF(teams) && teams[i] <= device_max_team(call); i++)
        for (uint32_t vectors = MIN(most, 4u); vectors <= most; vectors *= 2)
            if (view.axis <= (int64_t)teams[i] * vectors * 4)
                return (HeldRows){work_teams(view.outer, teams[i]), (uint32_t)view.axis, vectors,
                                  device_subgroup(call)};
    return (HeldRows){0};
}
