/* A training step that meets a bad label changes nothing that lasts, and the next one goes on. */
#include "support.h"

/* With a good label, it is -1 at class 0 and 0 at the other. */
static Tensor gradient_for(double label)
{
    Tensor gradient = NULL;
    assert_ok(op_nll_loss_backward(tensor_of("1", 1), tensor_of("1x2", -1, -2),
                                   typed_tensor(TYPE_INT64, "1", label), NULL, -100, "none",
                                   &gradient));
    return gradient;
}

static void end_failed_batch(void)
{
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "is 7");
}

static void assert_same(Tensor got, Tensor expected)
{
    float a[2], b[2];
    assert_ok(polyop_tensor_read(got, a, sizeof a));
    assert_ok(polyop_tensor_read(expected, b, sizeof b));
    ck_assert_mem_eq(a, b, sizeof a);
}

START_TEST(a_step_in_place_is_skipped)
{
    PolyopOptimizerOptions options = {.struct_size = sizeof options};
    assert_ok(polyop_optimizer_defaults((PolyopOptimizerKind)_i, &options));
    options.weight_decay = 0.5;
    int count = polyop_optimizer_state_count(options.kind);
    Tensor ours[4], expected[4];
    for (int i = 0; i < 4; i++) {
        ours[i] = tensor_of("1x2", 1 + i, 0.5 * (1 + i));
        expected[i] = tensor_of("1x2", 1 + i, 0.5 * (1 + i));
    }
    assert_ok(
        polyop_optimizer_step(expected[0], gradient_for(0), expected + 1, count, 1, &options));

    assert_ok(polyop_batch_begin(test_device()));
    const double labels[] = {0, 7, 1};
    for (int step = 0; step < 3; step++)
        assert_ok(polyop_optimizer_step(ours[0], gradient_for(labels[step]), ours + 1, count,
                                        1 + step, &options));
    assert_ok(polyop_optimizer_guided_step(ours[0], gradient_for(0), ours + 1, count,
                                           tensor_of("1", 2), NULL, NULL, &options));
    end_failed_batch();
    for (int i = 0; i < 4; i++)
        assert_same(ours[i], expected[i]);
}
END_TEST

START_TEST(replaced_weights_keep_their_values)
{
    Tensor weight = tensor_of("1x2", 1, 2), velocity = tensor_of("1x2", 3, 4), half = NULL;
    assert_ok(polyop_batch_begin(test_device()));
    Tensor gradient = gradient_for(7);
    assert_ok(op_momentum(weight, gradient, velocity, 0.5, 1, false, &weight, &velocity));
    assert_ok(op_sgd(weight, gradient, 1, &weight));
    assert_ok(polyop_cast(weight, TYPE_FLOAT16, &half));
    end_failed_batch();
    assert_values(weight, "1x2", 1, 2);
    assert_values(velocity, "1x2", 3, 4);
    assert_values(half, "1x2", 1, 2);
    assert_fails(op_sgd(weight, gradient, 1, &weight), STATUS_INVALID_ARGUMENT,
                 "a batch that failed");

    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(op_sgd(weight, gradient_for(0), 1, &weight));
    assert_ok(polyop_batch_end(test_device()));
    assert_values(weight, "1x2", 2, 2);
}
END_TEST

START_TEST(a_submitted_step_is_skipped_too)
{
    Tensor weight = tensor_of("1x2", 1, 2);
    PolyopEvent *events[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(polyop_batch_begin(test_device()));
        assert_ok(op_sgd(weight, gradient_for(i ? 0 : 7), 1, &weight));
        assert_ok(polyop_batch_submit(test_device(), &events[i]));
    }
    assert_fails(polyop_event_wait(events[0], INFINITY, NULL), STATUS_INVALID_ARGUMENT, "is 7");
    assert_ok(polyop_event_wait(events[1], INFINITY, NULL));
    assert_values(weight, "1x2", 2, 2);
    polyop_event_release(events[0]);
    polyop_event_release(events[1]);
}
END_TEST

START_TEST(running_statistics_and_tables_are_spared)
{
    Tensor table = tensor_of("2x2", 3, 4), mean = tensor_of("2", 5), variance = tensor_of("2", 6),
           rows, y;
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(
        op_embedding_forward(typed_tensor(TYPE_INT64, "2", 0, 7), &table, 1, 2, false, &rows));
    assert_ok(op_batch_norm_forward(rows, 1, NULL, NULL, &mean, &variance, 0, 0.5F, true, &y, &mean,
                                    &variance));
    end_failed_batch();
    assert_values(table, "2x2", 3, 4);
    assert_values(mean, "2", 5);
    assert_values(variance, "2", 6);
    assert_fails(op_relu_forward(y, &y), STATUS_INVALID_ARGUMENT, "a batch that failed");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_step_in_place_is_skipped, 0, POLYOP_OPTIMIZER_AMSGRADW + 1);
    tcase_add_test(tests, replaced_weights_keep_their_values);
    tcase_add_test(tests, a_submitted_step_is_skipped_too);
    tcase_add_test(tests, running_statistics_and_tables_are_spared);
}
