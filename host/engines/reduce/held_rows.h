/* Rows short enough for a GPU's team to hold in its registers; see shaders/lib/held_row.inc. */
#ifndef POLYOP_ENGINES_REDUCE_HELD_ROWS_H
#define POLYOP_ENGINES_REDUCE_HELD_ROWS_H

#include "core/exec/launch.h"

typedef struct {
    Work work; /* no items if they cannot be held */
    uint32_t length, vectors, subgroup;
} HeldRows;

HeldRows held_rows_plan(const Call *call, AxisView view);

#define HELD_ROW_ARGUMENTS(rows)                                                                   \
    .row_length = (rows).length, .HELD = (rows).vectors, .SUBGROUP = (rows).subgroup

#endif
