#include "onnx/handlers/handlers.h"

#include <math.h>

enum {
    L2,
    LOG_SUM,
    LOG_SUM_EXP,
    PRODUCT,
    SUM_OF_SQUARES, /* those up to here take several steps */
    L1,
    MAXIMUM,
    MEAN,
    MINIMUM,
    SUM
};

static Value *sum(Context *c, Value *x, AxisSet axes)
{
    return value_reduce(c, POLYOP_BINARY_ADD, x, axes);
}

static Value *log_sum_exp(Context *c, Value *x, AxisSet axes)
{
    require_floating(c, x);
    double largest = dtype_largest(x->dtype); /* an infinite shift would give NaN */
    Value *shift = value_clip(c, value_reduce(c, POLYOP_BINARY_MAX, x, axes), -largest, largest);
    /* The maxima's ones are counted apart, or they would absorb the small terms. */
    Value *is_top = value_binary(c, POLYOP_BINARY_EQUAL, x, shift);
    Value *terms = value_unary(c, POLYOP_UNARY_EXP, value_sub(c, x, shift));
    Value *small = sum(c, value_where(c, is_top, value_scalar(c, x->dtype, 0), terms), axes);
    Value *further_ones = value_plus(c, sum(c, value_cast(c, is_top, x->dtype), axes), -1);
    return value_add(c, value_log_one_plus(c, value_add(c, small, further_ones)), shift);
}

static Value *reduced(Context *c, Value *x, AxisSet axes)
{
    switch (variant(c)) {
    case L1: return sum(c, value_unary(c, POLYOP_UNARY_ABS, x), axes);
    case L2: return value_unary(c, POLYOP_UNARY_SQRT, sum(c, value_power(c, x, 2), axes));
    case LOG_SUM: return value_unary(c, POLYOP_UNARY_LOG, sum(c, x, axes));
    case LOG_SUM_EXP: return log_sum_exp(c, x, axes);
    case MAXIMUM: return value_reduce(c, POLYOP_BINARY_MAX, x, axes);
    case MEAN: return value_mean(c, x, axes);
    case MINIMUM: return value_reduce(c, POLYOP_BINARY_MIN, x, axes);
    case PRODUCT: return value_reduce(c, POLYOP_BINARY_MUL, x, axes);
    case SUM_OF_SQUARES: return sum(c, value_power(c, x, 2), axes);
    default: return sum(c, x, axes);
    }
}

static void give_reduced(Context *c, Value *y, AxisSet axes)
{
    give(c, 0,
         int_attribute(c, "keepdims", 1) ? y : value_reshape(c, y, shape_without(y->shape, axes)));
}

static void reduce(Context *c)
{
    Value *x = input(c, 0);
    AxisSet axes = axes_of_ints(c, ints_setting(c, "axes", 1), x->shape.ndim);
    if (!axes && !int_attribute(c, "noop_with_empty_axes", 0))
        axes = axes_from(0, x->shape.ndim);
    Value *y = reduced(c, variant(c) <= SUM_OF_SQUARES ? value_widened(c, x) : x, axes);
    give_reduced(c, value_cast(c, y, x->dtype), axes);
}

static void reduce_image(Context *c)
{
    Value *x = input_of_rank(c, 0, 2, POLYOP_MAX_DIMS);
    give(c, 0, reduced(c, x, axes_from(2, x->shape.ndim)));
}

static void global_lp_pool(Context *c)
{
    Value *x = input_of_rank(c, 0, 2, POLYOP_MAX_DIMS);
    double p = (double)int_attribute(c, "p", 2);
    require_floating(c, x);
    Value *powers = value_power(c, value_unary(c, POLYOP_UNARY_ABS, value_widened(c, x)), p);
    give(c, 0,
         value_cast(c, value_power(c, sum(c, powers, axes_from(2, x->shape.ndim)), 1 / p),
                    x->dtype));
}

/* The integers' -1 - x cannot overflow, and wraps in order for unsigned ones. */
static Value *in_reverse_order(Context *c, Value *x)
{
    if (is_floating(x->dtype))
        return value_unary(c, POLYOP_UNARY_NEG, x);
    return value_sub(c, value_cast(c, value_scalar(c, TYPE_INT64, -1), x->dtype), x);
}

static void position_of_extreme(Context *c)
{
    Value *x = input(c, 0);
    int axis = axis_attribute(c, 0, x->shape.ndim);
    if (variant(c) == MINIMUM)
        x = in_reverse_order(c, x);
    Value *y = int_attribute(c, "select_last_index", 0)
                   ? value_sub(c, value_scalar(c, TYPE_INT64, (double)x->shape.dims[axis] - 1),
                               value_argmax(c, value_flip(c, x, axis), axis))
                   : value_argmax(c, x, axis);
    give_reduced(c, y, 1u << axis);
}

static void top_k(Context *c)
{
    Value *x = input(c, 0);
    int axis = axis_attribute(c, -1, x->shape.ndim);
    int64_t k = optional_input(c, 1) ? value_whole(c, input(c, 1)) : required_int(c, "k");
    REQUIRE(c, k >= 0 && k <= x->shape.dims[axis], "k is %" PRId64 "; it must be 0 to %" PRId64, k,
            x->shape.dims[axis]);
    Value *sorted, *positions;
    value_sort(c, x, axis, k, !int_attribute(c, "largest", 1), &sorted, &positions);
    give(c, 0, sorted);
    give(c, 1, positions);
}

static void accumulate(Context *c)
{
    int64_t named = value_whole(c, input(c, 1)); /* first, as reading x back would move it */
    Value *x = input(c, 0);
    int position = position_in(x->order, checked_axis(c, named, x->shape.ndim));
    Tensor y = NULL;
    check(c, (variant(c) == PRODUCT ? polyop_cumulative_product : polyop_cumulative_sum)(
                 tensor_as_it_lies(c, x), position, int_attribute(c, "exclusive", 0),
                 int_attribute(c, "reverse", 0), &y));
    give(c, 0, value_like(c, y, x));
}

static Value *log_add_exp(Context *c, Value *a, Value *b)
{
    Value *most = value_binary(c, POLYOP_BINARY_MAX, a, b),
          *gap = value_sub(c, value_binary(c, POLYOP_BINARY_MIN, a, b), most);
    gap = value_where(c, value_binary(c, POLYOP_BINARY_EQUAL, a, b), value_scalar(c, a->dtype, 0),
                      gap); /* infinities */
    return value_add(c, most, value_log_one_plus(c, value_unary(c, POLYOP_UNARY_EXP, gap)));
}

/* No one shift suits every prefix, so each round doubles how far back a sum reaches. */
static void log_running_sum(Context *c)
{
    Value *x = widened_input(c, 0);
    int axis = axis_attribute(c, 0, x->shape.ndim);
    Frame frame = frame_begin(c);
    for (int64_t length = x->shape.dims[axis], reach = 1; reach < length; reach *= 2) {
        Value *later = log_add_exp(c, value_narrow(c, x, axis, 0, length - reach),
                                   value_narrow(c, x, axis, reach, length - reach));
        x = value_concat(c, (Value *[]){value_narrow(c, x, axis, 0, reach), later}, 2, axis);
        frame_restart(c, frame, &x, 1);
    }
    frame_end_keeping(c, frame, &x, 1);
    give_in_input_type(c, x);
}

#define REDUCTION(name, kind)                                                                      \
    {                                                                                              \
        name, reduce, "axes, keepdims, noop_with_empty_axes", .variant = (kind)                    \
    }

const Handler reduction_handlers[] = {
    {"ArgMax", position_of_extreme, "axis, keepdims, select_last_index", .variant = MAXIMUM},
    {"ArgMin", position_of_extreme, "axis, keepdims, select_last_index", .variant = MINIMUM},
    {"CumProd", accumulate, "exclusive, reverse", .variant = PRODUCT},
    {"CumSum", accumulate, "exclusive, reverse", .variant = SUM},
    {"GlobalAveragePool", reduce_image, "", .variant = MEAN},
    {"GlobalLpPool", global_lp_pool, "p", .check = check_floating},
    {"GlobalMaxPool", reduce_image, "", .variant = MAXIMUM},
    {"LogCumSumExp", log_running_sum, "axis", .check = check_floating},
    REDUCTION("ReduceL1", L1),
    REDUCTION("ReduceL2", L2),
    REDUCTION("ReduceLogSum", LOG_SUM),
    REDUCTION("ReduceLogSumExp", LOG_SUM_EXP),
    REDUCTION("ReduceMax", MAXIMUM),
    REDUCTION("ReduceMean", MEAN),
    REDUCTION("ReduceMin", MINIMUM),
    REDUCTION("ReduceProd", PRODUCT),
    REDUCTION("ReduceSum", SUM),
    REDUCTION("ReduceSumSquare", SUM_OF_SQUARES),
    {"TopK", top_k, "axis, k, largest, sorted", .variant = 0},
    {0},
};
