/* Shapes and the indices into them. */
#ifndef CONFORM_SHAPE_H
#define CONFORM_SHAPE_H

#include <polyop/types.h>

typedef struct {
    char text[POLYOP_MAX_DIMS * 21 + 3];
} ShapeText;

/* "2x3x4", channels first; "" is a scalar. */
PolyopShape shape_parse(const char *text);

/* "[2,3,4]" */
ShapeText shape_text(PolyopShape shape);

int64_t shape_count(PolyopShape shape);
bool shape_same_dims(PolyopShape a, PolyopShape b);
PolyopShape shape_append(PolyopShape shape, int64_t extent);

/* Turns [N,C,...] into the layout's order. */
PolyopShape shape_in_layout(PolyopShape channels_first, PolyopLayout layout);

/* What two compatible shapes broadcast to. */
PolyopShape shape_broadcast(PolyopShape a, PolyopShape b);

/* The element of operand that broadcasting puts at index in whole. */
int64_t shape_broadcast_index(const PolyopShape *whole, const PolyopShape *operand, int64_t index);

#endif
