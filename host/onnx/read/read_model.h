/* From a file's bytes to a graph in order, with its weights on the device. */
#ifndef POLYOP_ONNX_READ_MODEL_H
#define POLYOP_ONNX_READ_MODEL_H

#include "onnx/graph/graph.h"
#include "onnx/read/read_tensor.h"

/* docs/onnx.md states these. */
enum {
    OLDEST_OPSET = 6,
    NEWEST_OPSET = 29,
    MAX_MODEL_BYTES = INT32_MAX,
    MAX_NODES = 1000000,
    MAX_ATTRIBUTES = 256, /* of a node or a function */
    MAX_NESTING = 16      /* of branches and function calls */
};

/* The kinds of attribute, by ONNX's numbers. */
enum {
    ONE_FLOAT = 1,
    ONE_INT,
    ONE_STRING,
    ONE_TENSOR,
    ONE_GRAPH,
    FLOATS,
    INTS,
    STRINGS
};

struct Pb__Model;

/* The arenas are working memory, which the caller clears whatever happens. */
typedef struct {
    const void *data;
    size_t bytes;
    const struct Pb__Model
        *built; /* in place of the data, which it would take about so many bytes of */
    DataFolders folders;
    bool is_one_node; /* it is only asked about: its branches may use names from nowhere */
    PolyopLackCallback on_lack; /* for polyop_model_check; or NULL */
    void *lack_user_data;
    Arena messages, buffer;
} ModelSource;

void read_model(Context *c, ModelSource *source, Program *program);

#endif
