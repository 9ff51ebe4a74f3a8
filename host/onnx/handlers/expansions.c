/* Operators that are a few simpler ones, most of them ONNX Runtime's. As those they fuse with
 * their neighbours. */
#include "onnx/handlers/handlers.h"

#include "onnx/graph/edit.h"

#include <string.h>

static Slot *plus(Editor *e, Slot *result, Slot *x, Slot *term)
{
    return term ? ADD_NODE(e, result, "Add", x, term) : x;
}

static const char *standard_name(const Editor *e, const char *prefix)
{
    return e->node->operation + strlen("com.microsoft.") + strlen(prefix);
}

static void renamed(Editor *e)
{
    bool is_norm = node_is(e->node, "SimplifiedLayerNormalization");
    edit_add(e, edit_output(e, 0), is_norm ? "RMSNormalization" : standard_name(e, ""),
             e->node->inputs, e->node->input_count);
    edit_inherit(e, e->node);
}

static void gelu(Editor *e)
{
    static const char *const method = "tanh";
    Slot *x = plus(e, NULL, edit_input(e, 0), edit_optional(e, 1));
    ADD_NODE(e, edit_output(e, 0), "Gelu", x);
    if (variant(e->c))
        edit_set(e, (Attribute){"approximate", 1, .texts = &method});
}

static void quick_gelu(Editor *e)
{
    ADD_NODE(e, edit_output(e, 0), "Swish", edit_input(e, 0));
    edit_set_real(e, "alpha", real_attribute(e->c, "alpha", 1.702));
}

static void gated(Editor *e)
{
    Slot *gate = ADD_NODE(e, NULL, variant(e->c) ? "Gelu" : "Swish", edit_input(e, 0));
    edit_inherit(e, e->node);
    ADD_NODE(e, edit_output(e, 0), "Mul", gate, edit_input(e, 1));
}

static void check_statistics(Context *c)
{
    if (is_wanted(c, 1) || is_wanted(c, 2))
        UNSUPPORTED(c, "its statistics are wanted, which is not supported");
}

static void skip_norm(Editor *e)
{
    bool is_centred = variant(e->c);
    Slot *x = plus(e, NULL, edit_input(e, 0), edit_optional(e, 3 + is_centred));
    Slot *sum = plus(e, edit_output(e, 3), x, edit_input(e, 1));
    ADD_NODE(e, edit_output(e, 0), is_centred ? "LayerNormalization" : "RMSNormalization", sum,
             edit_input(e, 2), is_centred ? edit_optional(e, 3) : NULL);
    edit_set_real(e, "epsilon", real_attribute(e->c, "epsilon", 1e-12));
}

static Slot *dequantized(Editor *e, int index)
{
    Slot *x = edit_input(e, index), *scale = edit_input(e, index + 1);
    return ADD_NODE(e, NULL, "DequantizeLinear", x, scale, edit_optional(e, index + 2));
}

/* Without a zero point, the result has the type of the input that is named. */
static void quantize_result(Editor *e, Slot *y, int scale, int like)
{
    Slot *zero = edit_optional(e, scale + 1);
    if (!zero) {
        Slot *nothing = edit_constant(e, value_scalar(e->c, TYPE_INT64, 0));
        zero = ADD_NODE(e, NULL, "CastLike", nothing, edit_input(e, like));
    }
    ADD_NODE(e, edit_output(e, 0), "QuantizeLinear", y, edit_input(e, scale), zero);
}

/* The variant is the number of operands. */
static void quantized_operator(Editor *e)
{
    Slot *operands[2];
    int count = variant(e->c);
    for (int i = 0; i < count; i++)
        operands[i] = dequantized(e, 3 * i);
    Slot *y = edit_add(e, NULL, standard_name(e, "QLinear"), operands, count);
    edit_inherit(e, e->node);
    if (node_is(e->added, "Softmax") && !find_attribute(e->added, "axis"))
        edit_set_int(e, "axis", -1);
    quantize_result(e, y, 3 * count, 0);
}

static void check_channels_first(Context *c)
{
    if (int_attribute(c, "channels_last", 0))
        UNSUPPORTED(c, "channels_last is on, which is not supported");
}

static void quantized_concat(Editor *e)
{
    int count = e->node->input_count / 3;
    Slot **parts = SCRATCH(e->c, Slot *, count + 1);
    for (int i = 0; i < count; i++)
        parts[i] = dequantized(e, 2 + 3 * i);
    Slot *y = edit_add(e, NULL, "Concat", parts, count);
    edit_inherit(e, e->node);
    quantize_result(e, y, 0, 2);
}

static void quantized_where(Editor *e)
{
    Slot *chosen = dequantized(e, 1), *other = dequantized(e, 4);
    quantize_result(e, ADD_NODE(e, NULL, "Where", edit_input(e, 0), chosen, other), 7, 1);
}

static void quantized_gemm(Editor *e)
{
    Context *c = e->c;
    Slot *a = edit_input(e, 0), *scale = edit_input(e, 1);
    if (int_attribute(c, "transA", 0))
        a = ADD_NODE(e, NULL, "Transpose", a);
    if (real_attribute(c, "alpha", 1) != 1) {
        Slot *alpha =
            edit_constant(e, value_scalar(c, TYPE_FLOAT32, real_attribute(c, "alpha", 1)));
        scale = ADD_NODE(e, NULL, "Mul", scale, alpha);
    }
    ADD_NODE(e, edit_output(e, 0), "QLinearMatMul", a, scale, edit_optional(e, 2), edit_input(e, 3),
             edit_input(e, 4), edit_optional(e, 5), edit_optional(e, 7), edit_optional(e, 8),
             edit_optional(e, 6));
    edit_inherit(e, e->node);
}

static void integers_to_floats(Editor *e)
{
    ADD_NODE(e, edit_output(e, 0), "QLinearMatMul", edit_input(e, 0), edit_input(e, 2),
             edit_optional(e, 4), edit_input(e, 1), edit_input(e, 3), edit_optional(e, 5), NULL,
             NULL, edit_optional(e, 6));
}

static void dynamic_product(Editor *e)
{
    Slot **a = graph_add(e->c, e->program, e->graph, "DynamicQuantizeLinear",
                         (Slot *[]){edit_input(e, 0)}, 1, 3)
                   ->outputs;
    ADD_NODE(e, edit_output(e, 0), "QLinearMatMul", a[0], a[1], a[2], edit_input(e, 1),
             edit_input(e, 2), edit_optional(e, 3), NULL, NULL, edit_optional(e, 4));
}

#define MICROSOFT(name, attributes, ...)                                                           \
    {                                                                                              \
        "com.microsoft." name, NULL, attributes, __VA_ARGS__                                       \
    }

const Handler expansion_handlers[] = {
    {"GeGLU", NULL, "approximate", true, .expand = gated},
    {"SimplifiedLayerNormalization", NULL, "axis, epsilon, stash_type", .check = check_statistics,
     .expand = renamed},
    {"SwiGLU", NULL, "alpha", false, .expand = gated},
    MICROSOFT("BiasGelu", "", false, .expand = gelu),
    MICROSOFT("DequantizeLinear", "axis", .expand = renamed),
    MICROSOFT("DynamicQuantizeMatMul", "", .expand = dynamic_product),
    MICROSOFT("FastGelu", "", true, .expand = gelu),
    MICROSOFT("Gelu", "", .expand = renamed),
    MICROSOFT("MatMulIntegerToFloat", "", .expand = integers_to_floats),
    MICROSOFT("QGemm", "alpha, transA, transB", .expand = quantized_gemm),
    MICROSOFT("QLinearAdd", "", 2, .expand = quantized_operator),
    MICROSOFT("QLinearAveragePool",
              "auto_pad, ceil_mode, channels_last, count_include_pad, kernel_shape, pads, strides",
              1, check_channels_first, quantized_operator),
    MICROSOFT("QLinearConcat", "axis", .expand = quantized_concat),
    MICROSOFT("QLinearGlobalAveragePool", "channels_last", 1, check_channels_first,
              quantized_operator),
    MICROSOFT("QLinearLeakyRelu", "alpha", 1, .expand = quantized_operator),
    MICROSOFT("QLinearMul", "", 2, .expand = quantized_operator),
    MICROSOFT("QLinearSigmoid", "", 1, .expand = quantized_operator),
    MICROSOFT("QLinearSoftmax", "axis, opset", 1, .expand = quantized_operator),
    MICROSOFT("QLinearWhere", "", .expand = quantized_where),
    MICROSOFT("QuantizeLinear", "axis", .expand = renamed),
    MICROSOFT("QuickGelu", "alpha", .expand = quick_gelu),
    MICROSOFT("SkipLayerNormalization", "epsilon", true, check_statistics, skip_norm),
    MICROSOFT("SkipSimplifiedLayerNormalization", "epsilon", false, check_statistics, skip_norm),
    {0},
};
