#include "onnx/graph/precision_roles.h"

#include "base/numbers.h"
#include "base/words.h"
#include "onnx/graph/node.h"
#include "onnx/read/read_tensor.h"

#include <string.h>

#define INPUT(index) (1u << (index))
#define ALL_BUT_FIRST (~1u)

static const struct {
    Role role;
    uint32_t settings;
    const char *operations;
} roles[] = {
    {ROLE_CONVOLUTION, 0, "Conv, ConvTranspose"},
    {ROLE_PRODUCT, 0, "Einsum, Gemm, MatMul"},
    {ROLE_PRODUCT, INPUT(3) | INPUT(6), "Attention"},
    {ROLE_PRODUCT, INPUT(2) | INPUT(3), "com.microsoft.MatMulNBits"},
    {ROLE_PRODUCT, INPUT(4), "GRU, LSTM, RNN"},
    {ROLE_NORM, 0,
     "GroupNormalization, InstanceNormalization, LayerNormalization, RMSNormalization"},
    {ROLE_GROWING, 0, "Add, Div, LeakyRelu, Mul, PRelu, Selu, Sub"},
    {ROLE_GROWING, INPUT(3), "RotaryEmbedding"},
    {ROLE_GROWING, ALL_BUT_FIRST, "BatchNormalization, Resize, Upsample"},
    {ROLE_BOUNDED, 0,
     "Abs, AveragePool, Clip, Concat, Elu, Erf, Gelu, GlobalAveragePool, GlobalMaxPool, "
     "HardSigmoid, "
     "HardSwish, Max, MaxPool, Min, Neg, Relu, Sigmoid, Swish, Tanh"},
    {ROLE_BOUNDED, INPUT(0), "Where"},
    {ROLE_BOUNDED, INPUT(1) | INPUT(3),
     "Pad, ReduceMax, ReduceMean, ReduceMin, Scatter, ScatterElements, ScatterND"},
    {ROLE_MOVE, ALL_BUT_FIRST,
     "Cast, DepthToSpace, Dropout, Expand, Flatten, Gather, GatherElements, GatherND, Identity, "
     "Reshape, "
     "ReverseSequence, SequenceAt, Slice, SpaceToDepth, Split, SplitToSequence, Squeeze, Tile, "
     "Transpose, Trilu, Unsqueeze"},
    {ROLE_SUMMING, 0,
     "If, LpNormalization, Mean, Pow, Reciprocal, ReduceL1, ReduceL2, ReduceSum, ReduceSumSquare, "
     "Sqrt, Sum"},
    {ROLE_SHAPE, ALL_BUT_FIRST, "Shape, Size"},
    {ROLE_EXACT, 0,
     "AffineGrid, BitCast, Ceil, Cos, DynamicQuantizeLinear, Floor, Mod, OneHot, QuantizeLinear, "
     "Range, Round, Sin, Tan, Unique"},
    {ROLE_EXACT, INPUT(1), "CastLike"},
    {ROLE_EXACT, INPUT(0), "GridSample"},
};

static Role role_of_cast(const Node *node)
{
    const Attribute *to = find_attribute(node, "to");
    DataType dtype = TYPE_BOOL;
    if (to && to->ints && to->count == 1)
        element_type(to->ints[0], &dtype);
    if (node->outputs[0] && node->outputs[0]->narrow)
        return ROLE_EXACT;
    return is_floating(dtype) ? ROLE_MOVE : dtype == TYPE_BOOL ? ROLE_SENSITIVE : ROLE_EXACT;
}

static double real_or(const Node *node, const char *name, double otherwise)
{
    const Attribute *attribute = find_attribute(node, name);
    return attribute && attribute->reals && attribute->count == 1 ? attribute->reals[0] : otherwise;
}

/* By so much that what float16 would have lost before it matters. */
static bool magnifies(const Node *node)
{
    const double least_epsilon = 1e-7;
    for (int i = 0; i < node->input_count; i++) {
        const SlotPrecision *factor = node->inputs[i] ? &node->inputs[i]->precision : NULL;
        if (factor && factor->is_weight &&
            ((node_is(node, "Mul") && factor->sizes.largest > LARGEST_HALF) ||
             (node_is(node, "Div") && i == 1 && factor->sizes.smallest < 1 / LARGEST_HALF)))
            return true;
    }
    return node_is(node, "BatchNormalization") && real_or(node, "epsilon", 1e-5) < least_epsilon;
}

/* A square, a quotient by what may be nearly 0, or a product with a step that no run would measure.
 */
static bool is_summing_form(const Node *node)
{
    const Slot *second = node_input(node, 1);
    return find_attribute(node, "reduction") || real_or(node, "softcap", 0) != 0 ||
           (node_is(node, "Attention") && node->output_count > 3) ||
           (node_is(node, "Mul") && node_input(node, 0) == second) ||
           (node_is(node, "Div") && !(second && second->precision.is_weight)) ||
           (node_is(node, "Gemm") && real_or(node, "alpha", 1) != 1) ||
           (node_is(node, "Einsum") && node->input_count > 2);
}

static Role role_of_form(const Node *node, Role usual)
{
    bool gives_indices_or_statistics =
        node->output_count > 1 && usual >= ROLE_NORM && usual <= ROLE_BOUNDED;
    return node_is(node, "Cast")         ? role_of_cast(node)
           : magnifies(node)             ? ROLE_EXACT
           : is_summing_form(node)       ? ROLE_SUMMING
           : gives_indices_or_statistics ? ROLE_SENSITIVE
                                         : usual;
}

Role role_of(Operation operation, uint32_t *settings)
{
    const Node *node = operation.nodes[0];
    *settings = 0;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (words_find(roles[i].operations, operation.operation, strlen(operation.operation)) < 0)
            continue;
        *settings = roles[i].settings;
        return operation.node_count > 1 ? roles[i].role : role_of_form(node, roles[i].role);
    }
    return ROLE_SENSITIVE;
}
