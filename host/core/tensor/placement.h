/* Where the elements of a shape lie in their storage. All numbers count elements. */
#ifndef POLYOP_CORE_TENSOR_PLACEMENT_H
#define POLYOP_CORE_TENSOR_PLACEMENT_H

#include "core/tensor/shape.h"

/* Strides may be 0 or negative. That of an axis of length 1 means nothing. */
typedef struct {
    int64_t offset;
    int64_t strides[POLYOP_MAX_DIMS];
} Placement;

Placement placement_dense(const Shape *shape);

/* Whether the elements follow each other in the shape's order, from any offset. */
bool placement_is_dense(const Placement *place, const Shape *shape);

/* For a shape that is not empty. */
typedef struct {
    int64_t lowest, highest;
} Reach;
Reach placement_reach(const Placement *place, const Shape *shape);

/* The same elements, in the same order, under another shape; false if no strides can say that. */
bool placement_reshape(const Placement *place, const Shape *shape, const Shape *wanted,
                       Placement *result);

/* As read under a larger shape that it broadcasts to. */
Placement placement_broadcast(const Placement *place, const Shape *shape, const Shape *larger);

/* False only where each axis steps over all that have shorter strides, as it does after any
 * slicing, permuting and reshaping. */
bool placement_may_repeat(const Placement *place, const Shape *shape);

/* Whether two have an element in common. A search that runs too long says that they do. */
bool placements_overlap(const Placement *a, const Shape *a_shape, const Placement *b,
                        const Shape *b_shape);

#endif
