/* Quantised products: worked examples and the errors. */
#include "support.h"

#define OPTIONS(...) (&(PolyopQuantizedOptions){sizeof(PolyopQuantizedOptions), __VA_ARGS__})

START_TEST(results_round_to_even_and_saturate)
{
    Tensor a = typed_tensor(TYPE_UINT8, "1x1", 201), zero = typed_tensor(TYPE_UINT8, "", 200);
    Tensor b = typed_tensor(TYPE_INT8, "1x5", 1, 3, -5, 127, -128), y = NULL;
    assert_ok(polyop_quantized_matmul(a, NULL, zero, b, NULL, NULL, NULL, false, TYPE_INT8,
                                      OPTIONS(.output_scale = 2, .output_zero_point = 100), &y));
    assert_values(y, "1x5", 100, 102, 98, 127, 36);
    assert_ok(polyop_quantized_matmul(a, tensor_of("", 0.5), zero, b, NULL, NULL, tensor_of("5", 1),
                                      false, TYPE_FLOAT32, OPTIONS(.relu = true), &y));
    assert_values(y, "1x5", 1.5, 2.5, 0, 64.5, 0);
}
END_TEST

START_TEST(padding_is_the_zero_point)
{
    PolyopConvOptions padded = {sizeof padded, .padding_begin = {1}, .padding_end = {1}};
    Tensor x = typed_tensor(TYPE_UINT8, "1x1x2", 8, 9),
           filter = typed_tensor(TYPE_UINT8, "1x1x2", 5, 255), y = NULL;
    assert_ok(polyop_quantized_conv(x, NULL, typed_tensor(TYPE_UINT8, "", 7), filter, NULL,
                                    typed_tensor(TYPE_UINT8, "1", 3), NULL, TYPE_INT32, &padded,
                                    NULL, &y));
    assert_values(y, "1x1x3", 252, 506, 4);
}
END_TEST

static Status multiply(Tensor a, Tensor scale, Tensor b, Tensor zero, DataType dtype,
                       const PolyopQuantizedOptions *options)
{
    return polyop_quantized_matmul(a, scale, NULL, b, NULL, zero, NULL, false, dtype, options,
                                   &(Tensor){NULL});
}

START_TEST(errors)
{
    Tensor a = typed_tensor(TYPE_UINT8, "2x3", 1), b = typed_tensor(TYPE_INT8, "3x4", 1),
           one = tensor_of("", 1);
    assert_fails(multiply(tensor_of("2x3", 1), NULL, b, NULL, TYPE_INT32, NULL),
                 STATUS_TYPE_MISMATCH, "a is float32");
    assert_fails(multiply(a, NULL, a, NULL, TYPE_INT32, NULL), STATUS_DIMENSIONS_MISMATCH,
                 "b is [2,3]");
    assert_fails(multiply(a, tensor_of("2", 1), b, NULL, TYPE_FLOAT32, NULL),
                 STATUS_DIMENSIONS_MISMATCH, "a_scale is [2]");
    assert_fails(multiply(a, NULL, b, typed_tensor(TYPE_INT8, "3", 0), TYPE_INT32, NULL),
                 STATUS_DIMENSIONS_MISMATCH, "b_zero_point is [3]", "vector of 4");
    assert_fails(multiply(a, NULL, b, typed_tensor(TYPE_UINT8, "4", 0), TYPE_INT32, NULL),
                 STATUS_TYPE_MISMATCH, "b_zero_point is uint8");
    assert_fails(multiply(a, NULL, b, NULL, TYPE_INT64, NULL), STATUS_TYPE_MISMATCH, "int64");
    assert_invalid(multiply(a, one, b, NULL, TYPE_INT32, NULL), "int32", "no scales");
    assert_invalid(multiply(a, one, b, NULL, TYPE_UINT8, OPTIONS(.output_zero_point = -1)),
                   "output_zero_point is -1");
    assert_invalid(multiply(a, one, b, NULL, TYPE_FLOAT32, OPTIONS(.output_scale = 2)),
                   "output_scale");
    PolyopConvOptions geometry = {sizeof geometry, .activation = POLYOP_ACTIVATION_RELU};
    Tensor image = typed_tensor(TYPE_INT8, "1x1x2", 1);
    assert_invalid(polyop_quantized_conv(image, NULL, NULL, image, NULL, NULL, NULL, TYPE_INT32,
                                         &geometry, NULL, &(Tensor){NULL}),
                   "polyop_quantized_conv", "options->relu");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, results_round_to_even_and_saturate);
    tcase_add_test(tests, padding_is_the_zero_point);
    tcase_add_test(tests, errors);
}
