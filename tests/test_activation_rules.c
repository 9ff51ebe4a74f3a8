/* The standard's examples of the activations, their limits, and what they and the unary functions
 * refuse. */
#include "support.h"

#include <string.h>

/* The examples that print three places also round their inputs to three. */
static const double three_places = 1.1e-3, six_places = 1e-6;

START_TEST(sigmoids_match_the_standards_examples)
{
    Tensor y;
    assert_ok(op_sigmoid_forward(tensor_of("2", 0, 2.2), &y));
    assert_near(y, six_places, "2", 0.5, 0.9002495108803148);
    /* The standard prints the third without its minus. */
    assert_ok(op_log_sigmoid_forward(tensor_of("3", 1, 2, 3), &y));
    assert_near(y, six_places, "3", -0.313262, -0.126928, -0.0485874);
    assert_ok(op_hard_sigmoid_forward(tensor_of("4", 0.604, 0.806, -0.324, 0.875), 0.2f, 0.5f, &y));
    assert_near(y, three_places, "4", 0.621, 0.661, 0.435, 0.675);
    assert_ok(op_softplus_forward(tensor_of("4", -0.255, -0.222, -0.466, 0.271), 1, 20, &y));
    assert_near(y, three_places, "4", 0.574, 0.588, 0.487, 0.838);
    assert_ok(op_softsign_forward(tensor_of("4", -0.998, 0.434, 0.279, 0.730), &y));
    assert_near(y, three_places, "4", -0.499, 0.302, 0.218, 0.422);
    /* It prints -0.780 for the last. */
    assert_ok(op_erf_forward(tensor_of("4", -0.287, -0.180, 0.779, -0.748), &y));
    assert_near(y, three_places, "4", -0.315, -0.200, 0.730, -0.710);
}
END_TEST

START_TEST(rectifiers_match_the_standards_examples)
{
    Tensor x = tensor_of("3", -1.2, 0, 1.3), y;
    /* For relu and brelu the standard maps 1 to 0. */
    assert_ok(op_relu_forward(tensor_of("3", -1.2, 1, 2.3), &y));
    assert_near(y, six_places, "3", 0, 1, 2.3);
    assert_ok(op_brelu_forward(tensor_of("4", -1.2, 1, 2.3, 25), 0, 24, &y));
    assert_near(y, six_places, "4", 0, 1, 2.3, 24);
    assert_ok(op_thresholded_relu_forward(tensor_of("3", -1.2, 1, 2.3), 2, &y));
    assert_near(y, six_places, "3", 0, 0, 2.3);
    assert_ok(op_elu_forward(x, 1, &y));
    assert_near(y, 1e-4, "3", -0.6988, 0, 1.3);
    assert_ok(op_leaky_relu_forward(x, 0.1f, &y));
    assert_near(y, six_places, "3", -0.12, 0, 1.3);
    assert_ok(op_prelu_forward(tensor_of("1x2x3", -1.2, 0, 1.3, 0, 1.5, -0.2),
                               (float[]){0.3f, 0.5f}, 2, &y));
    assert_near(y, six_places, "1x2x3", -0.36, 0, 1.3, 0, 1.5, -0.1);
    assert_ok(op_selu_forward(tensor_of("4", -0.218, 0.899, 0.706, -0.633), 1.05070098f,
                              1.67326324f, &y));
    assert_near(y, three_places, "4", -0.344, 0.945, 0.741, -0.825);
}
END_TEST

START_TEST(gates_and_shrinks_match_the_standards_examples)
{
    Tensor y;
    for (int approximate = 0; approximate < 2; approximate++) {
        assert_ok(op_gelu_forward(tensor_of("4", 0.034, -0.611, 0.037, 0.823), approximate, &y));
        assert_near(y, three_places, "4", 0.018, -0.165, 0.019, 0.654);
    }
    assert_ok(op_swish_forward(tensor_of("4", 0.320, -0.550, 0.082, -0.745), 1, &y));
    assert_near(y, three_places, "4", 0.185, -0.201, 0.043, -0.240);
    assert_ok(op_hard_swish_forward(tensor_of("4", -0.482, 0.746, 0.443, -0.008), 6, 6, 3, &y));
    assert_near(y, three_places, "4", -0.202, 0.466, 0.254, -0.004);
    assert_ok(op_hard_shrink_forward(tensor_of("3", -1, -0.3, 2.5), 0.5f, &y));
    assert_values(y, "3", -1, 0, 2.5);
    assert_ok(op_tanh_shrink_forward(tensor_of("4", -0.4, -0.2, 0.1, 0.3), &y));
    assert_near(y, 1e-7, "4", -0.020051, -0.00262468, 0.000332005, 0.00868739);
    assert_ok(op_hard_tanh_forward(tensor_of("3", -1.5, 0.3, 2.5), -1, 1, &y));
    assert_near(y, six_places, "3", -1, 0.3, 1);
}
END_TEST

START_TEST(large_inputs_reach_the_limits)
{
    Tensor x = tensor_of("4", -1e4, -200, 20, 100), y;
    for (int approximate = 0; approximate < 2; approximate++) {
        assert_ok(op_gelu_forward(tensor_of("2", -20, 20), approximate, &y));
        assert_values(y, "2", 0, 20);
    }
    assert_ok(op_softplus_forward(x, 1, INFINITY, &y));
    assert_values(y, "4", 0, 0, 20, 100);
    assert_ok(polyop_tanh_forward(x, &y));
    assert_values(y, "4", -1, -1, 1, 1);
}
END_TEST

START_TEST(gradients_at_the_kinks_are_pytorchs)
{
    Tensor ones = tensor_of("3", 1), x = tensor_of("3", -3, 0, 3), grad;
    assert_ok(op_relu_backward(tensor_of("3", INFINITY, NAN, 2), x, &grad));
    assert_values(grad, "3", 0, 0, 2);
    assert_ok(op_leaky_relu_backward(ones, x, 0.5f, &grad));
    assert_values(grad, "3", 0.5, 0.5, 1);
    assert_ok(op_hard_tanh_backward(ones, x, -3, 3, &grad));
    assert_values(grad, "3", 0, 1, 0);
    assert_ok(op_hard_swish_backward(ones, x, 6, 6, 3, &grad));
    assert_near(grad, six_places, "3", 0, 0.5, 1);
    assert_ok(op_hard_sigmoid_backward(ones, tensor_of("3", -2.5, 0, 2.5), 0.2f, 0.5f, &grad));
    assert_values(grad, "3", 0, 0.2f, 0);
}
END_TEST

static Tensor four_words(DataType dtype, const int64_t *words)
{
    Tensor tensor;
    assert_ok(polyop_tensor_create(test_device(), dtype, shape_parse("4"), words, &tensor));
    return tensor;
}

static bool holds_words(Tensor tensor, const int64_t *words)
{
    int64_t got[4];
    assert_ok(polyop_tensor_read(tensor, got, sizeof got));
    return memcmp(got, words, sizeof got) == 0;
}

START_TEST(all_64_bits_of_an_integer_count)
{
    const int64_t big = (int64_t)1 << 60, words[] = {INT64_MIN, big, big + 1, INT64_MAX};
    Tensor x = four_words(TYPE_INT64, words), y;
    assert_ok(op_relu_forward(x, &y));
    ck_assert(holds_words(y, (int64_t[]){0, big, big + 1, INT64_MAX}));
    assert_ok(op_thresholded_relu_forward(x, 0x1p60f, &y));
    ck_assert(holds_words(y, (int64_t[]){0, 0, big + 1, INT64_MAX}));
    assert_ok(op_hard_shrink_forward(x, 0x1p60f, &y));
    ck_assert(holds_words(y, (int64_t[]){INT64_MIN, 0, big + 1, INT64_MAX}));
    assert_ok(op_hard_tanh_forward(x, -0x1p60f, INFINITY, &y));
    ck_assert(holds_words(y, (int64_t[]){-big, big, big + 1, INT64_MAX}));
    assert_ok(op_hard_tanh_backward(x, x, -INFINITY, 0x1p63f, &y));
    ck_assert(holds_words(y, words));
    assert_ok(op_relu_forward(four_words(TYPE_UINT64, words), &y));
    ck_assert(holds_words(y, words));
}
END_TEST

START_TEST(bounds_are_held_to_an_integer_type)
{
    Tensor x = typed_tensor(TYPE_UINT8, "3", 0, 7, 255), y;
    assert_ok(op_brelu_forward(x, -5, 1000, &y));
    assert_values(y, "3", 0, 7, 255);
    assert_ok(op_brelu_forward(x, 300, 1000, &y));
    assert_values(y, "3", 255);
    assert_ok(op_brelu_forward(x, -9, -5, &y));
    assert_values(y, "3", 0);
}
END_TEST

START_TEST(an_integer_input_takes_a_float32_gradient)
{
    Tensor x = typed_tensor(TYPE_INT32, "3", -4, 0, 5), given = tensor_of("3", 0.5), grad;
    assert_ok(op_relu_backward(given, x, &grad));
    assert_values(grad, "3", 0, 0, 0.5);
    assert_ok(op_prelu_backward(given, x, NULL, 0, &grad));
    assert_values(grad, "3", 0.125, 0.125, 0.5);
    assert_fails(op_relu_backward(typed_tensor(TYPE_FLOAT16, "3", 1), x, &grad),
                 STATUS_TYPE_MISMATCH, "float16");
}
END_TEST

START_TEST(activations_refuse_bad_tensors)
{
    Tensor x = tensor_of("2x3x5", 1), other = tensor_of("17", 1), out = x;
    assert_fails(op_relu_forward(NULL, &out), STATUS_UNINITIALIZED_OBJECT, "op_relu_forward");
    assert_fails(op_relu_forward(x, NULL), STATUS_INVALID_ARGUMENT, "op_relu_forward");
    assert_fails(op_gelu_forward(typed_tensor(TYPE_BOOL, "2", 1), false, &out),
                 STATUS_TYPE_MISMATCH, "bool");
    assert_fails(op_erf_backward(NULL, x, &out), STATUS_UNINITIALIZED_OBJECT, "grad_out");
    assert_fails(op_softplus_backward(x, 1, 20, NULL, &out), STATUS_UNINITIALIZED_OBJECT, "input");
    assert_fails(op_elu_backward(x, typed_tensor(TYPE_FLOAT16, "2x3x5", 1), 1, &out),
                 STATUS_TYPE_MISMATCH, "float16");
    assert_fails(op_sigmoid_backward(other, x, &out), STATUS_DIMENSIONS_MISMATCH, "17");
    assert_fails(op_hard_sigmoid_backward(other, x, 1, 0, &out), STATUS_INVALID_ARGUMENT, "17");
    assert_fails(op_hard_swish_backward(other, x, 6, 6, 3, &out), STATUS_INVALID_ARGUMENT, "17");
    assert_fails(op_swish_backward(channels_last(x), x, 1, &out), STATUS_INVALID_ARGUMENT,
                 "layout");
    ck_assert_ptr_eq(out, x);
    assert_ok(op_softplus_backward(x, 1, 20, x, NULL));
}
END_TEST

START_TEST(activations_refuse_bad_coefficients)
{
    Tensor x = tensor_of("3", 1), out = x;
    assert_fails(op_hard_sigmoid_forward(x, 0, 0.5f, &out), STATUS_INVALID_ARGUMENT, "slope");
    assert_fails(op_hard_sigmoid_backward(x, x, -1, 0.5f, &out), STATUS_INVALID_ARGUMENT, "-1");
    assert_fails(op_hard_swish_forward(x, 6, 0, 3, &out), STATUS_INVALID_ARGUMENT, "scale");
    assert_fails(op_hard_swish_backward(x, x, -6, 6, 3, &out), STATUS_INVALID_ARGUMENT,
                 "threshold");
    assert_fails(op_hard_swish_forward(x, 6, 6, NAN, &out), STATUS_INVALID_ARGUMENT, "offset");
    assert_fails(op_brelu_forward(x, 2, 1, &out), STATUS_INVALID_ARGUMENT, "low", "high");
    assert_fails(op_hard_tanh_backward(x, x, 2, 1, &out), STATUS_INVALID_ARGUMENT, "min", "max");
    assert_fails(op_elu_forward(x, NAN, &out), STATUS_INVALID_ARGUMENT, "alpha");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(prelu_refuses_slopes_that_do_not_fit)
{
    const float alphas[5] = {0};
    Tensor x = tensor_of("2x3x5", 1), slopes = tensor_of("3", 1), out = x;
    const int lengths[] = {5, 0, -1, INT32_MAX};
    for (int i = 0; i < LENGTH(lengths); i++) {
        assert_fails(op_prelu_forward(x, alphas, lengths[i], &out), STATUS_INVALID_ARGUMENT,
                     "alpha_array_len");
        assert_fails(op_prelu_backward(x, x, alphas, lengths[i], &out), STATUS_INVALID_ARGUMENT,
                     "alpha_array_len");
    }
    assert_fails(op_prelu_forward(channels_last(x), alphas, 3, &out), STATUS_INVALID_ARGUMENT,
                 "channels-last");
    assert_fails(op_prelu_forward(slopes, alphas, 3, &out), STATUS_INVALID_ARGUMENT, "[3]");
    assert_fails(op_prelu_backward(slopes, x, alphas, 3, &out), STATUS_INVALID_ARGUMENT,
                 "grad_out");
    assert_fails(polyop_prelu_forward(x, NULL, &out), STATUS_UNINITIALIZED_OBJECT, "slopes");
    assert_fails(polyop_prelu_forward(x, tensor_of("17", 1), &out), STATUS_DIMENSIONS_MISMATCH,
                 "17");
    assert_fails(polyop_prelu_forward(x, tensor_of("3x1", 1), &out), STATUS_DIMENSIONS_MISMATCH,
                 "rank");
    assert_fails(polyop_prelu_forward(x, typed_tensor(TYPE_FLOAT16, "3", 1), &out),
                 STATUS_TYPE_MISMATCH, "float16");
    assert_fails(polyop_prelu_backward(slopes, x, slopes, &out, &out), STATUS_DIMENSIONS_MISMATCH,
                 "grad_out");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(unary_functions_refuse_bad_arguments)
{
    Tensor x = tensor_of("3", 1), out = x;
    assert_fails(polyop_unary(NULL, POLYOP_UNARY_EXP, &out), STATUS_UNINITIALIZED_OBJECT,
                 "polyop_unary");
    assert_fails(polyop_unary(x, (PolyopUnary)14, &out), STATUS_INVALID_ARGUMENT, "14");
    assert_fails(polyop_unary_backward(x, x, (PolyopUnary)-1, &out), STATUS_INVALID_ARGUMENT, "-1");
    assert_fails(polyop_pow(typed_tensor(TYPE_INT32, "3", 1), 2, &out), STATUS_TYPE_MISMATCH,
                 "int32");
    assert_fails(polyop_pow(x, NAN, &out), STATUS_INVALID_ARGUMENT, "exponent");
    assert_fails(polyop_pow_backward(tensor_of("17", 1), x, 2, &out), STATUS_DIMENSIONS_MISMATCH,
                 "17");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(powers_take_large_exponents)
{
    Tensor x = tensor_of("5", -1, 0, 0.5, 1, 2), y;
    assert_ok(polyop_pow(x, INFINITY, &y));
    assert_values(y, "5", 1, 0, 0, 1, INFINITY);
    assert_ok(polyop_pow(x, -1001, &y));
    assert_values(y, "5", -1, INFINITY, INFINITY, 1, 0);
    assert_ok(polyop_pow(tensor_of("1", 1 + 0x1p-20), 0x1p20, &y));
    assert_near(y, 3e-6, "1", pow(1 + 0x1p-20, 0x1p20));
}
END_TEST

START_TEST(odd_powers_of_zero_keep_its_sign)
{
    Tensor x = tensor_of("2", 0, -0.0), y;
    assert_ok(polyop_pow(x, -3, &y));
    assert_values(y, "2", INFINITY, -INFINITY);
    assert_ok(polyop_pow(x, -2, &y));
    assert_values(y, "2", INFINITY, INFINITY);
    assert_ok(polyop_pow_backward(tensor_of("2", 1, 1), x, -2, &y));
    assert_values(y, "2", -INFINITY, INFINITY);
    assert_ok(polyop_pow(x, 5, &y));
    assert_ok(polyop_unary(y, POLYOP_UNARY_RECIPROCAL, &y));
    assert_values(y, "2", INFINITY, -INFINITY);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, sigmoids_match_the_standards_examples);
    tcase_add_test(tests, rectifiers_match_the_standards_examples);
    tcase_add_test(tests, gates_and_shrinks_match_the_standards_examples);
    tcase_add_test(tests, large_inputs_reach_the_limits);
    tcase_add_test(tests, gradients_at_the_kinks_are_pytorchs);
    tcase_add_test(tests, all_64_bits_of_an_integer_count);
    tcase_add_test(tests, bounds_are_held_to_an_integer_type);
    tcase_add_test(tests, an_integer_input_takes_a_float32_gradient);
    tcase_add_test(tests, activations_refuse_bad_tensors);
    tcase_add_test(tests, activations_refuse_bad_coefficients);
    tcase_add_test(tests, prelu_refuses_slopes_that_do_not_fit);
    tcase_add_test(tests, unary_functions_refuse_bad_arguments);
    tcase_add_test(tests, powers_take_large_exponents);
    tcase_add_test(tests, odd_powers_of_zero_keep_its_sign);
}
