/* Between floating values and quantised ones. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"
#include "onnx/values/formula.h"

Value *value_for_blocks(Context *c, Value *terms, const Value *x, int64_t named_axis, int64_t block)
{
    if (value_count(terms) == 1 && (block == 0 || terms->shape.ndim != x->shape.ndim))
        return value_reshape(c, terms, (Shape){0});
    int axis = checked_axis(c, named_axis, x->shape.ndim);
    int64_t length = x->shape.dims[axis];
    REQUIRE(c, block >= 0 && block <= MAX_ELEMENTS, "block_size is %" PRId64 "; it must be 0 to %d",
            block, MAX_ELEMENTS);
    Shape expected = block ? x->shape : SHAPE(length);
    if (block)
        expected.dims[axis] = ceil_div(length, block);
    if (block ? !shape_same_dims(&terms->shape, &expected) : value_count(terms) != length)
        fail(c, STATUS_DIMENSIONS_MISMATCH,
             "a scale or zero point is %s; for %s, with axis %d and block_size %" PRId64
             ", it must be %s",
             shape_text(&terms->shape).text, shape_text(&x->shape).text, axis, block,
             shape_text(&expected).text);
    if (!block)
        return value_along(c, terms, axis, x->shape.ndim);
    return value_narrow(c, value_repeat(c, terms, axis, MIN(block, length)), axis, 0, length);
}

static Value *aligned(Context *c, Value *terms, const Value *x, DataType dtype)
{
    return value_for_blocks(c, value_cast(c, terms, dtype), x, int_attribute(c, "axis", 1),
                            int_attribute(c, "block_size", 0));
}

static DataType type_or(Context *c, const char *name, DataType otherwise)
{
    return int_attribute(c, name, 0) ? type_attribute(c, name, otherwise) : otherwise;
}

static void quantize(Context *c)
{
    Value *x = input(c, 0), *scale = input(c, 1), *zero = optional_input(c, 2);
    const Narrow *narrow = c->node->outputs[0] ? c->node->outputs[0]->narrow : NULL;
    DataType dtype = zero ? zero->dtype : type_or(c, "output_dtype", TYPE_UINT8);
    DataType precision =
        type_or(c, "precision", is_floating(scale->dtype) ? scale->dtype : TYPE_FLOAT32);
    Value *y =
        value_cast(c, value_div(c, value_cast(c, x, precision), aligned(c, scale, x, precision)),
                   TYPE_FLOAT32);
    if (!is_floating(dtype))
        y = value_unary(c, POLYOP_UNARY_ROUND, y);
    if (zero)
        y = value_add(c, y, aligned(c, zero, x, TYPE_FLOAT32));
    if (narrow && is_floating(dtype))
        y = value_narrowed(c, y, narrow, int_attribute(c, "saturate", 1), SCALE_UP);
    else if (narrow)
        y = value_clip(c, y, narrow->lowest, narrow->highest);
    give(c, 0, value_cast(c, y, dtype)); /* which saturates */
}

static void dequantize(Context *c)
{
    Value *x = value_cast(c, input(c, 0), TYPE_FLOAT32), *scale = input(c, 1),
          *zero = optional_input(c, 2);
    if (zero)
        x = value_sub(c, x, aligned(c, zero, x, TYPE_FLOAT32));
    give(c, 0,
         value_cast(c, value_mul(c, x, aligned(c, scale, x, TYPE_FLOAT32)),
                    type_or(c, "output_dtype", scale->dtype)));
}

static Value *extreme(Context *c, PolyopBinary function, Value *x)
{
    Value *found = value_reduce(c, function, x, axes_from(0, x->shape.ndim));
    return value_binary_with(c, function, value_reshape(c, found, (Shape){0}), 0);
}

Fitted value_quantized_to_fit(Context *c, Value *x)
{
    bool fuses = c->fuses;
    c->fuses = !c->watch; /* each result is one chain */
    Value *least = extreme(c, POLYOP_BINARY_MIN, x),
          *range = value_sub(c, extreme(c, POLYOP_BINARY_MAX, x), least);
    Value *scale = value_where(c, value_not(c, range), value_scalar(c, x->dtype, 1),
                               value_binary_with(c, POLYOP_BINARY_DIV, range, UINT8_MAX));
    value_compute(c, scale);
    Value *zero =
        value_cast(c,
                   value_unary(c, POLYOP_UNARY_ROUND,
                               value_div(c, value_unary(c, POLYOP_UNARY_NEG, least), scale)),
                   TYPE_UINT8);
    value_compute(c, zero);
    Value *y = value_add(c, value_unary(c, POLYOP_UNARY_ROUND, value_div(c, x, scale)),
                         value_cast(c, zero, x->dtype));
    y = value_cast(c, y, TYPE_UINT8);
    value_compute(c, y);
    c->fuses = fuses;
    return (Fitted){y, scale, zero};
}

static void quantize_to_fit(Context *c)
{
    require_floating(c, input(c, 0));
    Fitted y = value_quantized_to_fit(c, input(c, 0));
    give(c, 0, y.values);
    give(c, 1, y.scale);
    give(c, 2, y.zero);
}

const Handler quantization_handlers[] = {
    {"DequantizeLinear", dequantize, "axis, block_size, output_dtype", .variant = 0},
    {"DynamicQuantizeLinear", quantize_to_fit, "", .check = check_floating},
    {"QuantizeLinear", quantize, "axis, block_size, output_dtype, precision, saturate",
     .variant = 0},
    {0},
};
