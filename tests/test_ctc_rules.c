/* CTC: cases worked by hand, what the device must refuse, and the other errors. */
#include "support.h"

#define integers(shape, ...) typed_tensor(TYPE_INT64, shape, __VA_ARGS__)

/* The paths for "1" are 11, 01 and 10. */
START_TEST(two_frames_by_hand)
{
    Tensor p = tensor_of("2x1x2", 0.6, 0.4, 0.3, 0.7), target = integers("1x1", 1);
    Tensor frames = integers("1", 2), labels = integers("1", 1);
    Tensor loss = NULL, alphas = NULL, gradient = NULL;
    double total = 0.4 * 0.7 + 0.6 * 0.7 + 0.4 * 0.3;
    assert_ok(op_ctc_loss_forward(p, target, frames, labels, NULL, true, &loss, &alphas));
    assert_near(loss, 1e-6, "", -log(total));
    assert_near(alphas, 1e-6, "1x2x3", log(0.6), log(0.4), -INFINITY, log(0.18), log(0.7),
                log(0.12));
    assert_ok(op_ctc_loss_backward(tensor_of("", total), p, target, frames, labels, NULL, &alphas,
                                   &gradient));
    assert_near(gradient, 1e-6, "2x1x2", -0.7, -1, -0.4, -1);
}
END_TEST

START_TEST(a_probability_of_zero_has_its_true_gradient)
{
    Tensor p = tensor_of("2x1x2", 1, 0, 0.5, 0.5), target = integers("1x1", 1);
    Tensor frames = integers("1", 2), labels = integers("1", 1), one = tensor_of("1", 1);
    Tensor loss = NULL, alphas = NULL, gradient = NULL;
    assert_ok(op_ctc_loss_forward(p, target, frames, labels, "SUM", true, &loss, &alphas));
    assert_ok(op_ctc_loss_backward(one, p, target, frames, labels, "sum", &alphas, &gradient));
    assert_near(gradient, 1e-6, "2x1x2", -1, -2, 0, -2);
}
END_TEST

/* A repeat needs a blank between, so the first sample is a frame short. */
START_TEST(impossible_and_empty_targets)
{
    Tensor p = tensor_of("2x3x2", 0.5), target = integers("3x2", 1);
    Tensor frames = integers("3", 2, 1, 0), labels = integers("3", 2, 0, 0);
    Tensor loss = NULL, alphas = NULL, gradient = NULL;
    assert_ok(op_ctc_loss_forward(p, target, frames, labels, "none", true, &loss, &alphas));
    assert_near(loss, 1e-6, "3", INFINITY, log(2), 0);
    assert_ok(op_ctc_loss_backward(tensor_of("3", 1), p, target, frames, labels, "none", &alphas,
                                   &gradient));
    assert_near(gradient, 1e-6, "2x3x2", 0, 0, -2, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}
END_TEST

START_TEST(nan_stays_in_its_sample_and_padding_is_not_read)
{
    Tensor x = tensor_of("2x2x2", NAN, 0, 0, 0, 0, 0, NAN, NAN), target = integers("2x2", 0, -7);
    Tensor frames = integers("2", 2, 1), labels = integers("2", 1);
    Tensor loss = NULL, alphas = NULL, gradient = NULL;
    assert_ok(
        polyop_softmax_ctc_loss_forward(x, target, frames, labels, 1, "none", &loss, &alphas));
    assert_near(loss, 1e-6, "2", NAN, log(2));
    assert_ok(polyop_softmax_ctc_loss_backward(tensor_of("2", 1), x, target, frames, labels, 1,
                                               "none", alphas, &gradient));
    assert_near(gradient, 1e-6, "2x2x2", NAN, NAN, -0.5, 0.5, NAN, NAN, 0, 0);
}
END_TEST

START_TEST(inference_gives_no_log_alphas)
{
    Tensor p = tensor_of("1x1x2", 0.5), one = integers("1", 1), loss = NULL, alphas = NULL;
    assert_ok(op_ctc_loss_forward(p, integers("1x1", 1), one, one, NULL, false, &loss, &alphas));
    assert_near(loss, 1e-6, "", log(2));
    ck_assert_ptr_null(alphas);
}
END_TEST

START_TEST(the_device_refuses_bad_lengths_and_labels)
{
    static const struct {
        double label, frames, labels;
        const char *words;
    } mistakes[] = {
        {1, 5, 2, "input_lengths[1] is 5"},  {1, -1, 2, "input_lengths[1] is -1"},
        {1, 4, 3, "target_lengths[1] is 3"}, {1, 4, -0x1p40, "target_lengths[1] is -1099511627776"},
        {0, 4, 2, "target[3] is 0"},         {3, 4, 2, "target[3] is 3"},
        {-1, 4, 2, "target[3] is -1"},       {0x1p32 + 1, 4, 2, "target[3] is 4294967297"},
    };
    Tensor p = tensor_of("4x2x3", 0.3), g = tensor_of("", 1), alphas = tensor_of("2x4x5", -1);
    Tensor out = NULL;
    for (int i = 0; i < LENGTH(mistakes); i++) {
        Tensor target = integers("2x2", 1, 2, 2, mistakes[i].label);
        Tensor frames = integers("2", 4, mistakes[i].frames);
        Tensor labels = integers("2", 2, mistakes[i].labels);
        assert_fails(op_ctc_loss_forward(p, target, frames, labels, NULL, true, &out, &out),
                     STATUS_INVALID_ARGUMENT, mistakes[i].words);
        assert_fails(op_ctc_loss_backward(g, p, target, frames, labels, NULL, &alphas, &out),
                     STATUS_INVALID_ARGUMENT, mistakes[i].words);
    }
    Tensor two = integers("2", 2);
    assert_fails(
        polyop_softmax_ctc_loss_forward(p, integers("2x2", 0, 2), two, two, 2, NULL, &out, NULL),
        STATUS_INVALID_ARGUMENT, "is 2", "not the blank, 2");
    ck_assert_ptr_null(out);
}
END_TEST

START_TEST(errors)
{
    Tensor p = tensor_of("4x2x3", 0.3), target = integers("2x1", 1), ones = integers("2", 1);
    Tensor g = tensor_of("", 1), alphas = tensor_of("2x4x3", -1), out = NULL;
    const Status invalid = STATUS_INVALID_ARGUMENT;
    assert_fails(op_ctc_loss_forward(p, target, NULL, ones, NULL, false, &out, NULL),
                 STATUS_UNINITIALIZED_OBJECT, "input_lengths");
    assert_fails(op_ctc_loss_backward(g, p, target, ones, ones, NULL, NULL, &out),
                 STATUS_UNINITIALIZED_OBJECT, "log_alphas");
    assert_fails(op_ctc_loss_forward(target, target, ones, ones, NULL, false, &out, NULL),
                 STATUS_TYPE_MISMATCH, "input is int64");
    assert_fails(op_ctc_loss_forward(p, p, ones, ones, NULL, false, &out, NULL),
                 STATUS_TYPE_MISMATCH, "target is float32");
    assert_fails(op_ctc_loss_backward(g, p, target, ones, ones, NULL, &target, &out),
                 STATUS_TYPE_MISMATCH, "log_alphas is int64");
    assert_fails(op_ctc_loss_forward(g, target, ones, ones, NULL, false, &out, NULL), invalid,
                 "rank");
    assert_fails(op_ctc_loss_forward(p, integers("3x1", 1), ones, ones, NULL, false, &out, NULL),
                 invalid, "target is [3,1]");
    assert_fails(op_ctc_loss_forward(p, target, ones, target, NULL, false, &out, NULL), invalid,
                 "target_lengths is [2,1]");
    assert_fails(op_ctc_loss_forward(p, target, ones, ones, "max", false, &out, NULL), invalid,
                 "none, mean, sum");
    assert_fails(op_ctc_loss_forward(p, target, ones, ones, NULL, true, NULL, &out), invalid,
                 "loss is NULL");
    assert_fails(op_ctc_loss_backward(p, p, target, ones, ones, NULL, &alphas, &out), invalid,
                 "grad_loss is [4,2,3]");
    assert_fails(op_ctc_loss_backward(g, p, target, ones, ones, NULL, &p, &out), invalid,
                 "log_alphas is [4,2,3]");
    assert_fails(polyop_softmax_ctc_loss_forward(p, target, ones, ones, 3, NULL, &out, NULL),
                 invalid, "blank is 3");
    assert_fails(polyop_softmax_ctc_loss_backward(g, p, target, ones, ones, -1, NULL, alphas, &out),
                 invalid, "blank is -1");
    ck_assert_ptr_null(out);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, two_frames_by_hand);
    tcase_add_test(tests, a_probability_of_zero_has_its_true_gradient);
    tcase_add_test(tests, impossible_and_empty_targets);
    tcase_add_test(tests, nan_stays_in_its_sample_and_padding_is_not_read);
    tcase_add_test(tests, inference_gives_no_log_alphas);
    tcase_add_test(tests, the_device_refuses_bad_lengths_and_labels);
    tcase_add_test(tests, errors);
}
