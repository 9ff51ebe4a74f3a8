#include "onnx/values/formula.h"

#include "onnx/values/chain.h"

#include <math.h>
#include <stdlib.h>

void formula_release(Formula *formula)
{
    if (!formula)
        return;
    for (int i = 0; i < 3; i++)
        value_release(formula->operands[i]);
    polyop_tensor_release(formula->product.first);
    polyop_tensor_release(formula->product.second);
    polyop_tensor_release(formula->product.packing.scales);
    polyop_tensor_release(formula->product.packing.zero_points);
    polyop_tensor_release(formula->product.packing.norm_scale);
    free(formula);
}

/* An operation by itself has a kernel that every model shares. */
static Tensor computed_alone(Context *c, const Value *value)
{
    const Formula *formula = value->formula;
    Tensor x[3], y = NULL;
    for (int i = 0; i < 3; i++)
        x[i] = tensor_in_order(c, formula->operands[i], value->shape.ndim, value->order);
    double exponent = formula->coefficients[0];
    switch (formula->operation) {
    case CHAIN_UNARY:
        check(c, formula->kind > UNARY_COS ? polyop_pow(x[0], exponent, &y)
                                           : polyop_unary(x[0], (PolyopUnary)formula->kind, &y));
        return y;
    case CHAIN_ACTIVATION:
        check(c,
              c->library->activate((ActivationKind)formula->kind, formula->coefficients, x[0], &y));
        return y;
    case CHAIN_BINARY:
        check(c, polyop_binary(x[0], x[1], (PolyopBinary)formula->kind, &y));
        return y;
    case CHAIN_WHERE: check(c, polyop_where(x[0], x[1], x[2], &y)); return y;
    default:
        if (formula->stored == polyop_tensor_dtype(x[0]))
            return x[0];
        check(c, polyop_cast(x[0], formula->stored, &y));
        return y;
    }
}

static void compute_operands(Context *c, const Formula *formula)
{
    for (int i = 0; i < 3; i++)
        if (formula->operands[i])
            value_compute(c, formula->operands[i]);
}

static bool is_alone(const Formula *formula)
{
    bool is = formula->operation != CHAIN_END && !formula->measure.records;
    for (int i = 0; i < 3; i++)
        is &= !formula->operands[i] || !formula->operands[i]->formula;
    return is;
}

void value_compute(Context *c, Value *value)
{
    Formula *formula = value->formula;
    if (!formula)
        return;
    const Node *node = c->node;
    bool float16 = c->float16;
    Frame frame = frame_begin(c);
    for (Value *shared; (shared = chain_shared_part(value)) != NULL;)
        value_compute(c, shared);
    c->node = formula->node;
    c->float16 = formula->float16;
    Tensor tensor = is_alone(formula) ? computed_alone(c, value) : chain_compute(c, value);
    value->tensor = polyop_tensor_retain(tensor);
    value->formula = NULL;
    formula_release(formula);
    frame_end(c, frame);
    c->float16 = float16;
    c->node = node;
}

static bool takes(int function, DataType dtype)
{
    if (function >= BINARY_AND)
        return dtype_in(dtype, TYPES_INTEGER) ||
               (dtype == TYPE_BOOL && function < BINARY_SHIFT_LEFT);
    return function == BINARY_EQUAL || dtype != TYPE_BOOL;
}

/* What a chain cannot do, or the operator would refuse, is left to the operator. */
static bool suits_chains(const Value *value)
{
    const Formula *formula = value->formula;
    if (formula->operation == CHAIN_END)
        return true;
    DataType from = formula->operands[0]->dtype;
    if (formula->operation == CHAIN_BINARY)
        return takes(formula->kind, from);
    if (formula->operation == CHAIN_CAST && value->dtype == TYPE_BFLOAT16 &&
        dtype_in(from, TYPES_INTEGER))
        return false; /* it would be rounded twice */
    return !(formula->is_double && formula->is_narrow) && !isnan(formula->coefficients[0]) &&
           !isnan(formula->coefficients[1]);
}

static bool is_costly(const Value *value)
{
    const Formula *formula = value->formula;
    int kind = formula->kind;
    switch (formula->operation) {
    case CHAIN_UNARY: return kind == UNARY_SIN || kind == UNARY_COS || kind == UNARY_POWER;
    case CHAIN_BINARY:
        return (kind >= BINARY_POW && kind <= BINARY_FMOD) ||
               (kind == BINARY_DIV && !is_floating(value->dtype));
    case CHAIN_CAST:
        return is_floating(value->dtype)
                   ? dtype_in(formula->operands[0]->dtype, TYPES_INTEGER)
                   : value->dtype != TYPE_BOOL && is_floating(formula->operands[0]->dtype);
    default: return false;
    }
}

static void note_type(Formula *formula, const Value *value)
{
    formula->is_double |= value && value->dtype == TYPE_FLOAT64;
    formula->is_narrow |= value && value->dtype != TYPE_FLOAT64 && value->dtype != TYPE_BOOL;
}

/* A smaller operand is worked out anew for each element that it is broadcast to. */
static bool can_rest_on(const Value *value, const Value *operand)
{
    const Formula *own = value->formula, *other = operand->formula;
    if ((own->is_double && other->is_narrow) || (own->is_narrow && other->is_double))
        return false;
    if (!other->rests_on)
        return !other->is_costly || value_count(operand) == value_count(value);
    return (!own->rests_on || own->rests_on == other->rests_on) &&
           shape_same_dims(&operand->shape, &value->shape) && value_lies_in(operand, value->order);
}

static void join_operands(Context *c, Value *value)
{
    Formula *formula = value->formula;
    for (int i = 0; i < 3; i++) {
        Value *operand = formula->operands[i];
        if (operand && operand->formula && !can_rest_on(value, operand))
            value_compute(c, operand);
        const Formula *other = operand ? operand->formula : NULL;
        if (other) {
            formula->rests_on = other->rests_on ? other->rests_on : formula->rests_on;
            formula->is_double |= other->is_double;
            formula->is_narrow |= other->is_narrow;
            formula->is_costly |= other->is_costly;
        }
    }
    for (int i = 0; i < 3 && !chain_fits(value); i++)
        if (formula->operands[i])
            value_compute(c, formula->operands[i]);
}

/* A chain has no bindings to spare for tensors that must be split. */
static bool is_short_enough(Context *c, const Value *value)
{
    enum {
        ALWAYS_BOUND_BYTES = 1 << 20,
        AMPLE_BINDINGS = 32
    };
    uint64_t bytes = (uint64_t)value_count(value) * sizeof(double);
    if (bytes <= ALWAYS_BOUND_BYTES)
        return true;
    PolyopDeviceProperties device = {.struct_size = sizeof device};
    check(c, polyop_device_properties(c->device, &device));
    return bytes <= device.max_binding_bytes ||
           (device.max_bindings >= AMPLE_BINDINGS && bytes <= 2 * device.max_binding_bytes);
}

/* A chain holds such numbers in its program, and with no tensor would have no device to run on. */
static bool has_only_host_scalars(const Formula *formula)
{
    bool has = formula->operation != CHAIN_END;
    for (int i = 0; i < 3; i++) {
        const Value *operand = formula->operands[i];
        has &= !operand || is_one_host_number(operand);
    }
    return has;
}

Value *value_of_formula(Context *c, Formula formula, DataType dtype, Shape shape, Order order)
{
    Value *value = value_create(c, dtype, shape, order);
    Formula *own = value->formula = malloc(sizeof formula);
    if (!own)
        fail(c, STATUS_ALLOC_FAILED, "out of host memory");
    *own = formula;
    own->stored =
        formula.product.first ? polyop_tensor_dtype(formula.product.first) : stored_type(c, dtype);
    own->float16 = c->float16;
    own->node = c->node;
    own->rests_on = formula.operation == CHAIN_END ? value : NULL;
    polyop_tensor_retain(own->product.first);
    polyop_tensor_retain(own->product.second);
    polyop_tensor_retain(own->product.packing.scales);
    polyop_tensor_retain(own->product.packing.zero_points);
    polyop_tensor_retain(own->product.packing.norm_scale);
    note_type(own, value);
    for (int i = 0; i < 3; i++)
        note_type(own, value_retain(own->operands[i]));
    own->is_costly = is_costly(value);
    if (c->fuses && value_count(value) > 0 && suits_chains(value) && is_short_enough(c, value) &&
        !has_only_host_scalars(own)) {
        join_operands(c, value);
    } else {
        compute_operands(c, own);
        value_compute(c, value);
    }
    return value;
}
