/* Rotary embedding: worked examples and the errors. */
#include "support.h"

#define OPTIONS(...) (&(PolyopRotaryOptions){sizeof(PolyopRotaryOptions), __VA_ARGS__})

START_TEST(a_quarter_turn_takes_one_launch)
{
    Tensor x = tensor_of("1x1x1x5", 1, 2, 3, 4, 5), y = NULL;
    Tensor cosines = tensor_of("1x2", 0), sines = tensor_of("1x2", 1);
    uint64_t launches = kernels_of(polyop_tensor_device(x)).launches;
    assert_ok(polyop_rotary_embedding(x, cosines, sines, NULL, NULL, &y));
    ck_assert_uint_eq(kernels_of(polyop_tensor_device(x)).launches - launches, 1);
    assert_values(y, "1x1x1x5", -3, -4, 1, 2, 5);
    assert_ok(polyop_rotary_embedding(x, cosines, sines, NULL, OPTIONS(.interleaved = true), &y));
    assert_values(y, "1x1x1x5", -2, 1, -4, 3, 5);
    assert_ok(polyop_rotary_embedding(x, cosines, sines, NULL, OPTIONS(.inverse = true), &y));
    assert_values(y, "1x1x1x5", 3, 4, -1, -2, 5);
}
END_TEST

START_TEST(positions_pick_rows_of_the_tables)
{
    Tensor x = tensor_of("1x1x2x2", 1, 2, 1, 2), y = NULL;
    Tensor cosines = tensor_of("3x1", 1, 0, -1), sines = tensor_of("3x1", 0, 1, 0);
    assert_ok(polyop_rotary_embedding(x, cosines, sines, typed_tensor(TYPE_INT32, "1x2", 1, -1),
                                      NULL, &y));
    assert_values(y, "1x1x2x2", -2, 1, -1, -2);
    assert_invalid(
        polyop_rotary_embedding(x, cosines, sines, typed_tensor(TYPE_INT32, "1x2", 0, 3), NULL, &y),
        "polyop_rotary_embedding", "positions", "below 3");
}
END_TEST

START_TEST(errors)
{
    Tensor x = tensor_of("2x1x3x4", 1), table = tensor_of("3x2", 1), y = NULL;
    Tensor wide = tensor_of("3x3", 1), other = tensor_of("5x2", 1);
    assert_fails(polyop_rotary_embedding(x, NULL, table, NULL, NULL, &y),
                 STATUS_UNINITIALIZED_OBJECT, "cosines is NULL");
    assert_fails(polyop_rotary_embedding(table, table, table, NULL, NULL, &y),
                 STATUS_DIMENSIONS_MISMATCH, "input is [3,2]");
    assert_fails(polyop_rotary_embedding(x, table, wide, NULL, NULL, &y),
                 STATUS_DIMENSIONS_MISMATCH, "sines");
    assert_fails(polyop_rotary_embedding(x, wide, wide, NULL, NULL, &y), STATUS_DIMENSIONS_MISMATCH,
                 "two elements for each angle");
    assert_fails(polyop_rotary_embedding(x, other, other, NULL, NULL, &y),
                 STATUS_DIMENSIONS_MISMATCH, "cosines is [5,2]", "length");
    assert_fails(
        polyop_rotary_embedding(x, other, other, typed_tensor(TYPE_INT32, "3x3", 0), NULL, &y),
        STATUS_DIMENSIONS_MISMATCH, "positions is [3,3]");
    assert_fails(polyop_rotary_embedding(x, other, other, tensor_of("2x3", 0), NULL, &y),
                 STATUS_TYPE_MISMATCH, "positions is float32");
    assert_invalid(polyop_rotary_embedding(x, table, table, NULL, &(PolyopRotaryOptions){0}, &y),
                   "struct_size");
    ck_assert_ptr_null(y);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_quarter_turn_takes_one_launch);
    tcase_add_test(tests, positions_pick_rows_of_the_tables);
    tcase_add_test(tests, errors);
}
