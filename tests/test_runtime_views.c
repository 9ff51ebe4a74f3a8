/* Views, and outputs that the caller gives. tests/views/ takes them through every operator. */
#include "support.h"

static Tensor slice(Tensor x, int axis, int64_t start, int64_t end, int64_t step)
{
    Tensor view;
    assert_ok(polyop_view_slice(x, &axis, 1, &start, &end, &step, &view));
    return view;
}

static Tensor transposed(Tensor x)
{
    Tensor view;
    assert_ok(polyop_view_permute(x, (int[]){1, 0}, 2, LAYOUT_CHANNELS_FIRST, &view));
    return view;
}

static uint64_t launches(void)
{
    return kernels_of(test_device()).launches;
}

START_TEST(views_cost_nothing_and_outlive_their_source)
{
    Tensor x = tensor_of("2x3", 1, 2, 3, 4, 5, 6), wide, parts[2], tall;
    uint64_t before = launches(), bytes = memory_of(test_device()).bytes_in_use;
    Tensor turned = transposed(x), backwards = slice(x, 1, -1, INT64_MIN, -2);
    assert_ok(polyop_view_broadcast(slice(x, 1, 1, 2, 1), shape_parse("2x2"), &wide));
    assert_ok(polyop_view_split(x, -1, (int64_t[]){1, 2}, 2, parts));
    assert_ok(polyop_tensor_reshape(turned, shape_parse("3x1x2"), &tall));
    ck_assert(launches() == before && memory_of(test_device()).bytes_in_use == bytes);
    ck_assert(!polyop_tensor_is_dense(turned) && polyop_tensor_is_dense(slice(x, 0, 1, 2, 1)));
    ck_assert(polyop_tensor_offset(backwards) == 2 && polyop_tensor_stride(backwards, 1) == -2);
    polyop_tensor_release(x);
    assert_values(tall, "3x1x2", 1, 4, 2, 5, 3, 6);
    assert_values(backwards, "2x2", 3, 1, 6, 4);
    assert_values(wide, "2x2", 2, 2, 5, 5);
    assert_ok(polyop_tensor_write(parts[0], (float[]){7, 8}, 8));
    assert_values(backwards, "2x2", 3, 7, 6, 8);
    assert_values(parts[1], "2x2", 2, 3, 5, 6);
}
END_TEST

START_TEST(bad_views_are_refused)
{
    Tensor x = tensor_of("2x3", 1), view = NULL, parts[2] = {0};
    Shape square = shape_parse("2x2");
    assert_fails(polyop_tensor_reshape(transposed(x), shape_parse("6"), &view),
                 STATUS_NOT_SUPPORTED, "[6]", "polyop_tensor_to_device");
    assert_fails(polyop_view_strided(x, square, (int64_t[]){3, 1}, 2, &view), STATUS_OUT_OF_RANGE,
                 "6 elements");
    assert_fails(polyop_view_strided(x, square, (int64_t[]){-3, 1}, 2, &view), STATUS_OUT_OF_RANGE,
                 "offset 2");
    assert_fails(polyop_view_strided(x, square, (int64_t[]){INT64_MIN, INT64_MAX}, 0, &view),
                 STATUS_OUT_OF_RANGE, "strides");
    assert_fails(polyop_view_strided(x, square, NULL, 0, &view), STATUS_INVALID_ARGUMENT,
                 "strides is NULL");
    assert_fails(polyop_view_split(x, 1, (int64_t[]){1, 1}, 2, parts), STATUS_DIMENSIONS_MISMATCH,
                 "sizes[1] is 1");
    assert_fails(polyop_view_split(x, 1, (int64_t[]){1, 2}, 2, polyop_into(x)),
                 STATUS_INVALID_ARGUMENT, "polyop_into");
    assert_fails(polyop_view_broadcast(NULL, square, &view), STATUS_UNINITIALIZED_OBJECT,
                 "input is NULL");
    ck_assert(!view && !parts[0]);
}
END_TEST

START_TEST(the_hot_operators_take_views_where_they_lie)
{
    Tensor x = tensor_of("2x3", 1, 2, 3, 4, 5, 6), cache = tensor_of("2x5", 0), dense, product;
    Tensor right = slice(x, 1, 1, 3, 1), turned = transposed(right),
           place = slice(cache, 1, 1, 3, 1);
    uint64_t before = launches();
    assert_ok(polyop_add(right, turned, polyop_into(place)));
    assert_ok(polyop_mul(place, right, polyop_into(place)));
    ck_assert(launches() == before + 2);
    assert_values(cache, "2x5", 0, 8, 24, 0, 0, 0, 40, 72, 0, 0);

    assert_ok(polyop_tensor_to_device(right, test_device(), &dense));
    before = launches();
    assert_ok(polyop_matmul(dense, dense, false, true, &product));
    uint64_t usual = launches() - before;
    assert_ok(polyop_matmul(right, dense, false, true, polyop_into(place)));
    ck_assert(launches() <= before + 2 * usual);
    assert_values(cache, "2x5", 0, 13, 28, 0, 0, 0, 28, 61, 0, 0);
}
END_TEST

START_TEST(reductions_and_attention_copy_no_view)
{
    PolyopDevice *device = open_device(test_options());
    Tensor cache, seen, turned, output = tensor_on(device, TYPE_FLOAT32, "1x2x3x64", 0), query, row,
                                sums;
    assert_ok(polyop_fill(device, TYPE_FLOAT32, shape_parse("1x2x2048x64"), 2, &cache));
    seen = slice(cache, 2, 1, 2001, 1);
    query = slice(cache, 2, 5, 6, 1);
    row = slice(output, 2, 1, 2, 1);
    assert_ok(polyop_view_permute(seen, (int[]){3, 2, 1, 0}, 4, LAYOUT_CHANNELS_FIRST, &turned));
    assert_ok(polyop_attention(query, seen, seen, NULL, NULL, polyop_into(row)));
    assert_ok(polyop_sum(turned, (int[]){0, 1}, 2, false, &sums));
    ck_assert_uint_lt(memory_of(device).peak_bytes_in_use, polyop_tensor_bytes(cache) * 5 / 4);
    assert_values(sums, "2x1", 2 * 2000 * 64);
    assert_near(slice(output, 3, 7, 8, 1), 1e-5, "1x2x3x1", 0, 2, 0);
    polyop_device_close(device);
}
END_TEST

START_TEST(an_output_may_overlap_the_inputs)
{
    Tensor x = tensor_of("2x2", 1, 2, 3, 4), line = tensor_of("5", 1, 2, 3, 4, 5);
    assert_ok(polyop_matmul(x, x, false, false, polyop_into(x)));
    assert_ok(polyop_sub(x, transposed(x), polyop_into(x)));
    assert_values(x, "2x2", 0, -5, 5, 0);
    assert_ok(polyop_tensor_copy(transposed(x), x));
    assert_values(x, "2x2", 0, 5, -5, 0);
    Tensor head = slice(line, 0, 0, 4, 1), tail = slice(line, 0, 1, 5, 1);
    assert_ok(polyop_add(head, tail, polyop_into(tail)));
    assert_ok(polyop_tensor_copy(head, tail));
    assert_values(line, "5", 1, 1, 3, 5, 7);
}
END_TEST

START_TEST(bad_outputs_are_refused_and_left_as_they_were)
{
    Tensor x = tensor_of("2x2", 1), y = tensor_of("2x4", 7), repeating;
    Tensor even = slice(y, 1, 0, 4, 2), odd = slice(y, 1, 1, 4, 2), left = slice(y, 1, 0, 2, 1);
    assert_ok(polyop_view_broadcast(slice(y, 1, 0, 1, 1), shape_parse("2x2"), &repeating));
    assert_fails(polyop_add(x, x, polyop_into(y)), STATUS_DIMENSIONS_MISMATCH, "result", "[2,4]");
    assert_fails(polyop_cast(x, TYPE_INT32, polyop_into(left)), STATUS_TYPE_MISMATCH,
                 "output is float32");
    assert_fails(polyop_add(x, x, polyop_into(NULL)), STATUS_UNINITIALIZED_OBJECT,
                 "result is NULL");
    assert_fails(polyop_add(x, x, polyop_into(repeating)), STATUS_INVALID_ARGUMENT, "repeats");
    assert_fails(polyop_tensor_copy(x, repeating), STATUS_INVALID_ARGUMENT, "repeats");
    assert_fails(polyop_add_backward(x, x, x, polyop_into(even), polyop_into(left)),
                 STATUS_INVALID_ARGUMENT, "overlaps");
    assert_fails(polyop_tensor_reshape(x, shape_parse("2x2"), polyop_into(left)),
                 STATUS_INVALID_ARGUMENT, "polyop_into");
    assert_values(y, "2x4", 7);
    assert_ok(polyop_sub_backward(x, x, x, polyop_into(even), polyop_into(odd)));
    assert_values(y, "2x4", 1, -1);
}
END_TEST

START_TEST(bad_data_poisons_an_output_until_it_is_overwritten)
{
    Tensor table = tensor_of("3", 1, 2, 3), y = tensor_of("2", 7),
           bad = typed_tensor(TYPE_INT32, "2", 0, 3), z;
    Tensor part = slice(y, 0, 0, 1, 1);
    for (int is_batched = 0; is_batched < 2; is_batched++) {
        if (is_batched) {
            assert_ok(polyop_batch_begin(test_device()));
            assert_ok(polyop_gather(table, bad, 0, polyop_into(y)));
        }
        assert_fails(is_batched ? polyop_batch_end(test_device())
                                : polyop_gather(table, bad, 0, polyop_into(y)),
                     STATUS_INVALID_ARGUMENT, "indices[1] is 3");
        assert_fails(op_relu_forward(y, &z), STATUS_INVALID_ARGUMENT, "indices[1] is 3");
        assert_fails(op_relu_forward(tensor_of("1", 1), polyop_into(part)), STATUS_INVALID_ARGUMENT,
                     "indices[1] is 3");
        assert_ok(op_relu_forward(slice(table, 0, 1, 3, 1), polyop_into(y)));
        assert_values(y, "2", 2, 3);
    }
}
END_TEST

START_TEST(weights_in_one_buffer_outlive_a_failed_batch)
{
    Tensor flat = tensor_of("4", 1, 2, 3, 4), a = slice(flat, 0, 0, 2, 1),
           b = slice(flat, 0, 2, 4, 1), gradient;
    PolyopOptimizerOptions options = {.struct_size = sizeof options, .learning_rate = 1};
    for (int index = 0; index < 2; index++) {
        assert_ok(polyop_batch_begin(test_device()));
        assert_ok(
            polyop_gather(tensor_of("1", 10), typed_tensor(TYPE_INT32, "2", index), 0, &gradient));
        assert_ok(op_sgd(a, gradient, 1, polyop_into(a)));
        assert_ok(polyop_optimizer_step(b, gradient, NULL, 0, 1, &options));
        ck_assert_int_eq(polyop_batch_end(test_device()),
                         index ? STATUS_INVALID_ARGUMENT : STATUS_SUCCESS);
        assert_values(flat, "4", -9, -8, -7, -6);
    }
}
END_TEST

START_TEST(parts_of_a_storage_keep_their_own_notes_and_packed_forms)
{
    Tensor tables = tensor_of("4x1", 1), first = slice(tables, 0, 0, 2, 1),
           second = slice(tables, 0, 2, 4, 1);
    Tensor index = typed_tensor(TYPE_INT32, "1", 0), y, gradient;
    assert_ok(op_embedding_forward(index, &first, -1, -1, true, &y));
    assert_ok(polyop_add(y, y, polyop_into(y)));
    assert_ok(polyop_tensor_to_device(typed_tensor(TYPE_INT32, "1", 1), test_device(),
                                      polyop_into(index)));
    assert_ok(op_embedding_forward(index, &second, -1, -1, true, &y));
    assert_ok(op_embedding_backward(y, &first, &gradient, NULL));
    assert_values(gradient, "2x1", 1, 0);
    assert_ok(op_embedding_backward(y, &second, &gradient, NULL));
    assert_values(gradient, "2x1", 0, 1);

    Tensor weights = tensor_of("16x64", 1), x = tensor_of("20x64", 1),
           low = slice(weights, 0, 0, 8, 1), high = slice(weights, 0, 8, 16, 1);
    for (int round = 0; round < 4; round++) {
        assert_ok(polyop_add(high, low, polyop_into(high)));
        for (int use = 0; use < 6; use++) {
            assert_ok(polyop_linear_forward(x, use % 2 ? high : low, NULL, &y));
            assert_values(y, "20x8", use % 2 ? 64 * (round + 2) : 64);
        }
    }
}
END_TEST

START_TEST(equal_calls_on_a_view_are_told_from_different_ones)
{
    Tensor index = slice(typed_tensor(TYPE_INT32, "3", 0, 1, 0), 0, 1, 2, 1),
           table = tensor_of("2x1", 3), y, gradient;
    for (int i = 0; i < 2; i++)
        assert_ok(op_embedding_forward(index, &table, -1, -1, true, &y));
    for (int i = 0; i < 2; i++)
        assert_ok(op_embedding_backward(y, &table, &gradient, NULL));
    assert_values(gradient, "2x1", 0, 3);
    for (int i = 0; i < 2; i++) {
        assert_ok(polyop_tensor_write(index, &i, sizeof i));
        assert_ok(op_embedding_forward(index, &table, -1, -1, true, &y));
    }
    assert_fails(op_embedding_backward(y, &table, &gradient, NULL), STATUS_INVALID_ARGUMENT,
                 "two different");
}
END_TEST

START_TEST(a_storage_is_seen_in_other_types)
{
    Tensor x = tensor_of("3", 1, -2, 0.5), halves, bytes, words;
    assert_ok(polyop_view_bits(x, TYPE_BFLOAT16, shape_parse("3"), (int64_t[]){2}, 1, &halves));
    assert_ok(polyop_view_bits(halves, TYPE_UINT8, shape_parse("2"), (int64_t[]){4}, 3, &bytes));
    assert_values(halves, "3", 1, -2, 0.5);
    assert_values(bytes, "2", 0x3f, 0xc0);
    assert_ok(polyop_tensor_write(bytes, (uint8_t[]){0xbf, 0x40}, 2));
    assert_values(x, "3", -1, 2, 0.5);

    assert_ok(polyop_view_bits(x, TYPE_INT16, shape_parse("3"), (int64_t[]){1}, 3, &words));
    assert_ok(polyop_cast(x, TYPE_INT16, polyop_into(words))); /* over what it reads */
    assert_values(words, "3", -1, 2, 0);
    assert_fails(polyop_view_bits(x, TYPE_INT64, shape_parse("2"), (int64_t[]){1}, 0, &words),
                 STATUS_OUT_OF_RANGE, "1 elements");
    assert_fails(polyop_view_bits(x, (DataType)77, shape_parse("1"), (int64_t[]){1}, 0, &words),
                 STATUS_INVALID_ARGUMENT, "77");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, views_cost_nothing_and_outlive_their_source);
    tcase_add_test(tests, equal_calls_on_a_view_are_told_from_different_ones);
    tcase_add_test(tests, a_storage_is_seen_in_other_types);
    tcase_add_test(tests, bad_views_are_refused);
    tcase_add_test(tests, the_hot_operators_take_views_where_they_lie);
    tcase_add_test(tests, reductions_and_attention_copy_no_view);
    tcase_add_test(tests, an_output_may_overlap_the_inputs);
    tcase_add_test(tests, bad_outputs_are_refused_and_left_as_they_were);
    tcase_add_test(tests, bad_data_poisons_an_output_until_it_is_overwritten);
    tcase_add_test(tests, weights_in_one_buffer_outlive_a_failed_batch);
    tcase_add_test(tests, parts_of_a_storage_keep_their_own_notes_and_packed_forms);
}
