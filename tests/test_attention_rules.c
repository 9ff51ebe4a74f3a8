/* Attention: worked examples, what its masks mean, its memory, and the errors. */
#include "support.h"

#include <float.h>

#define OPTIONS(...) (&(PolyopAttentionOptions){sizeof(PolyopAttentionOptions), __VA_ARGS__})

START_TEST(the_scale_is_one_over_the_root_of_the_depth_unless_given)
{
    Tensor query = tensor_of("1x1x1x4", 1), key = tensor_of("1x1x2x4", 0, 0, 0, 0, 1, 1, 0, 0);
    Tensor value = tensor_of("1x1x2x1", 0, 1), y = NULL;
    assert_ok(polyop_attention(query, key, value, NULL, NULL, &y));
    assert_near(y, 1e-6, "1x1x1x1", 1 / (1 + exp(-1)));
    assert_ok(polyop_attention(query, key, value, NULL, OPTIONS(.scale = -1), &y));
    assert_near(y, 1e-6, "1x1x1x1", 1 / (1 + exp(2)));
}
END_TEST

START_TEST(neighbouring_heads_share_a_key_head)
{
    Tensor value = tensor_of("1x2x2x1", 1, 3, 5, 7), key = tensor_of("1x2x2x1", 0), y = NULL;
    assert_ok(polyop_attention(tensor_of("1x4x1x1", 0), key, value, NULL, NULL, &y));
    assert_near(y, 1e-6, "1x4x1x1", 2, 2, 6, 6);
    assert_ok(polyop_attention(tensor_of("1x1x4x1", 0), key, value, NULL,
                               OPTIONS(.heads_last = true), &y));
    assert_near(y, 1e-6, "1x1x4x1", 3, 3, 5, 5);
}
END_TEST

/* 3 queries go row by row, and 18 in a tile. */
START_TEST(only_a_row_with_no_key_left_gives_zeros)
{
    const char *shape = _i ? "1x6x3x1" : "1x1x3x1";
    Tensor query = tensor_of(shape, 1), key = tensor_of("1x1x2x1", 2);
    Tensor value = tensor_of("1x1x2x1", 1, 3), y = NULL;
    Tensor added = tensor_of("3x2", -INFINITY, -INFINITY, -FLT_MAX, 0, -FLT_MAX, -FLT_MAX);
    assert_ok(polyop_attention(query, key, value, added, NULL, &y));
    assert_near(y, 1e-6, shape, 0, 3, 2);
    Tensor allowed = typed_tensor(TYPE_BOOL, "3x2", 1, 0, 0, 0, 1, 1);
    assert_ok(polyop_attention(query, key, value, allowed, NULL, &y));
    assert_near(y, 1e-6, shape, 1, 0, 2);
    assert_ok(polyop_attention(query, key, value, NULL,
                               OPTIONS(.causal = true, .causal_offset = -1), &y));
    assert_near(y, 1e-6, shape, 0, 1, 2);
    assert_ok(polyop_attention(query, key, value, NULL, OPTIONS(.causal_offset = -1), &y));
    assert_near(y, 1e-6, shape, 2);
}
END_TEST

START_TEST(it_takes_one_launch_and_no_memory_for_the_scores)
{
    PolyopDevice *device = open_device(test_options());
    Tensor x = tensor_on(device, TYPE_FLOAT32, "1x8x250x2", 0.5), y = NULL;
    uint64_t launches = kernels_of(device).launches;
    assert_ok(polyop_attention(x, x, x, NULL, NULL, &y));
    ck_assert_uint_eq(kernels_of(device).launches - launches, 1);
    ck_assert_uint_eq(memory_of(device).peak_bytes_in_use, memory_of(device).bytes_in_use);
    assert_near(y, 1e-6, "1x8x250x2", 0.5);
    polyop_device_close(device);
}
END_TEST

START_TEST(a_window_keeps_the_last_keys)
{
    Tensor zeros = tensor_of("1x1x4x1", 0), value = tensor_of("1x1x4x1", 1, 3, 5, 9), y = NULL;
    PolyopAttentionOptions *options = OPTIONS(.causal = true, .window = 2);
    assert_ok(polyop_attention(zeros, zeros, value, NULL, options, &y));
    assert_near(y, 1e-6, "1x1x4x1", 1, 2, 4, 7);
    assert_ok(polyop_attention_backward(tensor_of("1x1x4x1", 1), zeros, zeros, value, NULL, options,
                                        NULL, NULL, &y));
    assert_near(y, 1e-6, "1x1x4x1", 1.5, 1, 1, 0.5);
}
END_TEST

START_TEST(errors)
{
    Tensor q = tensor_of("2x4x3x5", 1), k = tensor_of("2x2x6x5", 1), y = NULL;
    Tensor halves = typed_tensor(TYPE_FLOAT16, "2x2x6x5", 1);
    assert_fails(polyop_attention(NULL, k, k, NULL, NULL, &y), STATUS_UNINITIALIZED_OBJECT,
                 "polyop_attention", "query is NULL");
    assert_fails(polyop_attention(q, k, NULL, NULL, NULL, &y), STATUS_UNINITIALIZED_OBJECT,
                 "value is NULL");
    assert_fails(polyop_attention(q, k, k, NULL, NULL, NULL), STATUS_INVALID_ARGUMENT,
                 "output is NULL");
    assert_fails(polyop_attention(typed_tensor(TYPE_INT32, "2x4x3x5", 1), k, k, NULL, NULL, &y),
                 STATUS_TYPE_MISMATCH, "query is int32");
    assert_fails(polyop_attention(q, halves, k, NULL, NULL, &y), STATUS_TYPE_MISMATCH, "key",
                 "float16");
    assert_fails(polyop_attention(q, k, k, halves, NULL, &y), STATUS_TYPE_MISMATCH,
                 "mask is float16", "float32, bool");
    assert_fails(polyop_attention(q, tensor_of("2x6x5", 1), k, NULL, NULL, &y),
                 STATUS_DIMENSIONS_MISMATCH, "key is [2,6,5]", "rank must be 4");

    const char *const keys[] = {"1x2x6x5", "2x2x6x4", "2x3x6x5", "2x0x6x5", "2x8x6x5"};
    for (int i = 0; i < LENGTH(keys); i++) {
        Tensor wrong = tensor_of(keys[i], 1);
        assert_fails(polyop_attention(q, wrong, wrong, NULL, NULL, &y), STATUS_DIMENSIONS_MISMATCH,
                     "query is [2,4,3,5]", i < 2 ? "must be equal" : "axis 1, must be a multiple");
    }
    assert_fails(
        polyop_attention(tensor_of("2x4x5x5", 1), k, k, NULL, OPTIONS(.heads_last = true), &y),
        STATUS_DIMENSIONS_MISMATCH, "axis 2, must be a multiple");
    assert_fails(polyop_attention(q, k, tensor_of("2x2x7x5", 1), NULL, NULL, &y),
                 STATUS_DIMENSIONS_MISMATCH, "value is [2,2,7,5]");
    const char *const masks[] = {"5", "6x3", "2x2x3x6", "1x2x4x3x6", "0"};
    for (int i = 0; i < LENGTH(masks); i++)
        assert_fails(polyop_attention(q, k, k, tensor_of(masks[i], 1), NULL, &y),
                     STATUS_DIMENSIONS_MISMATCH, "mask is", "[2,4,3,6]");
    const double scales[] = {NAN, INFINITY, -1e39};
    for (int i = 0; i < LENGTH(scales); i++)
        assert_fails(polyop_attention(q, k, k, NULL, OPTIONS(.scale = scales[i]), &y),
                     STATUS_INVALID_ARGUMENT, "options->scale");
    assert_fails(polyop_attention(q, k, k, NULL, &(PolyopAttentionOptions){0}, &y),
                 STATUS_INVALID_ARGUMENT, "struct_size");
    assert_invalid(polyop_attention(q, k, k, NULL, OPTIONS(.window = 2), &y), "window", "causal");
    assert_invalid(polyop_attention(q, k, k, NULL, OPTIONS(.causal = true, .window = -1), &y),
                   "window");
    assert_fails(polyop_attention_backward(k, q, k, k, NULL, NULL, &y, NULL, NULL),
                 STATUS_DIMENSIONS_MISMATCH, "polyop_attention_backward", "grad_out");
    ck_assert_ptr_null(y);
}
END_TEST

START_TEST(dropout_checks_its_rate_and_its_seed)
{
    Tensor x = tensor_of("1x1x2x1", 3), seed = typed_tensor(TYPE_INT64, "", 7), y = NULL;
    assert_invalid(polyop_attention_dropout(x, x, x, NULL, 1.5, seed, NULL, &y), "rate");
    assert_invalid(
        polyop_attention_dropout_backward(x, x, x, x, NULL, NAN, seed, NULL, &y, NULL, NULL),
        "rate");
    assert_fails(polyop_attention_dropout(x, x, x, NULL, 0.5, NULL, NULL, &y),
                 STATUS_UNINITIALIZED_OBJECT, "seed");
    assert_fails(polyop_attention_dropout(x, x, x, NULL, 0.5, tensor_of("3", 1), NULL, &y),
                 STATUS_DIMENSIONS_MISMATCH, "seed has 12 bytes");
    assert_ok(polyop_attention_dropout(x, x, x, NULL, 0, seed, NULL, &y));
    assert_near(y, 1e-6, "1x1x2x1", 3);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_scale_is_one_over_the_root_of_the_depth_unless_given);
    tcase_add_test(tests, neighbouring_heads_share_a_key_head);
    tcase_add_loop_test(tests, only_a_row_with_no_key_left_gives_zeros, 0, 2);
    tcase_add_test(tests, it_takes_one_launch_and_no_memory_for_the_scores);
    tcase_add_test(tests, a_window_keeps_the_last_keys);
    tcase_add_test(tests, errors);
    tcase_add_test(tests, dropout_checks_its_rate_and_its_seed);
}
