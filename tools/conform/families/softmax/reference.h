#ifndef CONFORM_SOFTMAX_REFERENCE_H
#define CONFORM_SOFTMAX_REFERENCE_H

#include "array.h"

/* A tensor's lines along one axis, numbered as the elements of the shape that is left without it.
 */
typedef struct {
    int64_t count, length, stride;
} Lines;

Lines lines_along(PolyopShape shape, int axis);

static inline int64_t line_element(Lines lines, int64_t line, int64_t position)
{
    return (line / lines.stride * lines.length + position) * lines.stride + line % lines.stride;
}

Array *reference_softmax(const Array *x, int axis, bool takes_log);
Array *reference_softmax_backward(const Array *grad_out, const Array *y, int axis, bool takes_log);

#endif
