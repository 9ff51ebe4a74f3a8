/* The pooling operators: their arguments, turned into the engine's geometry. */
#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/pool/pooling_passes.h"
#include "ops/conv/window.h"

#include <inttypes.h>
#include <polyop/pooling.h>

typedef struct {
    const int *values;
    int length;
} Ints;

typedef struct {
    int rank;
    const char *mode, *size_name;
    Ints size, stride, padding, dilation;
    bool ceil_mode, exclusive, adaptive;
} Request;

typedef struct {
    Pooling pooling;
    Shape output;
} PoolingPlan;

static PoolingAxis adaptive_axis(int64_t length, int64_t windows)
{
    if (windows > 0 && length % windows == 0)
        return pooling_tiles(windows, length / windows);
    return (PoolingAxis){.length = length, .windows = windows, .stride = 1, .dilation = 1};
}

static void count_windows(Call *call, PoolingAxis *axis, int number, bool ceil_mode)
{
    int64_t span = pooling_span(axis), padded = axis->before + axis->length + axis->after;
    int64_t room = padded - span + (ceil_mode ? axis->stride - 1 : 0);
    if (axis->before + axis->after > span || MAX(axis->before, axis->after) >= span)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "padding is %" PRId64 " and %" PRId64 " on spatial axis %d; each must be less "
                  "than the window's span of %" PRId64 ", and their sum at most that",
                  axis->before, axis->after, number, span);
    if (room < 0)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "the window spans %" PRId64 " on spatial axis %d; it must fit in the padded "
                  "input's %" PRId64,
                  span, number, padded);
    if (MAX(span, padded) > MAX_ELEMENTS)
        call_fail(call, STATUS_NOT_SUPPORTED,
                  "spatial axis %d reaches over %" PRId64
                  " elements with its padding; the limit is %d",
                  number, MAX(span, padded), MAX_ELEMENTS);
    axis->windows = room / axis->stride + 1;
    if ((axis->windows - 1) * axis->stride >= axis->before + axis->length)
        axis->windows--;
}

static bool plan_axes(Call *call, const Request *request, const int64_t *lengths, PoolingAxis *axes)
{
    int rank = request->rank;
    int64_t size[3], stride[3], dilation[3], before[3], after[3];
    if (!request->size.values)
        return call_fail(call, STATUS_INVALID_ARGUMENT, "%s is NULL; it must be given",
                         request->size_name);
    window_axes(call, request->size_name, request->size.values, request->size.length, rank, 1,
                request->adaptive ? 0 : 1, size);
    if (request->adaptive) {
        for (int i = 0; i < rank && call_ok(call); i++)
            axes[i] = adaptive_axis(lengths[i], size[i]);
        return call_ok(call);
    }
    window_axes(call, "stride", request->stride.values, request->stride.length, rank, 1, 1, stride);
    window_axes(call, "dilation", request->dilation.values, request->dilation.length, rank, 1, 0,
                dilation);
    window_padding(call, request->padding.values, request->padding.length, rank, before, after);
    for (int i = 0; i < rank && call_ok(call); i++) {
        axes[i] = (PoolingAxis){.length = lengths[i],
                                .size = size[i],
                                .stride = stride[i],
                                .dilation = size[i] == 1 ? 1 : MAX(dilation[i], 1),
                                .before = before[i],
                                .after = after[i]};
        count_windows(call, &axes[i], i, request->ceil_mode);
    }
    return call_ok(call);
}

static bool plan_pooling(Call *call, const Request *request, Tensor input, PoolingPlan *plan)
{
    int rank = request->rank;
    if (!call_input(call, "input", input, TYPES_FLOATING) ||
        !check_rank(call, STATUS_INVALID_ARGUMENT, "input", input, rank, rank + 2))
        return false;
    const Shape *shape = &input->shape;
    int end = shape->ndim - (shape->layout == LAYOUT_CHANNELS_LAST && shape->ndim > rank);
    int first = end - rank;
    if (shape_product(shape, first, end) == 0)
        call_fail(call, STATUS_INVALID_ARGUMENT, "input is %s; no spatial axis may be empty",
                  shape_text(shape).text);
    plan->pooling =
        (Pooling){.takes_maximum = check_word(call, "mode", request->mode, "max, avg", NULL) == 0,
                  .divisor = request->exclusive ? DIVIDE_BY_INSIDE : DIVIDE_BY_PADDED,
                  .outer = shape_product(shape, 0, first),
                  .inner = shape_product(shape, end, shape->ndim),
                  .axes = {pooling_tiles(1, 1), pooling_tiles(1, 1)}};
    PoolingAxis *axes = plan->pooling.axes + 3 - rank;
    if (!plan_axes(call, request, shape->dims + first, axes))
        return false;
    plan->output = *shape;
    for (int i = 0; i < rank; i++)
        plan->output.dims[first + i] = axes[i].windows;
    return true;
}

static Status forward(const char *function, Request request, Tensor input, Tensor *output)
{
    Call call = call_begin(function);
    PoolingPlan plan;
    if (plan_pooling(&call, &request, input, &plan)) {
        Span result = call_output(&call, "output", output, input->dtype, plan.output);
        pooling_forward(&call, &plan.pooling, span_of(input), result);
    }
    return call_end(&call);
}

static Status backward(const char *function, Request request, Tensor grad_out, Tensor input,
                       Tensor *grad_in)
{
    Call call = call_begin(function);
    PoolingPlan plan;
    if (call_input(&call, "grad_out", grad_out, TYPES_FLOATING) &&
        plan_pooling(&call, &request, input, &plan)) {
        check_same_type(&call, "grad_out", grad_out, "input", input);
        check_same_shape(&call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "the output",
                         &plan.output);
        Span gradient = call_output(&call, "grad_in", grad_in, input->dtype, input->shape);
        pooling_backward(&call, &plan.pooling, span_of(grad_out), span_of(input), gradient);
    }
    return call_end(&call);
}

/* The arguments that the six op_pool functions have in common. */
#define WINDOW_REQUEST(rank)                                                                       \
    (Request)                                                                                      \
    {                                                                                              \
        rank, mode, "ksize", {ksize, ksize_len}, {stride, stride_len}, {padding, padding_len},     \
            {dilation, dilation_len}, ceil_mode, exclusive, adaptive                               \
    }

static Request adaptive_request(int rank, const char *mode, const int *output_size)
{
    return (Request){.rank = rank,
                     .mode = mode,
                     .size_name = "output_size",
                     .size = {output_size, rank},
                     .adaptive = true};
}

Status op_pool1d_forward(Tensor input, const char *mode, const int *ksize, int ksize_len,
                         const int *stride, int stride_len, const int *padding, int padding_len,
                         const int *dilation, int dilation_len, bool ceil_mode, bool exclusive,
                         bool adaptive, Tensor *output)
{
    return forward(__func__, WINDOW_REQUEST(1), input, output);
}

Status op_pool1d_backward(Tensor grad_out, Tensor input, const char *mode, const int *ksize,
                          int ksize_len, const int *stride, int stride_len, const int *padding,
                          int padding_len, const int *dilation, int dilation_len, bool ceil_mode,
                          bool exclusive, bool adaptive, Tensor *grad_in)
{
    return backward(__func__, WINDOW_REQUEST(1), grad_out, input, grad_in);
}

Status op_pool2d_forward(Tensor input, const char *mode, const int *ksize, int ksize_len,
                         const int *stride, int stride_len, const int *padding, int padding_len,
                         const int *dilation, int dilation_len, bool ceil_mode, bool exclusive,
                         bool adaptive, Tensor *output)
{
    return forward(__func__, WINDOW_REQUEST(2), input, output);
}

Status op_pool2d_backward(Tensor grad_out, Tensor input, const char *mode, const int *ksize,
                          int ksize_len, const int *stride, int stride_len, const int *padding,
                          int padding_len, const int *dilation, int dilation_len, bool ceil_mode,
                          bool exclusive, bool adaptive, Tensor *grad_in)
{
    return backward(__func__, WINDOW_REQUEST(2), grad_out, input, grad_in);
}

Status op_pool3d_forward(Tensor input, const char *mode, const int *ksize, int ksize_len,
                         const int *stride, int stride_len, const int *padding, int padding_len,
                         const int *dilation, int dilation_len, bool ceil_mode, bool exclusive,
                         bool adaptive, Tensor *output)
{
    return forward(__func__, WINDOW_REQUEST(3), input, output);
}

Status op_pool3d_backward(Tensor grad_out, Tensor input, const char *mode, const int *ksize,
                          int ksize_len, const int *stride, int stride_len, const int *padding,
                          int padding_len, const int *dilation, int dilation_len, bool ceil_mode,
                          bool exclusive, bool adaptive, Tensor *grad_in)
{
    return backward(__func__, WINDOW_REQUEST(3), grad_out, input, grad_in);
}

Status op_adaptive_pool1d_forward(Tensor input, const char *mode, const int *output_size,
                                  Tensor *output)
{
    return forward(__func__, adaptive_request(1, mode, output_size), input, output);
}

Status op_adaptive_pool1d_backward(Tensor grad_out, Tensor input, const char *mode,
                                   const int *output_size, Tensor *grad_in)
{
    return backward(__func__, adaptive_request(1, mode, output_size), grad_out, input, grad_in);
}

Status op_adaptive_pool2d_forward(Tensor input, const char *mode, const int *output_size,
                                  Tensor *output)
{
    return forward(__func__, adaptive_request(2, mode, output_size), input, output);
}

Status op_adaptive_pool2d_backward(Tensor grad_out, Tensor input, const char *mode,
                                   const int *output_size, Tensor *grad_in)
{
    return backward(__func__, adaptive_request(2, mode, output_size), grad_out, input, grad_in);
}

Status op_adaptive_pool3d_forward(Tensor input, const char *mode, const int *output_size,
                                  Tensor *output)
{
    return forward(__func__, adaptive_request(3, mode, output_size), input, output);
}

Status op_adaptive_pool3d_backward(Tensor grad_out, Tensor input, const char *mode,
                                   const int *output_size, Tensor *grad_in)
{
    return backward(__func__, adaptive_request(3, mode, output_size), grad_out, input, grad_in);
}
