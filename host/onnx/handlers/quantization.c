/* Quantised models in the QDQ form, which compute in floating point between these two. */
#include "onnx/handlers/handlers.h"

static void check_blocks(Context *c)
{
    if (int_attribute(c, "block_size", 0) != 0)
        UNSUPPORTED(c, "block_size is not 0, which is not supported");
}

/* A scale or a zero point, for the whole of x or for each position along an axis. */
static Value *aligned(Context *c, Value *given, const Value *x)
{

    if (value_count(given) == 1)
        return value_reshape(c, given, (Shape){0});
    return value_along(c, given, axis_attribute(c, 1, x->shape.ndim), x->shape.ndim);
}

static DataType output_type(Context *c, DataType otherwise)
{
    return int_attribute(c, "output_dtype", 0) ? type_attribute(c, "output_dtype", otherwise)
                                               : otherwise;
}

static void quantize(Context *c)
{
    Value *scale = input(c, 1), *zero = optional_input(c, 2),
          *x = value_cast(c, input(c, 0), scale->dtype);
    DataType dtype = zero ? zero->dtype : output_type(c, TYPE_UINT8);
    Value *y = value_unary(c, POLYOP_UNARY_ROUND, value_div(c, x, aligned(c, scale, x)));
    if (zero)
        y = value_add(c, value_cast(c, y, TYPE_FLOAT32),
                      aligned(c, value_cast(c, zero, TYPE_FLOAT32), x));
    give(c, 0, value_cast(c, y, dtype)); /* which saturates */
}

static void dequantize(Context *c)
{
    Value *x = value_cast(c, input(c, 0), TYPE_FLOAT32), *scale = input(c, 1),
          *zero = optional_input(c, 2);
    if (zero)
        x = value_sub(c, x, aligned(c, value_cast(c, zero, TYPE_FLOAT32), x));
    Value *y = value_mul(c, x, aligned(c, value_cast(c, scale, TYPE_FLOAT32), x));
    give(c, 0, value_cast(c, y, output_type(c, scale->dtype)));
}

const Handler quantization_handlers[] = {
    {"DequantizeLinear", dequantize, "axis, block_size, output_dtype", .check = check_blocks},
    {"QuantizeLinear", quantize, "axis, block_size, output_dtype, saturate", .check = check_blocks},
    {0},
};
