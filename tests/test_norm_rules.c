/* The normalisation operators and cosine similarity: worked examples, notes and refusals. No failed
 * call may write its output. */
#include "support.h"

#include <limits.h>

START_TEST(cosine_similarity_gives_the_standards_example)
{
    Tensor x1 = tensor_of("2x3", 0.5488, 0.7152, 0.6028, 0.5449, 0.4237, 0.6459);
    Tensor x2 = tensor_of("2x3", 0.4376, 0.8918, 0.9637, 0.3834, 0.7917, 0.5289), y;
    assert_ok(op_cosine_similarity(x1, x2, 0, 1e-8, &y));
    assert_near(y, 1e-4, "3", 0.9981, 0.9818, 0.9499);
}
END_TEST

START_TEST(running_statistics_take_the_unbiased_variance)
{
    Tensor x = tensor_of("2x2", 1, 10, 3, 30), y, mean, variance;
    assert_ok(
        op_batch_norm_forward(x, 1, NULL, NULL, NULL, NULL, 0, 0.5F, true, &y, &mean, &variance));
    assert_near(y, 1e-6, "2x2", -1, -1, 1, 1);
    assert_near(mean, 1e-6, "2", 1, 10);
    assert_near(variance, 1e-4, "2", 1.5, 100.5);
    /* Outputs may take the place of the handles that were given. */
    assert_ok(op_batch_norm_forward(x, 1, NULL, NULL, &mean, &variance, 0, 0.5F, true, &x, &mean,
                                    &variance));
    assert_near(mean, 1e-6, "2", 1.5, 15);
    assert_near(variance, 1e-4, "2", 1.75, 150.25);
}
END_TEST

START_TEST(rms_norm_adds_its_residual_in_one_launch)
{
    Tensor x = tensor_of("3x40", 1), residual = tensor_of("3x40", 2), scale = tensor_of("40", 5);
    Tensor y = NULL, sum = NULL;
    uint64_t launches = kernels_of(polyop_tensor_device(x)).launches;
    assert_ok(polyop_rms_norm_add_forward(x, residual, scale, 7, -1, &y, &sum));
    ck_assert_uint_eq(kernels_of(polyop_tensor_device(x)).launches - launches, 1);
    assert_near(y, 1e-6, "3x40", 3.75);
    assert_values(sum, "3x40", 3);
    assert_invalid(polyop_rms_norm_add_forward(x, scale, NULL, 0, -1, &y, &sum), "residual");
    assert_invalid(polyop_rms_norm_forward(x, NULL, -1, -1, &y), "polyop_rms_norm", "epsilon");
    assert_invalid(polyop_rms_norm_forward(x, NULL, 0, 2, &y), "begin_norm_axis");
    assert_invalid(polyop_rms_norm_backward(scale, x, NULL, 0, -1, NULL, &y), "grad_out");
}
END_TEST

START_TEST(a_zero_divisor_gives_nan)
{
    Tensor y;
    assert_ok(op_batch_norm_forward(tensor_of("2x2", 3), 1, NULL, NULL, NULL, NULL, 0, 0, true, &y,
                                    NULL, NULL));
    assert_values(y, "2x2", NAN);
}
END_TEST

/* Of ones, through the input's own statistics it is 0; with a variance of 4 it is scale / 2. */
static Tensor batch_gradient(Tensor x, Tensor scale, Tensor mean, Tensor variance)
{
    Tensor gradient = NULL;
    assert_ok(op_batch_norm_backward(tensor_of("2x2", 1), x, NULL, 1, scale, NULL, &mean, &variance,
                                     0, NULL, NULL, &gradient));
    return gradient;
}

START_TEST(batch_norm_backward_follows_its_forward_call)
{
    Tensor x = tensor_of("2x2", 1, 10, 3, 30), scale = tensor_of("2", 6), other = tensor_of("2", 6);
    Tensor mean = tensor_of("2", 0), variance = tensor_of("2", 4), y;
    assert_near(batch_gradient(x, scale, mean, variance), 1e-5, "2x2", 0);

    assert_ok(
        op_batch_norm_forward(x, 1, scale, NULL, &mean, &variance, 0, 0, false, &y, NULL, NULL));
    assert_ok(polyop_tensor_to_device(x, test_device(), &y));
    assert_near(batch_gradient(y, scale, mean, variance), 1e-5, "2x2", 3);
    assert_near(batch_gradient(x, scale, mean, variance), 1e-5, "2x2", 3);
    assert_near(batch_gradient(x, scale, mean, variance), 1e-5, "2x2", 3);
    assert_fails(
        op_batch_norm_backward(x, x, NULL, 1, other, NULL, &mean, &variance, 0, NULL, NULL, &y),
        STATUS_INVALID_ARGUMENT, "no forward call had this input and scale");
    assert_fails(op_batch_norm_backward(x, x, NULL, 1, scale, NULL, NULL, NULL, 0, NULL, NULL, &y),
                 STATUS_INVALID_ARGUMENT, "polyop_batch_norm_backward");

    assert_ok(
        op_batch_norm_forward(x, 1, scale, NULL, &mean, &variance, 0, 0, true, &y, NULL, NULL));
    assert_near(batch_gradient(x, scale, mean, variance), 1e-5, "2x2", 0);
}
END_TEST

START_TEST(batch_norm_backward_refuses_to_guess)
{
    Tensor x = tensor_of("2x2", 1, 10, 3, 30), mean = tensor_of("2", 0),
           variance = tensor_of("2", 4), y;
    for (int trains = 1; trains >= 0; trains--)
        assert_ok(op_batch_norm_forward(x, 1, NULL, NULL, &mean, &variance, 0, 0, trains, &y, NULL,
                                        NULL));
    assert_near(batch_gradient(x, NULL, NULL, NULL), 1e-5, "2x2", 0);
    for (int i = 0; i < 2; i++)
        assert_fails(
            op_batch_norm_backward(x, x, NULL, 1, NULL, NULL, &mean, &variance, 0, NULL, NULL, &y),
            STATUS_INVALID_ARGUMENT, "two different forward calls", "polyop_batch_norm_backward");
    assert_fails(op_batch_norm_backward(x, tensor_of("2x2", 1, 10, 3, 30), NULL, 1, NULL, NULL,
                                        &mean, &variance, 0, NULL, NULL, &y),
                 STATUS_INVALID_ARGUMENT, "polyop_batch_norm_backward");

    /* An evaluation of what the tensor held before is not waiting for anything. */
    assert_ok(
        op_batch_norm_forward(x, 1, NULL, NULL, &mean, &variance, 0, 0, false, &y, NULL, NULL));
    assert_ok(polyop_tensor_copy(tensor_of("2x2", 5, 6, 7, 9), x));
    assert_ok(
        op_batch_norm_forward(x, 1, NULL, NULL, &mean, &variance, 0, 0, true, &y, NULL, NULL));
    assert_near(batch_gradient(x, NULL, mean, variance), 1e-5, "2x2", 0);
}
END_TEST

START_TEST(explicit_forms_ignore_notes)
{
    Tensor x = tensor_of("2x2", 1, 10, 3, 30), ones = tensor_of("2x2", 1), y, gradient;
    Tensor mean = tensor_of("2x1", 0), variance = tensor_of("2x1", 4);
    assert_ok(polyop_batch_norm_backward(ones, x, 1, NULL, tensor_of("2", 0), tensor_of("2", 4), 0,
                                         NULL, NULL, &gradient));
    assert_near(gradient, 1e-5, "2x2", 0.5);
    assert_ok(polyop_group_norm_backward(ones, x, 1, 1, NULL, 0, NULL, mean, variance, 0, NULL,
                                         NULL, &gradient));
    assert_near(gradient, 1e-5, "2x2", 0.5);

    assert_ok(
        op_group_norm_forward(x, 1, NULL, 0, &mean, &variance, NULL, NULL, 0, 1, &y, NULL, NULL));
    assert_ok(polyop_group_norm_backward(ones, x, 1, 1, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL,
                                         &gradient));
    assert_near(gradient, 1e-5, "2x2", 0);
    assert_fails(op_group_norm_backward(ones, x, NULL, 1, 1, NULL, 0, NULL, NULL, NULL, NULL, 0,
                                        NULL, NULL, &y),
                 STATUS_INVALID_ARGUMENT, "polyop_group_norm_backward");
    assert_near(batch_gradient(x, NULL, NULL, NULL), 1e-5, "2x2", 0);
}
END_TEST

START_TEST(spectral_norm_finds_the_largest_singular_value)
{
    /* Its singular values are 4 and 2, and a start of all ones would find the smaller. */
    Tensor y;
    assert_ok(op_spectral_norm(tensor_of("2x2", 3, -1, -1, 3), 0, 20, 1e-12, &y));
    assert_near(y, 1e-5, "2x2", 0.75, -0.25, -0.25, 0.75);
}
END_TEST

START_TEST(lrn_sums_a_window_longer_than_any_loop)
{
    Tensor y;
    assert_ok(op_lrn_norm_forward(tensor_of("1x70001", 1), INT_MAX, 16.0 / 70001, 0.75, 0, &y));
    assert_near(y, 1e-6, "1x70001", 0.125);
}
END_TEST

START_TEST(batch_norm_refuses_bad_arguments)
{
    Tensor x = tensor_of("2x3x5", 1), three = tensor_of("3", 1), wrong = tensor_of("17", 1),
           out = x;
    Tensor half = typed_tensor(TYPE_FLOAT16, "3", 1), whole = typed_tensor(TYPE_INT32, "2x3", 1);
#define FORWARD(input, axis, scale, mean, epsilon, momentum, is_train, output)                     \
    op_batch_norm_forward(input, axis, scale, NULL, mean, NULL, epsilon, momentum, is_train,       \
                          output, &out, NULL)
    assert_fails(FORWARD(NULL, 1, NULL, NULL, 0, 0, true, &out), STATUS_UNINITIALIZED_OBJECT,
                 "op_batch_norm_forward", "input");
    assert_fails(FORWARD(whole, 1, NULL, NULL, 0, 0, true, &out), STATUS_TYPE_MISMATCH, "int32");
    assert_fails(FORWARD(x, 1, half, NULL, 0, 0, true, &out), STATUS_TYPE_MISMATCH, "scale");
    assert_invalid(FORWARD(tensor_of("", 1), 0, NULL, NULL, 0, 0, true, &out), "rank");
    assert_invalid(FORWARD(x, INT_MIN, NULL, NULL, 0, 0, true, &out), "axis");
    assert_invalid(FORWARD(x, 1, wrong, NULL, 0, 0, true, &out), "scale", "17");
    assert_invalid(FORWARD(x, 1, NULL, &wrong, 0, 0, true, &out), "mean", "17");
    assert_invalid(FORWARD(x, 1, NULL, &three, 0, 0, false, &out), "variance");
    assert_invalid(FORWARD(x, 1, NULL, NULL, -1, 0, true, &out), "epsilon");
    assert_invalid(FORWARD(x, 1, NULL, NULL, 0, NAN, true, &out), "momentum");
    assert_invalid(FORWARD(x, 1, NULL, NULL, 0, 0, true, NULL), "output");
#undef FORWARD
    assert_fails(polyop_batch_norm_backward(NULL, x, 1, NULL, NULL, NULL, 0, &out, &out, &out),
                 STATUS_UNINITIALIZED_OBJECT, "grad_out");
    assert_invalid(polyop_batch_norm_backward(wrong, x, 1, NULL, NULL, NULL, 0, &out, &out, &out),
                   "grad_out", "17");
    assert_invalid(
        polyop_batch_norm_backward(channels_last(x), x, 1, NULL, NULL, NULL, 0, &out, &out, &out),
        "layout");
    assert_invalid(polyop_batch_norm_backward(x, x, 1, NULL, NULL, three, 0, &out, &out, &out),
                   "mean");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(group_and_instance_norm_refuse_bad_arguments)
{
    Tensor x = tensor_of("2x6x5", 1), six = tensor_of("6", 1), out = x;
#define FORWARD(axes, length, mean, groups)                                                        \
    op_group_norm_forward(x, 1, axes, length, mean, mean, NULL, NULL, 0, groups, &out, &out, &out)
    assert_invalid(FORWARD(NULL, 0, NULL, 4), "op_group_norm_forward", "groups", "6");
    assert_invalid(FORWARD(NULL, 0, NULL, 0), "groups");
    assert_invalid(FORWARD((int[]){3}, 1, NULL, 2), "axis", "3");
    assert_invalid(FORWARD((int[]){-2}, 1, NULL, 2), "channel axis");
    assert_invalid(FORWARD(((int[]){2, -1}), 2, NULL, 2), "repeats");
    assert_invalid(FORWARD((int[]){2}, -1, NULL, 2), "reduced_axes_len");
    assert_invalid(FORWARD(NULL, 0, &six, 2), "mean", "[2,2]");
#undef FORWARD
    assert_invalid(op_instance_norm_forward(six, 0, NULL, NULL, 0, &out), "rank");
    assert_invalid(op_instance_norm_forward(x, 2, NULL, six, 0, &out), "bias", "[5]");
    assert_fails(op_instance_norm_backward(typed_tensor(TYPE_BFLOAT16, "2x6x5", 1), x, NULL, NULL,
                                           NULL, 1, 0, &out, &out, &out),
                 STATUS_TYPE_MISMATCH, "op_instance_norm_backward", "bfloat16");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(layer_norm_refuses_bad_arguments)
{
    Tensor x = tensor_of("2x3x5", 1), five = tensor_of("5", 1), out = x;
    Tensor half = typed_tensor(TYPE_FLOAT16, "5", 1), turned = tensor_of("5x3", 1);
    assert_fails(op_layer_norm_forward(NULL, NULL, NULL, 0, 1, &out, &out, &out),
                 STATUS_UNINITIALIZED_OBJECT, "op_layer_norm_forward");
    assert_fails(op_layer_norm_forward(x, NULL, &half, 0, 2, &out, &out, &out),
                 STATUS_TYPE_MISMATCH, "bias");
    assert_invalid(op_layer_norm_forward(x, NULL, NULL, 0, 3, &out, &out, &out), "begin_norm_axis");
    assert_invalid(op_layer_norm_forward(x, &five, NULL, 0, 1, &out, &out, &out), "scale", "15");
    assert_invalid(op_layer_norm_forward(x, &turned, NULL, 0, 1, &out, &out, &out), "[3,5]");
    assert_invalid(op_layer_norm_forward(x, NULL, NULL, NAN, 1, &out, &out, &out), "epsilon");
    assert_invalid(op_layer_norm_forward(x, NULL, NULL, 0, 1, NULL, &out, &out), "output");
    assert_invalid(op_layer_norm_backward(five, x, NULL, NULL, NULL, 1, 0, &out, &out, &out),
                   "op_layer_norm_backward", "grad_out");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(divisions_by_a_length_refuse_bad_arguments)
{
    Tensor x = tensor_of("2x3", 1), line = tensor_of("17", 1), out = x;
    Tensor whole = typed_tensor(TYPE_INT32, "2x3", 1);
    assert_fails(op_lrn_norm_forward(NULL, 1, 1, 1, 1, &out), STATUS_UNINITIALIZED_OBJECT, "input");
    assert_fails(op_lrn_norm_backward(whole, x, 1, 1, 1, 1, &out), STATUS_TYPE_MISMATCH, "int32");
    assert_invalid(op_lrn_norm_forward(line, 1, 1, 1, 1, &out), "rank");
    assert_invalid(op_lrn_norm_forward(x, -1, 1, 1, 1, &out), "radius");
    assert_invalid(op_lrn_norm_forward(x, 1, 1, NAN, 1, &out), "beta");
    assert_fails(op_l2_norm_backward(NULL, x, 1, 0, &out), STATUS_UNINITIALIZED_OBJECT, "grad_out");
    assert_fails(op_l2_norm_forward(whole, 1, 0, &out), STATUS_TYPE_MISMATCH, "int32");
    assert_invalid(op_l2_norm_forward(x, 2, 0, &out), "op_l2_norm_forward", "axis");
    assert_invalid(op_l2_norm_forward(x, 1, -1, &out), "epsilon");
    assert_invalid(op_lp_norm_forward(x, 0, 1, 0, &out), "p is 0");
    assert_invalid(op_lp_norm_forward(x, NAN, 1, 0, &out), "above 0");
    assert_invalid(op_lp_norm_backward(line, x, 2, 1, 0, &out), "op_lp_norm_backward", "17");
    assert_fails(op_weight_norm(NULL, 0, &out, &out), STATUS_UNINITIALIZED_OBJECT, "weight");
    assert_fails(op_weight_norm(whole, 0, &out, &out), STATUS_TYPE_MISMATCH, "int32");
    assert_invalid(op_weight_norm(x, -3, &out, &out), "axis");
    assert_invalid(op_weight_norm(x, 0, NULL, &out), "weight_g");
    assert_fails(op_spectral_norm(whole, 0, 1, 0, &out), STATUS_TYPE_MISMATCH, "int32");
    assert_invalid(op_spectral_norm(x, 2, 1, 0, &out), "axis");
    assert_invalid(op_spectral_norm(x, 0, 0, 0, &out), "num_iters");
    assert_invalid(op_spectral_norm(x, 0, INT_MAX, 0, &out), "num_iters");
    assert_fails(op_cosine_similarity(x, NULL, 1, 0, &out), STATUS_UNINITIALIZED_OBJECT, "x2");
    assert_fails(op_cosine_similarity(x, whole, 1, 0, &out), STATUS_TYPE_MISMATCH, "int32");
    assert_invalid(op_cosine_similarity(x, line, 1, 0, &out), "x2", "17");
    assert_invalid(op_cosine_similarity(x, x, 2, 0, &out), "axis");
    assert_invalid(polyop_cosine_similarity_backward(x, x, x, 1, 0, &out, &out), "grad_out", "[2]");
    ck_assert_ptr_eq(out, x);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, cosine_similarity_gives_the_standards_example);
    tcase_add_test(tests, running_statistics_take_the_unbiased_variance);
    tcase_add_test(tests, rms_norm_adds_its_residual_in_one_launch);
    tcase_add_test(tests, a_zero_divisor_gives_nan);
    tcase_add_test(tests, batch_norm_backward_follows_its_forward_call);
    tcase_add_test(tests, batch_norm_backward_refuses_to_guess);
    tcase_add_test(tests, explicit_forms_ignore_notes);
    tcase_add_test(tests, spectral_norm_finds_the_largest_singular_value);
    tcase_add_test(tests, lrn_sums_a_window_longer_than_any_loop);
    tcase_add_test(tests, batch_norm_refuses_bad_arguments);
    tcase_add_test(tests, group_and_instance_norm_refuse_bad_arguments);
    tcase_add_test(tests, layer_norm_refuses_bad_arguments);
    tcase_add_test(tests, divisions_by_a_length_refuse_bad_arguments);
}
