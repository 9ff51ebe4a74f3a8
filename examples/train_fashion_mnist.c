/* Trains a small convolutional network on Fashion-MNIST, on any Vulkan or OpenCL device:
 *
 *     image [28,28,1] -> block [14,14,16] -> block [7,7,32] -> linear [10]
 *
 * where a block is a 3x3 convolution, batch norm, ReLU and 2x2 max pooling. */
#include "fashion_mnist.h"
#include "options.h"
#include "progress.h"
#include "training.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <polyop/polyop.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH_SIZE = 64,
    BLOCK_COUNT = 2,
    FEATURE_COUNT = 7 * 7 * 32,
    WARMUP_STEPS = 150,
    PREDICTIONS_SHOWN = 8
};
static const int block_channels[BLOCK_COUNT + 1] = {1, 16, 32};
static const int conv_padding = 1;
static const int pool_size = 2;
static const int channel_axis = 3;
static const double norm_epsilon = 1e-5;
static const float norm_momentum = 0.1f;
static const double peak_learning_rate = 4e-3;

/* The convolution has no bias, since batch norm would subtract it again. */
typedef struct {
    Parameter filter, scale, bias;
    Tensor running_mean, running_variance;
} Block;

typedef struct {
    PolyopDevice *device;
    Block blocks[BLOCK_COUNT];
    Parameter weight, bias;
} Network;

/* What the forward pass leaves for the backward pass. */
typedef struct {
    Tensor input, convolved, normalized, activated, pooled;
} BlockActivations;

typedef struct {
    BlockActivations blocks[BLOCK_COUNT];
    Tensor features, logits;
} Activations;

/* A batch on the host. */
typedef struct {
    int count;
    float pixels[BATCH_SIZE][IMAGE_PIXELS];
    int32_t labels[BATCH_SIZE];
} Batch;

/* ---- The network ---- */

static Network create_network(PolyopDevice *device)
{
    Network network = {.device = device};
    for (int i = 0; i < BLOCK_COUNT; i++) {
        int inputs = block_channels[i], outputs = block_channels[i + 1];
        Shape filter = {4, {outputs, 3, 3, inputs}, LAYOUT_CHANNELS_LAST};
        Shape per_channel = {.ndim = 1, .dims = {outputs}};
        Block *block = &network.blocks[i];
        block->filter = create_parameter(device, filter, 0, 1 / sqrt(3 * 3 * inputs));
        block->scale = create_parameter(device, per_channel, 1, 0);
        block->bias = create_parameter(device, per_channel, 0, 0);
        block->running_mean = create_tensor(device, per_channel, 0, 0);
        block->running_variance = create_tensor(device, per_channel, 1, 0);
    }
    Shape weight = {.ndim = 2, .dims = {CLASS_COUNT, FEATURE_COUNT}};
    Shape per_class = {.ndim = 1, .dims = {CLASS_COUNT}};
    network.weight = create_parameter(device, weight, 0, 1 / sqrt(FEATURE_COUNT));
    network.bias = create_parameter(device, per_class, 0, 0);
    return network;
}

static void release_network(Network *network)
{
    for (int i = 0; i < BLOCK_COUNT; i++) {
        Block *block = &network->blocks[i];
        release_parameter(&block->filter);
        release_parameter(&block->scale);
        release_parameter(&block->bias);
        polyop_tensor_release(block->running_mean);
        polyop_tensor_release(block->running_variance);
    }
    release_parameter(&network->weight);
    release_parameter(&network->bias);
}

/* ---- Forward ---- */

static BlockActivations block_forward(Block *block, Tensor input, bool is_train)
{
    BlockActivations out = {.input = input};
    check(op_conv2d_forward(input, block->filter.value, NULL, 0, &conv_padding, 1, NULL, 0, 1,
                            &out.convolved));

    Tensor mean, variance; /* updated in training, unchanged otherwise */
    check(op_batch_norm_forward(out.convolved, channel_axis, block->scale.value, block->bias.value,
                                &block->running_mean, &block->running_variance, norm_epsilon,
                                norm_momentum, is_train, &out.normalized, &mean, &variance));
    polyop_tensor_replace(&block->running_mean, mean);
    polyop_tensor_replace(&block->running_variance, variance);

    check(op_relu_forward(out.normalized, &out.activated));
    check(op_pool2d_forward(out.activated, "max", &pool_size, 1, &pool_size, 1, NULL, 0, NULL, 0,
                            false, false, false, &out.pooled));
    return out;
}

static Activations forward(Network *network, const Batch *batch, bool is_train)
{
    Tensor x;
    Shape images = {4, {batch->count, IMAGE_SIDE, IMAGE_SIDE, 1}, LAYOUT_CHANNELS_LAST};
    check(polyop_tensor_create(network->device, TYPE_FLOAT32, images, batch->pixels, &x));

    Activations out;
    for (int i = 0; i < BLOCK_COUNT; i++) {
        out.blocks[i] = block_forward(&network->blocks[i], x, is_train);
        x = out.blocks[i].pooled;
    }
    check(polyop_tensor_reshape(x, (Shape){.ndim = 2, .dims = {-1, FEATURE_COUNT}}, &out.features));
    check(polyop_linear_forward(out.features, network->weight.value, network->bias.value,
                                &out.logits));
    return out;
}

/* ---- Backward: each layer is updated as soon as its old weights are no longer needed ---- */

/* Returns the gradient of the block's input, or NULL if that is the image. */
static Tensor block_backward(Block *block, const BlockActivations *saved, Tensor grad,
                             bool is_first, double learning_rate)
{
    Tensor grad_scale, grad_bias, grad_filter, grad_input = NULL;
    check(op_pool2d_backward(grad, saved->activated, "max", &pool_size, 1, &pool_size, 1, NULL, 0,
                             NULL, 0, false, false, false, &grad));
    check(op_relu_backward(grad, saved->normalized, &grad));
    check(op_batch_norm_backward(grad, saved->convolved, NULL, channel_axis, block->scale.value,
                                 block->bias.value, NULL, NULL, norm_epsilon, &grad_scale,
                                 &grad_bias, &grad));
    check(op_conv2d_backward_filter(grad, saved->input, NULL, 0, &conv_padding, 1, NULL, 0, 1,
                                    &grad_filter));
    if (!is_first)
        check(op_conv2d_backward_data(grad, block->filter.value, NULL, 0, &conv_padding, 1, NULL, 0,
                                      1, &grad_input));

    update(&block->filter, grad_filter, learning_rate);
    update(&block->scale, grad_scale, learning_rate);
    update(&block->bias, grad_bias, learning_rate);
    return grad_input;
}

static void backward(Network *network, const Activations *saved, Tensor grad, double learning_rate)
{
    Tensor grad_weight, grad_bias;
    check(polyop_linear_backward(grad, saved->features, network->weight.value, &grad_weight,
                                 &grad_bias, &grad));
    update(&network->weight, grad_weight, learning_rate);
    update(&network->bias, grad_bias, learning_rate);

    Shape unflattened = polyop_tensor_shape(saved->blocks[BLOCK_COUNT - 1].pooled);
    check(polyop_tensor_reshape(grad, unflattened, &grad));
    for (int i = BLOCK_COUNT - 1; i >= 0; i--)
        grad = block_backward(&network->blocks[i], &saved->blocks[i], grad, i == 0, learning_rate);
}

/* ---- Training ---- */

/* Returns the loss. The scope releases every temporary, and the batch sends the device the whole
 * step without waiting between calls. */
static float train_step(Network *network, const Batch *batch, double learning_rate)
{
    PolyopDevice *device = network->device;
    check(polyop_scope_begin());
    check(polyop_batch_begin(device));

    Tensor labels, loss, grad_loss, grad_logits;
    check(polyop_tensor_create(device, TYPE_INT32, (Shape){.ndim = 1, .dims = {batch->count}},
                               batch->labels, &labels));
    check(polyop_tensor_create(device, TYPE_FLOAT32, (Shape){.ndim = 0}, &(float){1}, &grad_loss));

    Activations saved = forward(network, batch, true);
    check(polyop_softmax_cross_entropy_forward(saved.logits, labels, NULL, "mean", &loss));
    check(polyop_softmax_cross_entropy_backward(grad_loss, saved.logits, labels, NULL, "mean",
                                                &grad_logits));
    backward(network, &saved, grad_logits, learning_rate);

    check(polyop_batch_end(device));
    float loss_value;
    check(polyop_tensor_read(loss, &loss_value, sizeof loss_value));
    check(polyop_scope_end());
    return loss_value;
}

/* Rises over the first steps, and falls to zero at the last. */
static double learning_rate_at(int step, int steps)
{
    return peak_learning_rate * fmin((step + 1.0) / WARMUP_STEPS, 1) * (1 - (double)step / steps);
}

static void add_to_batch(Batch *batch, const Dataset *data, int index)
{
    const uint8_t *pixels = data->pixels + (size_t)index * IMAGE_PIXELS;
    for (int i = 0; i < IMAGE_PIXELS; i++)
        batch->pixels[batch->count][i] = (float)pixels[i] / 255;
    batch->labels[batch->count++] = data->labels[index];
}

/* Shuffles as it deals: order[0..*dealt) are the images that this epoch has used. */
static void deal_batch(Batch *batch, const Dataset *data, int *order, int *dealt)
{
    batch->count = 0;
    while (batch->count < BATCH_SIZE) {
        int pick = *dealt + (int)(random_uniform() * (data->count - *dealt));
        int index = order[pick];
        order[pick] = order[*dealt];
        order[*dealt] = index;
        *dealt = (*dealt + 1) % data->count;
        add_to_batch(batch, data, index);
    }
}

static PolyopMemoryStats memory_stats(PolyopDevice *device)
{
    PolyopMemoryStats stats = {.struct_size = sizeof stats};
    check(polyop_memory_stats(device, &stats));
    return stats;
}

/* Once the first step has filled the pool and the kernel cache, the rest should cost neither. */
static void print_costs(PolyopDevice *device, PolyopMemoryStats after_first_step)
{
    PolyopMemoryStats now = memory_stats(device);
    printf("after the first step: %" PRIu64 " driver allocations, %+" PRId64 " bytes in use\n",
           now.driver_allocations - after_first_step.driver_allocations,
           (int64_t)now.bytes_in_use - (int64_t)after_first_step.bytes_in_use);

    PolyopKernelStats kernels = {.struct_size = sizeof kernels};
    check(polyop_kernel_stats(device, &kernels));
    printf("kernels: %" PRIu64 " compiled, %" PRIu64 " loaded from the cache\n", kernels.compiled,
           kernels.loaded);
}

static void train(Network *network, const Dataset *data, const Options *options)
{
    Batch *batch = allocate(sizeof *batch);
    int *order = allocate((size_t)data->count * sizeof *order);
    int dealt = 0;
    for (int i = 0; i < data->count; i++)
        order[i] = i;

    PolyopMemoryStats after_first_step = {0};
    Progress progress = progress_start(options->steps, BATCH_SIZE, "images", options->print_losses);
    for (int step = 0; step < options->steps; step++) {
        deal_batch(batch, data, order, &dealt);
        float loss = train_step(network, batch, learning_rate_at(step, options->steps));
        progress_step(&progress, loss);
        if (step == 0)
            after_first_step = memory_stats(network->device);
    }
    print_costs(network->device, after_first_step);
    free(order);
    free(batch);
}

/* ---- Testing ---- */

static void predict(Network *network, const Batch *batch, float probabilities[][CLASS_COUNT])
{
    check(polyop_scope_begin());
    check(polyop_batch_begin(network->device));
    Tensor result;
    check(op_softmax_forward(forward(network, batch, false).logits, -1, &result));
    check(polyop_batch_end(network->device));
    check(polyop_tensor_read(result, probabilities, polyop_tensor_bytes(result)));
    check(polyop_scope_end());
}

static int most_likely(const float probabilities[CLASS_COUNT])
{
    int best = 0;
    for (int i = 1; i < CLASS_COUNT; i++)
        if (probabilities[i] > probabilities[best])
            best = i;
    return best;
}

/* Shows the first few predictions, and returns the share that are right. */
static double test(Network *network, const Dataset *data, int max_images)
{
    Batch *batch = allocate(sizeof *batch);
    int count = data->count < max_images ? data->count : max_images;
    int correct = 0;
    printf("\nimage  label       prediction  confidence\n");
    for (int first = 0; first < count; first += BATCH_SIZE) {
        batch->count = 0;
        for (int i = first; i < count && batch->count < BATCH_SIZE; i++)
            add_to_batch(batch, data, i);
        float probabilities[BATCH_SIZE][CLASS_COUNT];
        predict(network, batch, probabilities);

        for (int i = 0; i < batch->count; i++) {
            int guess = most_likely(probabilities[i]), label = batch->labels[i];
            correct += guess == label;
            if (first + i < PREDICTIONS_SHOWN)
                printf("%5d  %-10s  %-10s  %9.0f%%%s\n", first + i, class_names[label],
                       class_names[guess], 100 * probabilities[i][guess],
                       guess == label ? "" : "  wrong");
        }
    }
    printf("\n%d of %d test images right\n", correct, count);
    free(batch);
    return (double)correct / count;
}

int main(int argc, char **argv)
{
    Options defaults = {.data_directory = "/usr/share/datasets/fashion-mnist",
                        .steps = 1600,
                        .test_images = INT_MAX};
    Options options = parse_options(
        argc, argv, "train_fashion_mnist",
        "Trains a small convolutional network and prints its accuracy on the test set.", defaults);
    Dataset training_set, test_set;
    if (!dataset_load(options.data_directory, "train", &training_set))
        return EXIT_FAILURE;
    if (!dataset_load(options.data_directory, "t10k", &test_set)) {
        dataset_free(&training_set);
        return EXIT_FAILURE;
    }

    PolyopDevice *device = open_device(options.device);
    Network network = create_network(device);
    train(&network, &training_set, &options);
    double accuracy = test(&network, &test_set, options.test_images);

    release_network(&network);
    polyop_device_close(device);
    dataset_free(&training_set);
    dataset_free(&test_set);
    printf("test accuracy %.4f\n", accuracy);
    return EXIT_SUCCESS;
}
