/* Teaches an LSTM to read words from noisy recordings, on any Vulkan or OpenCL device.
 *
 * In a recording each letter lasts a few frames, as a one-hot vector under noise, and there may be
 * silence between letters. The network is told the word but never where its letters lie: the CTC
 * loss sums over every alignment.
 *
 *     frames [T,N,8] -> LSTM [T,N,32] -> linear [T,N,9] -> softmax -> CTC */
#include "options.h"
#include "progress.h"
#include "training.h"

#include <math.h>
#include <polyop/polyop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LETTER_COUNT = 8,
    BLANK = 0, /* CTC's class for "no new letter"; the letters are 1 to LETTER_COUNT */
    CLASS_COUNT = LETTER_COUNT + 1,
    MAX_WORD_LENGTH = 5,
    MAX_LETTER_FRAMES = 4,
    MAX_GAP_FRAMES = 3,
    MAX_FRAMES = MAX_WORD_LENGTH * (MAX_LETTER_FRAMES + MAX_GAP_FRAMES),
    BATCH_SIZE = 16,
    HIDDEN_SIZE = 32,
    GATE_COUNT = 4,
    TEST_BATCHES = 32,
    DECODINGS_SHOWN = 6
};
static const char class_symbols[CLASS_COUNT + 1] = "-abcdefgh";
static const double noise = 0.4;
static const double peak_learning_rate = 0.03;

/* A batch on the host, padded to the longest recording and word. */
typedef struct {
    float frames[MAX_FRAMES][BATCH_SIZE][LETTER_COUNT];
    int32_t frame_counts[BATCH_SIZE];
    int32_t words[BATCH_SIZE][MAX_WORD_LENGTH];
    int32_t word_lengths[BATCH_SIZE];
} Batch;

typedef struct {
    PolyopDevice *device;
    Parameter weight_ih, weight_hh, bias_ih; /* the LSTM; a second bias would add nothing */
    Parameter weight, bias;                  /* the linear layer */
} Network;

/* What the forward pass leaves for the backward pass. */
typedef struct {
    Tensor last_state; /* remembers the LSTM's input, which op_lstm_backward does not take */
    Tensor hidden, probabilities;
} Activations;

/* ---- The task ---- */

static int random_between(int low, int high)
{
    return low + (int)(random_uniform() * (high - low + 1));
}

/* Adds frames of a letter to a recording, or of silence for BLANK. */
static void record(Batch *batch, int sample, int letter, int frame_count)
{
    for (int i = 0; i < frame_count; i++) {
        float *frame = batch->frames[batch->frame_counts[sample]++][sample];
        for (int j = 0; j < LETTER_COUNT; j++)
            frame[j] = (float)((j + 1 == letter) + noise * (2 * random_uniform() - 1));
    }
}

static void draw_batch(Batch *batch)
{
    memset(batch, 0, sizeof *batch);
    for (int sample = 0; sample < BATCH_SIZE; sample++) {
        int32_t *word = batch->words[sample];
        int length = batch->word_lengths[sample] = random_between(2, MAX_WORD_LENGTH);
        for (int i = 0; i < length; i++) {
            word[i] = random_between(1, LETTER_COUNT);
            /* Only a silence tells a doubled letter from a long one. */
            bool is_doubled = i > 0 && word[i] == word[i - 1];
            record(batch, sample, BLANK, random_between(is_doubled ? 2 : 0, MAX_GAP_FRAMES));
            record(batch, sample, word[i], random_between(2, MAX_LETTER_FRAMES));
        }
    }
}

/* ---- The network ---- */

static Network create_network(PolyopDevice *device)
{
    Shape weight_ih = {.ndim = 3, .dims = {GATE_COUNT, HIDDEN_SIZE, LETTER_COUNT}};
    Shape weight_hh = {.ndim = 3, .dims = {GATE_COUNT, HIDDEN_SIZE, HIDDEN_SIZE}};
    Shape bias_ih = {.ndim = 2, .dims = {GATE_COUNT, HIDDEN_SIZE}};
    Shape weight = {.ndim = 2, .dims = {CLASS_COUNT, HIDDEN_SIZE}};
    Shape bias = {.ndim = 1, .dims = {CLASS_COUNT}};
    double spread = 1 / sqrt(HIDDEN_SIZE);

    Network network = {.device = device};
    network.weight_ih = create_parameter(device, weight_ih, 0, 1);
    network.weight_hh = create_parameter(device, weight_hh, 0, spread);
    network.bias_ih = create_parameter(device, bias_ih, 0, 0);
    network.weight = create_parameter(device, weight, 0, spread);
    network.bias = create_parameter(device, bias, 0, 0);
    return network;
}

static void release_network(Network *network)
{
    release_parameter(&network->weight_ih);
    release_parameter(&network->weight_hh);
    release_parameter(&network->bias_ih);
    release_parameter(&network->weight);
    release_parameter(&network->bias);
}

static Tensor upload(const Network *network, DataType dtype, Shape shape, const void *data)
{
    Tensor tensor;
    check(polyop_tensor_create(network->device, dtype, shape, data, &tensor));
    return tensor;
}

/* The LSTM's arguments are arrays with an entry for each layer, and here there is one. */
static Activations forward(const Network *network, const Batch *batch, bool is_train)
{
    Shape recordings = {.ndim = 3, .dims = {MAX_FRAMES, BATCH_SIZE, LETTER_COUNT}};
    Tensor frames = upload(network, TYPE_FLOAT32, recordings, batch->frames);

    Activations out;
    Tensor states, hidden, logits;
    check(op_lstm_forward(frames, NULL, &network->weight_ih.value, &network->bias_ih.value,
                          &network->weight_hh.value, NULL, 1, false, 0, "tanh", "sigmoid", NULL,
                          is_train, &states, (Tensor *[]){&out.last_state}));

    /* states is [T,2,1,N,H], with h before c on axis 1. Only h goes on. */
    check(polyop_slice(states, &(int){1}, 1, &(int64_t){0}, &(int64_t){1}, NULL, &hidden));
    Shape per_frame = {.ndim = 3, .dims = {MAX_FRAMES, BATCH_SIZE, HIDDEN_SIZE}};
    check(polyop_tensor_reshape(hidden, per_frame, &out.hidden));

    check(polyop_linear_forward(out.hidden, network->weight.value, network->bias.value, &logits));
    check(op_softmax_forward(logits, -1, &out.probabilities));
    return out;
}

/* From the gradient of the probabilities to a step on every parameter. */
static void backward(Network *network, Activations *saved, Tensor grad, double learning_rate)
{
    Tensor grad_weight, grad_bias, grad_weight_ih, grad_bias_ih, grad_weight_hh;
    check(op_softmax_backward(grad, saved->probabilities, -1, &grad));
    check(polyop_linear_backward(grad, saved->hidden, network->weight.value, &grad_weight,
                                 &grad_bias, &grad));

    /* The slice's gradient: zeros in c's place. */
    Shape sliced = {.ndim = 5, .dims = {MAX_FRAMES, 1, 1, BATCH_SIZE, HIDDEN_SIZE}};
    const int padding[] = {0, 0, 0, 1, 0, 0, 0, 0, 0, 0};
    check(polyop_tensor_reshape(grad, sliced, &grad));
    check(polyop_pad(grad, padding, 2 * sliced.ndim, "constant", 0, &grad));

    check(op_lstm_backward(grad, NULL, &network->weight_ih.value, &network->bias_ih.value,
                           &network->weight_hh.value, NULL, NULL, 1, false, "tanh", "sigmoid",
                           &saved->last_state, NULL, (Tensor *[]){&grad_weight_ih},
                           (Tensor *[]){&grad_bias_ih}, (Tensor *[]){&grad_weight_hh}, NULL, NULL));

    update(&network->weight_ih, grad_weight_ih, learning_rate);
    update(&network->weight_hh, grad_weight_hh, learning_rate);
    update(&network->bias_ih, grad_bias_ih, learning_rate);
    update(&network->weight, grad_weight, learning_rate);
    update(&network->bias, grad_bias, learning_rate);
}

/* ---- Training ---- */

/* Returns the loss. */
static float train_step(Network *network, const Batch *batch, double learning_rate)
{
    check(polyop_scope_begin());
    check(polyop_batch_begin(network->device));

    Shape per_sample = {.ndim = 1, .dims = {BATCH_SIZE}};
    Shape per_letter = {.ndim = 2, .dims = {BATCH_SIZE, MAX_WORD_LENGTH}};
    Tensor words = upload(network, TYPE_INT32, per_letter, batch->words);
    Tensor word_lengths = upload(network, TYPE_INT32, per_sample, batch->word_lengths);
    Tensor frame_counts = upload(network, TYPE_INT32, per_sample, batch->frame_counts);
    Tensor one = upload(network, TYPE_FLOAT32, (Shape){.ndim = 0}, &(float){1});

    Tensor loss, log_alphas, grad;
    Activations saved = forward(network, batch, true);
    check(op_ctc_loss_forward(saved.probabilities, words, frame_counts, word_lengths, "mean", true,
                              &loss, &log_alphas));
    check(op_ctc_loss_backward(one, saved.probabilities, words, frame_counts, word_lengths, "mean",
                               &log_alphas, &grad));
    backward(network, &saved, grad, learning_rate);

    check(polyop_batch_end(network->device));
    float loss_value;
    check(polyop_tensor_read(loss, &loss_value, sizeof loss_value));
    check(polyop_scope_end());
    return loss_value;
}

static void train(Network *network, const Options *options)
{
    Progress progress =
        progress_start(options->steps, BATCH_SIZE, "recordings", options->print_losses);
    for (int step = 0; step < options->steps; step++) {
        Batch batch;
        draw_batch(&batch);
        double learning_rate = peak_learning_rate * (1 - (double)step / options->steps);
        progress_step(&progress, train_step(network, &batch, learning_rate));
    }
}

/* ---- Testing ---- */

/* Gives each frame's most likely class. */
static void predict(const Network *network, const Batch *batch, int64_t classes[][BATCH_SIZE])
{
    check(polyop_scope_begin());
    Tensor best;
    check(polyop_argmax(forward(network, batch, false).probabilities, -1, false, &best));
    check(polyop_tensor_read(best, classes, polyop_tensor_bytes(best)));
    check(polyop_scope_end());
}

/* Greedy decoding merges repeats, then drops blanks: "-aa-ab" reads "aab". */
static void decode(const char *path, char *word)
{
    for (int i = 0; path[i]; i++)
        if (path[i] != class_symbols[BLANK] && (i == 0 || path[i] != path[i - 1]))
            *word++ = path[i];
    *word = '\0';
}

/* Shows the first few decodings of new recordings, and returns the share without any mistake. */
static double test(const Network *network)
{
    int correct = 0;
    printf("\nword   read   most likely class, frame by frame\n");
    for (int round = 0; round < TEST_BATCHES; round++) {
        Batch batch;
        int64_t classes[MAX_FRAMES][BATCH_SIZE];
        draw_batch(&batch);
        predict(network, &batch, classes);

        for (int sample = 0; sample < BATCH_SIZE; sample++) {
            char word[MAX_WORD_LENGTH + 1] = "", path[MAX_FRAMES + 1] = "", read[MAX_FRAMES + 1];
            for (int i = 0; i < batch.word_lengths[sample]; i++)
                word[i] = class_symbols[batch.words[sample][i]];
            for (int t = 0; t < batch.frame_counts[sample]; t++)
                path[t] = class_symbols[classes[t][sample]];
            decode(path, read);

            bool is_right = strcmp(read, word) == 0;
            correct += is_right;
            if (round == 0 && sample < DECODINGS_SHOWN)
                printf("%-5s  %-5s  %s%s\n", word, read, path, is_right ? "" : "  wrong");
        }
    }
    printf("\n%d of %d new words right\n", correct, TEST_BATCHES * BATCH_SIZE);
    return (double)correct / (TEST_BATCHES * BATCH_SIZE);
}

int main(int argc, char **argv)
{
    Options options = parse_options(
        argc, argv, "train_lstm_ctc",
        "Trains an LSTM with the CTC loss to read words from noisy frames, and tests it.",
        (Options){.steps = 600});
    PolyopDevice *device = open_device(options.device);

    Network network = create_network(device);
    train(&network, &options);
    double accuracy = test(&network);

    release_network(&network);
    polyop_device_close(device);
    printf("sequence accuracy %.4f\n", accuracy);
    return EXIT_SUCCESS;
}
