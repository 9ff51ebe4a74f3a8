/* ONNX Runtime's graphs and values, read into plain C. Lists last as long as the job. */
#ifndef POLYOP_PROVIDER_VALUES_H
#define POLYOP_PROVIDER_VALUES_H

#include "job.h"

typedef struct {
    enum ONNXType kind;
    ONNXTensorElementDataType code; /* of the tensor, or of those within; 0 if unknown */
    bool has_dtype;                 /* polyop has that type, or else a wider one that holds it */
    bool is_narrow;                 /* the second */
    DataType dtype;
    size_t rank;
    Shape shape; /* -1 for what is unknown, and as ndim for too high a rank */
    const char *dim_names[POLYOP_MAX_DIMS];
} ValueType;

/* Whether it can pass between ONNX Runtime and polyop. */
bool fits_tensor(const ValueType *type);

typedef struct {
    ValueType type; /* without names */
    void *data;
    size_t bytes;
} Elements;

Elements elements_of(Job *job, const OrtValue *value);

/* An input or output that is left out is NULL, and has the name "". */
typedef struct {
    const OrtValueInfo **at;
    size_t count;
} Values;

const char *value_name(Job *job, const OrtValueInfo *value);
ValueType value_type(Job *job, const OrtValueInfo *value);
/* NULL unless it is the same in every run. */
const OrtValue *value_constant(Job *job, const OrtValueInfo *value);

typedef struct {
    const OrtNode *handle;
    const char *name, *operation, *domain;
    Values inputs, outputs;
    Values reads; /* its inputs, and what its branches take from around them */
    const OrtGraph **branches;
    const char **branch_names;
    size_t branch_count;
} Node;

Node read_node(Job *job, const OrtNode *handle);

typedef struct {
    Node *nodes; /* each after those that it reads from */
    size_t node_count;
    Values inputs, outputs;
} Graph;

Graph read_graph(Job *job, const OrtGraph *handle);
int graph_opset(Job *job, const OrtGraph *handle);

#endif
