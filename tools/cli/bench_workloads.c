#include "bench_workloads.h"

#define RESULT (&(Tensor){NULL})

static Status matmul(Tensor a, Tensor b)
{
    return polyop_matmul(a, b, false, false, RESULT);
}

static Status linear(Tensor x, Tensor weight)
{
    return polyop_matmul(x, weight, false, true, RESULT);
}

static PolyopConvOptions same_size(Shape filter, Shape image)
{
    int channel = image.layout == LAYOUT_CHANNELS_LAST ? 3 : 1, padding = (int)filter.dims[2] / 2;
    return (PolyopConvOptions){.struct_size = sizeof(PolyopConvOptions),
                               .padding_begin = {padding, padding},
                               .padding_end = {padding, padding},
                               .groups = (int)(image.dims[channel] / filter.dims[channel])};
}

static Status conv(Tensor x, Tensor filter)
{
    PolyopConvOptions options = same_size(polyop_tensor_shape(filter), polyop_tensor_shape(x));
    return polyop_conv_forward(x, filter, NULL, &options, RESULT);
}

/* In these two the image keeps its shape, and stands for its own gradient. */
static Status conv_data_gradient(Tensor x, Tensor filter)
{
    PolyopConvOptions options = same_size(polyop_tensor_shape(filter), polyop_tensor_shape(x));
    return polyop_conv_backward_data(x, filter, polyop_tensor_shape(x), &options, RESULT);
}

static Status conv_filter_gradient(Tensor x, Tensor filter)
{
    PolyopConvOptions options = same_size(polyop_tensor_shape(filter), polyop_tensor_shape(x));
    return polyop_conv_backward_filter(x, x, polyop_tensor_shape(filter), &options, RESULT);
}

static Status relu(Tensor x, Tensor unused)
{
    (void)unused;
    return op_relu_forward(x, RESULT);
}

static Status add(Tensor a, Tensor b)
{
    return polyop_add(a, b, RESULT);
}

static Status mse(Tensor x, Tensor target)
{
    return op_mse_loss_forward(x, target, "mean", RESULT);
}

static Status softmax(Tensor x, Tensor unused)
{
    (void)unused;
    return op_softmax_forward(x, -1, RESULT);
}

static Status layer_norm(Tensor x, Tensor scale)
{
    return op_layer_norm_forward(x, &scale, &scale, 1e-5, 1, RESULT, NULL, NULL);
}

static Status max_pool(Tensor x, Tensor unused)
{
    (void)unused;
    return op_pool2d_forward(x, "max", (int[]){3}, 1, (int[]){2}, 1, (int[]){1}, 1, NULL, 0, false,
                             true, false, RESULT);
}

static Status sgd(Tensor parameter, Tensor gradient)
{
    return op_sgd(parameter, gradient, 0.1, RESULT);
}

#define FIRST LAYOUT_CHANNELS_FIRST
#define LAST LAYOUT_CHANNELS_LAST

const Workload workloads[] = {
    {"gemm/1024", {"1024x1024", "1024x1024"}, FIRST, matmul},
    {"gemm/128x3072x768", {"128x768", "3072x768"}, FIRST, linear},
    {"gemm/vector", {"1x4096", "4096x4096"}, FIRST, linear},
    {"conv/3x3/first", {"8x128x28x28", "128x128x3x3"}, FIRST, conv},
    {"conv/3x3/last", {"8x28x28x128", "128x3x3x128"}, LAST, conv},
    {"conv/3x3/data_gradient", {"8x28x28x128", "128x3x3x128"}, LAST, conv_data_gradient},
    {"conv/3x3/filter_gradient", {"8x28x28x128", "128x3x3x128"}, LAST, conv_filter_gradient},
    {"conv/1x1", {"8x28x28x512", "128x1x1x512"}, LAST, conv},
    {"conv/depthwise", {"8x56x56x144", "144x3x3x1"}, LAST, conv},
    {"relu", {"16777216"}, FIRST, relu},
    {"add", {"16777216", "16777216"}, FIRST, add},
    {"mse_loss", {"16777216", "16777216"}, FIRST, mse},
    {"softmax", {"16384x1024"}, FIRST, softmax},
    {"layer_norm", {"16384x1024", "1024"}, FIRST, layer_norm},
    {"max_pool", {"16x112x112x64"}, LAST, max_pool},
    {"sgd", {"16777216", "16777216"}, FIRST, sgd},
    {0},
};
