/* Products and convolutions of 8-bit integers. The passes extend QLinearConv and QLinearMatMul:
 * both may have a bias, which may be floating, and `relu`; without an output scale the result is
 * floating; and the second may have `transB`. */
#include "onnx/handlers/handlers.h"

#include "onnx/handlers/window.h"

#include <polyop/quantized.h>

enum {
    SUMS,
    SCALED
};
enum {
    OUTPUT_SCALE = 6,
    OUTPUT_ZERO,
    BIAS
};

typedef struct {
    Value *values;
    Tensor scale, zero;
} Operand;

static Tensor terms(Context *c, int index)
{
    return tensor_flat(c, optional_input(c, index));
}

static Operand read_operand(Context *c, int side)
{
    if (variant(c) == SUMS)
        return (Operand){input(c, side), NULL, terms(c, 2 + side)};
    Value *values = input(c, 3 * side);
    Tensor scale = tensor_flat(c, input(c, 3 * side + 1));
    return (Operand){values, scale, terms(c, 3 * side + 2)};
}

static DataType read_output(Context *c, PolyopQuantizedOptions *options)
{
    *options = (PolyopQuantizedOptions){sizeof *options, .relu = int_attribute(c, "relu", 0)};
    Value *scale = optional_input(c, OUTPUT_SCALE), *zero = optional_input(c, OUTPUT_ZERO);
    if (variant(c) == SUMS || !scale)
        return variant(c) == SUMS ? TYPE_INT32 : input(c, 1)->dtype;
    options->output_scale = (float)value_real(c, scale);
    REQUIRE(c, options->output_scale > 0, "the output's scale is %g; it must be above 0",
            options->output_scale);
    if (zero)
        require_type(c, zero, TYPE_BIT(TYPE_INT8) | TYPE_BIT(TYPE_UINT8), "the type int8 or uint8");
    options->output_zero_point = zero ? (int)value_whole(c, zero) : 0;
    return zero ? zero->dtype : TYPE_UINT8;
}

static void convolve(Context *c)
{
    PolyopQuantizedOptions options;
    DataType dtype = read_output(c, &options);
    Operand x = read_operand(c, 0), filter = read_operand(c, 1);
    input_of_rank(c, variant(c) == SUMS ? 1 : 3, x.values->shape.ndim, x.values->shape.ndim);
    SlidingWindow w = read_window(c, x.values, filter.values);
    window_slide(c, &w, x.values, false);
    PolyopConvOptions geometry = window_options(&w, read_groups(c, x.values, filter.values, false));
    Tensor bias = terms(c, BIAS), image = tensor_channels_last(c, x.values), y = NULL;
    check(c,
          polyop_quantized_conv(image, x.scale, x.zero, tensor_channels_last(c, filter.values),
                                filter.scale, filter.zero, bias, dtype, &geometry, &options, &y));
    give(c, 0, value_of_layout(c, y, dtype));
}

static void multiply(Context *c)
{
    PolyopQuantizedOptions options;
    DataType dtype = read_output(c, &options);
    Operand a = read_operand(c, 0), b = read_operand(c, 1);
    int rank = b.values->shape.ndim;
    bool lies_transposed = int_attribute(c, "transB", 0),
         is_moved = !lies_transposed && rank >= 2 && b.values->is_weight;
    Tensor bias = terms(c, BIAS), left = tensor_natural(c, a.values), y = NULL;
    Tensor right =
        tensor_in_order(c, b.values, rank, is_moved ? transposed_order(rank) : NATURAL_ORDER);
    check(c, polyop_quantized_matmul(left, a.scale, a.zero, right, b.scale, b.zero, bias,
                                     lies_transposed || is_moved, dtype, &options, &y));
    give(c, 0, value_of(c, y, dtype, NATURAL_ORDER));
}

static void check_bytes(Context *c)
{
    const Slot *slot = node_input(c->node, 0);
    if (slot && slot->has_type && is_floating(slot->type))
        UNSUPPORTED(c, "its input is floating; only int8 and uint8 are supported");
    check_window(c);
}

const Handler integer_handlers[] = {
    {"ConvInteger", convolve, CONVOLUTION_ATTRIBUTES, SUMS, .check = check_bytes},
    {"MatMulInteger", multiply, "", SUMS, .check = check_bytes},
    {"QLinearConv", convolve, CONVOLUTION_ATTRIBUTES, SCALED, .check = check_bytes},
    {"QLinearMatMul", multiply, "", SCALED, .check = check_bytes},
    {0},
};
