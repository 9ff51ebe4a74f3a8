/* Tensors that are longer than a binding: 300 MiB on lavapipe, and less under "small-range".
 *
 * Each is a small block, of 7 samples, over and over, so the result must repeat the block's. No
 * part's length is a multiple of 7, and an element taken from the wrong part shows. */
#include "support.h"

#include <math.h>
#include <stdlib.h>

enum {
    BLOCK_SAMPLES = 7
};

static int64_t repeats_for(const char *block)
{
    double bytes = (double)properties_of(test_device()).max_binding_bytes * 300 / 128;
    return (int64_t)ceil(bytes / 4 / (double)shape_count(shape_parse(block)));
}

/* The samples lie along `axis`. */
static Tensor repeated_along(int axis, const char *block, int64_t repeats, unsigned seed)
{
    Shape shape = shape_parse(block);
    int64_t period = 1;
    for (int i = axis; i < shape.ndim; i++)
        period *= shape.dims[i];
    shape.dims[axis] *= repeats;
    int64_t count = shape_count(shape);
    float *values = malloc((size_t)count * sizeof *values);
    ck_assert_ptr_nonnull(values);
    for (int64_t i = 0; i < count; i++)
        values[i] = i < period ? (float)sin((double)(i * i + seed)) : values[i - period];
    Tensor tensor = NULL;
    Status status = polyop_tensor_create(test_device(), TYPE_FLOAT32, shape, values, &tensor);
    free(values);
    assert_ok(status);
    return tensor;
}

static Tensor repeated(const char *block, int64_t repeats, unsigned seed)
{
    return repeated_along(0, block, repeats, seed);
}

static float *values_of(Tensor tensor)
{
    float *values = malloc(polyop_tensor_bytes(tensor));
    assert_ok(polyop_tensor_read(tensor, values, polyop_tensor_bytes(tensor)));
    return values;
}

/* Each of the `steps` parts of large repeats that part of small. */
static void assert_repeats(Tensor large, Tensor small, int64_t steps)
{
    int64_t length = polyop_tensor_count(large) / steps,
            period = polyop_tensor_count(small) / steps;
    float *got = values_of(large), *expected = values_of(small);
    int64_t wrong = 0;
    for (int64_t step = 0; step < steps; step++)
        for (int64_t start = 0; start < length; start += period)
            for (int64_t i = 0; i < period; i++)
                wrong +=
                    !(fabsf(got[step * length + start + i] - expected[step * period + i]) < 1e-5f);
    free(got);
    free(expected);
    ck_assert_int_eq(wrong, 0);
}

static Tensor relu(const char *block, int64_t repeats)
{
    Tensor y = NULL;
    assert_ok(op_relu_forward(repeated(block, repeats, 1), &y));
    return y;
}

static Tensor mean_loss(const char *block, int64_t repeats)
{
    Tensor loss = NULL;
    assert_ok(op_mse_loss_forward(repeated(block, repeats, 1), repeated(block, repeats, 2), "mean",
                                  &loss));
    return loss;
}

static Tensor softmax(const char *block, int64_t repeats)
{
    Tensor y = NULL;
    assert_ok(op_softmax_forward(repeated(block, repeats, 1), 1, &y));
    return y;
}

static Tensor layer_norm(const char *block, int64_t repeats)
{
    Tensor y = NULL;
    assert_ok(
        op_layer_norm_forward(repeated(block, repeats, 1), NULL, NULL, 1e-5, 1, &y, NULL, NULL));
    return y;
}

static Tensor momentum_step(const char *block, int64_t repeats)
{
    PolyopOptimizerOptions options = {.struct_size = sizeof options};
    assert_ok(polyop_optimizer_defaults(POLYOP_OPTIMIZER_MOMENTUM, &options));
    options.learning_rate = 0.5;
    Tensor parameter = repeated(block, repeats, 1), momentum = repeated(block, repeats, 2);
    assert_ok(
        polyop_optimizer_step(parameter, repeated(block, repeats, 3), &momentum, 1, 1, &options));
    return parameter;
}

static Tensor pooling(const char *block, int64_t repeats)
{
    Tensor y = NULL;
    assert_ok(op_pool2d_forward(repeated(block, repeats, 1), "max", (int[]){2}, 1, (int[]){2}, 1,
                                NULL, 0, NULL, 0, false, true, false, &y));
    return y;
}

/* The stride keeps lavapipe's time down. */
static Tensor convolution(const char *block, int64_t repeats)
{
    PolyopConvOptions options = {.struct_size = sizeof options,
                                 .stride = {16, 16},
                                 .padding_begin = {1, 1},
                                 .padding_end = {1, 1}};
    Tensor y = NULL;
    assert_ok(polyop_conv_forward(repeated(block, repeats, 1), repeated("8x4x3x3", 1, 2), NULL,
                                  &options, &y));
    return y;
}

/* Every row, last first. */
static Tensor embedding(const char *block, int64_t repeats)
{
    Tensor table = repeated(block, repeats, 1), indices = NULL, y = NULL;
    int64_t rows = repeats * BLOCK_SAMPLES;
    int32_t *values = malloc((size_t)rows * sizeof *values);
    ck_assert_ptr_nonnull(values);
    for (int64_t i = 0; i < rows; i++)
        values[i] = (int32_t)(rows - 1 - i);
    Status status = polyop_tensor_create(test_device(), TYPE_INT32,
                                         (Shape){.ndim = 1, .dims = {rows}}, values, &indices);
    free(values);
    assert_ok(status);
    assert_ok(op_embedding_forward(indices, &table, 0, 2, false, &y));
    return y;
}

static Tensor lstm(const char *block, int64_t repeats)
{
    PolyopRecurrentOptions options = {.struct_size = sizeof options,
                                      .kind = POLYOP_RECURRENT_LSTM,
                                      .activation = "tanh",
                                      .recurrent_activation = "sigmoid"};
    Tensor weight_ih = repeated("4x2x48", 1, 2), weight_hh = repeated("4x2x2", 1, 3), y = NULL;
    assert_ok(polyop_recurrent_forward(repeated_along(1, block, repeats, 1), NULL, NULL, &weight_ih,
                                       NULL, &weight_hh, NULL, &options, NULL, NULL, &y, NULL));
    return y;
}

static const struct {
    Tensor (*run)(const char *block, int64_t repeats);
    const char *block;
    int64_t steps;
} operators[] = {
    {relu, "7x33", 1},
    {mean_loss, "7x33", 1},
    {softmax, "7x100", 1},
    {layer_norm, "7x100", 1},
    {momentum_step, "7x33", 1},
    {pooling, "7x3x16x16", 1},
    {convolution, "7x4x32x32", 1},
    {embedding, "7x100", 1},
    {lstm, "2x7x48", 4},
};

START_TEST(a_long_tensor_gives_what_its_blocks_give)
{
    const char *block = operators[_i].block;
    Tensor small = operators[_i].run(block, 1);
    assert_repeats(operators[_i].run(block, repeats_for(block)), small, operators[_i].steps);
}
END_TEST

START_TEST(what_needs_too_many_bindings_is_refused)
{
    PolyopDeviceOptions options = test_options();
    options.restrictions = POLYOP_RESTRICT_SMALL_RANGE;
    PolyopDevice *device = open_device(options);
    Tensor x = NULL, y = NULL;
    assert_ok(polyop_tensor_create(device, TYPE_FLOAT32, shape_parse("17x262144"), NULL, &x));
    assert_fails(op_relu_forward(x, &y), STATUS_NOT_SUPPORTED, "op_relu_forward", "17825792 bytes",
                 "max_bindings", "1048576");
    polyop_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_long_tensor_gives_what_its_blocks_give, 0, LENGTH(operators));
    tcase_add_test(tests, what_needs_too_many_bindings_is_refused);
}
