#include "onnx/handlers/handlers.h"

#include <math.h>

static void unary(Context *c)
{
    give(c, 0, value_unary(c, (PolyopUnary)variant(c), input(c, 0)));
}

/* In opset 6, `axis` says where its dimensions start among the first input's. */
static Value *second_operand(Context *c)
{
    Value *b = input(c, 1);
    int rank = input(c, 0)->shape.ndim;
    if (find_attribute(c->node, "axis") && int_attribute(c, "broadcast", 0))
        for (int axis = axis_attribute(c, 0, rank); axis + b->shape.ndim < rank;)
            b = value_unsqueeze(c, b, b->shape.ndim);
    return b;
}

static void binary(Context *c)
{
    give(c, 0, value_binary(c, (PolyopBinary)variant(c), input(c, 0), second_operand(c)));
}

static void modulo(Context *c)
{
    PolyopBinary function = int_attribute(c, "fmod", 0) ? POLYOP_BINARY_FMOD : POLYOP_BINARY_MOD;
    give(c, 0, value_binary(c, function, input(c, 0), input(c, 1)));
}

static void shift(Context *c)
{
    bool is_right = choice_attribute(c, "direction", "LEFT, RIGHT") == 1;
    give(c, 0,
         value_binary(c, is_right ? POLYOP_BINARY_SHIFT_RIGHT : POLYOP_BINARY_SHIFT_LEFT,
                      input(c, 0), input(c, 1)));
}

static DataType widest_real(Context *c)
{
    PolyopDeviceProperties device = {.struct_size = sizeof device};
    check(c, polyop_device_properties(c->device, &device));
    return device.float64 ? TYPE_FLOAT64 : TYPE_FLOAT32;
}

/* A large exponent may be rounded, but an even one stays even: so the sign comes from the rest. */
static Value *power_by_integers(Context *c, Value *base, Value *exponent)
{
    Value *odd = value_binary_with(c, POLYOP_BINARY_FMOD, exponent, 2);
    Value *even = value_cast(c, value_sub(c, exponent, odd), base->dtype);
    return value_mul(c, value_binary(c, POLYOP_BINARY_POW, base, even),
                     value_binary(c, POLYOP_BINARY_POW, base, value_cast(c, odd, base->dtype)));
}

static Value *power_of_integers(Context *c, Value *base, Value *exponent)
{
    DataType wide =
        base->dtype == exponent->dtype || base->dtype == TYPE_UINT64 ? base->dtype : TYPE_INT64;
    Value *y = value_binary(c, POLYOP_BINARY_POW, value_cast(c, base, wide),
                            value_cast(c, exponent, wide));
    if (!is_floating(exponent->dtype))
        return y;
    /* Whole exponents keep the exact result, which a rounded one could fall just short of. */
    Value *is_whole = value_binary(c, POLYOP_BINARY_EQUAL, exponent,
                                   value_unary(c, POLYOP_UNARY_FLOOR, exponent));
    DataType real = widest_real(c);
    Value *rounded = value_binary(c, POLYOP_BINARY_POW, value_cast(c, base, real),
                                  value_cast(c, exponent, real));
    return value_where(c, is_whole, y, value_cast(c, rounded, wide));
}

/* The result has the base's type, whatever the exponent's is. */
static void power(Context *c)
{
    Value *base = input(c, 0), *exponent = second_operand(c);
    bool is_single = is_on_host(exponent) && value_count(exponent) == 1 &&
                     exponent->shape.ndim <= base->shape.ndim;
    if (!is_floating(base->dtype)) {
        give_in_input_type(c, power_of_integers(c, base, exponent));
    } else if (is_single && fabs(value_real(c, exponent)) <= 0x1p24) {
        give_in_input_type(c, value_power(c, is_on_host(base) ? value_widened(c, base) : base,
                                          value_real(c, exponent)));
    } else if (!is_floating(exponent->dtype)) {
        give_in_input_type(c, power_by_integers(c, value_widened(c, base), exponent));
    } else {
        DataType both = base->dtype == exponent->dtype    ? base->dtype
                        : exponent->dtype == TYPE_FLOAT64 ? widest_real(c)
                                                          : dtype_real(base->dtype);
        give_in_input_type(c, value_binary(c, POLYOP_BINARY_POW, value_cast(c, base, both),
                                           value_cast(c, exponent, both)));
    }
}

static Value *combine_inputs(Context *c, bool widens)
{
    Frame frame = frame_begin(c);
    Value *y = widens ? widened_input(c, 0) : input(c, 0);
    for (int i = 1; i < c->node->input_count; i++) {
        require_same_type(c, input(c, 0), input(c, i));
        y = value_binary(c, (PolyopBinary)variant(c), y,
                         widens ? widened_input(c, i) : input(c, i));
        frame_restart(c, frame, &y, 1);
    }
    frame_end_keeping(c, frame, &y, 1);
    return y;
}

static void variadic(Context *c)
{
    give_in_input_type(
        c, combine_inputs(c, variant(c) == POLYOP_BINARY_ADD && c->node->input_count > 2));
}

static void mean(Context *c)
{
    give_in_input_type(
        c, value_binary_with(c, POLYOP_BINARY_DIV, combine_inputs(c, true), c->node->input_count));
}

static void logical_not(Context *c)
{
    give(c, 0, value_not(c, input(c, 0)));
}

static void bitwise_not(Context *c)
{
    Value *x = input(c, 0);
    require_type(c, x, TYPES_INTEGER, "an integer type");
    Value *ones = value_cast(c, value_scalar(c, TYPE_INT64, -1), x->dtype);
    give(c, 0, value_binary(c, POLYOP_BINARY_XOR, x, ones));
}

static void is_nan(Context *c)
{
    give(c, 0, value_not(c, value_binary(c, POLYOP_BINARY_EQUAL, input(c, 0), input(c, 0))));
}

static void is_infinite(Context *c)
{
    Value *x = input(c, 0);
    require_floating(c, x);
    /* Nothing equals NaN. */
    double high = int_attribute(c, "detect_positive", 1) ? INFINITY : NAN;
    double low = int_attribute(c, "detect_negative", 1) ? -INFINITY : NAN;
    give(c, 0,
         value_binary(c, POLYOP_BINARY_OR, value_binary_with(c, POLYOP_BINARY_EQUAL, x, high),
                      value_binary_with(c, POLYOP_BINARY_EQUAL, x, low)));
}

static void where(Context *c)
{
    give(c, 0, value_where(c, input(c, 0), input(c, 1), input(c, 2)));
}

static void give_cast(Context *c, DataType dtype)
{
    const Narrow *narrow = c->node->outputs[0] ? c->node->outputs[0]->narrow : NULL;
    if (narrow)
        give(c, 0,
             value_narrowed(c, input(c, 0), narrow, int_attribute(c, "saturate", 1),
                            (ScaleRounding)choice_attribute(c, "round_mode", "up, down, nearest")));
    else
        give(c, 0, value_cast(c, input(c, 0), dtype));
}

static void cast(Context *c)
{
    required_int(c, "to");
    give_cast(c, type_attribute(c, "to", TYPE_FLOAT32));
}

static void cast_like(Context *c)
{
    const Slot *like = node_input(c->node, 1); /* whose precision does not matter */
    give_cast(c, (like ? like->value : input(c, 1))->dtype);
}

static void check_bit_cast(Context *c)
{
    const Slot *slot = node_input(c->node, 0);
    if (narrow_type(required_int(c, "to")) || (slot && slot->narrow))
        UNSUPPORTED(c, "a type has fewer than 8 bits or is an 8-bit float, which is not supported");
}

static void bit_cast(Context *c)
{
    give(c, 0, value_reinterpret(c, input(c, 0), type_attribute(c, "to", TYPE_FLOAT32)));
}

static void log_one_plus(Context *c)
{
    give_in_input_type(c, value_log_one_plus(c, widened_input(c, 0)));
}

const Handler arithmetic_handlers[] = {
    {"Abs", unary, "", .variant = POLYOP_UNARY_ABS},
    {"Add", binary, "axis, broadcast", .variant = POLYOP_BINARY_ADD},
    {"And", binary, "axis, broadcast", .variant = POLYOP_BINARY_AND},
    {"BitCast", bit_cast, "to", .check = check_bit_cast},
    {"BitShift", shift, "direction", .variant = 0},
    {"BitwiseAnd", binary, "", .variant = POLYOP_BINARY_AND},
    {"BitwiseNot", bitwise_not, "", .variant = 0},
    {"BitwiseOr", binary, "", .variant = POLYOP_BINARY_OR},
    {"BitwiseXor", binary, "", .variant = POLYOP_BINARY_XOR},
    {"Cast", cast, "to, saturate, round_mode", .variant = 0},
    {"CastLike", cast_like, "saturate, round_mode", .variant = 0},
    {"Ceil", unary, "", .variant = POLYOP_UNARY_CEIL, .check = check_floating},
    {"Cos", unary, "", .variant = POLYOP_UNARY_COS, .check = check_floating},
    {"Div", binary, "axis, broadcast", .variant = POLYOP_BINARY_DIV},
    {"Equal", binary, "axis, broadcast", .variant = POLYOP_BINARY_EQUAL},
    {"Exp", unary, "", .variant = POLYOP_UNARY_EXP, .check = check_floating},
    {"Floor", unary, "", .variant = POLYOP_UNARY_FLOOR, .check = check_floating},
    {"Greater", binary, "axis, broadcast", .variant = POLYOP_BINARY_GREATER},
    {"GreaterOrEqual", binary, "", .variant = POLYOP_BINARY_GREATER_OR_EQUAL},
    {"IsInf", is_infinite, "detect_negative, detect_positive", .check = check_floating},
    {"IsNaN", is_nan, "", .variant = 0},
    {"Less", binary, "axis, broadcast", .variant = POLYOP_BINARY_LESS},
    {"LessOrEqual", binary, "", .variant = POLYOP_BINARY_LESS_OR_EQUAL},
    {"Log", unary, "", .variant = POLYOP_UNARY_LOG, .check = check_floating},
    {"Log1p", log_one_plus, "", .check = check_floating},
    {"Max", variadic, "", .variant = POLYOP_BINARY_MAX},
    {"Mean", mean, "", .variant = POLYOP_BINARY_ADD},
    {"Min", variadic, "", .variant = POLYOP_BINARY_MIN},
    {"Mod", modulo, "fmod", .variant = 0},
    {"Mul", binary, "axis, broadcast", .variant = POLYOP_BINARY_MUL},
    {"Neg", unary, "", .variant = POLYOP_UNARY_NEG},
    {"Not", logical_not, "", .variant = 0},
    {"Or", binary, "axis, broadcast", .variant = POLYOP_BINARY_OR},
    {"Pow", power, "axis, broadcast", .variant = 0},
    {"Reciprocal", unary, "", .variant = POLYOP_UNARY_RECIPROCAL, .check = check_floating},
    {"Round", unary, "", .variant = POLYOP_UNARY_ROUND, .check = check_floating},
    {"Sign", unary, "", .variant = POLYOP_UNARY_SIGN},
    {"Sin", unary, "", .variant = POLYOP_UNARY_SIN, .check = check_floating},
    {"Sqrt", unary, "", .variant = POLYOP_UNARY_SQRT, .check = check_floating},
    {"Sub", binary, "axis, broadcast", .variant = POLYOP_BINARY_SUB},
    {"Sum", variadic, "", .variant = POLYOP_BINARY_ADD},
    {"Where", where, "", .variant = 0},
    {"Xor", binary, "axis, broadcast", .variant = POLYOP_BINARY_XOR},
    {0},
};
