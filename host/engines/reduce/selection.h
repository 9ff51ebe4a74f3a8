/* The first k of a stable sort along an axis. */
#ifndef POLYOP_ENGINES_REDUCE_SELECTION_H
#define POLYOP_ENGINES_REDUCE_SELECTION_H

#include "core/exec/call.h"

/* Positions are int64. Either result may be absent. */
void select_top(Call *call, Span x, AxisView view, int64_t k, bool smallest, Span values,
                Span positions);

#endif
