/* Arithmetic on shapes. */
#ifndef POLYOP_CORE_TENSOR_SHAPE_H
#define POLYOP_CORE_TENSOR_SHAPE_H

#include "base/error.h"

/* Kernels index with 32 bits, and divide by multiplying, which takes one of them. */
#define MAX_ELEMENTS INT32_MAX

/* Bit i stands for axis i. */
typedef unsigned AxisSet;

/* A tensor seen around one of its axes. */
typedef struct {
    int64_t outer, axis, inner;
} AxisView;

typedef struct {
    char text[POLYOP_MAX_DIMS * 22 + 24];
} ShapeText;

/* For messages: "[2,3,4]", followed by " channels-last" where that is so. */
ShapeText shape_text(const Shape *shape);

/* Checks a shape that comes from outside. Every run of a valid shape's dimensions has a product
 * that fits, even beside a dimension of 0. */
Status shape_validate(const Shape *shape, Error *error);

/* The product of dims[begin, end). */
int64_t shape_product(const Shape *shape, int begin, int end);
int64_t shape_count(const Shape *shape);
AxisView shape_around(const Shape *shape, int axis);
void shape_strides(const Shape *shape, int64_t strides[POLYOP_MAX_DIMS]);
bool shape_same_dims(const Shape *a, const Shape *b);

/* Where the layout puts the channels and the spatial axes of [N,C,spatial...]. */
int shape_channel_axis(const Shape *shape);
int shape_first_spatial_axis(const Shape *shape);

/* NumPy's rule; false if the shapes disagree. The layout is that of the operand of higher rank. */
bool shape_broadcast(const Shape *a, const Shape *b, Shape *result);

/* The strides with which a dense tensor is read as the larger shape that it broadcasts to. */
void shape_broadcast_strides(const Shape *shape, const Shape *larger,
                             int64_t strides[POLYOP_MAX_DIMS]);

static inline Shape shape_vector(int64_t length)
{
    return (Shape){.ndim = 1, .dims = {length}};
}

#endif
