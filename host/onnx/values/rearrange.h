/* Making values, and moving their elements. Small values on the host stay there. Axes have been
 * checked, and are not negative. */
#ifndef POLYOP_ONNX_REARRANGE_H
#define POLYOP_ONNX_REARRANGE_H

#include "onnx/values/value.h"

#define SHAPE(...)                                                                                 \
    ((Shape){.ndim = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), .dims = {__VA_ARGS__}})
#define ORDER(...) ((Order){{__VA_ARGS__}})

/* An axis from a model, which counts from the end if it is negative. */
int checked_axis(Context *c, int64_t axis, int rank);
Shape shape_with(Context *c, Shape shape, int axis, int64_t length); /* a new axis there */
Shape shape_without(Shape shape, AxisSet axes);
Shape broadcast_shapes(Context *c, const Shape *a, const Shape *b);

Value *value_filled(Context *c, DataType dtype, Shape shape, double real);
Value *value_range(Context *c, int64_t count); /* int64: 0, 1, ... */

Value *value_reshape(Context *c, Value *x, Shape shape);
Value *value_unsqueeze(Context *c, Value *x, int axis);
/* [length] as [length, 1, ...], so that it broadcasts along that axis of a value of that rank. */
Value *value_along(Context *c, Value *vector, int axis, int rank);
/* The result's axis i is x's axes[i]. */
Value *value_transpose(Context *c, Value *x, Order axes);
Value *value_move_axis(Context *c, Value *x, int from, int to);
/* Each element so many times in a row. */
Value *value_repeat(Context *c, Value *x, int axis, int64_t times);
Value *value_broadcast(Context *c, Value *x, Shape shape);

/* Along each axis: the first element taken, the distance to the next, and how many there are. */
typedef struct {
    int64_t starts[POLYOP_MAX_DIMS], steps[POLYOP_MAX_DIMS];
    Shape shape;
} Slicing;
Slicing slicing_of_all(const Value *x);
Value *value_slice(Context *c, Value *x, const Slicing *slicing);
Value *value_narrow(Context *c, Value *x, int axis, int64_t start, int64_t length);
Value *value_select(Context *c, Value *x, int axis, int64_t index); /* drops the axis */
Value *value_flip(Context *c, Value *x, int axis);

Value *value_concat(Context *c, Value *const *parts, int count, int axis);
Value *value_gather(Context *c, Value *x, Value *indices, int axis);
Value *value_gather_elements(Context *c, Value *x, Value *indices, int axis);
Value *value_scatter_elements(Context *c, Value *x, Value *indices, Value *updates, int axis);

/* The first lengths[b] steps of each sample b, in reverse; with NULL lengths, all steps. */
Value *value_reverse_steps(Context *c, Value *x, Value *lengths, int time_axis, int batch_axis);

/* Crops or pads with zeros, at the end. */
Value *value_with_length(Context *c, Value *x, int axis, int64_t length);

/* Negative amounts crop. The mode is polyop_pad's. */
typedef struct {
    int64_t before[POLYOP_MAX_DIMS], after[POLYOP_MAX_DIMS];
} Padding;
Value *value_pad(Context *c, Value *x, const Padding *padding, const char *mode, double fill);

#endif
