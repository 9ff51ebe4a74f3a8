/* Recordings. tests/views/ takes every operator through one. */
#include "support.h"

#include <stdlib.h>

static PolyopRecording *begin(void)
{
    PolyopRecording *recording = NULL;
    assert_ok(polyop_recording_begin(test_device(), &recording));
    return recording;
}

static void assert_same_bits(Tensor a, Tensor b)
{
    size_t bytes = polyop_tensor_bytes(a);
    char *data = malloc(2 * bytes);
    assert_ok(polyop_tensor_read(a, data, bytes));
    assert_ok(polyop_tensor_read(b, data + bytes, bytes));
    bool is_same = memcmp(data, data + bytes, bytes) == 0;
    free(data);
    ck_assert(is_same);
}

static Tensor noise(const char *shape, int64_t seed)
{
    Tensor x;
    assert_ok(
        polyop_fill_normal(test_device(), TYPE_FLOAT32, shape_parse(shape), 0, 0.3, seed, &x));
    return x;
}

START_TEST(a_replay_reads_what_is_there_and_allocates_nothing)
{
    Tensor x = tensor_of("2", 1, 2), total = tensor_of("2", 0), square, y, unused;
    uint64_t launches = kernels_of(test_device()).launches;
    PolyopRecording *recording = begin();
    assert_ok(polyop_mul(x, x, &square));
    assert_ok(polyop_add(square, tensor_of("1", 100), &y));
    assert_ok(polyop_add(total, y, polyop_into(total)));
    polyop_tensor_release(square);
    assert_ok(polyop_recording_end(recording));
    ck_assert_uint_eq(kernels_of(test_device()).launches, launches);
    assert_fails(op_relu_forward(y, &unused), STATUS_INVALID_ARGUMENT, "has not been replayed");
    assert_values(total, "2", 0);

    assert_ok(polyop_recording_replay(recording));
    assert_values(y, "2", 101, 104);
    assert_ok(polyop_tensor_write(x, (float[]){3, 4}, 8));
    PolyopMemoryStats before = memory_of(test_device());
    for (int i = 0; i < 10; i++)
        assert_ok(polyop_recording_replay(recording));
    PolyopMemoryStats after = memory_of(test_device());
    ck_assert(after.bytes_in_use == before.bytes_in_use &&
              after.driver_allocations == before.driver_allocations);
    ck_assert_uint_eq(kernels_of(test_device()).launches, launches + 33);
    polyop_recording_release(recording);
    assert_values(total, "2", 1191, 1264);
}
END_TEST

typedef struct {
    Tensor filter, weight, filter_state[2], weight_state[2], loss;
    double powers[2];
} Network;

static Network new_network(void)
{
    return (Network){noise("4x2x3x3", 1),
                     noise("3x100", 2),
                     {tensor_of("4x2x3x3", 0), tensor_of("4x2x3x3", 0)},
                     {tensor_of("3x100", 0), tensor_of("3x100", 0)},
                     NULL,
                     {1, 1}};
}

/* The filter is updated in place, and the weight is replaced. */
static void train(Network *net, Tensor images, Tensor labels, int64_t step, int64_t seed,
                  double rate)
{
    static const int ones[] = {1, 1};
    Tensor y, flat, kept, mask, scores, loss, gradient, for_weight, for_filter, next[3];
    PolyopOptimizerOptions options = {.struct_size = sizeof options};
    assert_ok(polyop_optimizer_defaults(POLYOP_OPTIMIZER_ADAMW, &options));
    options.learning_rate = rate;
    assert_ok(polyop_scope_begin());
    assert_ok(op_conv2d_forward(images, net->filter, ones, 2, ones, 2, ones, 2, 1, &y));
    assert_ok(polyop_tensor_reshape(y, shape_parse("2x100"), &flat));
    assert_ok(op_dropout_forward(flat, 0.5, -1, seed, true, &kept, &mask));
    assert_ok(polyop_linear_forward(kept, net->weight, NULL, &scores));
    assert_ok(op_nll_loss_forward(scores, labels, NULL, -100, "mean", &loss));
    assert_ok(
        op_nll_loss_backward(tensor_of("", 1), scores, labels, NULL, -100, "mean", &gradient));
    assert_ok(polyop_linear_backward(gradient, kept, net->weight, &for_weight, NULL, &gradient));
    assert_ok(op_dropout_backward(gradient, 0.5, -1, seed, NULL, &gradient));
    assert_ok(polyop_tensor_reshape(gradient, polyop_tensor_shape(y), &gradient));
    assert_ok(
        op_conv2d_backward_filter(gradient, images, ones, 2, ones, 2, ones, 2, 1, &for_filter));
    assert_ok(polyop_optimizer_step(net->filter, for_filter, net->filter_state, 2, step, &options));
    assert_ok(op_adam(net->weight, for_weight, net->weight_state[0], net->weight_state[1], 0.5,
                      0.75, net->powers[0], net->powers[1], rate, 1e-8, &next[0], &next[1],
                      &next[2], &net->powers[0], &net->powers[1]));
    Tensor *homes[] = {&net->weight, &net->weight_state[0], &net->weight_state[1]};
    for (int i = 0; i < 3; i++)
        polyop_tensor_replace(homes[i], next[i]);
    polyop_tensor_replace(&net->loss, loss);
    assert_ok(polyop_scope_end());
}

static void release_network(Network *net)
{
    const Tensor replaced[] = {net->weight, net->weight_state[0], net->weight_state[1], net->loss};
    for (int i = 0; i < LENGTH(replaced); i++)
        polyop_tensor_release(replaced[i]);
}

START_TEST(a_replayed_training_step_is_the_eager_one)
{
    Network eager = new_network(), replayed = new_network();
    Tensor images = noise("2x2x5x5", 3), labels = typed_tensor(TYPE_INT64, "2", 0, 2);
    PolyopRecording *recording = begin();
    train(&replayed, images, labels, 1, 7, 0.125);
    assert_ok(polyop_recording_end(recording));
    for (int step = 1; step <= 5; step++) {
        assert_ok(polyop_tensor_copy(noise("2x2x5x5", 10 + step), images));
        double scale = step < 4 ? 1 : 0.5;
        train(&eager, images, labels, step, 7 + step, 0.125 * scale);
        assert_ok(polyop_recording_set_seed_offset(recording, step));
        assert_ok(polyop_recording_set_rate_scale(recording, scale));
        assert_ok(polyop_recording_replay(recording));
        assert_same_bits(eager.loss, replayed.loss);
        assert_same_bits(eager.filter, replayed.filter);
        assert_same_bits(eager.weight, replayed.weight);
    }

    assert_ok(polyop_tensor_write(labels, (int64_t[]){0, 3}, 16));
    assert_fails(polyop_recording_replay(recording), STATUS_INVALID_ARGUMENT, "op_nll_loss_forward",
                 "is 3");
    float loss;
    assert_fails(polyop_tensor_read(replayed.loss, &loss, 4), STATUS_INVALID_ARGUMENT, "is 3");
    assert_same_bits(eager.filter, replayed.filter);
    assert_same_bits(eager.weight, replayed.weight);

    assert_ok(polyop_tensor_write(labels, (int64_t[]){1, 1}, 16));
    train(&eager, images, labels, 6, 12, 0.0625);
    assert_ok(polyop_recording_set_step_offset(recording, 5));
    assert_ok(polyop_recording_replay(recording));
    assert_same_bits(eager.loss, replayed.loss);
    assert_same_bits(eager.weight, replayed.weight);
    polyop_recording_release(recording);
    release_network(&eager);
    release_network(&replayed);
}
END_TEST

START_TEST(a_backward_call_finds_what_its_forward_call_was_given_in_that_replay)
{
    Tensor table = tensor_of("3x1", 1, 2, 3), index = typed_tensor(TYPE_INT32, "1", 0), y, gradient;
    PolyopRecording *recording = begin();
    assert_ok(op_embedding_forward(index, &table, -1, -1, true, &y));
    assert_ok(polyop_tensor_copy(typed_tensor(TYPE_INT32, "1", 2), index));
    assert_ok(op_embedding_backward(y, &table, &gradient, NULL));
    assert_ok(polyop_recording_end(recording));
    assert_ok(polyop_recording_replay(recording));
    assert_values(gradient, "3x1", 1, 0, 0);
    assert_ok(polyop_recording_replay(recording));
    assert_values(gradient, "3x1", 0, 0, 3);
    polyop_recording_release(recording);
}
END_TEST

START_TEST(seed_0_draws_anew_at_each_replay)
{
    PolyopRecording *recording = begin();
    Tensor fresh = noise("1", 0);
    assert_ok(polyop_recording_end(recording));
    float values[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(polyop_recording_replay(recording));
        assert_ok(polyop_tensor_read(fresh, &values[i], 4));
    }
    ck_assert(values[0] != values[1]);
    polyop_recording_release(recording);
}
END_TEST

START_TEST(a_weight_that_changes_is_packed_again)
{
    Tensor x = tensor_of("20x64", 1), weight = tensor_of("16x64", 1), y;
    PolyopRecording *recording = begin();
    assert_ok(polyop_linear_forward(x, weight, NULL, &y));
    assert_ok(polyop_recording_end(recording));
    for (int round = 0; round < 6; round++) {
        if (round % 2)
            assert_ok(polyop_add(weight, weight, polyop_into(weight)));
        if (round == 4)
            assert_ok(polyop_memory_trim(test_device()));
        assert_ok(polyop_recording_replay(recording));
        assert_values(y, "20x16", 64 << (round + 1) / 2);
    }
    polyop_recording_release(recording);
}
END_TEST

START_TEST(a_failed_batch_spares_the_state_that_a_replay_steps)
{
    Tensor weight = tensor_of("1", 5), gradient = tensor_of("1", 1);
    PolyopRecording *recording = begin();
    assert_ok(op_sgd(weight, gradient, 1, polyop_into(weight)));
    assert_ok(polyop_recording_end(recording));
    for (int index = 0; index < 2; index++) {
        assert_ok(polyop_batch_begin(test_device()));
        assert_ok(polyop_gather(tensor_of("1", 2), typed_tensor(TYPE_INT32, "1", index), 0,
                                polyop_into(gradient)));
        assert_ok(polyop_recording_replay(recording));
        ck_assert_int_eq(polyop_batch_end(test_device()),
                         index ? STATUS_INVALID_ARGUMENT : STATUS_SUCCESS);
        assert_values(weight, "1", 3);
    }
    polyop_recording_release(recording);
}
END_TEST

START_TEST(what_cannot_be_replayed_is_refused)
{
    Tensor state = tensor_of("1", 1), next, unused;
    float value;
    PolyopRecording *recording = begin(), *second = NULL;
    assert_fails(polyop_recording_begin(test_device(), &second), STATUS_INVALID_ARGUMENT,
                 "already");
    assert_fails(polyop_tensor_read(state, &value, 4), STATUS_NOT_SUPPORTED, "cannot be recorded");
    assert_fails(polyop_recording_replay(recording), STATUS_INVALID_ARGUMENT, "has not ended");
    assert_fails(polyop_add(state, NULL, &next), STATUS_UNINITIALIZED_OBJECT, "b is NULL");
    assert_ok(polyop_add(state, state, &next));
    polyop_tensor_release(state);
    assert_fails(polyop_recording_end(recording), STATUS_INVALID_ARGUMENT, "update it in place");
    assert_fails(polyop_recording_replay(recording), STATUS_INVALID_ARGUMENT, "failed");
    assert_fails(op_relu_forward(next, &unused), STATUS_INVALID_ARGUMENT, "no contents");
    polyop_recording_release(recording);

    recording = begin();
    assert_ok(polyop_recording_end(recording));
    assert_ok(polyop_recording_replay(recording));
    assert_fails(polyop_recording_end(recording), STATUS_INVALID_ARGUMENT, "its own begin");
    assert_fails(polyop_recording_set_step_offset(recording, -1), STATUS_INVALID_ARGUMENT, "-1");
    assert_fails(polyop_recording_set_rate_scale(recording, NAN), STATUS_INVALID_ARGUMENT, "scale");
    assert_fails(polyop_recording_replay(NULL), STATUS_UNINITIALIZED_OBJECT, "recording is NULL");
    polyop_recording_release(recording);

    recording = begin();
    next = tensor_of("1", 1);
    polyop_recording_release(recording);
    assert_ok(polyop_tensor_write(next, &(float){4}, 4));
    assert_values(next, "1", 4);
}
END_TEST

enum {
    KEPT = 4,
    CALLS = 40
};

/* Each call replaces one of the values, or overwrites it or part of it. */
static void run_random_calls(uint64_t seed, const Tensor *inputs, Tensor *values)
{
    Case dice = {.random_state = seed};
    for (int i = 0; i < KEPT; i++)
        assert_ok(polyop_tensor_to_device(inputs[i], test_device(), &values[i]));
    for (int call = 0; call < CALLS; call++) {
        assert_ok(polyop_scope_begin());
        Tensor a = values[draw_int(&dice, 0, KEPT - 1)], b = inputs[draw_int(&dice, 0, KEPT - 1)];
        Tensor *target = &values[draw_int(&dice, 0, KEPT - 1)], made = NULL, row, sums;
        Tensor *output = draw_bool(&dice) ? &made : polyop_into(*target);
        if (draw_bool(&dice))
            assert_ok(polyop_view_permute(a, (int[]){1, 0}, 2, LAYOUT_CHANNELS_FIRST, &a));
        switch (draw_int(&dice, 0, 4)) {
        case 0: assert_ok(polyop_sub(a, values[0], output)); break;
        case 1: assert_ok(polyop_matmul(a, b, false, false, output)); break;
        case 2: assert_ok(op_softmax_forward(a, 1, output)); break;
        case 3: assert_ok(polyop_add(a, tensor_of("1", call), output)); break;
        default:
            assert_ok(polyop_view_strided(*target, shape_parse("9"), (int64_t[]){1}, call, &row));
            assert_ok(polyop_sum(a, (int[]){0}, 1, false, &sums));
            assert_ok(polyop_tensor_copy(sums, row));
        }
        if (made)
            polyop_tensor_replace(target, made);
        assert_ok(polyop_scope_end());
    }
}

START_TEST(random_calls_replay_as_they_run)
{
    Tensor inputs[KEPT], eager[KEPT], replayed[KEPT];
    for (int i = 0; i < KEPT; i++)
        inputs[i] = tensor_of("9x9", 0);
    PolyopRecording *recording = begin();
    run_random_calls((uint64_t)_i, inputs, replayed);
    assert_ok(polyop_recording_end(recording));
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < KEPT; i++)
            assert_ok(polyop_tensor_copy(noise("9x9", 1 + KEPT * round + i), inputs[i]));
        assert_ok(polyop_recording_replay(recording));
        run_random_calls((uint64_t)_i, inputs, eager);
        for (int i = 0; i < KEPT; i++) {
            assert_same_bits(eager[i], replayed[i]);
            polyop_tensor_release(eager[i]);
        }
    }
    polyop_recording_release(recording);
    for (int i = 0; i < KEPT; i++)
        polyop_tensor_release(replayed[i]);
}
END_TEST

START_TEST(a_function_takes_other_tensors_and_gives_new_ones)
{
    Tensor x = tensor_of("2x2", 0), bias = tensor_of("2", 10, 20), sum, turned, first[4], second[4];
    PolyopRecording *recording = begin();
    assert_ok(polyop_add(x, bias, &sum));
    assert_ok(polyop_view_permute(sum, (int[]){1, 0}, 2, LAYOUT_CHANNELS_FIRST, &turned));
    assert_ok(polyop_recording_end_function(recording, &x, 1, (Tensor[]){sum, turned, x, sum}, 4));

    Tensor given = tensor_of("2x2", 1, 2, 3, 4);
    assert_ok(polyop_recording_call(recording, &given, 1, first, 4));
    assert_ok(polyop_view_permute(given, (int[]){1, 0}, 2, LAYOUT_CHANNELS_FIRST, &given));
    for (int i = 0; i < 3; i++)
        assert_ok(polyop_recording_call(recording, &given, 1, second, 4));
    assert_ok(polyop_tensor_copy(x, first[0]));
    assert_values(first[1], "2x2", 11, 13, 22, 24);
    assert_values(first[2], "2x2", 1, 2, 3, 4);
    assert_values(first[3], "2x2", 11, 22, 13, 24);
    assert_values(second[0], "2x2", 11, 23, 12, 24);

    assert_invalid(polyop_recording_replay(recording), "polyop_recording_call");
    assert_invalid(polyop_recording_call(recording, &given, 1, first, 3), "has 1 and 4");
    assert_fails(polyop_recording_call(recording, &bias, 1, first, 4), STATUS_DIMENSIONS_MISMATCH,
                 "inputs[0]");
    assert_fails(polyop_recording_call(recording, (Tensor[]){typed_tensor(TYPE_INT32, "2x2", 1)}, 1,
                                       first, 4),
                 STATUS_TYPE_MISMATCH, "int32");
    assert_fails(polyop_recording_call(recording, (Tensor[]){NULL}, 1, first, 4),
                 STATUS_UNINITIALIZED_OBJECT, "inputs[0]");
    polyop_recording_release(recording);
}
END_TEST

START_TEST(a_function_has_inputs_of_its_own)
{
    Tensor x = tensor_of("2", 1), written = tensor_of("2", 1), part, y;
    assert_ok(polyop_view_strided(x, shape_parse("1"), (int64_t[]){1}, 1, &part));
    PolyopRecording *recording = begin();
    assert_ok(polyop_add(x, x, &y));
    assert_ok(polyop_add(x, x, polyop_into(written)));
    const Tensor refused[] = {x, part, y, written};
    for (int i = 0; i < (int)LENGTH(refused); i++)
        assert_invalid(
            polyop_recording_end_function(recording, (Tensor[]){x, refused[i]}, 2, &y, 1),
            "inputs[1]");
    assert_ok(polyop_recording_end(recording));
    assert_invalid(polyop_recording_call(recording, &x, 1, &y, 1), "polyop_recording_replay");
    polyop_recording_release(recording);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_replay_reads_what_is_there_and_allocates_nothing);
    tcase_add_test(tests, a_replayed_training_step_is_the_eager_one);
    tcase_add_test(tests, a_backward_call_finds_what_its_forward_call_was_given_in_that_replay);
    tcase_add_test(tests, seed_0_draws_anew_at_each_replay);
    tcase_add_test(tests, a_weight_that_changes_is_packed_again);
    tcase_add_test(tests, a_failed_batch_spares_the_state_that_a_replay_steps);
    tcase_add_test(tests, what_cannot_be_replayed_is_refused);
    tcase_add_test(tests, a_function_takes_other_tensors_and_gives_new_ones);
    tcase_add_test(tests, a_function_has_inputs_of_its_own);
    tcase_add_loop_test(tests, random_calls_replay_as_they_run, 0, 25);
}
