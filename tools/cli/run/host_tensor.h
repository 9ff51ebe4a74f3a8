/* A tensor in the host's memory: dense, in C order and in this machine's byte order. */
#ifndef POLYOP_CLI_RUN_HOST_TENSOR_H
#define POLYOP_CLI_RUN_HOST_TENSOR_H

#include "explanation.h"

#include <polyop/types.h>

typedef struct {
    PolyopDataType dtype;
    PolyopShape shape;
    void *data; /* from malloc */
} HostTensor;

/* All zeros. */
HostTensor host_tensor_new(PolyopDataType dtype, PolyopShape shape);
size_t host_tensor_bytes(const HostTensor *tensor);

/* Floating types are rounded to one another, and the rest convert exactly. A value beyond the new
 * type's range is refused, as is a change between the two kinds; the tensor then stays as it was.
 */
bool host_tensor_convert(HostTensor *tensor, PolyopDataType dtype, Explanation *why_not);

typedef struct {
    char text[32];
} ElementText;

/* Integers in full, and other numbers to six digits. */
ElementText host_tensor_element(const HostTensor *tensor, int64_t index);

#endif
