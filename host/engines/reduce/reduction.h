/* The reduction engine: reduces the middle axis of (outer, axis, inner) in stages, so that the
 * whole device works on any shape, no invocation loops for long, and the order of additions is
 * fixed.
 *
 * The first stage is any kernel that includes lib/reduction.inc:
 *
 *     Reduction stage = reduction_begin(call, REDUCE_SUM, dtype, view);
 *     launch_mine(call, dtype, stage.work, &(MineArgs){REDUCTION_ARGUMENTS(stage), ...});
 *     Span totals = reduction_finish(call, &stage);
 *
 * Results are scratch memory of type `real`: a plane of outer * inner elements for each field of
 * the kind's Term, one after the other. */
#ifndef POLYOP_ENGINES_REDUCE_REDUCTION_H
#define POLYOP_ENGINES_REDUCE_REDUCTION_H

#include "kernels/reduction.h"

typedef struct {
    ReductionKind kind;
    AxisView view;
    int64_t chunk, parts; /* the axis is cut into `parts` chunks of this length */
    int64_t vectors;      /* across inner */
    Work work;
    uint32_t subgroup;
    Span partials;
} Reduction;

/* The division of the work alone, for a kernel that stores no partial results. */
Reduction reduction_plan(const Call *call, ReductionKind kind, DataType dtype, AxisView view);
Reduction reduction_begin(Call *call, ReductionKind kind, DataType dtype, AxisView view);
Span reduction_finish(Call *call, const Reduction *stage);

#define REDUCTION_ARGUMENTS(stage)                                                                 \
    .REDUCTION = (stage).kind, .ALONG_ROWS = (stage).view.inner == 1,                              \
    .SUBGROUP = (stage).subgroup, .partials = (stage).partials, .reduction_parts = (stage).parts,  \
    .reduction_vectors = (stage).vectors, .reduction_axis = (stage).view.axis,                     \
    .reduction_inner = (stage).view.inner, .reduction_chunk = (stage).chunk,                       \
    .reduction_plane = (stage).view.outer * (stage).parts * (stage).view.inner

/* All stages over the elements of a floating tensor. */
Span reduce_elements(Call *call, ReductionKind kind, Span x, AxisView view);

/* Reduces earlier results further; view describes one of their planes. */
Span reduce_results(Call *call, ReductionKind kind, Span results, AxisView view);

/* Reduces, in *shape, the run of neighbouring axes that shrinks it most, and returns the view. */
AxisView take_longest_run(Shape *shape, AxisSet axes);

/* Reduces earlier results over any set of axes; shape is that of one of their planes. */
Span reduce_result_axes(Call *call, ReductionKind kind, Span results, const Shape *shape,
                        AxisSet axes);

/* All stages over any set of a floating tensor's axes. */
Span reduce_axes(Call *call, ReductionKind kind, Span x, const Shape *shape, AxisSet axes);

/* The same for a view, which it goes through in the order of its memory. The results have the shape
 * `kept`, in which those axes have the length 1, and lie in that order too. */
Operand reduce_view(Call *call, ReductionKind kind, Operand x, AxisSet axes, const Shape *kept);

/* target = scale * the sum of x over the axes along which target_shape broadcasts to shape. */
void sum_to_shape(Call *call, Span target, const Shape *target_shape, Span x, const Shape *shape,
                  double scale);

#endif
