/* The linear layer with a residual and an activation: their order, its launches, and the errors. */
#include "support.h"

#define OPTIONS(...) (&(PolyopLinearOptions){sizeof(PolyopLinearOptions), __VA_ARGS__})

START_TEST(the_activation_comes_after_the_bias_and_the_residual)
{
    Tensor x = tensor_of("2", 1, 2), weight = tensor_of("3x2", 1, 0, 0, 1, -1, -1);
    Tensor bias = tensor_of("3", 1, 1, 0), residual = tensor_of("3", -1.5, 4, 1), y = NULL;
    assert_ok(polyop_linear_add_forward(x, weight, bias, residual, NULL, &y));
    assert_values(y, "3", 0.5, 7, -2);
    assert_ok(polyop_linear_add_forward(x, weight, bias, residual,
                                        OPTIONS(POLYOP_ACTIVATION_CLIP, -1, 6), &y));
    assert_values(y, "3", 0.5, 6, -1);
}
END_TEST

START_TEST(with_gelu_it_is_one_launch_once_the_weight_is_packed)
{
    Tensor x = tensor_of("70x64", 0.125), weight = tensor_of("192x64", 0.25);
    Tensor bias = tensor_of("192", 1), residual = tensor_of("70x192", -2), y = NULL;
    assert_ok(polyop_tensor_allow_packing(weight));
    uint64_t before = 0;
    for (int i = 0; i < 3; i++) {
        before = kernels_of(test_device()).launches;
        assert_ok(polyop_linear_add_forward(x, weight, bias, residual,
                                            OPTIONS(.activation = POLYOP_ACTIVATION_GELU), &y));
        assert_near(y, 1e-6, "70x192", 0.84134475);
    }
    ck_assert_uint_eq(kernels_of(test_device()).launches - before, 1);
}
END_TEST

START_TEST(errors)
{
    Tensor x = tensor_of("2x4x3", 1), weight = tensor_of("5x3", 1), y = NULL;
    assert_fails(polyop_linear_add_forward(x, NULL, NULL, NULL, NULL, &y),
                 STATUS_UNINITIALIZED_OBJECT, "polyop_linear_add_forward", "weight is NULL");
    assert_fails(polyop_linear_add_forward(x, weight, tensor_of("3", 1), NULL, NULL, &y),
                 STATUS_DIMENSIONS_MISMATCH, "bias is [3]", "[5]");
    assert_fails(polyop_linear_add_forward(x, weight, NULL, tensor_of("8x5", 1), NULL, &y),
                 STATUS_DIMENSIONS_MISMATCH, "residual is [8,5]", "[2,4,5]");
    assert_fails(polyop_linear_add_forward(x, weight, NULL, typed_tensor(TYPE_FLOAT16, "2x4x5", 1),
                                           NULL, &y),
                 STATUS_TYPE_MISMATCH, "residual", "float16");
    assert_fails(
        polyop_linear_add_forward(x, weight, NULL, channels_last(tensor_of("2x4x5", 1)), NULL, &y),
        STATUS_INVALID_ARGUMENT, "residual", "layout");
    assert_fails(polyop_linear_add_forward(x, weight, NULL, NULL,
                                           OPTIONS(.activation = (PolyopActivation)11), &y),
                 STATUS_INVALID_ARGUMENT, "options->activation is 11");
    assert_fails(
        polyop_linear_add_forward(x, weight, NULL, NULL, OPTIONS(POLYOP_ACTIVATION_CLIP, 2, 1), &y),
        STATUS_INVALID_ARGUMENT, "options->activation_beta is 1");
    assert_fails(polyop_linear_add_forward(x, weight, NULL, NULL, &(PolyopLinearOptions){0}, &y),
                 STATUS_INVALID_ARGUMENT, "struct_size");
    ck_assert_ptr_null(y);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_activation_comes_after_the_bias_and_the_residual);
    tcase_add_test(tests, with_gelu_it_is_one_launch_once_the_weight_is_packed);
    tcase_add_test(tests, errors);
}
