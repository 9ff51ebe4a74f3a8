/* Building a model by calls, in ONNX's terms, and asking whether polyop has a node. This is part of
 * libpolyop_onnx. Values are joined by their names, and nodes may come in any order. Each call
 * but one copies what it is given, and on failure leaves the graph as it was. One thread at a time
 * may change a graph. */
#ifndef POLYOP_GRAPH_H
#define POLYOP_GRAPH_H

#include <polyop/onnx.h>

typedef struct PolyopGraph PolyopGraph;

/* Where ONNX wants a single number or text, give a list of one. */
typedef enum {
    POLYOP_ATTRIBUTE_INTS = 0, /* values: count of int64_t */
    POLYOP_ATTRIBUTE_FLOATS,   /* count of float */
    POLYOP_ATTRIBUTE_TEXTS,    /* count of const char * */
    POLYOP_ATTRIBUTE_TENSOR,   /* the elements of dtype and shape */
    POLYOP_ATTRIBUTE_GRAPH /* a branch or a loop's body, which may use the outer graph's names */
} PolyopAttributeKind;

typedef struct {
    const char *name;
    PolyopAttributeKind kind;
    int count;
    const void *values;
    PolyopDataType dtype;
    PolyopShape shape;
} PolyopAttribute;

typedef struct {
    size_t struct_size;         /* set to sizeof(PolyopNode) */
    const char *operation;      /* such as "Conv" */
    const char *domain;         /* NULL: ONNX's own */
    const char *name;           /* for messages; may be NULL */
    const char *const *inputs;  /* NULL or "" for one that is left out */
    const char *const *outputs; /* likewise */
    const PolyopAttribute *attributes;
    int inputs_len, outputs_len, attributes_len;
} PolyopNode;

/* opset is the version of ONNX's operators that the nodes follow. */
POLYOP_ONNX_API PolyopStatus polyop_graph_create(int opset, PolyopGraph **graph);
/* NULL is ignored. */
POLYOP_ONNX_API void polyop_graph_release(PolyopGraph *graph);

/* A dimension of -1 may vary, and with an ndim of -1 so may the rank. */
POLYOP_ONNX_API PolyopStatus polyop_graph_add_input(PolyopGraph *graph, const char *name,
                                                    PolyopDataType dtype, PolyopShape shape);
POLYOP_ONNX_API PolyopStatus polyop_graph_add_constant(PolyopGraph *graph, const char *name,
                                                       PolyopDataType dtype, PolyopShape shape,
                                                       const void *data);
POLYOP_ONNX_API PolyopStatus polyop_graph_add_node(PolyopGraph *graph, const PolyopNode *node);
POLYOP_ONNX_API PolyopStatus polyop_graph_add_output(PolyopGraph *graph, const char *name);

/* As a file declares them. Dimensions' names, which may be NULL, tell the lengths of sequences from
 * other sizes. A loop of no rounds takes its results' types and shapes from its body's outputs. */
POLYOP_ONNX_API PolyopStatus polyop_graph_declare_input(PolyopGraph *graph,
                                                        const PolyopModelPort *port);
POLYOP_ONNX_API PolyopStatus polyop_graph_declare_output(PolyopGraph *graph,
                                                         const PolyopModelPort *port);

/* A constant as a file stores it: onnx_type is ONNX's number, such as 22 for int4 with two to a
 * byte. The data is not copied, and must last until the graph is released. */
POLYOP_ONNX_API PolyopStatus polyop_graph_borrow_constant(PolyopGraph *graph, const char *name,
                                                          int onnx_type, PolyopShape shape,
                                                          const void *data, size_t bytes);

/* As polyop_model_load of the same graph in a file. The model does not need the graph. */
POLYOP_ONNX_API PolyopStatus polyop_graph_compile(const PolyopGraph *graph,
                                                  const PolyopModelOptions *options,
                                                  PolyopModel **model);

/* SUCCESS if the device can run the node on inputs of those types, one for each; else
 * NOT_SUPPORTED, with the reason in polyop_last_error. What depends on shapes or values shows only
 * in a run. */
POLYOP_ONNX_API PolyopStatus polyop_graph_supports(PolyopDevice *device, int opset,
                                                   const PolyopNode *node,
                                                   const PolyopDataType *input_types);
/* The same for a graph of a node or a few, with what its constants and its inputs' declared shapes
 * tell. Nothing runs. Branches are not tried, and may use names that nothing defines. */
POLYOP_ONNX_API PolyopStatus polyop_graph_check(PolyopDevice *device, const PolyopGraph *graph);

#endif
