/* Embedding and one-hot encoding: the standard's examples, the note, and the errors. */
#include "support.h"

#include <limits.h>

#define integers(shape, ...) typed_tensor(TYPE_INT64, shape, __VA_ARGS__)

#define ROW_1 0.0394, 0.0749, 0.0533
#define ROW_2 0.0049, 0.0449, 0.0892
#define ROW_3 0.0697, 0.0289, 0.0656
#define ROW_4 0.0772, 0.0455, 0.0444
#define ROW_5 0.0709, 0.0495, 0.0502
#define ROW_9 0.0706, 0.0387, 0.0593
#define UNUSED 1, 1, 1
#define TABLE UNUSED, ROW_1, ROW_2, ROW_3, ROW_4, ROW_5, UNUSED, UNUSED, UNUSED, ROW_9

/* The example's table is random and not shown: any multiple of its results will do. */
START_TEST(annex_a_embedding)
{
    double values[] = {TABLE};
    for (int i = 0; i < LENGTH(values); i++)
        values[i] *= values[i] < 1 ? 10 : 1;
    Tensor weight = make_tensor(test_device(), TYPE_FLOAT32, shape_parse("10x3"), values, 30);
    Tensor output = NULL;
    assert_ok(op_embedding_forward(integers("2x4", 1, 2, 4, 5, 4, 3, 2, 9), &weight, 0.1f, 2, false,
                                   &output));
    assert_near(output, 1e-4, "2x4x3", ROW_1, ROW_2, ROW_4, ROW_5, ROW_4, ROW_3, ROW_2, ROW_9);
    assert_near(weight, 1e-4, "10x3", TABLE);
}
END_TEST

START_TEST(annex_a_one_hot)
{
    Tensor y = NULL;
    assert_ok(op_one_hot(integers("3", 0, 1, 2), 3, &y));
    assert_values(y, "3x3", 1, 0, 0, 0, 1, 0, 0, 0, 1);
}
END_TEST

START_TEST(the_infinity_norm_is_the_largest_size)
{
    Tensor weight = tensor_of("3x2", 3, -4, 1.5, 2, 9, 9), output = NULL;
    assert_ok(op_embedding_forward(integers("3", 0, 1, 0), &weight, 2, INFINITY, false, &output));
    assert_near(output, 1e-6, "3x2", 1.5, -2, 1.5, 2, 1.5, -2);
    assert_near(weight, 1e-6, "3x2", 1.5, -2, 1.5, 2, 9, 9);
}
END_TEST

START_TEST(narrow_indices_keep_their_sign)
{
    Tensor weight = tensor_of("256x1", 7), output = NULL;
    assert_fails(
        op_embedding_forward(typed_tensor(TYPE_INT8, "1", -1), &weight, -1, -1, false, &output),
        STATUS_INVALID_ARGUMENT, "input[0] is -1");
}
END_TEST

START_TEST(a_bad_index_changes_no_row_and_leaves_no_note)
{
    Tensor weight = tensor_of("2x2", 3, 4), g = tensor_of("2x2", 1), out = NULL;
    const double bad[] = {2, -1, 0x1p32};
    for (int i = 0; i < LENGTH(bad); i++) {
        Tensor indices = integers("2", 0, bad[i]);
        assert_fails(op_embedding_forward(indices, &weight, 1, 2, true, &out),
                     STATUS_INVALID_ARGUMENT, "input[1] is", "rows in weight, 2");
        assert_fails(polyop_embedding_backward(g, indices, weight, &out), STATUS_INVALID_ARGUMENT,
                     "indices[1] is");
        assert_fails(op_one_hot(indices, 2, &out), STATUS_INVALID_ARGUMENT, "num_classes, 2");
    }
    assert_values(weight, "2x2", 3, 4);
    assert_fails(op_embedding_backward(g, &weight, &out, NULL), STATUS_UNINITIALIZED_OBJECT,
                 "polyop_embedding_backward");
    Tensor no_rows = tensor_of("0x2", 0);
    assert_fails(op_embedding_forward(integers("1", 0), &no_rows, 1, 2, false, &out),
                 STATUS_INVALID_ARGUMENT, "input[0] is 0");
    ck_assert_ptr_null(out);
}
END_TEST

START_TEST(backward_consumes_the_indices_as_they_were)
{
    Tensor weight = tensor_of("3x1", 0), indices = integers("3", 2, 0, 2);
    Tensor g = tensor_of("3x1", 1, 2, 4), output = NULL, gradient = NULL, zeros = NULL;
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(op_embedding_forward(indices, &weight, -1, -1, true, &output));
    assert_ok(op_embedding_forward(integers("3", 1), &weight, -1, -1, false, &output));
    assert_ok(polyop_tensor_write(indices, (int64_t[]){1, 1, 1}, 3 * sizeof(int64_t)));
    assert_fails(op_embedding_backward(tensor_of("2x1", 1), &weight, &gradient, NULL),
                 STATUS_DIMENSIONS_MISMATCH, "grad_out is [2,1]");
    assert_ok(op_embedding_backward(g, &weight, &gradient, &zeros));
    assert_ok(polyop_batch_end(test_device()));
    assert_values(gradient, "3x1", 2, 0, 5);
    assert_values(zeros, "3", 0);
    assert_fails(op_embedding_backward(g, &weight, &gradient, NULL), STATUS_UNINITIALIZED_OBJECT,
                 "polyop_embedding_backward");
}
END_TEST

START_TEST(two_pending_look_ups_are_refused)
{
    Tensor weight = tensor_of("2x1", 0), g = tensor_of("1x1", 3), second = integers("1", 1);
    Tensor out = NULL;
    assert_ok(op_embedding_forward(integers("1", 0), &weight, -1, -1, true, &out));
    assert_ok(op_embedding_forward(second, &weight, -1, -1, true, &out));
    assert_fails(op_embedding_backward(g, &weight, &out, NULL), STATUS_INVALID_ARGUMENT,
                 "polyop_embedding_backward");
    assert_ok(op_embedding_forward(second, &weight, -1, -1, true, &out));
    assert_ok(op_embedding_forward(second, &weight, -1, -1, true, &out));
    assert_ok(op_embedding_backward(g, &weight, &out, NULL));
    assert_values(out, "2x1", 0, 3);
    assert_ok(op_embedding_backward(g, &weight, &out, NULL));
    assert_values(out, "2x1", 0, 3);
    assert_fails(op_embedding_backward(g, &weight, &out, NULL), STATUS_UNINITIALIZED_OBJECT,
                 "weight");
}
END_TEST

START_TEST(a_look_up_that_fails_in_a_batch_leaves_no_note)
{
    Tensor weight = tensor_of("2x1", 0), out = NULL;
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(op_embedding_forward(integers("1", 7), &weight, -1, -1, true, &out));
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "7");
    assert_ok(op_embedding_forward(integers("1", 1), &weight, -1, -1, true, &out));
    assert_ok(op_embedding_backward(tensor_of("1x1", 3), &weight, &out, NULL));
    assert_values(out, "2x1", 0, 3);
}
END_TEST

/* Only in the order given does the 1 survive. */
START_TEST(a_row_is_summed_in_the_order_of_its_indices)
{
    Tensor weight = tensor_of("300x1", 0), gradient = NULL;
    Tensor g = tensor_of("5x1", 1e30, 0, -1e30, 0, 1);
    assert_ok(polyop_embedding_backward(g, integers("5", 299, 3, 299, 64, 299), weight, &gradient));
    float sums[300];
    assert_ok(polyop_tensor_read(gradient, sums, sizeof sums));
    ck_assert_float_eq(sums[299], 1);
}
END_TEST

START_TEST(errors)
{
    Tensor weight = tensor_of("3x2", 1), indices = integers("2", 1), out = NULL;
    Tensor flat = tensor_of("3", 1), deep = integers("1x1x1x1x1x1x1x1", 0);
    assert_fails(op_embedding_forward(indices, NULL, -1, -1, false, &out),
                 STATUS_UNINITIALIZED_OBJECT, "weight");
    assert_fails(op_embedding_backward(weight, NULL, &out, NULL), STATUS_UNINITIALIZED_OBJECT,
                 "weight");
    assert_fails(op_one_hot(NULL, 2, &out), STATUS_UNINITIALIZED_OBJECT, "indices");
    assert_fails(op_embedding_forward(flat, &weight, -1, -1, false, &out), STATUS_TYPE_MISMATCH,
                 "input is float32");
    assert_fails(op_embedding_forward(indices, &indices, -1, -1, false, &out), STATUS_TYPE_MISMATCH,
                 "weight is int64");
    assert_fails(
        polyop_embedding_backward(typed_tensor(TYPE_FLOAT16, "2x2", 1), indices, weight, &out),
        STATUS_TYPE_MISMATCH, "grad_out is float16");
    assert_fails(op_one_hot(flat, 2, &out), STATUS_TYPE_MISMATCH, "indices is float32");
    assert_fails(op_embedding_forward(indices, &flat, -1, -1, false, &out),
                 STATUS_DIMENSIONS_MISMATCH, "weight", "rank");
    assert_fails(op_embedding_forward(deep, &weight, -1, -1, false, &out),
                 STATUS_DIMENSIONS_MISMATCH, "input", "rank");
    assert_fails(op_embedding_forward(indices, &weight, NAN, 2, false, &out),
                 STATUS_INVALID_ARGUMENT, "max_norm");
    assert_fails(op_embedding_forward(indices, &weight, 0.5f, 2, false, NULL),
                 STATUS_INVALID_ARGUMENT, "output is NULL");
    assert_fails(polyop_embedding_backward(tensor_of("2x2", 1), indices, weight, NULL),
                 STATUS_INVALID_ARGUMENT, "grad_weight is NULL");
    assert_fails(op_one_hot(indices, 0, &out), STATUS_INVALID_ARGUMENT, "num_classes");
    assert_fails(op_one_hot(deep, 2, &out), STATUS_INVALID_ARGUMENT, "rank");
    assert_fails(op_one_hot(indices, INT_MAX, &out), STATUS_NOT_SUPPORTED, "too large");
    assert_values(weight, "3x2", 1);
    ck_assert_ptr_null(out);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, annex_a_embedding);
    tcase_add_test(tests, annex_a_one_hot);
    tcase_add_test(tests, the_infinity_norm_is_the_largest_size);
    tcase_add_test(tests, narrow_indices_keep_their_sign);
    tcase_add_test(tests, a_bad_index_changes_no_row_and_leaves_no_note);
    tcase_add_test(tests, backward_consumes_the_indices_as_they_were);
    tcase_add_test(tests, two_pending_look_ups_are_refused);
    tcase_add_test(tests, a_look_up_that_fails_in_a_batch_leaves_no_note);
    tcase_add_test(tests, a_row_is_summed_in_the_order_of_its_indices);
    tcase_add_test(tests, errors);
}
