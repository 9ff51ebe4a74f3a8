/* Reading the tensors that a model holds, or keeps in files beside it. */
#ifndef POLYOP_ONNX_READ_TENSOR_H
#define POLYOP_ONNX_READ_TENSOR_H

#include "onnx/values/value.h"

struct Pb__Tensor;

/* Where external data may be. */
typedef struct {
    const char *folder; /* NULL: nowhere */
    /* Where the model's file really is, if it is a link; or NULL. A download cache keeps a model
     * and its data in one folder, and links to both from another. */
    const char *linked_folder;
} DataFolders;

/* The type that holds ONNX's of that number. */
bool element_type(int64_t code, DataType *dtype);
const char *element_type_name(int64_t code);
/* 0 for a value that is no type. */
int element_code(DataType dtype);

/* Its type has been checked. `buffer` is working memory, which each call clears. */
Value *read_tensor(Context *c, const struct Pb__Tensor *message, DataFolders folders,
                   Arena *buffer);

/* Its elements again, once read_tensor has accepted it. They may be in `buffer`. */
const void *read_tensor_data(Context *c, const struct Pb__Tensor *message, DataFolders folders,
                             Arena *buffer, int64_t count);

#endif
