/* What doubles cannot check in polyop_binary, its worked examples, and the errors. */
#include "families/binary/reference.h"
#include "support.h"

static Tensor binary(PolyopBinary function, Tensor a, Tensor b)
{
    Tensor result = NULL;
    assert_ok(polyop_binary(a, b, function, &result));
    return result;
}

/* clang-format off */
static const uint64_t edges[] = {
    0, 1, 2, 3, 7, 31, 32, 33, 63, 64, UINT64_MAX, UINT64_MAX - 1, UINT64_MAX - 6, INT64_MAX,
    0x8000000000000000, 0x8000000000000001, 0x7fffffff, 0x80000000, 0xffffffff, 0x100000000,
    0x100000001, 0xffffffff00000000, 0x20000000000001, 0x9e3779b97f4a7c15, 0x3c6ef372fe94f82b};
/* clang-format on */

/* Every pair of them, in every function: the rows of a table by its columns. */
START_TEST(long_integers_are_exact)
{
    DataType dtype = _i ? TYPE_UINT64 : TYPE_INT64;
    enum {
        COUNT = LENGTH(edges)
    };
    Tensor a = NULL, b = NULL;
    Shape column = {2, {COUNT, 1}, 0}, row = {1, {COUNT}, 0};
    assert_ok(polyop_tensor_create(test_device(), dtype, column, edges, &a));
    assert_ok(polyop_tensor_create(test_device(), dtype, row, edges, &b));
    for (PolyopBinary function = 0; function <= POLYOP_BINARY_SHIFT_RIGHT; function++) {
        Tensor result = binary(function, a, b);
        uint64_t got[COUNT * COUNT] = {0};
        assert_ok(polyop_tensor_read(result, got, polyop_tensor_bytes(result)));
        for (int i = 0; i < COUNT * COUNT; i++) {
            uint64_t x = edges[i / COUNT], y = edges[i % COUNT];
            uint64_t value =
                polyop_tensor_dtype(result) == TYPE_BOOL ? ((const uint8_t *)got)[i] : got[i];
            ck_assert_msg(value == reference_integer_binary(function, dtype, x, y),
                          "function %d of %#jx and %#jx gave %#jx", (int)function, (uintmax_t)x,
                          (uintmax_t)y, (uintmax_t)value);
        }
    }
}
END_TEST

START_TEST(integer_examples)
{
    Tensor a = typed_tensor(TYPE_INT32, "6", 7, -7, 7, -7, INT32_MIN, -1);
    Tensor b = typed_tensor(TYPE_INT32, "6", 2, 2, -2, 0, -1, -3);
    assert_values(binary(POLYOP_BINARY_DIV, a, b), "6", 3, -3, -3, 0, INT32_MIN, 0);
    assert_values(binary(POLYOP_BINARY_MOD, a, b), "6", 1, 1, -1, 0, 0, -1);
    assert_values(binary(POLYOP_BINARY_FMOD, a, b), "6", 1, -1, 1, 0, 0, -1);
    assert_values(binary(POLYOP_BINARY_POW, a, b), "6", 49, 49, 0, 1, 0, -1);
    assert_values(binary(POLYOP_BINARY_SHIFT_LEFT, a, b), "6", 28, -28, 0, -7, 0, 0);
    assert_values(binary(POLYOP_BINARY_SHIFT_RIGHT, a, b), "6", 1, -2, 0, -7, -1, -1);
    a = typed_tensor(TYPE_INT8, "2", 127, -128);
    assert_values(binary(POLYOP_BINARY_ADD, a, a), "2", -2, 0);
}
END_TEST

START_TEST(floating_examples)
{
    Tensor a = tensor_of("8", 3, -2, -2, -0.0, 1, NAN, -1, -INFINITY);
    Tensor b = tensor_of("8", 6, 3, 0.5, -1, NAN, 0, INFINITY, 0.5);
    assert_values(binary(POLYOP_BINARY_POW, a, b), "8", 729, -8, NAN, -INFINITY, 1, 1, 1, INFINITY);
    a = tensor_of("6", 0x1p127, -5.5, 5.5, 1, INFINITY, -1);
    b = tensor_of("6", 7, 2, -2, 0, 2, INFINITY);
    assert_values(binary(POLYOP_BINARY_FMOD, a, b), "6", 2, -1.5, 1.5, NAN, NAN, -1);
    assert_values(binary(POLYOP_BINARY_MOD, a, b), "6", 2, 0.5, -0.5, NAN, NAN, INFINITY);
}
END_TEST

START_TEST(layouts_need_not_agree)
{
    Tensor first = tensor_of("1x2x1", 1, 2), last = channels_last(tensor_of("1x1x2", 10, 20));
    Tensor y = binary(POLYOP_BINARY_ADD, last, first);
    assert_values(y, "1x2x2", 11, 21, 12, 22);
    ck_assert_int_eq(polyop_tensor_shape(y).layout, LAYOUT_CHANNELS_LAST);
    assert_ok(polyop_where(typed_tensor(TYPE_BOOL, "2", 1, 0), first, last, &y));
    assert_values(y, "1x2x2", 1, 20, 2, 20);
    ck_assert_int_eq(polyop_tensor_shape(y).layout, LAYOUT_CHANNELS_FIRST);
}
END_TEST

START_TEST(errors)
{
    Tensor x = tensor_of("2x3", 1), other = tensor_of("2", 1), y = NULL;
    Tensor flags = typed_tensor(TYPE_BOOL, "3", 1), whole = typed_tensor(TYPE_INT32, "3", 1);
    const Status type = STATUS_TYPE_MISMATCH, dimensions = STATUS_DIMENSIONS_MISMATCH;
    assert_fails(polyop_binary(x, x, (PolyopBinary)19, &y), STATUS_INVALID_ARGUMENT,
                 "function is 19");
    assert_fails(polyop_binary(x, NULL, POLYOP_BINARY_MIN, &y), STATUS_UNINITIALIZED_OBJECT, "b");
    assert_fails(polyop_binary(x, x, POLYOP_BINARY_MIN, NULL), STATUS_INVALID_ARGUMENT, "result");
    assert_fails(polyop_binary(x, whole, POLYOP_BINARY_LESS, &y), type, "b is int32");
    assert_fails(polyop_binary(x, x, POLYOP_BINARY_AND, &y), type, "a is float32");
    assert_fails(polyop_binary(flags, flags, POLYOP_BINARY_ADD, &y), type, "a is bool");
    assert_fails(polyop_binary(flags, flags, POLYOP_BINARY_SHIFT_LEFT, &y), type, "a is bool");
    assert_fails(polyop_binary(x, other, POLYOP_BINARY_MAX, &y), dimensions, "[2,3]", "[2]");
    assert_fails(polyop_where(whole, x, x, &y), type, "condition is int32");
    assert_fails(polyop_where(flags, x, whole, &y), type, "b is int32");
    assert_fails(polyop_where(flags, x, other, &y), dimensions, "b is [2]");
    assert_fails(polyop_where(flags, other, other, &y), dimensions, "condition is [3]");
    ck_assert_ptr_null(y);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, long_integers_are_exact, 0, 2);
    tcase_add_test(tests, integer_examples);
    tcase_add_test(tests, floating_examples);
    tcase_add_test(tests, layouts_need_not_agree);
    tcase_add_test(tests, errors);
}
