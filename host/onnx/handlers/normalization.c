#include "onnx/handlers/handlers.h"

#include "onnx/exec/watch.h"

#include <math.h>

static Value *floating_input(Context *c, int lowest_rank)
{
    Value *x = input_of_rank(c, 0, lowest_rank, POLYOP_MAX_DIMS);
    require_floating(c, x);
    return x;
}

static double epsilon_of(Context *c)
{
    return real_attribute(c, "epsilon", 1e-5);
}

static Tensor parameter(Context *c, const Value *x, Value *given)
{
    return tensor_flat(c, value_cast(c, given, x->dtype));
}

static Value *inverse_deviation(Context *c, Value *centred, AxisSet axes, double epsilon)
{
    Value *variance = value_mean(c, value_power(c, centred, 2), axes);
    return value_unary(c, POLYOP_UNARY_RSQRT, value_plus(c, variance, epsilon));
}

static void give_running(Context *c, int output, Value *given, Value *of_batch)
{
    double momentum = real_attribute(c, "momentum", 0.9);
    of_batch = value_cast(c, value_reshape(c, of_batch, given->shape), given->dtype);
    give(c, output,
         value_add(c, value_times(c, given, momentum), value_times(c, of_batch, 1 - momentum)));
}

/* Each opset has had its own way to say so. */
bool batch_norm_trains(Context *c)
{
    bool names_statistics = false;
    for (int i = 1; c->opset < 14 && i < c->node->output_count; i++)
        names_statistics |= c->node->outputs[i] != NULL;
    return int_attribute(c, "training_mode", 0) || !int_attribute(c, "is_test", !names_statistics);
}

/* With one term for each channel, as MXNet wrote them, spatial makes no difference. */
static void check_batch_norm(Context *c)
{
    const Slot *scale = node_input(c->node, 1);
    if (!int_attribute(c, "spatial", 1) && scale && scale->value && scale->value->shape.ndim > 1)
        UNSUPPORTED(c, "spatial is 0, which is not supported");
    check_floating(c);
}

static void batch_norm(Context *c)
{
    Value *x = floating_input(c, 2), *mean = input(c, 3), *variance = input(c, 4);

    tensor_as_it_lies(c, x);
    c->float16 = false; /* the kernel takes its other operands in float32 */
    if (batch_norm_trains(c)) {
        AxisSet axes = axes_from(0, x->shape.ndim) & ~2u;
        Value *wide = widened_input(c, 0);
        mean = value_mean(c, wide, axes);
        variance = value_mean(c, value_power(c, value_sub(c, wide, mean), 2), axes);
        give_running(c, 1, input(c, 3), mean);
        give_running(c, 2, input(c, 4), variance);
        give(c, 3, value_cast(c, value_reshape(c, mean, input(c, 3)->shape), x->dtype));
    }
    Tensor image = tensor_as_it_lies(c, x), terms[4], y = NULL;
    Value *given[] = {input(c, 1), input(c, 2), mean, variance};
    for (int i = 0; i < 4; i++)
        terms[i] = tensor_flat(c, value_cast(c, given[i], dtype_real(x->dtype)));
    check(c, op_batch_norm_forward(image, position_in(x->order, 1), terms[0], terms[1], &terms[2],
                                   &terms[3], epsilon_of(c), 0, false, &y, NULL, NULL));
    give(c, 0, value_like(c, y, x));
}

static Order batch_first_order(const Value *x)
{
    Order last = channels_last_order(x->shape.ndim);
    return value_lies_in(x, NATURAL_ORDER) || !value_lies_in(x, last) ? NATURAL_ORDER : last;
}

static void instance_norm(Context *c)
{
    Value *x = floating_input(c, 2);
    Order order = batch_first_order(x);
    Tensor y = NULL;
    check(c, op_instance_norm_forward(tensor_in_order(c, x, x->shape.ndim, order),
                                      position_in(order, 1), parameter(c, x, input(c, 1)),
                                      parameter(c, x, input(c, 2)), epsilon_of(c), &y));
    give(c, 0, value_of(c, y, x->dtype, order));
}

/* Opset 18 has one scale and bias for each group. */
static Value *for_each_channel(Context *c, Value *given, int64_t groups, int64_t channels)
{
    if (value_count(given) != groups)
        return given;
    return value_broadcast(c, value_reshape(c, given, SHAPE(groups, 1)),
                           SHAPE(groups, channels / groups));
}

static void group_norm(Context *c)
{
    Value *x = floating_input(c, 2);
    int64_t groups = required_int(c, "num_groups"), channels = x->shape.dims[1];
    REQUIRE(c, groups >= 1 && groups <= channels,
            "num_groups is %" PRId64 "; it must be 1 to %" PRId64, groups, channels);
    Order order = batch_first_order(x);
    Tensor y = NULL;
    check(c, op_group_norm_forward(
                 tensor_in_order(c, x, x->shape.ndim, order), position_in(order, 1), NULL, 0, NULL,
                 NULL, parameter(c, x, for_each_channel(c, input(c, 1), groups, channels)),
                 parameter(c, x, for_each_channel(c, input(c, 2), groups, channels)), epsilon_of(c),
                 (int)groups, &y, NULL, NULL));
    give(c, 0, value_of(c, y, x->dtype, order));
}

Value *value_row_norm(Context *c, const NormOfRows *norm, const Slot *result)
{
    Value *x = norm->x;
    Order order = order_with_natural_end(x, norm->axis);
    RowNorm job = {tensor_in_order(c, x, x->shape.ndim, order), .epsilon = norm->epsilon,
                   .first_axis = norm->axis, .is_centred = norm->is_centred};
    job.scale = parameter(c, x, norm->scale);
    job.bias = parameter(c, x, norm->bias);
    if (value_count(x) > 0)
        job.measure = watch_delegate(c, result, x->dtype, polyop_tensor_dtype(job.input));
    Tensor y = NULL;
    check(c, c->library->normalize(&job, &y));
    return value_of(c, y, x->dtype, order);
}

static bool is_one_row(const Value *given, const Value *x, int axis)
{
    Shape row = shape_without(x->shape, axes_from(0, axis));
    return !given || shape_same_dims(&given->shape, &row);
}

static void layer_norm(Context *c)
{
    Value *x = floating_input(c, 1), *scale = input(c, 1), *bias = optional_input(c, 2);
    int rank = x->shape.ndim, axis = axis_attribute(c, -1, rank);
    if (is_one_row(scale, x, axis) && is_one_row(bias, x, axis)) {
        give(c, 0,
             value_row_norm(c, &(NormOfRows){x, scale, bias, epsilon_of(c), axis, true},
                            c->node->outputs[0]));
    } else {
        Value *y = value_mul(
            c, value_row_norm(c, &(NormOfRows){x, NULL, NULL, epsilon_of(c), axis, true}, NULL),
            scale);
        give(c, 0, bias ? value_add(c, y, bias) : y);
    }
    if (!is_wanted(c, 1) && !is_wanted(c, 2))
        return;
    x = value_cast(c, x, type_attribute(c, "stash_type", TYPE_FLOAT32));
    Value *mean = value_mean(c, x, axes_from(axis, rank));
    give(c, 1, mean);
    give(c, 2, inverse_deviation(c, value_sub(c, x, mean), axes_from(axis, rank), epsilon_of(c)));
}

static void rms_norm(Context *c)
{
    Value *x = floating_input(c, 1), *scale = input(c, 1);
    NormOfRows norm = {x, .epsilon = epsilon_of(c), .axis = axis_attribute(c, -1, x->shape.ndim)};
    if (scale->dtype == x->dtype && is_one_row(scale, x, norm.axis)) {
        norm.scale = scale;
        give(c, 0, value_row_norm(c, &norm, c->node->outputs[0]));
    } else {
        give(c, 0,
             value_mul(c, value_cast(c, value_row_norm(c, &norm, NULL), scale->dtype), scale));
    }
}

static void mean_variance_norm(Context *c)
{
    static const int64_t usual[] = {0, 2, 3};
    Value *x = value_widened(c, floating_input(c, 1));
    Ints named = ints_setting(c, "axes", NO_INPUT);
    AxisSet axes = axes_of_ints(c, named.at ? named : (Ints){usual, 3}, x->shape.ndim);
    Value *centred = value_sub(c, x, value_mean(c, x, axes));
    Value *deviation =
        value_unary(c, POLYOP_UNARY_SQRT, value_mean(c, value_power(c, centred, 2), axes));
    Value *y = value_div(c, centred, value_plus(c, deviation, real_attribute(c, "epsilon", 1e-9)));
    give(c, 0, value_cast(c, y, input(c, 0)->dtype));
}

static void lp_norm(Context *c)
{
    Value *x = floating_input(c, 1);
    int position = position_in(x->order, axis_attribute(c, -1, x->shape.ndim));
    Tensor y = NULL;
    /* The least divisor, so that zeros stay zeros. */
    check(c, op_lp_norm_forward(tensor_as_it_lies(c, x), (float)int_attribute(c, "p", 2), position,
                                1e-37, &y));
    give(c, 0, value_like(c, y, x));
}

/* A window of even size reaches one channel further up than down, which polyop's cannot. */
static Value *even_local_response(Context *c, Value *x, int64_t size, double alpha, double beta,
                                  double bias)
{
    Padding padding = {.before = {0, (size - 1) / 2}, .after = {0, size / 2}};
    Value *squares = value_pad(c, value_power(c, x, 2), &padding, "constant", 0);
    Frame frame = frame_begin(c);
    Value *sum = value_narrow(c, squares, 1, 0, x->shape.dims[1]);
    for (int64_t i = 1; i < size; i++) {
        sum = value_add(c, sum, value_narrow(c, squares, 1, i, x->shape.dims[1]));
        frame_restart(c, frame, &sum, 1);
    }
    frame_end_keeping(c, frame, &sum, 1);
    return value_mul(c, x, value_power(c, value_plus(c, value_times(c, sum, alpha), bias), -beta));
}

static void local_response_norm(Context *c)
{
    Value *x = floating_input(c, 2);
    int64_t size = required_int(c, "size");
    REQUIRE(c, size >= 1 && size <= INT16_MAX, "size is %" PRId64 "; it must be 1 to %d", size,
            INT16_MAX);
    double alpha = real_attribute(c, "alpha", 1e-4) / (double)size;
    double beta = real_attribute(c, "beta", 0.75), bias = real_attribute(c, "bias", 1);
    if (size % 2 == 0) {
        give_in_input_type(c, even_local_response(c, value_widened(c, x), size, alpha, beta, bias));
        return;
    }
    Tensor y = NULL;
    check(c, op_lrn_norm_forward(tensor_for_layout(c, x), (int)(size / 2), alpha, beta, bias, &y));
    give(c, 0, value_of_layout(c, y, x->dtype));
}

const Handler normalization_handlers[] = {
    {"BatchNormalization", batch_norm, "epsilon, is_test, momentum, spatial, training_mode",
     .check = check_batch_norm},
    {"GroupNormalization", group_norm, "epsilon, num_groups, stash_type", .check = check_floating},
    {"InstanceNormalization", instance_norm, "epsilon", .check = check_floating},
    {"LRN", local_response_norm, "alpha, beta, bias, size", .check = check_floating},
    {"LayerNormalization", layer_norm, "axis, epsilon, stash_type", .check = check_floating},
    {"LpNormalization", lp_norm, "axis, p", .check = check_floating},
    {"MeanVarianceNormalization", mean_variance_norm, "axes, epsilon", .variant = 0},
    {"RMSNormalization", rms_norm, "axis, epsilon, stash_type", .check = check_floating},
    {0},
};
