#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/gemm/quantization.h"
#include "ops/conv/convolution_plan.h"

#include <float.h>
#include <inttypes.h>
#include <polyop/quantized.h>

enum {
    TYPES_OF_BYTES = TYPE_BIT(TYPE_INT8) | TYPE_BIT(TYPE_UINT8),
    TYPES_OF_SCALES = TYPES_FLOATING & ~TYPE_BIT(TYPE_FLOAT64)
};

typedef struct {
    const char *name, *scale_name, *zero_name;
    Tensor values, scale, zero;
} Quantized;

#define QUANTIZED(name)                                                                            \
    (Quantized)                                                                                    \
    {                                                                                              \
#name, #name "_scale", #name "_zero_point", name, name##_scale, name##_zero_point          \
    }

static Span take_terms(Call *call, const char *name, Tensor terms, TypeSet types, int64_t channels,
                       bool may_be_one)
{
    if (!terms || !call_input(call, name, terms, types))
        return (Span){0};
    if (terms->shape.ndim > 1 || (terms->count != channels && !(may_be_one && terms->count == 1)))
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "%s is %s; it must be a vector of %" PRId64 "%s", name,
                  shape_text(&terms->shape).text, channels, may_be_one ? ", or a scalar" : "");
    return span_of(terms);
}

static void take_output_options(Call *call, const PolyopQuantizedOptions *options, DataType dtype,
                                Quantization *integers)
{
    PolyopQuantizedOptions own = {0};
    if (options && call_ok(call))
        versioned_read("options", options, &own, sizeof own, &call->error);
    integers->c_scale = own.output_scale != 0 ? own.output_scale : 1;
    if (dtype_in(dtype, TYPES_OF_BYTES)) {
        check_between(call, "options->output_scale", integers->c_scale, 0, FLT_MAX);
        check_between(call, "options->output_zero_point", own.output_zero_point,
                      quantized_lowest(integers, dtype), quantized_highest(dtype));
    } else if (own.output_scale != 0 || own.output_zero_point != 0) {
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "dtype is %s; options->output_scale and output_zero_point are for int8 and uint8",
                  polyop_dtype_name(dtype));
    }
    integers->c_zero = own.output_zero_point;
    integers->rectifies = own.relu;
}

/* The values themselves have been taken. */
static Quantization take_quantization(Call *call, Quantized a, Quantized b, Tensor bias,
                                      int64_t channels, DataType dtype,
                                      const PolyopQuantizedOptions *options)
{
    Quantization integers = {true, flips_of(a.values->dtype), flips_of(b.values->dtype),
                             .c_scale = 1};
    if (!check_is_dtype(call, dtype) ||
        !check_dtype(call, "the output", dtype,
                     TYPES_OF_BYTES | TYPES_OF_SCALES | TYPE_BIT(TYPE_INT32)))
        return integers;
    integers.a_scale = take_terms(call, a.scale_name, a.scale, TYPES_OF_SCALES, 1, true);
    integers.a_zero = take_terms(call, a.zero_name, a.zero, TYPE_BIT(a.values->dtype), 1, true);
    integers.b_scale = take_terms(call, b.scale_name, b.scale, TYPES_OF_SCALES, channels, true);
    integers.b_zero =
        take_terms(call, b.zero_name, b.zero, TYPE_BIT(b.values->dtype), channels, true);
    take_terms(call, "bias", bias,
               TYPE_BIT(TYPE_INT32) | (dtype == TYPE_INT32 ? 0 : TYPES_OF_SCALES), channels, false);
    take_output_options(call, options, dtype, &integers);
    if (dtype == TYPE_INT32 && (a.scale || b.scale || integers.rectifies))
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "dtype is int32; that takes no scales and no options->relu");
    return integers;
}

/* A factor as [batches..., its own axis, k]. */
typedef struct {
    Shape shape, batches;
    Placement place;
} Factor;

static Factor factor_of(Tensor tensor, bool has_k_last)
{
    Operand operand = operand_in_place(tensor);
    Factor factor = {tensor->shape, .place = operand_placement(&operand)};
    int own = MAX(tensor->shape.ndim - 2, 0);
    int64_t *dims = factor.shape.dims + own, *strides = factor.place.strides + own;
    if (tensor->shape.ndim == 1 || !has_k_last) {
        int64_t depth = dims[0], step = strides[0];
        dims[0] = tensor->shape.ndim == 1 ? 1 : dims[1];
        strides[0] = tensor->shape.ndim == 1 ? 0 : strides[1];
        dims[1] = depth;
        strides[1] = step;
    }
    factor.shape.ndim = own + 2;
    factor.batches = factor.shape;
    factor.batches.ndim = own;
    return factor;
}

static int64_t length_from_end(const Factor *factor, int back)
{
    return factor->shape.dims[factor->shape.ndim - 1 - back];
}

static void multiply(Call *call, Contraction *product, const Factor *a, const Factor *b,
                     const Shape *batches)
{
    Words left = words_of(call, operand_in_span(product->a, &a->shape, a->place),
                          product->integers.a_zero, false);
    Words right = words_of(call, operand_in_span(product->b, &b->shape, b->place), (Span){0}, true);
    int64_t m = length_from_end(a, 1), n = length_from_end(b, 1), stride = m * n;
    product->a = left.span;
    product->b = right.span;
    product->a_offset = left.place.offset;
    product->b_offset = right.place.offset;
    contraction_add(product, AXIS_M, (Level){m, {left.place.strides[a->batches.ndim], 0, n}});
    contraction_add(product, AXIS_N, (Level){n, {0, right.place.strides[b->batches.ndim], 1, 1}});
    contraction_add(product, AXIS_K, (Level){ceil_div(length_from_end(a, 0), 4), {1, 1}});
    Placement in_a = placement_broadcast(&left.place, &a->batches, batches),
              in_b = placement_broadcast(&right.place, &b->batches, batches);
    for (int i = batches->ndim - 1; i >= 0; stride *= batches->dims[i--])
        contraction_add(product, AXIS_BATCH,
                        (Level){batches->dims[i], {in_a.strides[i], in_b.strides[i], stride}});
    contract(call, product);
}

Status polyop_quantized_matmul(Tensor a, Tensor a_scale, Tensor a_zero_point, Tensor b,
                               Tensor b_scale, Tensor b_zero_point, Tensor bias, bool transpose_b,
                               DataType dtype, const PolyopQuantizedOptions *options,
                               Tensor *product)
{
    Call call = call_begin(__func__);
    if (!call_view_input(&call, "a", a, TYPES_OF_BYTES) ||
        !call_view_input(&call, "b", b, TYPES_OF_BYTES) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "a", a, 1, POLYOP_MAX_DIMS) ||
        !check_rank(&call, STATUS_DIMENSIONS_MISMATCH, "b", b, 1, POLYOP_MAX_DIMS))
        return call_end(&call);
    Factor left = factor_of(a, true), right = factor_of(b, transpose_b);
    Shape batches;
    if (!shape_broadcast(&left.batches, &right.batches, &batches) ||
        length_from_end(&left, 0) != length_from_end(&right, 0))
        call_fail(&call, STATUS_DIMENSIONS_MISMATCH,
                  "a is %s and b is %s; a's columns must equal b's rows, and their leading "
                  "dimensions be equal or 1",
                  shape_text(&a->shape).text, shape_text(&b->shape).text);
    Quantization integers = take_quantization(&call, QUANTIZED(a), QUANTIZED(b), bias,
                                              length_from_end(&right, 1), dtype, options);
    if (!call_ok(&call))
        return call_end(&call);
    Shape shape = batches;
    shape.layout = LAYOUT_CHANNELS_FIRST;
    if (a->shape.ndim > 1)
        shape.dims[shape.ndim++] = length_from_end(&left, 1);
    if (b->shape.ndim > 1)
        shape.dims[shape.ndim++] = length_from_end(&right, 1);
    Span result = call_output(&call, "product", product, dtype, shape);
    if (span_present(result))
        multiply(&call,
                 &(Contraction){operand_in_place(a).span, operand_in_place(b).span, result,
                                span_of(bias), .integers = integers},
                 &left, &right, &batches);
    return call_end(&call);
}

Status polyop_quantized_conv(Tensor input, Tensor input_scale, Tensor input_zero_point,
                             Tensor filter, Tensor filter_scale, Tensor filter_zero_point,
                             Tensor bias, DataType dtype, const PolyopConvOptions *geometry,
                             const PolyopQuantizedOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "input", input, TYPES_OF_BYTES) ||
        !call_input(&call, "filter", filter, TYPES_OF_BYTES) ||
        !check_rank(&call, STATUS_INVALID_ARGUMENT, "input", input, 3, 5))
        return call_end(&call);
    Activation activation;
    ConvGeometry windows =
        conv_geometry_from_options(&call, geometry, input->shape.ndim - 2, false, &activation);
    if (call_ok(&call) && activation.kind != ACTIVATION_IDENTITY)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "geometry->activation is %d; it must be none, but there is options->relu",
                  (int)geometry->activation);
    ConvPlan plan;
    if (!conv_plan(&call, &windows, &input->shape, &filter->shape, &plan))
        return call_end(&call);
    Quantization integers = take_quantization(&call, QUANTIZED(input), QUANTIZED(filter), bias,
                                              filter->shape.dims[0], dtype, options);
    Span result = call_output(&call, "output", output, dtype, plan.output);
    if (call_ok(&call))
        conv_of_integers(&call, &plan, span_of(input), span_of(filter),
                         (ConvEpilogue){span_of(bias), .integers = &integers}, result);
    return call_end(&call);
}
