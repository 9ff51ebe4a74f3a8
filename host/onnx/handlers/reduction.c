#include "onnx/handlers/handlers.h"

#include <math.h>

enum {
    L2,
    LOG_SUM,
    LOG_SUM_EXP,
    L1,
    MAXIMUM,
    MEAN,
    MINIMUM,
    PRODUCT,
    SUM,
    SUM_OF_SQUARES
};

static Value *sum(Context *c, Value *x, AxisSet axes)
{
    return value_reduce(c, POLYOP_BINARY_ADD, x, axes);
}

static Value *log_sum_exp(Context *c, Value *x, AxisSet axes)
{
    require_floating(c, x);
    double largest = dtype_largest(stored_type(c, x->dtype)); /* an infinite shift would give NaN */
    Value *shift = value_clip(c, value_reduce(c, POLYOP_BINARY_MAX, x, axes), -largest, largest);
    Value *total = sum(c, value_unary(c, POLYOP_UNARY_EXP, value_sub(c, x, shift)), axes);
    return value_add(c, value_unary(c, POLYOP_UNARY_LOG, total), shift);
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
    Value *y = reduced(c, variant(c) <= LOG_SUM_EXP ? value_widened(c, x) : x, axes);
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

/* Each round takes the first maximum that is left, and puts -inf in its place. */
static void top_k(Context *c)
{
    Value *x = input(c, 0);
    require_floating(c, x);
    int axis = axis_attribute(c, -1, x->shape.ndim);
    int64_t k = optional_input(c, 1) ? value_whole(c, input(c, 1)) : required_int(c, "k");
    REQUIRE(c, k >= 0 && k <= x->shape.dims[axis], "k is %" PRId64 "; it must be 0 to %" PRId64, k,
            x->shape.dims[axis]);
    if (k > READABLE_ELEMENTS)
        UNSUPPORTED(c, "k is %" PRId64 "; the limit is %d", k, READABLE_ELEMENTS);
    Value *keys = int_attribute(c, "largest", 1) ? x : in_reverse_order(c, x);
    keys = value_binary_with(c, POLYOP_BINARY_MAX, keys, -dtype_largest(stored_type(c, x->dtype)));
    Shape one = x->shape, all = x->shape;
    one.dims[axis] = 1;
    all.dims[axis] = k;
    Value *taken = value_filled(c, x->dtype, one, -INFINITY),
          *indices = value_filled(c, TYPE_INT64, all, 0);
    for (int64_t i = 0; i < k; i++) {
        Frame frame = frame_begin(c);
        Value *best = value_argmax(c, keys, axis),
              *place = value_filled(c, TYPE_INT64, one, (double)i);
        value_assign(indices, value_scatter_elements(c, indices, place, best, axis));
        value_assign(keys, value_scatter_elements(c, keys, best, taken, axis));
        frame_end(c, frame);
    }
    give(c, 0, value_gather_elements(c, x, indices, axis));
    give(c, 1, indices);
}

static Value *delayed(Context *c, Value *x, int axis, int64_t distance, bool is_reverse)
{
    Padding padding = {0};
    padding.before[axis] = is_reverse ? -distance : distance;
    padding.after[axis] = -padding.before[axis];
    return value_pad(c, x, &padding, "constant", variant(c) == POLYOP_BINARY_MUL);
}

/* Each round doubles the run that an element covers. */
static void accumulate(Context *c)
{
    Value *x = input(c, 0);
    int axis = checked_axis(c, value_whole(c, input(c, 1)), x->shape.ndim);
    bool is_reverse = int_attribute(c, "reverse", 0);
    if (int_attribute(c, "exclusive", 0) && value_count(x) > 0)
        x = delayed(c, x, axis, 1, is_reverse);
    for (int64_t distance = 1; distance < x->shape.dims[axis]; distance *= 2)
        x = value_binary(c, (PolyopBinary)variant(c), x, delayed(c, x, axis, distance, is_reverse));
    give(c, 0, x);
}

#define REDUCTION(name, kind)                                                                      \
    {                                                                                              \
        name, reduce, "axes, keepdims, noop_with_empty_axes", kind                                 \
    }

const Handler reduction_handlers[] = {
    {"ArgMax", position_of_extreme, "axis, keepdims, select_last_index", MAXIMUM},
    {"ArgMin", position_of_extreme, "axis, keepdims, select_last_index", MINIMUM},
    {"CumProd", accumulate, "exclusive, reverse", POLYOP_BINARY_MUL},
    {"CumSum", accumulate, "exclusive, reverse", POLYOP_BINARY_ADD},
    {"GlobalAveragePool", reduce_image, "", MEAN},
    {"GlobalLpPool", global_lp_pool, "p", 0},
    {"GlobalMaxPool", reduce_image, "", MAXIMUM},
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
    {"TopK", top_k, "axis, k, largest, sorted", 0},
    {0},
};
