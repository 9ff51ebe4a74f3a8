/* Rows short enough for a GPU's team to hold in its registers; see shaders/lib/held_row.inc. */
#ifndef POLYOP_ENGINES_REDUCE_HELD_ROWS_H
#define POLYOP_ENGINES_REDUCE_HELD_ROWS_H

#include "core/exec/launch.h"

/* The work for a kernel whose invocations each hold so many vectors; no items if it cannot be. */
static inline Work held_rows_work(const Call *call, AxisView view, int64_t held)
{
    static const uint32_t teams[] = {16, 64, 128, 256};
    for (size_t i = 0; call_ok(call) && view.inner == 1 && i < sizeof teams / sizeof *teams; i++)
        if (teams[i] <= device_max_team(call) && view.axis > teams[0] &&
            view.axis <= teams[i] * held * 4)
            return work_teams(view.outer, teams[i]);
    return (Work){0};
}

#define HELD_ROW_ARGUMENTS(call, view) .row_length = (view).axis, .SUBGROUP = device_subgroup(call)

#endif
