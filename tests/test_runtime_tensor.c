/* Creating, moving and viewing data. */
#include "support.h"

#include <stdlib.h>

START_TEST(every_type_keeps_its_values_and_starts_at_zero)
{
    DataType dtype = (DataType)_i;
    if (dtype == TYPE_FLOAT64 && !properties_of(test_device()).float64)
        dtype = TYPE_INT64;
    Tensor x = typed_tensor(dtype, "1x3", 1, 0, 101), zeros = NULL;
    assert_values(x, "1x3", 1, 0, 101);
    ck_assert_int_eq(polyop_tensor_dtype(x), dtype);
    ck_assert_int_eq(polyop_tensor_count(x), 3);
    ck_assert_uint_eq(polyop_tensor_bytes(x), 3 * dtype_bytes(dtype));
    ck_assert_ptr_eq(polyop_tensor_device(x), test_device());
    polyop_tensor_release(x); /* so that the zeros get used memory */
    assert_ok(polyop_tensor_create(test_device(), dtype, shape_parse("3"), NULL, &zeros));
    assert_values(zeros, "3", 0);
}
END_TEST

START_TEST(scalars_empty_tensors_and_null_describe_themselves)
{
    Tensor empty = tensor_of("2x0", 0);
    assert_values(tensor_of("", 7), "", 7);
    ck_assert_int_eq(polyop_tensor_count(empty), 0);
    assert_ok(polyop_tensor_read(empty, NULL, 0));
    assert_ok(polyop_tensor_write(empty, NULL, 0));
    assert_ok(polyop_tensor_copy(empty, tensor_of("2x0", 0)));
    ck_assert_int_eq(polyop_tensor_shape(NULL).ndim, -1);
    ck_assert_int_eq(polyop_tensor_dtype(NULL), TYPE_FLOAT32);
    ck_assert(!polyop_tensor_count(NULL) && !polyop_tensor_bytes(NULL));
    ck_assert_ptr_null(polyop_tensor_device(NULL));
}
END_TEST

static const size_t transfer_sizes[] = {1, 2, 3, 5, 255, 257, 65537, (40 << 20) + 3};

static void assert_bytes(Tensor tensor, const unsigned char *expected, size_t size)
{
    unsigned char *got = malloc(size + 1);
    ck_assert_ptr_nonnull(got);
    memset(got, 0xa5, size + 1);
    assert_ok(polyop_tensor_read(tensor, got, size));
    ck_assert(memcmp(got, expected, size) == 0);
    ck_assert_msg(got[size] == 0xa5, "the read overran its buffer");
    free(got);
}

START_TEST(transfers_of_any_size_are_exact)
{
    size_t size = transfer_sizes[_i];
    unsigned char *data = malloc(size + 1);
    ck_assert_ptr_nonnull(data);
    for (size_t i = 0; i <= size; i++)
        data[i] = (unsigned char)(i % 251 + 1); /* a period that divides no chunk size */
    Shape shape = {.ndim = 1, .dims = {(int64_t)size}};
    Tensor x = NULL, copy = NULL;
    assert_ok(polyop_tensor_create(test_device(), TYPE_UINT8, shape, data, &x));
    assert_ok(polyop_tensor_create(test_device(), TYPE_UINT8, shape, NULL, &copy));
    assert_ok(polyop_tensor_copy(x, copy));
    assert_ok(polyop_tensor_write(x, data + 1, size));
    assert_bytes(x, data + 1, size);
    assert_bytes(copy, data, size);
    free(data);
}
END_TEST

START_TEST(tensors_move_between_the_apis)
{
    PolyopDeviceOptions options = test_options();
    bool on_vulkan = properties_of(test_device()).backend == POLYOP_BACKEND_VULKAN;
    options.selector = on_vulkan ? "opencl" : "vulkan";
    PolyopDevice *other = open_device(options);
    Tensor here = channels_last(typed_tensor(TYPE_FLOAT16, "1x1x3", 1, 2, 3)), there = NULL;
    assert_ok(polyop_tensor_to_device(here, other, &there));
    ck_assert_ptr_eq(polyop_tensor_device(there), other);
    ck_assert_int_eq(polyop_tensor_shape(there).layout, LAYOUT_CHANNELS_LAST);
    assert_values(there, "1x1x3", 1, 2, 3);
    assert_ok(polyop_tensor_copy(channels_last(tensor_on(other, TYPE_FLOAT16, "1x1x3", 9)), here));
    assert_values(here, "1x1x3", 9);
    polyop_device_close(other);
}
END_TEST

START_TEST(a_copy_on_the_same_device_is_independent)
{
    Tensor x = tensor_of("2", 1, 2), copy = NULL;
    assert_ok(polyop_tensor_to_device(x, test_device(), &copy));
    assert_ok(polyop_tensor_write(x, (float[]){3, 4}, 8));
    assert_values(copy, "2", 1, 2);
    assert_ok(polyop_tensor_copy(x, x));
    assert_values(x, "2", 3, 4);
}
END_TEST

START_TEST(a_reshape_shares_storage_and_outlives_its_source)
{
    Tensor x = tensor_of("2x3", 1, 2, 3, 4, 5, 6), view = NULL;
    uint64_t bytes = memory_of(test_device()).bytes_in_use;
    assert_ok(polyop_tensor_reshape(x, shape_parse("3x-1"), &view));
    ck_assert_uint_eq(memory_of(test_device()).bytes_in_use, bytes);
    assert_values(view, "3x2", 1, 2, 3, 4, 5, 6);
    assert_ok(polyop_tensor_copy(tensor_of("3x2", 8), view));
    assert_values(x, "2x3", 8);
    polyop_tensor_release(x);
    assert_values(tensor_of("2x3", 9), "2x3", 9);
    assert_values(view, "3x2", 8);
}
END_TEST

START_TEST(bad_shapes_and_types_are_refused)
{
    static const struct {
        DataType dtype;
        Shape shape;
        const char *word;
    } bad[] = {
        {(DataType)99, {0}, "99"},
        {TYPE_FLOAT32, {.ndim = 9}, "9"},
        {TYPE_FLOAT32, {.ndim = -2}, "-2"},
        {TYPE_FLOAT32, {.ndim = 2, .dims = {3, -5}}, "-5"},
        {TYPE_FLOAT32, {.layout = (Layout)7}, "7"},
        {TYPE_UINT8, {.ndim = 2, .dims = {65536, 32768}}, ""},
        {TYPE_UINT8, {.ndim = 2, .dims = {1LL << 32, 1LL << 32}}, ""}, /* wraps to 0 */
    };
    Tensor before = tensor_of("", 0), out = before;
    for (int i = 0; i < LENGTH(bad); i++) {
        Status status = polyop_tensor_create(test_device(), bad[i].dtype, bad[i].shape, NULL, &out);
        ck_assert_msg(status != STATUS_SUCCESS && out == before, "row %d was accepted", i);
        assert_contains(polyop_last_error(), "polyop_tensor_create");
        assert_contains(polyop_last_error(), bad[i].word);
    }
    assert_fails(polyop_tensor_create(test_device(), TYPE_FLOAT32, shape_parse("2"), NULL, NULL),
                 STATUS_INVALID_ARGUMENT, "polyop_tensor_create");
}
END_TEST

START_TEST(bad_transfers_and_views_change_nothing)
{
    Tensor x = tensor_of("2x3", 1), out = x;
    float data[7] = {5};
    assert_fails(polyop_tensor_read(x, data, 28), STATUS_INVALID_ARGUMENT, "tensor_read", "28");
    assert_fails(polyop_tensor_write(x, data, 20), STATUS_INVALID_ARGUMENT, "tensor_write", "20");
    assert_fails(polyop_tensor_read(x, NULL, 24), STATUS_INVALID_ARGUMENT, "tensor_read");
    assert_fails(polyop_tensor_write(x, NULL, 24), STATUS_INVALID_ARGUMENT, "tensor_write");
    assert_fails(polyop_tensor_read(NULL, data, 24), STATUS_UNINITIALIZED_OBJECT, "tensor_read");
    assert_fails(polyop_tensor_copy(NULL, x), STATUS_UNINITIALIZED_OBJECT, "tensor_copy");
    assert_fails(polyop_tensor_copy(typed_tensor(TYPE_INT32, "2x3", 0), x), STATUS_TYPE_MISMATCH,
                 "polyop_tensor_copy", "int32");
    assert_fails(polyop_tensor_copy(tensor_of("6", 0), x), STATUS_DIMENSIONS_MISMATCH, "6");
    assert_fails(polyop_tensor_to_device(NULL, test_device(), &out), STATUS_UNINITIALIZED_OBJECT,
                 "polyop_tensor_to_device");
    assert_fails(polyop_tensor_reshape(x, shape_parse("7"), &out), STATUS_DIMENSIONS_MISMATCH,
                 "polyop_tensor_reshape", "7");
    ck_assert_int_ne(polyop_tensor_reshape(x, shape_parse("4x-1"), &out), STATUS_SUCCESS);
    ck_assert_int_ne(polyop_tensor_reshape(x, shape_parse("0x-1"), &out), STATUS_SUCCESS);
    ck_assert_int_ne(polyop_tensor_reshape(x, shape_parse("-1x-1"), &out), STATUS_SUCCESS);
    ck_assert(out == x && data[0] == 5);
    assert_values(x, "2x3", 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_type_keeps_its_values_and_starts_at_zero, 0, TYPE_BOOL + 1);
    tcase_add_test(tests, scalars_empty_tensors_and_null_describe_themselves);
    tcase_add_loop_test(tests, transfers_of_any_size_are_exact, 0, LENGTH(transfer_sizes));
    tcase_add_test(tests, tensors_move_between_the_apis);
    tcase_add_test(tests, a_copy_on_the_same_device_is_independent);
    tcase_add_test(tests, a_reshape_shares_storage_and_outlives_its_source);
    tcase_add_test(tests, bad_shapes_and_types_are_refused);
    tcase_add_test(tests, bad_transfers_and_views_change_nothing);
}
