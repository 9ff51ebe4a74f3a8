/* What optimizers carry from step to step, what a step in place touches, and what they refuse. */
#include "support.h"

static PolyopOptimizerOptions defaults_of(PolyopOptimizerKind kind)
{
    PolyopOptimizerOptions options = {.struct_size = sizeof options};
    assert_ok(polyop_optimizer_defaults(kind, &options));
    return options;
}

/* With a constant gradient, the corrected moments are g and g^2, so each step is lr * sign(g). */
START_TEST(adam_and_adamax_carry_their_powers)
{
    Tensor grad = tensor_of("2", 3, -0.5), zeros = tensor_of("2", 0);
    Tensor p = tensor_of("2", 1), m = zeros, v = zeros, q = p, mean = zeros, most = zeros;
    double power1 = 1, power2 = 1, power = 1;
    for (int step = 0; step < 3; step++) {
        assert_ok(op_adam(p, grad, m, v, 0.5, 0.75, power1, power2, 0.1, 0, &p, &m, &v, &power1,
                          &power2));
        assert_ok(
            op_adamax(q, grad, mean, 0.25, power, 0.9, most, 0.1, 0, &q, &mean, &power, &most));
    }
    assert_near(p, 1e-6, "2", 0.7, 1.3);
    assert_near(q, 1e-6, "2", 0.7, 1.3);
    ck_assert_double_eq(power1, 0.125);
    ck_assert_double_eq(power2, 0.421875);
    ck_assert_double_eq(power, 0.015625);
    assert_values(zeros, "2", 0);
}
END_TEST

START_TEST(state_outputs_may_be_left_out)
{
    Tensor one = tensor_of("3", 1), p;
    assert_ok(op_momentum(one, one, one, 0.5, 1, true, &p, NULL));
    assert_values(p, "3", -0.75);
}
END_TEST

START_TEST(a_variance_below_zero_is_zero)
{
    Tensor one = tensor_of("1", 1), zero = tensor_of("1", 0), p;
    assert_ok(
        op_centered_rmsprop(one, one, one, zero, zero, 0, 0.5, 1, 0.25, &p, NULL, NULL, NULL));
    assert_near(p, 1e-6, "1", -3);
}
END_TEST

START_TEST(a_step_in_place_shows_in_views_and_allocates_nothing)
{
    PolyopOptimizerOptions options = defaults_of((PolyopOptimizerKind)_i);
    options.learning_rate = 0.5;
    options.epsilon = 0.5;
    PolyopDevice *device = open_device(test_options()); /* its peak is this test's own */
    Tensor p = tensor_on(device, TYPE_FLOAT32, "2x3", 1), view, state[3];
    Tensor grad = tensor_on(device, TYPE_FLOAT32, "2x3", 2);
    int count = polyop_optimizer_state_count(options.kind);
    for (int i = 0; i < count; i++)
        state[i] = tensor_on(device, TYPE_FLOAT32, "2x3", 0);
    assert_ok(polyop_tensor_reshape(p, shape_parse("6"), &view));

    PolyopMemoryStats before = memory_of(device);
    uint64_t launches = kernels_of(device).launches;
    assert_ok(polyop_optimizer_step(p, grad, state, count, 1, &options));
    PolyopMemoryStats after = memory_of(device);
    ck_assert_uint_eq(after.peak_bytes_in_use, before.bytes_in_use);
    ck_assert_uint_eq(after.driver_allocations, before.driver_allocations);
    ck_assert_uint_eq(kernels_of(device).launches, launches + 1);

    const double expected[] = {
        0,     0,   0.5,  1 - sqrt(0.5 / 0.9), 1 - 1 / 0.7, 1 - 1 / (sqrt(0.0396) + 0.5), 0.6, 0.6,
        0.595, 0.6, 0.595};
    assert_near(view, 1e-6, "6", expected[_i]);
    assert_values(grad, "2x3", 2);
    polyop_device_close(device);
}
END_TEST

START_TEST(steps_in_a_batch_follow_each_other)
{
    PolyopOptimizerOptions options = defaults_of(POLYOP_OPTIMIZER_MOMENTUM);
    options.learning_rate = 1;
    options.momentum = 0.5;
    Tensor p = tensor_of("5", 0), grad = tensor_of("5", 1), velocity = tensor_of("5", 0), view;
    assert_ok(polyop_tensor_reshape(velocity, shape_parse("1x5"), &view));
    assert_ok(polyop_batch_begin(test_device()));
    for (int step = 1; step <= 3; step++)
        assert_ok(polyop_optimizer_step(p, grad, &velocity, 1, step, &options));
    assert_ok(polyop_batch_end(test_device()));
    assert_values(p, "5", -4.25);
    assert_values(view, "1x5", 1.75);
}
END_TEST

START_TEST(bad_tensors_are_refused)
{
    Tensor x = tensor_of("2x3", 1), narrow = typed_tensor(TYPE_FLOAT16, "2x3", 1), out = x;
    assert_fails(op_sgd(NULL, x, 1, &out), STATUS_UNINITIALIZED_OBJECT, "op_sgd", "param");
    assert_fails(op_sgd(x, NULL, 1, &out), STATUS_UNINITIALIZED_OBJECT, "grad");
    assert_fails(op_adagrad(x, x, NULL, 1, &out, &out), STATUS_UNINITIALIZED_OBJECT, "accum");
    assert_fails(op_sgd(x, x, 1, NULL), STATUS_INVALID_ARGUMENT, "param_out");
    assert_fails(op_sgd(narrow, x, 1, &out), STATUS_TYPE_MISMATCH, "float16");
    assert_fails(op_sgd(x, typed_tensor(TYPE_INT32, "2x3", 1), 1, &out), STATUS_TYPE_MISMATCH,
                 "int32");
    assert_fails(op_adadelta(x, x, x, 0.9, narrow, 1, 0, &out, &out, &out), STATUS_TYPE_MISMATCH,
                 "accum_update");
    assert_fails(op_sgd(x, tensor_of("6", 1), 1, &out), STATUS_DIMENSIONS_MISMATCH, "[6]");
    assert_fails(op_rmsprop(x, x, x, tensor_of("3", 1), 0, 0.9, 1, 0, &out, &out, &out),
                 STATUS_DIMENSIONS_MISMATCH, "momentum");
    Tensor image = tensor_of("2x2x2", 1);
    assert_fails(op_sgd(image, channels_last(image), 1, &out), STATUS_INVALID_ARGUMENT, "layout");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(bad_scalars_are_refused)
{
    Tensor x = tensor_of("3", 1), out = x;
    double power = 7;
    assert_fails(op_sgd(x, x, NAN, &out), STATUS_INVALID_ARGUMENT, "learning_rate");
    assert_fails(op_sgd(x, x, INFINITY, &out), STATUS_INVALID_ARGUMENT, "finite");
    assert_fails(op_momentum(x, x, x, -1, 1, false, &out, &out), STATUS_INVALID_ARGUMENT,
                 "momentum_factor");
    assert_fails(op_rmsprop(x, x, x, x, 0, 1.5, 1, 0, &out, &out, &out), STATUS_INVALID_ARGUMENT,
                 "alpha");
    assert_fails(op_adadelta(x, x, x, 0.9, x, 1, -1, &out, &out, &out), STATUS_INVALID_ARGUMENT,
                 "epsilon");
    assert_fails(op_adam(x, x, x, x, 0.9, 1, 1, 1, 1, 0, &out, &out, &out, &power, &power),
                 STATUS_INVALID_ARGUMENT, "beta2", "below 1");
    assert_fails(op_adam(x, x, x, x, 0.9, 0.9, 2, 1, 1, 0, &out, &out, &out, &power, &power),
                 STATUS_INVALID_ARGUMENT, "beta1_power");
    assert_fails(op_adamax(x, x, x, 0.9, NAN, 0.9, x, 1, 0, &out, &out, &power, &out),
                 STATUS_INVALID_ARGUMENT, "alpha_power");
    ck_assert_ptr_eq(out, x);
    ck_assert_double_eq(power, 7);
}
END_TEST

START_TEST(a_refused_step_in_place_changes_nothing)
{
    PolyopOptimizerOptions options = defaults_of(POLYOP_OPTIMIZER_ADAMW);
    Tensor p = tensor_of("3", 1), g = tensor_of("3", 1), view;
    Tensor state[] = {tensor_of("3", 0), tensor_of("3", 0)};
    assert_ok(polyop_tensor_reshape(p, shape_parse("3"), &view));
    assert_fails(polyop_optimizer_step(p, g, state, 2, 1, NULL), STATUS_INVALID_ARGUMENT,
                 "options");
    assert_fails(polyop_optimizer_step(p, g, state, 1, 1, &options), STATUS_INVALID_ARGUMENT,
                 "state_len");
    assert_fails(polyop_optimizer_step(p, g, NULL, 2, 1, &options), STATUS_UNINITIALIZED_OBJECT,
                 "m is NULL");
    assert_fails(polyop_optimizer_step(p, g, state, 2, 0, &options), STATUS_INVALID_ARGUMENT,
                 "step is 0");
    assert_fails(polyop_optimizer_step(p, g, (Tensor[]){state[0], state[0]}, 2, 1, &options),
                 STATUS_INVALID_ARGUMENT, "v shares its memory with m");
    assert_fails(polyop_optimizer_step(p, g, (Tensor[]){view, state[1]}, 2, 1, &options),
                 STATUS_INVALID_ARGUMENT, "m shares its memory with param");
    options.weight_decay = -1;
    assert_fails(polyop_optimizer_step(p, g, state, 2, 1, &options), STATUS_INVALID_ARGUMENT,
                 "weight_decay");
    options.kind = (PolyopOptimizerKind)99;
    assert_fails(polyop_optimizer_step(p, g, state, 2, 1, &options), STATUS_INVALID_ARGUMENT, "99");
    assert_fails(polyop_optimizer_defaults(options.kind, &options), STATUS_INVALID_ARGUMENT, "99");
    ck_assert_int_eq(polyop_optimizer_state_count(options.kind), -1);
    options.struct_size = 0;
    assert_fails(polyop_optimizer_step(p, g, state, 2, 1, &options), STATUS_INVALID_ARGUMENT,
                 "struct_size");
    assert_values(p, "3", 1);
    assert_values(state[0], "3", 0);
}
END_TEST

START_TEST(rmsprop_needs_a_momentum_tensor_only_with_momentum)
{
    PolyopOptimizerOptions options = defaults_of(POLYOP_OPTIMIZER_RMSPROP);
    Tensor p = tensor_of("3", 1), g = tensor_of("3", 2), state[] = {tensor_of("3", 0), NULL};
    assert_ok(polyop_optimizer_step(p, g, state, 2, 1, &options));
    assert_near(p, 1e-6, "3", 0.9);
    options.momentum = 0.5;
    assert_fails(polyop_optimizer_step(p, g, state, 2, 1, &options), STATUS_UNINITIALIZED_OBJECT,
                 "momentum is NULL");
}
END_TEST

/* With beta2 so near 1, a correction by subtraction would be off by a tenth in float32. */
START_TEST(a_guided_step_corrects_exactly_at_either_end_of_beta)
{
    PolyopOptimizerOptions options = defaults_of(POLYOP_OPTIMIZER_ADAM);
    options.learning_rate = 0.5;
    options.beta1 = 0;
    options.beta2 = 1 - 2e-7;
    Tensor p = tensor_of("2", 1), g = tensor_of("2", 3, -2);
    Tensor state[] = {tensor_of("2", 0), tensor_of("2", 0)};
    assert_ok(
        polyop_optimizer_guided_step(p, g, state, 2, tensor_of("1", 1), NULL, NULL, &options));
    assert_near(p, 1e-6, "2", 0.5, 1.5);
}
END_TEST

START_TEST(bad_guides_are_refused)
{
    PolyopOptimizerOptions options = defaults_of(POLYOP_OPTIMIZER_ADAM);
    Tensor p = tensor_of("1", 1), one = tensor_of("1", 1);
    Tensor state[] = {tensor_of("1", 0), tensor_of("1", 0)};
    assert_fails(polyop_optimizer_guided_step(p, one, state, 2, NULL, NULL, NULL, &options),
                 STATUS_UNINITIALIZED_OBJECT, "step is NULL");
    assert_fails(
        polyop_optimizer_guided_step(p, one, state, 2, one, tensor_of("2", 1), NULL, &options),
        STATUS_DIMENSIONS_MISMATCH, "rate_factor has 2 elements");
    assert_fails(polyop_optimizer_guided_step(p, one, state, 2, one, NULL,
                                              typed_tensor(TYPE_INT32, "1", 0), &options),
                 STATUS_TYPE_MISMATCH, "overflow");
    assert_fails(polyop_optimizer_guided_step(p, one, state, 2, state[1], NULL, NULL, &options),
                 STATUS_INVALID_ARGUMENT, "step shares its memory with v");
    options.dampening = NAN;
    assert_fails(polyop_optimizer_guided_step(p, one, state, 2, one, NULL, NULL, &options),
                 STATUS_INVALID_ARGUMENT, "dampening");
    assert_values(p, "1", 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, adam_and_adamax_carry_their_powers);
    tcase_add_test(tests, state_outputs_may_be_left_out);
    tcase_add_test(tests, a_variance_below_zero_is_zero);
    tcase_add_loop_test(tests, a_step_in_place_shows_in_views_and_allocates_nothing, 0,
                        POLYOP_OPTIMIZER_AMSGRADW + 1);
    tcase_add_test(tests, steps_in_a_batch_follow_each_other);
    tcase_add_test(tests, bad_tensors_are_refused);
    tcase_add_test(tests, bad_scalars_are_refused);
    tcase_add_test(tests, a_refused_step_in_place_changes_nothing);
    tcase_add_test(tests, rmsprop_needs_a_momentum_tensor_only_with_momentum);
    tcase_add_test(tests, a_guided_step_corrects_exactly_at_either_end_of_beta);
    tcase_add_test(tests, bad_guides_are_refused);
}
