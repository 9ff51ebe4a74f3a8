/* The scatter-add engine: sums lines of a source into the lines of a target that their keys name.
 *
 * Float atomics would add in a different order on every run. So the keys are sorted, and each line
 * of the target sums its own run of them. Long runs are summed in blocks beforehand, so that the
 * whole device works even if all keys are the same. */
#ifndef POLYOP_ENGINES_SCATTER_SCATTER_H
#define POLYOP_ENGINES_SCATTER_SCATTER_H

#include "core/exec/call.h"

/* Source and target are each (outer, width, inner), with lines as in lib/lines.inc. Entry e adds
 * weights[e] times line e / entries_per_line of the source to line keys[e] of the target. */
typedef struct {
    Span source, target; /* floating, and computed in the same `real` */
    int64_t width, source_inner, target_inner;
    Span keys;    /* uint32; one that is no line of the target adds nothing */
    Span weights; /* `real`, or absent for ones */
    int entries_per_line;
} Scatter;

/* Writes all of the target, with zeros in the lines that no key names. */
void scatter_add(Call *call, const Scatter *scatter);

#endif
