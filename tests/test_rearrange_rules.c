/* What doubles cannot check in casts and moves, pixel shuffle's example, and the errors. */
#include "support.h"

static Tensor from_bits(DataType dtype, const char *shape, const void *data)
{
    Tensor tensor = NULL;
    assert_ok(polyop_tensor_create(test_device(), dtype, shape_parse(shape), data, &tensor));
    return tensor;
}

START_TEST(annex_a_pixel_shuffle)
{
    Tensor y = NULL;
    assert_ok(op_pixel_shuffle(tensor_of("1x4x1x1", 0.7782, 0.8711, 0.9786, 0.7992), 2, &y));
    assert_near(y, 1e-7, "1x1x2x2", 0.7782, 0.8711, 0.9786, 0.7992); /* printed as 0.8700 */
    assert_ok(op_pixel_shuffle(tensor_of("4x1x2", 0, 1, 2, 3, 4, 5, 6, 7), 2, &y));
    assert_values(y, "1x2x4", 0, 2, 1, 3, 4, 6, 5, 7);
}
END_TEST

START_TEST(every_pair_of_types_casts)
{
    for (DataType from = 0; from <= TYPE_BOOL; from++) {
        for (DataType to = 0; to <= TYPE_BOOL; to++) {
            double top = from == TYPE_BOOL ? 1 : 127;
            Tensor y = NULL;
            assert_ok(polyop_cast(typed_tensor(from, "9", 1, 0, top), to, &y));
            ck_assert_int_eq(polyop_tensor_dtype(y), to);
            assert_values(y, "9", 1, 0, to == TYPE_BOOL ? 1 : top);
        }
    }
}
END_TEST

START_TEST(casts_are_exact_and_round_once)
{
    static const struct {
        DataType from, to;
        uint64_t bits, expected;
    } casts[] = {
        {TYPE_INT64, TYPE_UINT64, 0x8000000000000001, 0x8000000000000001},
        {TYPE_INT8, TYPE_UINT64, 0x80, 0xffffffffffffff80},
        {TYPE_UINT32, TYPE_INT64, 0xffffffff, 0xffffffff},
        {TYPE_INT64, TYPE_INT16, 0x123456789, 0x6789},
        {TYPE_INT64, TYPE_BOOL, 0x100000000, 1},
        {TYPE_INT64, TYPE_FLOAT32, 0x4000004000000001, 0x5e800001}, /* just above a tie */
        {TYPE_INT64, TYPE_FLOAT32, 0x4000004000000000, 0x5e800000},
        {TYPE_INT64, TYPE_FLOAT64, 0x8000000000000000, 0xc3e0000000000000},
        {TYPE_UINT64, TYPE_FLOAT64, UINT64_MAX, 0x43f0000000000000},
        {TYPE_INT32, TYPE_BFLOAT16, 0x40400001, 0x4e81},
        {TYPE_INT16, TYPE_FLOAT16, 0xfffe, 0xc000},
        {TYPE_UINT16, TYPE_FLOAT16, 65520, 0x7c00},
        {TYPE_FLOAT64, TYPE_FLOAT16, 0x3ff0020000000001, 0x3c01}, /* float32 would make it a tie */
        {TYPE_FLOAT64, TYPE_FLOAT16, 0x3e60000000000001, 0x0001},
        {TYPE_FLOAT16, TYPE_FLOAT64, 0x8001, 0xbe70000000000000},
        {TYPE_FLOAT64, TYPE_INT64, 0x43dfffffffffffff, 0x7ffffffffffffc00},
        {TYPE_FLOAT64, TYPE_INT64, 0x43e0000000000000, INT64_MAX},
        {TYPE_FLOAT64, TYPE_UINT64, 0x43e0000000000001, 0x8000000000000800},
        {TYPE_FLOAT32, TYPE_INT64, 0xff800000, 0x8000000000000000},
        {TYPE_FLOAT32, TYPE_UINT64, 0x7f800000, UINT64_MAX},
        {TYPE_FLOAT32, TYPE_INT64, 0xc0300000, 0xfffffffffffffffe}, /* -2.75 */
        {TYPE_FLOAT32, TYPE_UINT8, 0xc0300000, 0},
        {TYPE_FLOAT32, TYPE_INT64, 0xffc00000, 0},
        {TYPE_FLOAT32, TYPE_BOOL, 0x80000000, 0},
        {TYPE_FLOAT32, TYPE_BOOL, 0x00000001, 1},
    };
    for (int i = 0; i < LENGTH(casts); i++) {
        Tensor y = NULL;
        uint64_t got = 0;
        assert_ok(polyop_cast(from_bits(casts[i].from, "1", &casts[i].bits), casts[i].to, &y));
        assert_ok(polyop_tensor_read(y, &got, polyop_tensor_bytes(y)));
        ck_assert_msg(got == casts[i].expected, "cast %d gave %#jx", i, (uintmax_t)got);
    }
}
END_TEST

START_TEST(signalling_nans_and_denormals_move_unchanged)
{
    const uint32_t bits[] = {0x7f800001, 0x00000001, 0x80000000, 0xffc12345};
    uint32_t got[4] = {0};
    Tensor y = NULL;
    assert_ok(polyop_permute(from_bits(TYPE_FLOAT32, "2x2", bits), (int[]){1, 0}, 2, 0, &y));
    assert_ok(polyop_tensor_read(y, got, sizeof got));
    ck_assert(memcmp(got, (uint32_t[]){bits[0], bits[2], bits[1], bits[3]}, sizeof got) == 0);
}
END_TEST

START_TEST(the_last_update_to_an_element_stands)
{
    Tensor updates = NULL, y = NULL;
    assert_ok(
        polyop_pad(typed_tensor(TYPE_UINT8, "2", 5, 9), (int[]){50000, 0}, 2, NULL, 6, &updates));
    assert_ok(polyop_scatter_elements(typed_tensor(TYPE_UINT8, "3", 1),
                                      typed_tensor(TYPE_INT32, "50002", 0, -1), updates, 0, &y));
    assert_values(y, "3", 5, 1, 9);
}
END_TEST

START_TEST(element_errors)
{
    const Status invalid = STATUS_INVALID_ARGUMENT, dimensions = STATUS_DIMENSIONS_MISMATCH;
    Tensor x = tensor_of("2x3", 1), updates = tensor_of("1x3", 1), y = NULL;
    Tensor indices = typed_tensor(TYPE_INT64, "1x3", 0, 2, -2);
    assert_fails(polyop_broadcast(x, shape_parse("2"), &y), dimensions, "shape is [2]");
    assert_fails(polyop_broadcast(x, (Shape){.ndim = 9}, &y), invalid, "ndim is 9");
    assert_fails(polyop_broadcast(x, (Shape){.ndim = 1, .dims = {-1}}, &y), invalid, "negative");
    assert_fails(polyop_broadcast(x, shape_parse("1000000000x1x1"), &y), STATUS_NOT_SUPPORTED,
                 "too large");
    assert_fails(polyop_gather_elements(x, indices, 0, &y), invalid, "indices[1] is 2");
    assert_fails(polyop_gather_elements(tensor_of("0x3", 0), indices, 0, &y), invalid, "below 0");
    assert_fails(polyop_gather_elements(x, indices, 2, &y), invalid, "axis is 2");
    assert_fails(polyop_gather_elements(x, x, 0, &y), STATUS_TYPE_MISMATCH, "indices");
    assert_fails(polyop_gather_elements(tensor_of("3", 1), indices, 0, &y), dimensions, "rank");
    assert_fails(polyop_gather_elements(tensor_of("3x2", 1), indices, 0, &y), dimensions, "longer");
    assert_fails(polyop_scatter_elements(x, indices, updates, 0, &y), invalid, "indices[1] is 2");
    assert_fails(polyop_scatter_elements(x, indices, x, 1, &y), dimensions, "updates is [2,3]");
    assert_fails(polyop_scatter_elements(x, indices, indices, 1, &y), STATUS_TYPE_MISMATCH,
                 "updates");
    ck_assert_ptr_null(y);
}
END_TEST

START_TEST(argmax_is_exact_and_parallel)
{
    const int64_t close[] = {INT64_MIN, INT64_MAX - 1, INT64_MAX, INT64_MAX};
    Tensor y = NULL;
    assert_ok(polyop_argmax(from_bits(TYPE_INT64, "4", close), 0, false, &y));
    assert_values(y, "", 2);
    assert_ok(polyop_argmax(from_bits(TYPE_UINT64, "4", close), 0, false, &y));
    assert_values(y, "", 0);
    assert_ok(polyop_argmax(tensor_of("3", -1, -0.0, 0), 0, true, &y));
    assert_values(y, "1", 1);
    assert_ok(polyop_argmax(tensor_of("", 5), -1, true, &y));
    assert_values(y, "", 0);
    assert_ok(polyop_pad(tensor_of("2", 1), (int[]){2000003, 99}, 2, NULL, -1, &y));
    assert_ok(polyop_argmax(y, 0, false, &y));
    assert_values(y, "", 2000003);
}
END_TEST

START_TEST(errors)
{
    const Status invalid = STATUS_INVALID_ARGUMENT;
    const int64_t zero[] = {0};
    Tensor x = tensor_of("2x3", 1), indices = typed_tensor(TYPE_INT64, "2", 2, -4), y = NULL;
    assert_fails(polyop_cast(NULL, TYPE_INT8, &y), STATUS_UNINITIALIZED_OBJECT, "input");
    assert_fails(polyop_cast(x, (DataType)-1, &y), STATUS_TYPE_MISMATCH, "dtype");
    assert_fails(polyop_permute(x, (int[]){0}, 1, 0, &y), invalid, "axes_len is 1");
    assert_fails(polyop_permute(x, NULL, 2, 0, &y), invalid, "axes is NULL");
    assert_fails(polyop_permute(x, (int[]){1, -1}, 2, 0, &y), invalid, "repeats");
    assert_fails(polyop_permute(x, (int[]){1, 0}, 2, (Layout)7, &y), invalid, "layout");
    assert_fails(polyop_slice(x, NULL, 3, zero, zero, NULL, &y), invalid, "axes_len");
    assert_fails(polyop_slice(x, NULL, 1, zero, NULL, NULL, &y), invalid, "ends");
    assert_fails(polyop_slice(x, NULL, 1, zero, zero, zero, &y), invalid, "steps[0]");
    assert_fails(polyop_slice(x, (int[]){2}, 1, zero, zero, NULL, &y), invalid, "axis is 2");
    assert_fails(polyop_concat(&x, 0, 0, &y), invalid, "inputs_len");
    assert_fails(polyop_concat(NULL, 1, 0, &y), invalid, "inputs is NULL");
    assert_fails(polyop_concat((Tensor[]){x, NULL}, 2, 0, &y), STATUS_UNINITIALIZED_OBJECT,
                 "inputs[1]");
    assert_fails(polyop_concat((Tensor[]){x, indices}, 2, 0, &y), STATUS_TYPE_MISMATCH, "int64");
    assert_fails(polyop_concat((Tensor[]){x, tensor_of("2x4", 1)}, 2, 0, &y),
                 STATUS_DIMENSIONS_MISMATCH, "[2,4]");
    assert_fails(polyop_pad(x, (int[]){1, 1}, 2, NULL, 0, &y), invalid, "must have 4");
    assert_fails(polyop_pad(x, (int[]){0, 0, -1, 0}, 4, NULL, 0, &y), invalid, "padding[2] is -1");
    assert_fails(polyop_pad(x, (int[]){0, 2, 0, 0}, 4, "reflect", 0, &y), invalid, "0 to 1");
    assert_fails(polyop_pad(x, (int[]){0, 0, 0, 0}, 4, "wrap", 0, &y), invalid, "edge");
    assert_fails(polyop_pad(x, (int[]){INT32_MAX, 0, 0, 0}, 4, NULL, 0, &y), STATUS_NOT_SUPPORTED,
                 "too large");
    assert_fails(polyop_gather(x, indices, 1, &y), invalid, "indices[1] is -4", "-3 or more");
    assert_fails(polyop_gather(tensor_of("0x3", 0), indices, 0, &y), invalid, "below 0");
    assert_fails(polyop_gather(x, x, 0, &y), STATUS_TYPE_MISMATCH, "indices");
    assert_fails(polyop_gather(tensor_of("", 1), indices, 0, &y), invalid, "rank");
    assert_fails(polyop_argmax(x, 2, false, &y), invalid, "axis is 2");
    assert_fails(polyop_argmax(tensor_of("2x0", 0), 1, false, &y), invalid, "no maximum");
    ck_assert_ptr_null(y);
}
END_TEST

START_TEST(pixel_shuffle_errors)
{
    Tensor x = tensor_of("1x6x2x3", 1), y = NULL;
    assert_fails(op_pixel_shuffle(NULL, 2, &y), STATUS_UNINITIALIZED_OBJECT, "input");
    assert_fails(op_pixel_shuffle(typed_tensor(TYPE_INT32, "4x1x1", 1), 2, &y),
                 STATUS_TYPE_MISMATCH, "int32");
    assert_fails(op_pixel_shuffle(x, 2, &y), STATUS_INVALID_ARGUMENT, "square");
    assert_fails(op_pixel_shuffle(tensor_of("4x4", 1), 2, &y), STATUS_INVALID_ARGUMENT, "rank");
    const float factors[] = {0, -1, 1.5f, NAN, INFINITY};
    for (int i = 0; i < LENGTH(factors); i++)
        assert_fails(op_pixel_shuffle(x, factors[i], &y), STATUS_INVALID_ARGUMENT, "whole number");
    assert_fails(polyop_pixel_shuffle_backward(x, 2, &y), STATUS_INVALID_ARGUMENT, "width");
    ck_assert_ptr_null(y);
}
END_TEST

START_TEST(top_k_and_running_totals)
{
    Tensor x = tensor_of("5", -INFINITY, -3.4028234663852886e38, NAN, 1, 1), y = NULL;
    assert_ok(polyop_top_k(x, 5, 0, false, NULL, &y));
    assert_values(y, "5", 2, 3, 4, 1, 0);
    assert_fails(polyop_top_k(x, 6, 0, false, &y, NULL), STATUS_INVALID_ARGUMENT, "polyop_top_k",
                 "k is 6");
    assert_ok(polyop_cumulative_sum(typed_tensor(TYPE_INT8, "3", 100), 0, false, false, &y));
    assert_values(y, "3", 100, -56, 44);
    assert_ok(polyop_cumulative_product(typed_tensor(TYPE_INT64, "3", -0x1p20), 0, true, true, &y));
    assert_values(y, "3", 0x1p40, -0x1p20, 1);
    assert_fails(polyop_cumulative_sum(typed_tensor(TYPE_BOOL, "1", 1), 0, false, false, &y),
                 STATUS_TYPE_MISMATCH, "bool");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, top_k_and_running_totals);
    tcase_add_test(tests, annex_a_pixel_shuffle);
    tcase_add_test(tests, every_pair_of_types_casts);
    tcase_add_test(tests, casts_are_exact_and_round_once);
    tcase_add_test(tests, signalling_nans_and_denormals_move_unchanged);
    tcase_add_test(tests, the_last_update_to_an_element_stands);
    tcase_add_test(tests, element_errors);
    tcase_add_test(tests, argmax_is_exact_and_parallel);
    tcase_add_test(tests, errors);
    tcase_add_test(tests, pixel_shuffle_errors);
}
