/* The generator, seeds, fills, and dropout's example and errors. */
#include "families/random/reference.h"
#include "support.h"

/* The conformance cases tie the kernels to this reference bit for bit. */
START_TEST(the_reference_gives_random123s_known_answers)
{
    static const struct {
        uint32_t counter[4];
        uint64_t key;
        uint32_t block[4];
    } answers[] = {
        {{0}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {{~0u, ~0u, ~0u, ~0u}, UINT64_MAX, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
         0x299f31d0a4093822,
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
    };
    for (int i = 0; i < LENGTH(answers); i++) {
        uint32_t block[4];
        memcpy(block, answers[i].counter, sizeof block);
        reference_philox(block, answers[i].key);
        ck_assert_mem_eq(block, answers[i].block, sizeof block);
    }
}
END_TEST

/* The printed output is unscaled and its mask is not by channel. */
START_TEST(annex_a_dropout)
{
    const double data[] = {5, 2, 3, 2, 1, 4, 7, 8, 9, 5, 4, 6};
    Tensor x = make_tensor(test_device(), TYPE_INT32, shape_parse("2x2x3"), data, 12);
    Tensor y = NULL, mask = NULL;
    assert_ok(op_dropout_forward(x, 0.5, 1, 0, true, &y, &mask));
    uint8_t kept[12];
    float values[12];
    assert_ok(polyop_tensor_read(mask, kept, sizeof kept));
    assert_ok(polyop_tensor_read(y, values, sizeof values));
    for (int i = 0; i < 12; i++) {
        ck_assert_int_eq(kept[i], kept[i - i % 3]);
        ck_assert_double_eq(values[i], kept[i] ? 2 * data[i] : 0);
    }
}
END_TEST

START_TEST(inference_copies)
{
    Tensor y = NULL, mask = NULL;
    assert_ok(op_dropout_forward(tensor_of("3", 1, -2, NAN), 1, -1, 0, false, &y, &mask));
    assert_values(y, "3", 1, -2, NAN);
    assert_values(mask, "3", 1);
    assert_ok(op_dropout_forward(typed_tensor(TYPE_INT32, "2", 7, -8), 0.5, 0, 0, false, &y, NULL));
    ck_assert_int_eq(polyop_tensor_dtype(y), TYPE_FLOAT32);
    assert_values(y, "2", 7, -8);
}
END_TEST

typedef struct {
    uint8_t kept[256];
} Mask;

static Mask fresh_mask(void)
{
    Mask result;
    Tensor y = NULL, mask = NULL;
    assert_ok(op_dropout_forward(tensor_of("256", 1), 0.5, -1, 0, true, &y, &mask));
    assert_ok(polyop_tensor_read(mask, &result, sizeof result));
    return result;
}

START_TEST(seed_zero_is_new_each_time_and_repeats_after_polyop_seed)
{
    Mask first = fresh_mask(), second = fresh_mask();
    ck_assert_mem_ne(&first, &second, sizeof first);
    polyop_seed(0);
    first = fresh_mask();
    second = fresh_mask();
    ck_assert_mem_ne(&first, &second, sizeof first);
    polyop_seed(0);
    Mask again = fresh_mask();
    ck_assert_mem_eq(&again, &first, sizeof first);
    again = fresh_mask();
    ck_assert_mem_eq(&again, &second, sizeof first);
    polyop_seed(1);
    again = fresh_mask();
    ck_assert_mem_ne(&again, &first, sizeof first);
}
END_TEST

START_TEST(dropout_errors)
{
    Tensor x = tensor_of("2x3", 1), y = NULL;
    assert_fails(op_dropout_forward(NULL, 0.5, -1, 1, true, &y, &y), STATUS_UNINITIALIZED_OBJECT,
                 "input");
    assert_fails(op_dropout_forward(x, 1.5, -1, 1, true, &y, &y), STATUS_INVALID_ARGUMENT, "1.5");
    assert_fails(op_dropout_forward(x, NAN, -1, 1, false, &y, &y), STATUS_INVALID_ARGUMENT, "rate");
    assert_fails(op_dropout_forward(x, 0.5, -2, 1, true, &y, &y), STATUS_INVALID_ARGUMENT, "-2");
    assert_fails(op_dropout_forward(x, 0.5, 2, 1, true, &y, &y), STATUS_INVALID_ARGUMENT, "axis");
    assert_fails(op_dropout_forward(x, 0.5, 1, 1, true, NULL, &y), STATUS_INVALID_ARGUMENT,
                 "output");
    assert_fails(op_dropout_backward(NULL, 0.5, -1, 1, NULL, &y), STATUS_UNINITIALIZED_OBJECT,
                 "grad_out");
    assert_fails(op_dropout_backward(x, 0.5, -1, 0, NULL, &y), STATUS_INVALID_ARGUMENT, "seed");
    assert_fails(op_dropout_backward(x, 0.5, -1, 0, tensor_of("0", 0), &y), STATUS_INVALID_ARGUMENT,
                 "seed");
    assert_fails(op_dropout_backward(x, 0.5, -1, 0, x, &y), STATUS_TYPE_MISMATCH, "uint8");
    assert_fails(op_dropout_backward(x, 0.5, -1, 0, typed_tensor(TYPE_UINT8, "6", 1), &y),
                 STATUS_INVALID_ARGUMENT, "[6]");
    ck_assert_ptr_null(y);
}
END_TEST

/* In bfloat16 every value of this range would round to one of its ends. */
START_TEST(rounding_keeps_uniform_values_in_range)
{
    Shape shape = shape_parse("500");
    Tensor y = NULL;
    assert_ok(polyop_fill_uniform(test_device(), TYPE_BFLOAT16, shape, 128.25, 130, 1, &y));
    assert_values(y, "500", 129);
    assert_ok(polyop_fill_uniform(test_device(), TYPE_FLOAT32, shape, -3, -3, 1, &y));
    assert_values(y, "500", -3);
    assert_ok(polyop_fill_uniform(test_device(), TYPE_FLOAT32, shape, -3e38, 3e38, 1, &y));
    assert_near(y, 3e38, "500", 0);
}
END_TEST

START_TEST(random_values_have_their_distributions_moments)
{
    enum {
        COUNT = 100000
    };
    const double moments[2][4] = {{1 / 2.0, 1 / 3.0, 1 / 4.0, 1 / 5.0}, {0, 1, 0, 3}};
    static float values[COUNT];
    for (int normal = 0; normal < 2; normal++) {
        Tensor y = NULL;
        assert_ok((normal ? polyop_fill_normal : polyop_fill_uniform)(
            test_device(), TYPE_FLOAT32, (Shape){.ndim = 1, .dims = {COUNT}}, 0, 1, 42, &y));
        assert_ok(polyop_tensor_read(y, values, sizeof values));
        for (int power = 1; power <= 4; power++) {
            double sum = 0, squares = 0;
            for (int i = 0; i < COUNT; i++) {
                double deviation = pow(values[i], power) - moments[normal][power - 1];
                sum += deviation;
                squares += deviation * deviation;
            }
            ck_assert_double_lt(fabs(sum), 4 * sqrt(squares));
        }
    }
}
END_TEST

START_TEST(constants_are_converted_as_a_cast_does)
{
    const double values[] = {0, -0.0, 0.7, -2.5, 3e-8, 65519, 65520, -1e300, INFINITY, NAN};
    for (DataType dtype = 0; dtype <= TYPE_BOOL; dtype++) {
        for (int i = 0; i < LENGTH(values); i++) {
            Tensor filled = NULL, cast = NULL;
            uint64_t got[3] = {0}, expected[3] = {0};
            assert_ok(polyop_fill(test_device(), dtype, shape_parse("3"), values[i], &filled));
            assert_ok(polyop_cast(typed_tensor(TYPE_FLOAT64, "3", values[i]), dtype, &cast));
            assert_ok(polyop_tensor_read(filled, got, polyop_tensor_bytes(filled)));
            assert_ok(polyop_tensor_read(cast, expected, polyop_tensor_bytes(cast)));
            ck_assert_mem_eq(got, expected, sizeof got);
        }
    }
}
END_TEST

START_TEST(fill_errors)
{
    PolyopDevice *device = test_device();
    Shape shape = shape_parse("3");
    Tensor y = NULL;
    assert_fails(polyop_fill(device, (DataType)99, shape, 0, &y), STATUS_TYPE_MISMATCH, "dtype");
    assert_fails(polyop_fill(device, TYPE_INT8, (Shape){.ndim = 9}, 0, &y), STATUS_INVALID_ARGUMENT,
                 "ndim");
    assert_fails(polyop_fill_uniform(device, TYPE_INT32, shape, 0, 1, 1, &y), STATUS_TYPE_MISMATCH,
                 "int32");
    assert_fails(polyop_fill_uniform(device, TYPE_FLOAT32, shape, 2, 1, 1, &y),
                 STATUS_INVALID_ARGUMENT, "high");
    assert_fails(polyop_fill_uniform(device, TYPE_FLOAT16, shape, 0, 1e5, 1, &y),
                 STATUS_INVALID_ARGUMENT, "65504");
    assert_fails(polyop_fill_normal(device, TYPE_FLOAT32, shape, NAN, 1, 1, &y),
                 STATUS_INVALID_ARGUMENT, "mean");
    assert_fails(polyop_fill_normal(device, TYPE_FLOAT32, shape, 0, -1, 1, &y),
                 STATUS_INVALID_ARGUMENT, "deviation");
    assert_fails(polyop_fill_normal(device, TYPE_FLOAT32, shape, 0, 1, 1, NULL),
                 STATUS_INVALID_ARGUMENT, "output");
    ck_assert_ptr_null(y);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rounding_keeps_uniform_values_in_range);
    tcase_add_test(tests, random_values_have_their_distributions_moments);
    tcase_add_test(tests, constants_are_converted_as_a_cast_does);
    tcase_add_test(tests, fill_errors);
    tcase_add_test(tests, the_reference_gives_random123s_known_answers);
    tcase_add_test(tests, annex_a_dropout);
    tcase_add_test(tests, inference_copies);
    tcase_add_test(tests, seed_zero_is_new_each_time_and_repeats_after_polyop_seed);
    tcase_add_test(tests, dropout_errors);
}
