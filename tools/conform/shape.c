#include "shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

PolyopShape shape_parse(const char *text)
{
    PolyopShape shape = {0};
    while (*text && shape.ndim < POLYOP_MAX_DIMS) {
        char *end;
        shape = shape_append(shape, strtoll(text, &end, 10));
        text = *end == 'x' ? end + 1 : end;
    }
    return shape;
}

ShapeText shape_text(PolyopShape shape)
{
    ShapeText result = {"["};
    size_t used = 1;
    for (int axis = 0; axis < shape.ndim; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 axis ? "," : "", shape.dims[axis]);
    result.text[used] = ']';
    return result;
}

int64_t shape_count(PolyopShape shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape.ndim; axis++)
        count *= shape.dims[axis];
    return count;
}

bool shape_same_dims(PolyopShape a, PolyopShape b)
{
    return a.ndim == b.ndim && memcmp(a.dims, b.dims, (size_t)a.ndim * sizeof *a.dims) == 0;
}

PolyopShape shape_append(PolyopShape shape, int64_t extent)
{
    shape.dims[shape.ndim++] = extent;
    return shape;
}

PolyopShape shape_in_layout(PolyopShape channels_first, PolyopLayout layout)
{
    PolyopShape shape = channels_first;
    shape.layout = layout;
    if (layout == LAYOUT_CHANNELS_LAST && shape.ndim > 2) {
        for (int axis = 1; axis + 1 < shape.ndim; axis++)
            shape.dims[axis] = channels_first.dims[axis + 1];
        shape.dims[shape.ndim - 1] = channels_first.dims[1];
    }
    return shape;
}

PolyopShape shape_broadcast(PolyopShape a, PolyopShape b)
{
    PolyopShape whole = a.ndim >= b.ndim ? a : b, other = a.ndim >= b.ndim ? b : a;
    for (int back = 1; back <= other.ndim; back++)
        if (other.dims[other.ndim - back] != 1)
            whole.dims[whole.ndim - back] = other.dims[other.ndim - back];
    return whole;
}

int64_t shape_broadcast_index(const PolyopShape *whole, const PolyopShape *operand, int64_t index)
{
    int64_t result = 0, stride = 1;
    for (int back = 1; back <= operand->ndim; back++) {
        int64_t extent = whole->dims[whole->ndim - back];
        if (operand->dims[operand->ndim - back] != 1) {
            result += index % extent * stride;
            stride *= extent;
        }
        index /= extent;
    }
    return result;
}
