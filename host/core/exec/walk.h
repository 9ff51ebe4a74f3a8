/* The element-wise engine: visits every element of a shape, in up to four operands that each have
 * their own strides. That covers broadcasting, permuting and slicing. Kernels include lib/walk.inc;
 * those whose operands are all dense need none of this, only work_vectors. */
#ifndef POLYOP_CORE_EXEC_WALK_H
#define POLYOP_CORE_EXEC_WALK_H

#include "kernels/walk.h"

/* Strides and offsets count elements. Strides may be 0 or negative. */
typedef struct {
    Shape shape;
    int64_t strides[WALK_OPERANDS][POLYOP_MAX_DIMS];
    int64_t offsets[WALK_OPERANDS];
} Walk;

/* Operand 0, the result by convention, starts out dense. */
Walk walk_over(const Shape *shape);

/* Makes an operand a dense tensor of a shape that broadcasts to the walk's. */
void walk_broadcast(Walk *walk, int operand, const Shape *shape);

/* Likewise for any view. */
void walk_follow(Walk *walk, int operand, const Operand *view);

/* Whether neighbours along its last axis that is longer than 1 are neighbours in memory, which most
 * kernels need of their result. */
bool tensor_has_dense_rows(Tensor tensor);
#define ELEMENTWISE_WRITER ((ViewWriter){tensor_has_dense_rows, true})

typedef struct {
    Work work;
    uint32_t levels, length;
    uint32_t extent[WALK_LEVELS];
    uint32_t offset[WALK_OPERANDS];
    uint32_t stride[WALK_LEVELS * WALK_OPERANDS];
} WalkPlan;

/* Merges the axes that every operand runs through without a jump. */
WalkPlan walk_plan(const Call *call, DataType dtype, const Walk *walk);
/* The same for a kernel with FOR_EACH_STEP: a CPU then works out a place once for many vectors. */
WalkPlan walk_plan_runs(const Call *call, DataType dtype, const Walk *walk);
/* That for a result and two operands of its shape. The second may have none. No result, no items.
 */
WalkPlan walk_plan_map(const Call *call, DataType dtype, const Operand *result,
                       const Operand *first, const Operand *second);

#define WALK_FOUR(array, i) (array)[i], (array)[(i) + 1], (array)[(i) + 2], (array)[(i) + 3]
#define WALK_EIGHT(array, i) WALK_FOUR(array, i), WALK_FOUR(array, (i) + 4)
#define WALK_ARGUMENTS(plan)                                                                       \
    .walk_levels = (plan).levels, .walk_length = (plan).length,                                    \
    .walk_extent = {WALK_EIGHT((plan).extent, 0)}, .walk_offset = {WALK_FOUR((plan).offset, 0)},   \
    .walk_stride = {WALK_EIGHT((plan).stride, 0), WALK_EIGHT((plan).stride, 8),                    \
                    WALK_EIGHT((plan).stride, 16), WALK_EIGHT((plan).stride, 24)}

/* target (operand 0) = scale * source (operand 1), converting to target's floating type. */
void walk_copy(Call *call, const Walk *walk, Span target, Span source, double scale);

/* The same for all of a dense target, from source's element `offset` on. */
void convert_scaled(Call *call, Span target, Span source, int64_t offset, double scale);

/* The span itself if it has that floating type, or else a scratch copy that has. */
Span span_as_type(Call *call, Span span, DataType dtype);

static inline Span span_as_real(Call *call, Span span)
{
    return span_as_type(call, span, dtype_real(span.dtype));
}

#endif
