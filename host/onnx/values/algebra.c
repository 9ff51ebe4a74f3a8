#include "onnx/values/algebra.h"

#include "base/numbers.h"
#include "onnx/values/formula.h"

#include <math.h>

void require_type(Context *c, const Value *x, TypeSet allowed, const char *description)
{
    if (!dtype_in(x->dtype, allowed))
        fail(c, STATUS_TYPE_MISMATCH, "an input is %s; it must have %s",
             polyop_dtype_name(x->dtype), description);
}

void require_floating(Context *c, const Value *x)
{
    c->is_malformed |= !is_floating(x->dtype);
    if (!is_floating(x->dtype))
        UNSUPPORTED(c, "an input is %s; only floating types are supported",
                    polyop_dtype_name(x->dtype));
}

void require_same_type(Context *c, const Value *a, const Value *b)
{
    if (a->dtype != b->dtype)
        fail(c, STATUS_TYPE_MISMATCH, "inputs are %s and %s; they must have one type",
             polyop_dtype_name(a->dtype), polyop_dtype_name(b->dtype));
}

static Value *mapped(Context *c, ChainOperation operation, int kind, const double coefficients[3],
                     Value *x, DataType dtype)
{
    Formula formula = {
        operation, kind, {coefficients[0], coefficients[1], coefficients[2]}, .operands = {x}};
    return value_of_formula(c, formula, dtype, x->shape, x->order);
}

Value *value_cast(Context *c, Value *x, DataType dtype)
{
    if (!x || x->dtype == dtype)
        return x;
    if (is_on_host(x)) {
        Value *result = value_on_host(c, dtype, x->shape);
        for (int64_t i = 0; i < value_count(x); i++)
            result->numbers[i] = number_cast(x->dtype, x->numbers[i], dtype);
        return result;
    }
    return mapped(c, CHAIN_CAST, 0, (double[3]){0}, x, dtype);
}

Value *value_widened(Context *c, Value *x)
{
    return is_floating(x->dtype) ? value_cast(c, x, dtype_real(x->dtype)) : x;
}

static Value *whole_unary(Context *c, PolyopUnary function, Value *x)
{
    bool is_signed = dtype_in(x->dtype, TYPES_SIGNED_INTEGER);
    switch (function) {
    case POLYOP_UNARY_NEG: return value_sub(c, value_scalar(c, x->dtype, 0), x);
    case POLYOP_UNARY_ABS:
        return is_signed
                   ? value_binary(c, POLYOP_BINARY_MAX, x, whole_unary(c, POLYOP_UNARY_NEG, x))
                   : x;
    case POLYOP_UNARY_SIGN: return value_clip(c, x, -1, 1);
    case POLYOP_UNARY_SQUARE: return value_mul(c, x, x);
    default: require_floating(c, x); return x;
    }
}

Value *value_unary(Context *c, PolyopUnary function, Value *x)
{
    if (!is_floating(x->dtype))
        return whole_unary(c, function, x);
    if (is_on_host(x)) {
        Value *result = value_on_host(c, x->dtype, x->shape);
        bool done = true;
        for (int64_t i = 0; done && i < value_count(x); i++)
            done = number_unary(function, x->dtype, x->numbers[i], &result->numbers[i]);
        if (done)
            return result;
    }
    return mapped(c, CHAIN_UNARY, (int)function, (double[3]){0}, x, x->dtype);
}

/* Of two that are as large, a product that is yet to be written, or else one that has been moved
 * already. */
static Order shared_order(Value *const *operands, int count, int rank)
{
    Order order = NATURAL_ORDER;
    int64_t best = -1;
    for (int i = 0; i < count; i++) {
        const Value *x = operands[i];
        int64_t claim = 8 * value_count(x) + 4 * (int64_t)(x->formula && x->formula->rests_on) +
                        2 * !x->is_weight + !value_lies_in(x, NATURAL_ORDER);
        if (claim > best) {
            best = claim;
            order = x->shape.ndim == rank ? x->order : NATURAL_ORDER;
        }
    }
    return order;
}

static Value *binary_on_host(Context *c, PolyopBinary function, Value *a, Value *b, Value *result)
{
    a = value_broadcast(c, a, result->shape);
    b = value_broadcast(c, b, result->shape);
    for (int64_t i = 0; i < value_count(result); i++)
        if (!number_binary(function, a->dtype, a->numbers[i], b->numbers[i], &result->numbers[i]))
            return NULL;
    return result;
}

static bool fits_host(const Value *a, const Value *b, const Shape *result)
{
    return is_on_host(a) && is_on_host(b) && shape_count(result) <= HOST_ELEMENTS;
}

Value *value_binary(Context *c, PolyopBinary function, Value *a, Value *b)
{
    Shape shape = broadcast_shapes(c, &a->shape, &b->shape);
    require_same_type(c, a, b);
    DataType dtype = is_comparison(function) ? TYPE_BOOL : a->dtype;
    if (fits_host(a, b, &shape)) {
        Value *result = binary_on_host(c, function, a, b, value_on_host(c, dtype, shape));
        if (result)
            return result;
    }
    Order order = shared_order((Value *[]){a, b}, 2, shape.ndim);
    return value_of_formula(c, (Formula){CHAIN_BINARY, (int)function, .operands = {a, b}}, dtype,
                            shape, order);
}

Value *value_binary_with(Context *c, PolyopBinary function, Value *a, double b)
{
    return value_binary(c, function, a, value_scalar(c, a->dtype, b));
}

Value *value_where(Context *c, Value *condition, Value *a, Value *b)
{
    require_type(c, condition, TYPE_BIT(TYPE_BOOL), "the type bool");
    Shape shape = broadcast_shapes(c, &a->shape, &b->shape);
    shape = broadcast_shapes(c, &condition->shape, &shape);
    require_same_type(c, a, b);
    if (is_on_host(condition) && fits_host(a, b, &shape)) {
        Value *result = value_on_host(c, a->dtype, shape);
        condition = value_broadcast(c, condition, shape);
        a = value_broadcast(c, a, shape);
        b = value_broadcast(c, b, shape);
        for (int64_t i = 0; i < value_count(result); i++)
            result->numbers[i] = condition->numbers[i].whole ? a->numbers[i] : b->numbers[i];
        return result;
    }
    Order order = shared_order((Value *[]){a, b, condition}, 3, shape.ndim);
    return value_of_formula(c, (Formula){CHAIN_WHERE, .operands = {condition, a, b}}, a->dtype,
                            shape, order);
}

Value *value_power(Context *c, Value *x, double exponent)
{
    if (exponent == 1)
        return x;
    if (exponent == 2)
        return value_unary(c, POLYOP_UNARY_SQUARE, x);
    if (is_on_host(x) || isnan(exponent))
        return value_binary_with(c, POLYOP_BINARY_POW, x, exponent);
    require_floating(c, x);
    return mapped(c, CHAIN_UNARY, (int)unary_kind_of_power(exponent), (double[3]){exponent}, x,
                  x->dtype);
}

Value *value_plus(Context *c, Value *x, double term)
{
    return term == 0 ? x : value_binary_with(c, POLYOP_BINARY_ADD, x, term);
}

Value *value_times(Context *c, Value *x, double factor)
{
    return factor == 1 ? x : value_binary_with(c, POLYOP_BINARY_MUL, x, factor);
}

/* The quotient makes up for the rounding of u = 1 + x. */
Value *value_log_one_plus(Context *c, Value *x)
{
    Value *u = value_plus(c, x, 1), *rounded = value_plus(c, u, -1);
    Value *logarithm = value_unary(c, POLYOP_UNARY_LOG, u);
    Value *y = value_where(c, value_binary_with(c, POLYOP_BINARY_GREATER, x, 1), logarithm,
                           value_mul(c, logarithm, value_div(c, x, rounded)));
    return value_where(c, value_not(c, rounded), x, y);
}

Value *value_not(Context *c, Value *x)
{
    return value_binary_with(c, POLYOP_BINARY_EQUAL, x, 0);
}

Value *value_clip(Context *c, Value *x, double low, double high)
{
    if (is_on_host(x) || !is_floating(x->dtype) || x->dtype == TYPE_FLOAT64 || !(low <= high))
        return value_binary_with(c, POLYOP_BINARY_MIN,
                                 value_binary_with(c, POLYOP_BINARY_MAX, x, low), high);
    return value_activate(c, ACTIVATION_CLIP, x, (float)low, (float)high);
}

Value *value_activate(Context *c, ActivationKind kind, Value *x, double a, double b)
{
    require_floating(c, x);
    return mapped(c, CHAIN_ACTIVATION, (int)kind, (double[3]){a, b, a / 2}, x, x->dtype);
}

typedef Status (*Reduction)(Tensor, const int *, int, bool, Tensor *);

static Value *reduce_floating(Context *c, Reduction reduction, Value *x, AxisSet axes)
{
    int positions[POLYOP_MAX_DIMS], count = 0;
    for (int i = 0; i < x->shape.ndim; i++)
        if (axes >> x->order.axes[i] & 1)
            positions[count++] = i;
    Tensor y = NULL;
    check(c, reduction(tensor_as_it_lies(c, x), positions, count, true, &y));
    return value_like(c, y, x);
}

/* For what polyop has no reduction: each round folds the second half onto the first. */
static Value *reduce_by_halves(Context *c, PolyopBinary function, Value *x, int axis)
{
    Value *left_over = NULL;
    for (int64_t length = x->shape.dims[axis]; length > 1; length /= 2) {
        if (length % 2) {
            Value *last = value_narrow(c, x, axis, length - 1, 1);
            left_over = left_over ? value_binary(c, function, left_over, last) : last;
        }
        x = value_binary(c, function, value_narrow(c, x, axis, 0, length / 2),
                         value_narrow(c, x, axis, length / 2, length / 2));
    }
    return left_over ? value_binary(c, function, x, left_over) : x;
}

static Shape reduced_shape(Shape shape, AxisSet axes)
{
    for (int i = 0; i < shape.ndim; i++)
        shape.dims[i] = axes >> i & 1 ? 1 : shape.dims[i];
    return shape;
}

Value *value_reduce(Context *c, PolyopBinary function, Value *x, AxisSet axes)
{
    if (x->dtype == TYPE_BOOL)
        return value_cast(c, value_reduce(c, function, value_cast(c, x, TYPE_UINT8), axes),
                          TYPE_BOOL);
    if (value_count(x) == 0) {
        double neutral = function == POLYOP_BINARY_MIN   ? INFINITY
                         : function == POLYOP_BINARY_MAX ? -INFINITY
                                                         : (double)(function == POLYOP_BINARY_MUL);
        return value_filled(c, x->dtype, reduced_shape(x->shape, axes), neutral);
    }
    if (axes && is_floating(x->dtype) && function == POLYOP_BINARY_MIN) {
        Value *negated = value_unary(c, POLYOP_UNARY_NEG, x);
        return value_unary(c, POLYOP_UNARY_NEG, reduce_floating(c, polyop_max, negated, axes));
    }
    if (axes && is_floating(x->dtype) && function != POLYOP_BINARY_MUL)
        return reduce_floating(c, function == POLYOP_BINARY_ADD ? polyop_sum : polyop_max, x, axes);
    for (int axis = 0; axis < x->shape.ndim; axis++)
        if (axes >> axis & 1)
            x = function == POLYOP_BINARY_ADD && !is_on_host(x) && x->shape.dims[axis] > 2
                    ? value_narrow(c, value_running_sum(c, x, axis), axis, x->shape.dims[axis] - 1,
                                   1)
                    : reduce_by_halves(c, function, x, axis);
    return x;
}

/* The sum of 64-bit integers may not fit, but those of their quotients and remainders do. */
static Value *mean_of_wide_integers(Context *c, Value *x, AxisSet axes, double count)
{
    Value *whole =
        value_reduce(c, POLYOP_BINARY_ADD, value_binary_with(c, POLYOP_BINARY_DIV, x, count), axes);
    Value *rest = value_reduce(c, POLYOP_BINARY_ADD,
                               value_binary_with(c, POLYOP_BINARY_FMOD, x, count), axes);
    whole = value_add(c, whole, value_binary_with(c, POLYOP_BINARY_DIV, rest, count));
    if (x->dtype == TYPE_UINT64)
        return whole;
    /* A remainder of the other sign takes it one step toward 0. */
    Value *step =
        value_unary(c, POLYOP_UNARY_SIGN, value_binary_with(c, POLYOP_BINARY_FMOD, rest, count));
    Value *signs = value_mul(c, step, value_unary(c, POLYOP_UNARY_SIGN, whole));
    return value_where(c, value_binary_with(c, POLYOP_BINARY_LESS, signs, 0),
                       value_add(c, whole, step), whole);
}

Value *value_mean(Context *c, Value *x, AxisSet axes)
{
    if (is_floating(x->dtype))
        return axes ? reduce_floating(c, polyop_mean, x, axes) : x;
    Shape reduced = shape_without(x->shape, ~axes);
    double count = (double)MAX(shape_count(&reduced), 1);
    if (dtype_width(x->dtype) == 64)
        return mean_of_wide_integers(c, x, axes, count);
    Value *sum = value_reduce(c, POLYOP_BINARY_ADD, value_cast(c, x, TYPE_INT64), axes);
    return value_cast(c, value_binary_with(c, POLYOP_BINARY_DIV, sum, count), x->dtype);
}

Value *value_argmax(Context *c, Value *x, int axis)
{
    Tensor y = NULL;
    check(c, polyop_argmax(tensor_as_it_lies(c, x), position_in(x->order, axis), true, &y));
    return value_of(c, y, TYPE_INT64, x->order);
}

Value *value_running_sum(Context *c, Value *x, int axis)
{
    Tensor y = NULL;
    check(c, polyop_cumulative_sum(tensor_as_it_lies(c, x), position_in(x->order, axis), false,
                                   false, &y));
    return value_like(c, y, x);
}

void value_sort(Context *c, Value *x, int axis, int64_t k, bool ascends, Value **sorted,
                Value **positions)
{
    Tensor values = NULL, indices = NULL;
    check(c, polyop_top_k(tensor_as_it_lies(c, x), k, position_in(x->order, axis), ascends,
                          sorted ? &values : NULL, positions ? &indices : NULL));
    if (sorted)
        *sorted = value_like(c, values, x);
    if (positions)
        *positions = value_of(c, indices, TYPE_INT64, x->order);
}

Value *value_reinterpret(Context *c, Value *x, DataType dtype)
{
    Tensor y = NULL;
    check(c, c->library->reinterpret(tensor_as_it_lies(c, x), dtype, &y));
    return value_of(c, y, dtype, x->order);
}

Value *value_softmax(Context *c, Value *x, int axis, bool is_log)
{
    require_floating(c, x);
    Tensor y = NULL;
    check(c, (is_log ? op_log_softmax_forward : op_softmax_forward)(
                 tensor_as_it_lies(c, x), position_in(x->order, axis), &y));
    return value_like(c, y, x);
}

/* A matrix that lies transposed is used so. */
static Tensor matrix_operand(Context *c, Value *x, bool *is_transposed)
{
    int rank = x->shape.ndim;
    *is_transposed = rank >= 2 && !value_lies_in(x, NATURAL_ORDER) &&
                     position_in(x->order, rank - 1) < position_in(x->order, rank - 2);
    return tensor_in_order(c, x, rank, *is_transposed ? transposed_order(rank) : NATURAL_ORDER);
}

/* False for vectors, and for shapes that disagree. */
static bool shape_of_product(const Shape *a, const Shape *b, Shape *product)
{
    Shape left = *a, right = *b;
    left.ndim -= 2;
    right.ndim -= 2;
    if (left.ndim < 0 || right.ndim < 0 || a->dims[left.ndim + 1] != b->dims[right.ndim] ||
        !shape_broadcast(&left, &right, product))
        return false;
    product->dims[product->ndim++] = a->dims[left.ndim];
    product->dims[product->ndim++] = b->dims[right.ndim + 1];
    return true;
}

Value *value_matmul(Context *c, Value *a, Value *b)
{
    require_floating(c, a);
    require_same_type(c, a, b);
    Product product = {.kind = PRODUCT_MATMUL};
    product.first = matrix_operand(c, a, &product.transposes[0]);
    product.second = matrix_operand(c, b, &product.transposes[1]);
    Shape shape;
    if (c->fuses && shape_of_product(&a->shape, &b->shape, &shape))
        return value_of_formula(c, (Formula){.product = product}, a->dtype, shape, NATURAL_ORDER);
    Tensor y = NULL;
    check(c, polyop_matmul(product.first, product.second, product.transposes[0],
                           product.transposes[1], &y));
    return value_of(c, y, a->dtype, NATURAL_ORDER);
}
