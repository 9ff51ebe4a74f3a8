/* Convolution's defaults, errors and forward notes. */
#include "support.h"

/* The geometry arguments of op_conv2d_*. */
#define PLAIN NULL, 0, NULL, 0, NULL, 0, 1
#define STRIDE(n) (int[]){n}, 1, NULL, 0, NULL, 0, 1

START_TEST(left_out_geometry_has_its_defaults)
{
    Tensor x = tensor_of("1x1x2x3", 1, 2, 3, 4, 5, 6), w = tensor_of("1x1x2x2", 1, 0, 0, 10);
    Tensor plain = NULL, zero_dilation = NULL, no_options = NULL;
    assert_ok(op_conv2d_forward(x, w, PLAIN, &plain));
    assert_ok(op_conv2d_forward(x, w, NULL, 0, NULL, 0, (int[]){0, 0}, 2, 1, &zero_dilation));
    assert_ok(polyop_conv_forward(x, w, NULL, NULL, &no_options));
    assert_values(plain, "1x1x1x2", 51, 62);
    assert_values(zero_dilation, "1x1x1x2", 51, 62);
    assert_values(no_options, "1x1x1x2", 51, 62);
    assert_ok(op_conv2d_forward(x, w, NULL, 0, (int[]){7}, 0, (int[]){7}, 0, 1, &plain));
    assert_values(plain, "1x1x1x2", 51, 62);
}
END_TEST

START_TEST(bad_tensors_are_refused)
{
    Tensor x = tensor_of("1x4x4x4", 1), w = tensor_of("2x4x4x4", 1), out = x;
    assert_fails(op_conv2d_forward(NULL, w, PLAIN, &out), STATUS_UNINITIALIZED_OBJECT,
                 "op_conv2d_forward");
    assert_fails(op_conv2d_backward_data(x, NULL, PLAIN, &out), STATUS_UNINITIALIZED_OBJECT,
                 "op_conv2d_backward_data");
    assert_fails(op_conv2d_forward(x, typed_tensor(TYPE_FLOAT16, "2x4x1x1", 1), PLAIN, &out),
                 STATUS_TYPE_MISMATCH, "op_conv2d_forward", "float16");
    assert_invalid(op_conv2d_forward(x, channels_last(w), PLAIN, &out), "layout");
    assert_invalid(op_conv2d_forward(x, tensor_of("2x17x1x1", 1), PLAIN, &out), "17");
    assert_invalid(op_conv2d_forward(x, tensor_of("2x4x19x1", 1), PLAIN, &out), "19");
    assert_invalid(op_conv2d_forward(tensor_of("1x4x4", 1), tensor_of("2x4x1", 1), PLAIN, &out),
                   "op_conv2d_forward");
    assert_invalid(op_conv2d_backward_data(tensor_of("1x17x1x1", 1), w, PLAIN, &out), "17");
    assert_invalid(op_conv2d_backward_filter(tensor_of("17x2x1x1", 1), x, PLAIN, &out),
                   "op_conv2d_backward_filter", "17");
    assert_invalid(polyop_conv_forward(x, w, tensor_of("17", 1), NULL, &out), "17");
    assert_invalid(
        polyop_conv_backward_data(tensor_of("1x2x1x1", 1), w, shape_parse("1x4x4x17"), NULL, &out),
        "polyop_conv_backward_data");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(bad_geometry_is_refused)
{
    Tensor x = tensor_of("1x4x5x5", 1), w = tensor_of("2x4x1x1", 1), out = x;
    const int ones[] = {1, 1, 1}, negative[] = {-7};
    assert_invalid(op_conv2d_forward(x, w, STRIDE(0), &out), "op_conv2d_forward", "stride");
    assert_invalid(op_conv2d_forward(x, w, STRIDE(-7), &out), "stride", "-7");
    assert_invalid(op_conv2d_forward(x, w, ones, 3, NULL, 0, NULL, 0, 1, &out), "stride", "3");
    assert_invalid(op_conv2d_forward(x, w, NULL, 0, ones, 3, NULL, 0, 1, &out), "padding", "3");
    assert_invalid(op_conv2d_forward(x, w, NULL, 0, negative, 1, NULL, 0, 1, &out), "-7");
    assert_invalid(op_conv2d_forward(x, w, NULL, 0, NULL, 0, negative, 1, 1, &out), "-7");
    assert_invalid(op_conv2d_forward(x, w, NULL, 0, NULL, 0, NULL, 0, 17, &out), "17");
    assert_invalid(op_conv2d_forward(x, w, NULL, 0, NULL, 0, NULL, 0, -7, &out), "-7");
    assert_invalid(polyop_conv_forward(x, w, NULL, &(PolyopConvOptions){0}, &out), "struct_size");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(transposed_and_explicit_forms_check_their_own_rules)
{
    Tensor x = tensor_of("1x1x2", 1, 10), w = tensor_of("1x1x3", 1, 2, 3), y = NULL, out = x;
    PolyopConvOptions options = {
        .struct_size = sizeof options, .stride = {2}, .output_padding = {1}};
    assert_ok(op_conv1d_transpose_forward(x, w, (int[]){2, 2}, 2, NULL, 0, NULL, 0, 1, &y));
    assert_values(y, "1x1x5", 1, 2, 13, 20, 30);
    assert_ok(polyop_conv_transpose_forward(x, w, tensor_of("1", 100), &options, &y));
    assert_values(y, "1x1x6", 101, 102, 113, 120, 130, 100);

    assert_invalid(op_conv1d_forward(w, x, (int[]){2, 3}, 2, NULL, 0, NULL, 0, 1, &out), "stride");
    assert_invalid(op_conv1d_transpose_forward(x, tensor_of("17x1x3", 1), PLAIN, &out),
                   "op_conv1d_transpose_forward", "17");
    assert_invalid(op_conv1d_transpose_forward(x, w, NULL, 0, (int[]){2}, 1, NULL, 0, 1, &out),
                   "padding");
    assert_invalid(op_conv3d_forward(x, w, PLAIN, &out), "op_conv3d_forward", "rank");
    Tensor integers = typed_tensor(TYPE_INT32, "1x1x1x1x1", 1);
    assert_fails(op_conv3d_transpose_forward(integers, integers, PLAIN, &out), STATUS_TYPE_MISMATCH,
                 "int32");
    assert_invalid(polyop_conv_forward(w, x, NULL, &options, &out), "output_padding");
    options.output_padding[0] = 2;
    assert_invalid(polyop_conv_transpose_forward(x, w, NULL, &options, &out), "output_padding",
                   "2");
    options.output_padding[0] = 1;
    options.activation = POLYOP_ACTIVATION_RELU;
    assert_invalid(polyop_conv_transpose_backward_data(y, w, &options, &out), "activation");
    options.activation = (PolyopActivation)99;
    assert_invalid(polyop_conv_transpose_forward(x, w, NULL, &options, &out), "activation", "99");
    ck_assert_ptr_eq(out, x);
}
END_TEST

/* At stride 2, inputs 5 and 6 wide under a filter of 3 both give an output of 2; so do filters 3
 * and 4 wide over an input of 6. */

static void forward(Tensor input, Tensor filter, int stride)
{
    Tensor output = NULL;
    assert_ok(op_conv2d_forward(input, filter, STRIDE(stride), &output));
}

static Tensor grad_in(Tensor filter)
{
    Tensor grad = NULL;
    assert_ok(op_conv2d_backward_data(tensor_of("1x1x1x2", 1, 10), filter, STRIDE(2), &grad));
    return grad;
}

static Tensor grad_filter(Tensor input)
{
    Tensor grad = NULL;
    assert_ok(op_conv2d_backward_filter(tensor_of("1x1x1x2", 1, 10), input, STRIDE(2), &grad));
    return grad;
}

START_TEST(without_a_note_there_is_no_remainder)
{
    assert_values(grad_in(tensor_of("1x1x1x3", 1, 2, 3)), "1x1x1x5", 1, 2, 13, 20, 30);
    assert_values(grad_filter(tensor_of("1x1x1x6", 1, 2, 3, 4, 5, 6)), "1x1x1x4", 31, 42, 53, 64);
}
END_TEST

START_TEST(a_note_gives_the_size_and_is_not_used_up)
{
    Tensor x = tensor_of("1x1x1x6", 1, 2, 3, 4, 5, 6), w = tensor_of("1x1x1x3", 1, 2, 3);
    forward(x, w, 2);
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_values(grad_in(w), "1x1x1x6", 1, 2, 13, 20, 30, 0);
        assert_values(grad_filter(x), "1x1x1x3", 31, 42, 53);
    }
}
END_TEST

START_TEST(the_newest_matching_note_wins)
{
    Tensor w = tensor_of("1x1x1x3", 1, 2, 3);
    forward(tensor_of("1x1x1x6", 0), w, 2);
    forward(tensor_of("1x1x1x8", 0), w, 2); /* another output shape */
    forward(tensor_of("1x1x1x7", 0), w, 3); /* another geometry */
    assert_values(grad_in(w), "1x1x1x6", 1, 2, 13, 20, 30, 0);
    forward(tensor_of("1x1x1x5", 0), w, 2);
    assert_values(grad_in(w), "1x1x1x5", 1, 2, 13, 20, 30);
}
END_TEST

START_TEST(a_note_survives_a_refill_and_dies_with_its_tensor)
{
    Tensor w = tensor_of("1x1x1x3", 0);
    forward(tensor_of("1x1x1x6", 0), w, 2);
    assert_ok(polyop_tensor_write(w, (float[]){1, 2, 3}, 12));
    assert_values(grad_in(w), "1x1x1x6", 1, 2, 13, 20, 30, 0);
    polyop_tensor_release(w);
    assert_values(grad_in(tensor_of("1x1x1x3", 1, 2, 3)), "1x1x1x5", 1, 2, 13, 20, 30);
}
END_TEST

START_TEST(one_strided_filter_on_two_sizes_is_refused)
{
    Tensor w = tensor_of("1x1x3x3", 1), y = NULL, copy = NULL, gradient = NULL;
    assert_ok(op_conv2d_forward(tensor_of("1x1x7x7", 1), w, STRIDE(2), &y));
    assert_ok(op_conv2d_forward(tensor_of("1x1x8x8", 1), w, STRIDE(2), &y));
    for (int i = 0; i < 2; i++)
        assert_invalid(op_conv2d_backward_data(y, w, STRIDE(2), &gradient),
                       "polyop_conv_backward_data");
    for (int side = 7; side <= 8; side++) {
        Shape shape = {.ndim = 4, .dims = {1, 1, side, side}};
        assert_ok(op_conv2d_forward(make_tensor(test_device(), TYPE_FLOAT32, shape, VALUES(1)), w,
                                    STRIDE(2), &y));
        assert_ok(polyop_tensor_to_device(w, test_device(), &copy));
        for (int i = 0; i < 2; i++) {
            assert_ok(op_conv2d_backward_data(y, i ? copy : w, STRIDE(2), &gradient));
            ck_assert_int_eq(polyop_tensor_shape(gradient).dims[3], side);
        }
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_strided_filter_on_two_sizes_is_refused);
    tcase_add_test(tests, left_out_geometry_has_its_defaults);
    tcase_add_test(tests, bad_tensors_are_refused);
    tcase_add_test(tests, bad_geometry_is_refused);
    tcase_add_test(tests, transposed_and_explicit_forms_check_their_own_rules);
    tcase_add_test(tests, without_a_note_there_is_no_remainder);
    tcase_add_test(tests, a_note_gives_the_size_and_is_not_used_up);
    tcase_add_test(tests, the_newest_matching_note_wins);
    tcase_add_test(tests, a_note_survives_a_refill_and_dies_with_its_tensor);
}
