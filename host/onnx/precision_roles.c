#include "onnx/precision_roles.h"

#include "base/numbers.h"
#include "base/words.h"
#include "onnx/node.h"
#include "onnx/read_tensor.h"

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
    {ROLE_PRODUCT, INPUT(4), "GRU, LSTM, RNN"},
    {ROLE_NORM, 0,
     "GroupNormalization, InstanceNormalization, LayerNormalization, RMSNormalization"},
    {ROLE_GROWING, 0, "Add, Div, Mul, PRelu, Selu, Sub"},
    {ROLE_GROWING, INPUT(3), "RotaryEmbedding"},
    {ROLE_GROWING, ALL_BUT_FIRST, "BatchNormalization, Resize, Upsample"},
    {ROLE_BOUNDED, 0,
     "Abs, AveragePool, Clip, Concat, Elu, Erf, Gelu, GlobalAveragePool, GlobalMaxPool, "
     "HardSigmoid, "
     "HardSwish, LeakyRelu, Max, MaxPool, Min, Neg, Relu, Sigmoid, Swish, Tanh"},
    {ROLE_BOUNDED, INPUT(0), "Where"},
    {ROLE_BOUNDED, INPUT(1) | INPUT(3),
     "Pad, ReduceMax, ReduceMean, ReduceMin, Scatter, ScatterElements, ScatterND"},
    {ROLE_MOVE, ALL_BUT_FIRST,
     "Cast, DepthToSpace, Dropout, Expand, Flatten, Gather, GatherElements, GatherND, Identity, "
     "Reshape, "
     "ReverseSequence, SequenceAt, Slice, SpaceToDepth, Split, SplitToSequence, Squeeze, Tile, "
     "Transpose, Trilu, Unsqueeze"},
    {ROLE_SHAPE, ALL_BUT_FIRST, "Shape, Size"},
    {ROLE_EXACT, 0,
     "AffineGrid, Ceil, Cos, Floor, Mod, OneHot, QuantizeLinear, Range, Round, Sin, Tan"},
    {ROLE_EXACT, INPUT(1), "CastLike"},
    {ROLE_EXACT, INPUT(0), "GridSample"},
};

static Role role_of_cast(const Node *node)
{
    const Attribute *to = find_attribute(node, "to");
    DataType dtype = TYPE_BOOL;
    if (to && to->ints && to->count == 1)
        element_type(to->ints[0], &dtype);
    return is_floating(dtype) ? ROLE_MOVE : dtype == TYPE_BOOL ? ROLE_SENSITIVE : ROLE_EXACT;
}

/* A square, a quotient by what may be nearly 0, or a node that also gives indices or statistics. */
static bool is_sensitive_form(const Node *node, Role role)
{
    const Slot *second = node_input(node, 1);
    if (node_is(node, "Mul"))
        return node_input(node, 0) == second;
    if (node_is(node, "Div"))
        return !second || !second->precision.is_weight;
    return node->output_count > 1 && role >= ROLE_NORM && role <= ROLE_BOUNDED;
}

Role role_of(Operation operation, uint32_t *settings)
{
    const Node *node = operation.nodes[0];
    *settings = 0;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (words_find(roles[i].operations, operation.operation, strlen(operation.operation)) < 0)
            continue;
        *settings = roles[i].settings;
        if (operation.node_count > 1)
            return roles[i].role;
        return node_is(node, "Cast")                    ? role_of_cast(node)
               : is_sensitive_form(node, roles[i].role) ? ROLE_SENSITIVE
                                                        : roles[i].role;
    }
    return ROLE_SENSITIVE;
}
