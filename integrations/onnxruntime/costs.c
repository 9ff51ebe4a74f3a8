#include "costs.h"

#define CPU_MULTIPLY_ADDS 50e9 /* each second */
#define CPU_BYTES 20e9
#define BUS_BYTES 8e9

/* What is assumed where the model does not say. */
#define VARYING_LENGTH 64.0
#define VARYING_BATCH 8.0
#define UNKNOWN_ELEMENTS 65536.0
#define LOOP_ROUNDS 16.0

static double length_of(const Shape *shape, int axis)
{
    if (axis < 0 || axis >= shape->ndim)
        return VARYING_LENGTH;
    return shape->dims[axis] >= 0 ? (double)shape->dims[axis]
           : axis == 0            ? VARYING_BATCH
                                  : VARYING_LENGTH;
}

static double count_of(const Shape *shape)
{
    double count = shape->ndim < 0 ? UNKNOWN_ELEMENTS : 1;
    for (int i = 0; i < shape->ndim; i++)
        count *= length_of(shape, i);
    return count;
}

static double bytes_in(const ValueType *type)
{
    return count_of(&type->shape) * (double)polyop_dtype_size(type->dtype);
}

static double bytes_of(Job *job, const OrtValueInfo *value)
{
    if (!value)
        return 0;
    ValueType type = value_type(job, value);
    return bytes_in(&type);
}

static Shape shape_at(Job *job, Values values, size_t index)
{
    return index < values.count && values.at[index] ? value_type(job, values.at[index]).shape
                                                    : (Shape){.ndim = -1};
}

static bool mentions_any(const char *operation, const char *const *words)
{
    while (*words && !strstr(operation, *words))
        words++;
    return *words != NULL;
}

/* ONNX Runtime's own operators, and the quantised ones, are named after those that they stand for.
 */
static double multiply_adds(Job *job, const Node *node)
{
    static const char *const products[] = {"MatMul", "Gemm", "Einsum", "Attention", NULL};
    static const char *const recurrent[] = {"LSTM", "GRU", "RNN", NULL};
    Shape input = shape_at(job, node->inputs, 0), output = shape_at(job, node->outputs, 0);
    if (strstr(node->operation, "Conv")) {
        Shape weight = shape_at(job, node->inputs, strstr(node->operation, "QLinear") ? 3 : 1);
        return count_of(&output) * count_of(&weight) / (length_of(&weight, 0) + 1);
    }
    if (mentions_any(node->operation, recurrent))
        return count_of(&output) * 4 *
               (length_of(&input, input.ndim - 1) + length_of(&output, output.ndim - 1));
    return mentions_any(node->operation, products)
               ? count_of(&output) * length_of(&input, input.ndim - 1)
               : 0;
}

double seconds_on_cpu(Job *job, const Node *node)
{
    static const char *const free_of_cost[] = {"Shape",   "Size",      "Reshape",  "Flatten",
                                               "Squeeze", "Unsqueeze", "Identity", NULL};
    static const char *const picking[] = {"Gather", "Slice", NULL};
    if (mentions_any(node->operation, free_of_cost))
        return 0;
    double bytes = 0, inner = 0;
    for (size_t i = 0; i < node->outputs.count; i++)
        bytes += bytes_of(job, node->outputs.at[i]);
    for (size_t i = mentions_any(node->operation, picking); i < node->inputs.count; i++)
        bytes += bytes_of(job, node->inputs.at[i]);
    for (size_t i = 0; i < node->branch_count; i++) {
        Graph branch = read_graph(job, node->branches[i]);
        for (size_t j = 0; j < branch.node_count; j++)
            inner += seconds_on_cpu(job, &branch.nodes[j]);
    }
    return bytes / CPU_BYTES + multiply_adds(job, node) / CPU_MULTIPLY_ADDS +
           inner * (node->branch_count == 1 ? LOOP_ROUNDS : 0.5);
}

double seconds_to_copy(const ValueType *type)
{
    return bytes_in(type) / BUS_BYTES;
}
