/* The recurrent operators' errors, forward notes and dropout, and agreement with PyTorch. Annex A
 * has no examples of them. */
#include "support.h"

#include <math.h>
#include <string.h>

#define OPTIONS(...) (&(PolyopRecurrentOptions){sizeof(PolyopRecurrentOptions), __VA_ARGS__})
#define LINEAR_RNN POLYOP_RECURRENT_RNN, "identity", NULL
#define assert_mismatch(call, ...) assert_fails(call, STATUS_DIMENSIONS_MISMATCH, __VA_ARGS__)
#define assert_missing(call, ...) assert_fails(call, STATUS_UNINITIALIZED_OBJECT, __VA_ARGS__)

/* From torch.nn.RNN, LSTM and GRU on packed sequences: the output's h, then the gradient by the
 * input of the sum of the last layer's final h. */
static const struct {
    const char *bias, *first_weight, *second_weight;
    double output[8], grad_in[4];
} from_pytorch[] = {
    {"2x1",
     "2x1x1",
     "2x1x2",
     {0.870634, 0.512645, -0.398111, -0.186560, 0.581083, 0, -0.215203, 0},
     {-0.082620, 0.329967, 0.108563, 0}},
    {"2x4x1",
     "2x4x1x1",
     "2x4x1x2",
     {-0.170570, -0.149346, -0.152149, -0.063749, -0.196366, 0, -0.096570, 0},
     {0.042128, -0.002204, -0.023775, 0}},
    {"2x3x1",
     "2x3x1x1",
     "2x3x1x2",
     {-0.121904, 0.028478, 0.226282, 0.095917, -0.237386, 0, 0.132090, 0},
     {-0.127581, 0.009546, -0.039195, 0}},
};

START_TEST(packed_sequences_match_pytorch)
{
    const PolyopRecurrentOptions *options =
        OPTIONS((PolyopRecurrentKind)_i, "tanh", "Sigmoid", 2, true, 0, 0);
    bool is_lstm = _i == POLYOP_RECURRENT_LSTM;
    Tensor x = tensor_of("2x2x1", 1, -2, 0.5, 9), lengths = typed_tensor(TYPE_INT32, "2", 2, 1);
    Tensor w_ih[2], b_ih[2], w_hh[2], b_hh[2], output = NULL, grad_in = NULL;
    for (int layer = 0; layer < 2; layer++) {
        w_ih[layer] =
            tensor_of(layer ? from_pytorch[_i].second_weight : from_pytorch[_i].first_weight, 0.5,
                      -0.25, 0.75, 1, -1);
        b_ih[layer] = tensor_of(from_pytorch[_i].bias, 0.25, -0.5, 0.125, 0, 1);
        w_hh[layer] = tensor_of(from_pytorch[_i].first_weight, -0.5, 0.75, 0.25, 1, 0.5);
        b_hh[layer] = tensor_of(from_pytorch[_i].bias, 0.5, 0.25, -0.75, -0.25, 0);
    }
    assert_ok(polyop_recurrent_forward(x, lengths, NULL, w_ih, b_ih, w_hh, b_hh, options, NULL,
                                       NULL, &output, NULL));
    float values[16];
    assert_ok(polyop_tensor_read(output, values, (is_lstm ? 16 : 8) * sizeof *values));
    for (int i = 0; i < 8; i++)
        ck_assert_double_eq_tol(values[is_lstm ? i / 4 * 8 + i % 4 : i], from_pytorch[_i].output[i],
                                2e-6);

    Tensor grad_states[] = {NULL, is_lstm ? tensor_of("2x2x2x1", 1, 1, 1, 1, 0, 0, 0, 0)
                                          : tensor_of("2x2x1", 1)};
    assert_ok(polyop_recurrent_backward(NULL, grad_states, x, lengths, NULL, w_ih, b_ih, w_hh, b_hh,
                                        options, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                                        &grad_in));
    assert_no_fault(values_fault(grad_in, 2e-6, "2x2x1", from_pytorch[_i].grad_in, 4));
}
END_TEST

/* float16 could not count past 2048. */
START_TEST(narrow_types_carry_their_state_in_float32)
{
    Tensor one = typed_tensor(TYPE_FLOAT16, "1x1", 1),
           first = typed_tensor(TYPE_FLOAT16, "1x1x1", 2048);
    Tensor output = NULL, last = NULL;
    assert_ok(op_rnn_forward(typed_tensor(TYPE_FLOAT16, "8x1x1", 0.5), &first, &one, NULL, &one,
                             NULL, 1, false, 0, NULL, false, NULL, &output, (Tensor *[]){&last}));
    assert_values(last, "1x1x1", 2052);
}
END_TEST

START_TEST(cells_refuse_bad_arguments)
{
    Tensor x = tensor_of("2x3", 1), h = tensor_of("2x4", 1), out = x;
    Tensor w = tensor_of("3x4x3", 1), u = tensor_of("3x4x4", 1), odd = tensor_of("17", 1);
#define GRU_CELL(x, h, w, b, u)                                                                    \
    op_gru_cell_forward(x, h, w, b, u, NULL, "tanh", "sigmoid", true, &out)
    assert_missing(GRU_CELL(NULL, h, w, NULL, u), "op_gru_cell_forward", "input");
    assert_missing(GRU_CELL(x, NULL, w, NULL, u), "hidden");
    assert_missing(GRU_CELL(x, h, NULL, NULL, u), "weight_ih");
    assert_missing(GRU_CELL(x, h, w, NULL, NULL), "weight_hh");
    assert_fails(GRU_CELL(typed_tensor(TYPE_INT32, "2x3", 1), h, w, NULL, u), STATUS_TYPE_MISMATCH,
                 "int32");
    assert_fails(GRU_CELL(x, h, w, typed_tensor(TYPE_FLOAT16, "3x4", 1), u), STATUS_TYPE_MISMATCH,
                 "bias_ih", "float16");
    assert_mismatch(GRU_CELL(tensor_of("", 1), h, w, NULL, u), "input", "rank");
    assert_mismatch(GRU_CELL(x, tensor_of("17x4", 1), w, NULL, u), "hidden", "17");
    assert_mismatch(GRU_CELL(tensor_of("2x17", 1), h, w, NULL, u), "weight_ih", "17");
    assert_mismatch(GRU_CELL(x, h, w, odd, u), "bias_ih", "17");
    assert_mismatch(GRU_CELL(x, h, w, NULL, w), "weight_hh", "equal");
    assert_mismatch(GRU_CELL(x, h, w, NULL, tensor_of("", 1)), "weight_hh", "rank");
    assert_mismatch(GRU_CELL(x, h, w, NULL, tensor_of("4x4x4", 1)), "weight_hh", "[3,4,4]");
    assert_mismatch(op_lstm_cell_forward(x, h, w, NULL, u, NULL, NULL, NULL, false, &out), "hidden",
                    "[2,2,4]");
    assert_invalid(op_gru_cell_forward(x, h, w, NULL, u, NULL, "tanh", "gelu", true, &out),
                   "recurrent_activation", "gelu", "hard_sigmoid");
    assert_invalid(op_gru_cell_forward(x, h, w, NULL, u, NULL, NULL, NULL, true, NULL),
                   "next_hidden");

#define EXPLICIT_CELL(options) polyop_recurrent_cell_forward(x, h, w, NULL, u, NULL, options, &out)
    assert_invalid(EXPLICIT_CELL(NULL), "options");
    assert_invalid(EXPLICIT_CELL(&(PolyopRecurrentOptions){0}), "struct_size");
    assert_invalid(EXPLICIT_CELL(OPTIONS(.kind = (PolyopRecurrentKind)17)), "kind", "17");
    assert_invalid(EXPLICIT_CELL(OPTIONS(.kind = POLYOP_RECURRENT_GRU, "tanh")),
                   "recurrent_activation", "NULL");
#define CELL_BACKWARD(grad)                                                                        \
    polyop_recurrent_cell_backward(grad, x, h, w, NULL, u, NULL,                                   \
                                   OPTIONS(.kind = POLYOP_RECURRENT_GRU, "tanh", "sigmoid"), &out, \
                                   &out, &out, &out, &out, &out)
    assert_missing(CELL_BACKWARD(NULL), "grad_out");
    assert_mismatch(CELL_BACKWARD(odd), "grad_out", "17");
    assert_fails(CELL_BACKWARD(typed_tensor(TYPE_BFLOAT16, "2x4", 1)), STATUS_TYPE_MISMATCH,
                 "grad_out");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(networks_refuse_bad_arguments)
{
    Tensor x = tensor_of("3x2x4", 1), w = tensor_of("4x4", 1), out = x, *outs[] = {&out, &out};
    Tensor ws[] = {w, w}, odd[] = {tensor_of("17", 1), NULL}, own[] = {tensor_of("2x4x4", 1)};
#define RNN(h, w_ih, w_hh, layers, both, rate)                                                     \
    op_rnn_forward(x, h, w_ih, NULL, w_hh, NULL, layers, both, rate, "relu", true, &out, &out, outs)
    assert_invalid(RNN(NULL, ws, ws, 0, false, 0), "op_rnn_forward", "num_layers");
    assert_invalid(RNN(NULL, ws, ws, INT32_MAX, false, 0), "num_layers", "1024");
    assert_invalid(RNN(NULL, ws, ws, 2, false, 1.5f), "dropout_rate", "1.5");
    assert_invalid(RNN(NULL, ws, ws, 2, false, NAN), "dropout_rate");
    assert_missing(RNN(NULL, NULL, ws, 2, false, 0), "weight_ih[0]");
    assert_missing(RNN(NULL, ws, ((Tensor[]){w, NULL}), 2, false, 0), "weight_hh[1]");
    assert_mismatch(RNN(odd, ws, ws, 2, false, 0), "hidden0[0]", "[1,2,4]");
    assert_mismatch(RNN(NULL, ws, ws, 2, true, 0), "weight_ih[1]", "[4,8]");
    assert_mismatch(RNN(NULL, own, own, 1, false, 0), "weight_hh[0]", "rank");
    assert_mismatch(RNN(NULL, ws, own, 1, true, 0), "weight_ih[0]", "[2,4,4]");
    assert_fails(RNN(NULL, ws, ((Tensor[]){w, typed_tensor(TYPE_FLOAT16, "4x4", 1)}), 2, false, 0),
                 STATUS_TYPE_MISMATCH, "weight_hh[1]");

#define WITH_LENGTHS(lengths)                                                                      \
    polyop_recurrent_forward(x, lengths, NULL, ws, NULL, ws, NULL, OPTIONS(.kind = LINEAR_RNN),    \
                             &out, &out, &out, outs)
    assert_invalid(WITH_LENGTHS(typed_tensor(TYPE_INT64, "2", 3, 4)), "lengths[1] is 4", "0 to 3");
    assert_invalid(WITH_LENGTHS(typed_tensor(TYPE_INT64, "2", -1, 0)), "lengths[0] is -1");
    assert_invalid(WITH_LENGTHS(typed_tensor(TYPE_INT64, "2", 1, 0x1p32)), "4294967296");
    assert_mismatch(WITH_LENGTHS(typed_tensor(TYPE_INT64, "17", 1)), "lengths", "17");
    assert_fails(WITH_LENGTHS(tensor_of("2", 1)), STATUS_TYPE_MISMATCH, "lengths");

#define BACKWARD(grad, grad_states, mask, workspace)                                               \
    polyop_recurrent_backward(grad, grad_states, x, NULL, NULL, ws, NULL, ws, NULL,                \
                              OPTIONS(.kind = LINEAR_RNN, 2, false, 0.5), mask, workspace, outs,   \
                              outs, outs, outs, outs, &out)
    Tensor mask = typed_tensor(TYPE_UINT8, "24", 1);
    assert_missing(BACKWARD(NULL, NULL, NULL, NULL), "mask");
    assert_mismatch(BACKWARD(x, NULL, mask, NULL), "grad_out", "[3,1,2,4]");
    assert_mismatch(BACKWARD(NULL, odd, mask, NULL), "grad_out_hiddens[0]", "17");
    assert_mismatch(BACKWARD(NULL, NULL, typed_tensor(TYPE_UINT8, "17", 1), NULL), "mask", "[24]");
    assert_fails(BACKWARD(NULL, NULL, tensor_of("24", 1), NULL), STATUS_TYPE_MISMATCH, "mask");
    assert_mismatch(BACKWARD(NULL, NULL, mask, odd[0]), "workspace", "17");
    ck_assert_ptr_eq(out, x);
}
END_TEST

START_TEST(a_long_empty_sequence_takes_no_steps)
{
    Tensor w = tensor_of("1x1", 1), output = NULL;
    assert_ok(op_rnn_forward(tensor_of("2000000000x0x1", 0), NULL, &w, NULL, &w, NULL, 1, false, 0,
                             NULL, false, NULL, &output, NULL));
    assert_values(output, "2000000000x1x0x1", 0);
}
END_TEST

START_TEST(a_cell_remembers_one_input)
{
    Tensor x = tensor_of("1x1", 3), h = tensor_of("1x1", 5), w = tensor_of("1x1", 2),
           one = tensor_of("1x1", 1);
    Tensor next = NULL, grad_w = NULL;
#define STEP(x, w, is_train) op_rnn_cell_forward(x, h, w, NULL, one, NULL, NULL, is_train, &next)
#define STEP_BACK(grad, w)                                                                         \
    op_rnn_cell_backward(grad, h, w, NULL, one, NULL, NULL, NULL, &grad_w, NULL, NULL, NULL, NULL)
    assert_ok(STEP(x, w, false));
    assert_values(next, "1x1", 11);
    assert_missing(STEP_BACK(one, w), "polyop_recurrent_cell_backward");

    assert_ok(STEP(x, w, true));
    assert_ok(STEP(h, one, true));
    assert_ok(polyop_tensor_write(x, &(float){7}, sizeof(float)));
    assert_mismatch(STEP_BACK(tensor_of("17", 1), w), "grad_out");
    assert_ok(STEP_BACK(one, w));
    assert_values(grad_w, "1x1", 3);
    assert_ok(STEP_BACK(one, one));
    assert_values(grad_w, "1x1", 5);
    assert_missing(STEP_BACK(one, w), "polyop_recurrent_cell_backward");

    assert_ok(STEP(x, w, true));
    assert_ok(STEP(one, w, true));
    assert_invalid(STEP_BACK(one, w), "polyop_recurrent_cell_backward");
    assert_missing(STEP_BACK(one, w), "polyop_recurrent_cell_backward");
}
END_TEST

/* h1 = w x0 and h2 = w x1 + u h1, so the gradient of h2 by u is h1, and by w is x1 + u x0. */
START_TEST(a_network_remembers_its_call)
{
    Tensor x = tensor_of("2x1x1", 3, 5), w = tensor_of("1x1", 2), u = tensor_of("1x1", 10);
    Tensor grad = tensor_of("2x1x1x1", 0, 1), output = NULL, last = NULL, grad_w = NULL,
           grad_u = NULL;
#define RUN(is_train)                                                                              \
    op_rnn_forward(x, NULL, &w, NULL, &u, NULL, 1, false, 0, NULL, is_train, NULL, &output,        \
                   (Tensor *[]){&last})
#define RUN_BACK(grad, activation, states)                                                         \
    op_rnn_backward(grad, NULL, &w, NULL, &u, NULL, NULL, 1, false, activation, states, NULL,      \
                    (Tensor *[]){&grad_w}, NULL, (Tensor *[]){&grad_u}, NULL, NULL)
    assert_ok(RUN(false));
    assert_missing(RUN_BACK(grad, NULL, &last), "polyop_recurrent_backward");
    assert_missing(RUN_BACK(grad, NULL, NULL), "polyop_recurrent_backward");

    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(RUN(true));
    assert_ok(polyop_tensor_write(x, (float[]){0, 0}, 2 * sizeof(float)));
    assert_ok(RUN_BACK(grad, NULL, &last));
    assert_ok(polyop_batch_end(test_device()));
    assert_values(output, "2x1x1x1", 6, 70);
    assert_values(grad_w, "1x1", 35);
    assert_values(grad_u, "1x1", 6);

    assert_missing(RUN_BACK(NULL, NULL, &last), "grad_out");
    assert_mismatch(RUN_BACK(x, NULL, &last), "grad_out");
    assert_invalid(RUN_BACK(grad, "tanh", &last), "settings");
    assert_ok(RUN_BACK(grad, NULL, &last));
    assert_values(grad_w, "1x1", 35);

    assert_ok(polyop_tensor_write(w, &(float){4}, sizeof(float)));
    assert_ok(RUN_BACK(grad, NULL, &last));
    assert_values(grad_u, "1x1", 12);
}
END_TEST

/* The gradient by weight_hh is the state that the forward call started from. */
START_TEST(notes_keep_the_state_as_it_was)
{
    Tensor h = tensor_of("1x1", 2), one = tensor_of("1x1", 1), next = NULL, grad_u = NULL;
    assert_ok(op_rnn_cell_forward(one, h, one, NULL, one, NULL, NULL, true, &next));
    assert_ok(polyop_tensor_copy(next, h));
    assert_ok(op_rnn_cell_backward(one, h, one, NULL, one, NULL, NULL, NULL, NULL, NULL, &grad_u,
                                   NULL, NULL));
    assert_values(grad_u, "1x1", 2);

    Tensor x = tensor_of("1x1x1", 1), state = tensor_of("1x1x1", 2), grad = tensor_of("1x1x1x1", 1),
           output = NULL;
#define GO_BACK                                                                                    \
    op_rnn_backward(grad, &state, &one, NULL, &one, NULL, NULL, 1, false, NULL, &next, NULL, NULL, \
                    NULL, (Tensor *[]){&grad_u}, NULL, NULL)
    assert_ok(op_rnn_forward(x, &state, &one, NULL, &one, NULL, 1, false, 0, NULL, true, NULL,
                             &output, (Tensor *[]){&next}));
    assert_ok(polyop_tensor_copy(next, state));
    assert_ok(polyop_tensor_write(one, &(float){1}, sizeof(float)));
    assert_ok(GO_BACK);
    assert_values(grad_u, "1x1", 2);
    assert_ok(polyop_tensor_copy(x, next));
    assert_missing(GO_BACK, "polyop_recurrent_backward");
}
END_TEST

enum {
    SAMPLES = 1000
};

/* Two layers that each pass their input on. */
static Tensor pass_through(float rate, bool is_train, Tensor *mask, Tensor *grad_in)
{
    Tensor one = tensor_of("1x1", 1), weights[] = {one, one}, output = NULL, last = NULL;
    assert_ok(op_rnn_forward(tensor_of("1x1000x1", 3), NULL, weights, NULL, weights, NULL, 2, false,
                             rate, NULL, is_train, mask, &output, (Tensor *[]){&last, NULL}));
    if (grad_in)
        assert_ok(op_rnn_backward(tensor_of("1x1x1000x1", 1), NULL, weights, NULL, weights, NULL,
                                  NULL, 2, false, NULL, &last, NULL, NULL, NULL, NULL, NULL,
                                  grad_in));
    return output;
}

START_TEST(dropout_falls_between_layers)
{
    Tensor mask = NULL, grad_in = NULL;
    assert_values(pass_through(0.75f, false, &mask, NULL), "1x1x1000x1", 3);
    assert_values(mask, "0", 0);
    assert_values(pass_through(1, true, &mask, &grad_in), "1x1x1000x1", 0);
    assert_values(grad_in, "1x1000x1", 0);

    uint8_t kept[SAMPLES], again[SAMPLES];
    polyop_seed(7);
    pass_through(0.75f, true, &mask, NULL);
    assert_ok(polyop_tensor_read(mask, kept, sizeof kept));
    pass_through(0.75f, true, &mask, NULL);
    assert_ok(polyop_tensor_read(mask, again, sizeof again));
    ck_assert(memcmp(kept, again, sizeof kept) != 0);

    double outputs[SAMPLES], gradients[SAMPLES];
    int count = 0;
    for (int i = 0; i < SAMPLES; i++) {
        count += kept[i];
        outputs[i] = 12 * kept[i];
        gradients[i] = 4 * kept[i];
    }
    ck_assert(count > 200 && count < 300);
    polyop_seed(7);
    Tensor output = pass_through(0.75f, true, NULL, &grad_in);
    assert_no_fault(values_fault(output, 0, "1x1x1000x1", outputs, SAMPLES));
    assert_no_fault(values_fault(grad_in, 0, "1x1000x1", gradients, SAMPLES));
}
END_TEST

START_TEST(a_seed_decides_the_mask)
{
    Tensor x = tensor_of("1x1000x1", 1), one = tensor_of("1x1", 1), weights[] = {one, one};
    uint8_t kept[3][SAMPLES];
    for (int i = 0; i < 3; i++) {
        Tensor mask = NULL, output = NULL;
        assert_ok(polyop_recurrent_forward(x, NULL, NULL, weights, NULL, weights, NULL,
                                           OPTIONS(.kind = LINEAR_RNN, 2, false, 0.5, 1 + i / 2),
                                           &mask, NULL, &output, NULL));
        assert_ok(polyop_tensor_read(mask, kept[i], SAMPLES));
    }
    ck_assert(memcmp(kept[0], kept[1], SAMPLES) == 0 && memcmp(kept[0], kept[2], SAMPLES) != 0);
}
END_TEST

/* Inference on a CPU takes a long sequence in chunks, and training does not. The second layer
 * replaces its input as it goes, and the third is too wide to. */
START_TEST(inference_in_chunks_agrees_with_training)
{
    enum {
        LAYERS = 4,
        COUNT = 9 * 2 * 1001 * 16
    };
    static const char *const shapes[LAYERS][2] = {{"4x16x3", "4x16x16"},
                                                  {"4x16x16", "4x16x16"},
                                                  {"4x17x16", "4x17x17"},
                                                  {"4x16x17", "4x16x16"}};
    static float values[2][COUNT];
    Tensor x = tensor_of("9x1001x3", 1, -2, 0.5, 3, -1), w_ih[LAYERS], w_hh[LAYERS];
    Tensor lengths = typed_tensor(TYPE_INT32, "1001", 9, 4, 9, 7), workspace = NULL;
    for (int layer = 0; layer < LAYERS; layer++) {
        w_ih[layer] = tensor_of(shapes[layer][0], 0.5, -0.25, 0.75, 1, -1, 0.25, -0.5);
        w_hh[layer] = tensor_of(shapes[layer][1], -0.25, 0.125, 0.25, -0.125, 0.0625);
    }
    for (int trains = 0; trains < 2; trains++) {
        Tensor output = NULL;
        assert_ok(polyop_recurrent_forward(
            x, lengths, NULL, w_ih, NULL, w_hh, NULL,
            OPTIONS(POLYOP_RECURRENT_LSTM, "tanh", "sigmoid", LAYERS, false, 0, 0), NULL,
            trains ? &workspace : NULL, &output, NULL));
        assert_ok(polyop_tensor_read(output, values[trains], sizeof values[trains]));
    }
    int differing = 0, large = 0;
    for (int i = 0; i < COUNT; i++) {
        differing += !(fabsf(values[0][i] - values[1][i]) < 1e-6f);
        large += fabsf(values[1][i]) > 1e-3f;
    }
    ck_assert_int_eq(differing, 0);
    ck_assert_int_gt(large, COUNT / 2);
}
END_TEST

/* Too wide for the references' tape. h becomes 2, then 2 + 261 h / 2 at each step. */
START_TEST(a_long_sum_takes_its_bias_once)
{
    Tensor w_ih = tensor_of("261x1", 1), w_hh = tensor_of("261x261", 0.5);
    Tensor bias = tensor_of("261", 1), output = NULL, state = NULL, *states[] = {&state};
    assert_ok(polyop_recurrent_forward(tensor_of("3x96x1", 1), NULL, NULL, &w_ih, NULL, &w_hh,
                                       &bias, OPTIONS(.kind = LINEAR_RNN, 1, false, 0, 0), NULL,
                                       NULL, &output, states));
    assert_values(state, "1x96x261", 34323.5);
}
END_TEST

START_TEST(a_cell_refuses_another_activation)
{
    Tensor x = tensor_of("1x1", 1), h = tensor_of("1x1", 0), w = tensor_of("1x1", 1), y = NULL;
    assert_ok(op_rnn_cell_forward(x, h, w, NULL, w, NULL, "tanh", true, &y));
    assert_fails(
        op_rnn_cell_backward(x, h, w, NULL, w, NULL, "relu", NULL, NULL, NULL, NULL, NULL, &y),
        STATUS_INVALID_ARGUMENT, "activations must be the same");
    assert_ok(
        op_rnn_cell_backward(x, h, w, NULL, w, NULL, "tanh", NULL, NULL, NULL, NULL, NULL, &y));
    assert_near(y, 1e-6, "1x1", 1 - tanh(1) * tanh(1));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_cell_refuses_another_activation);
    tcase_add_loop_test(tests, packed_sequences_match_pytorch, 0, LENGTH(from_pytorch));
    tcase_add_test(tests, narrow_types_carry_their_state_in_float32);
    tcase_add_test(tests, cells_refuse_bad_arguments);
    tcase_add_test(tests, networks_refuse_bad_arguments);
    tcase_add_test(tests, a_long_empty_sequence_takes_no_steps);
    tcase_add_test(tests, a_cell_remembers_one_input);
    tcase_add_test(tests, a_network_remembers_its_call);
    tcase_add_test(tests, notes_keep_the_state_as_it_was);
    tcase_add_test(tests, dropout_falls_between_layers);
    tcase_add_test(tests, a_seed_decides_the_mask);
    tcase_add_test(tests, a_long_sum_takes_its_bias_once);
    tcase_add_test(tests, inference_in_chunks_agrees_with_training);
}
