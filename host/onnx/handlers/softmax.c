#include "onnx/handlers/handlers.h"

enum {
    SOFTMAX,
    LOG_SOFTMAX,
    HARDMAX
};

/* Before opset 13, all the axes from `axis` on count as one. */
static void along_axis(Context *c)
{
    Value *x = input(c, 0);
    Shape shape = x->shape;
    bool is_old = int_attribute(c, "opset", c->opset) < 13; /* QLinearSoftmax has its own */
    int axis = axis_attribute(c, is_old ? 1 : -1, shape.ndim);
    if (is_old && axis < shape.ndim - 1) {
        x = value_reshape(
            c, x, SHAPE(shape_product(&shape, 0, axis), shape_product(&shape, axis, shape.ndim)));
        axis = 1;
    }
    if (variant(c) != HARDMAX) {
        x = value_softmax(c, x, axis, variant(c) == LOG_SOFTMAX);
    } else if (value_count(x) > 0) {
        Value *positions = value_along(c, value_range(c, x->shape.dims[axis]), axis, x->shape.ndim);
        x = value_cast(c, value_binary(c, POLYOP_BINARY_EQUAL, value_argmax(c, x, axis), positions),
                       x->dtype);
    }
    give(c, 0, value_reshape(c, x, shape));
}

const Handler softmax_handlers[] = {
    {"Hardmax", along_axis, "axis", .variant = HARDMAX},
    {"LogSoftmax", along_axis, "axis", .variant = LOG_SOFTMAX, .check = check_floating},
    {"Softmax", along_axis, "axis", .variant = SOFTMAX, .check = check_floating},
    {0},
};
