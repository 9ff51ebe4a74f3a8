/* For libpolyop_acl. */
#ifndef POLYOP_PRIVATE_ASCEND_H
#define POLYOP_PRIVATE_ASCEND_H

#include "private/interface.h"

/* A byte in a tensor that serves as plain memory. The caller checks that ranges lie inside it. */
typedef struct {
    Tensor memory;
    size_t offset;
} Address;

/* start is element [0,0,...], and is aligned for the type. Strides count elements. */
typedef struct {
    Address start;
    DataType dtype;
    Shape shape;
    int64_t strides[POLYOP_MAX_DIMS];
} View;

/* What float32 operands are rounded to before they are multiplied. */
typedef enum {
    ROUND_NOT,
    ROUND_TO_FLOAT16,
    ROUND_TO_HFLOAT32
} OperandRounding;

typedef struct {
    View input, weight, bias, output;
    int64_t pad;
    OperandRounding rounding;
} TbcJob;

typedef struct {
    /* These wait. */
    Status (*upload)(const char *function, Address to, const void *from, size_t bytes);
    Status (*download)(const char *function, void *to, Address from, size_t bytes);
    Status (*copy)(const char *function, Address to, Address from, size_t bytes);
    Status (*finish)(const char *function, PolyopDevice *device);

    /* Sets polyop_last_error, and returns the status. */
    Status (*report)(const char *function, Status status, const char *text);

    /* Checks the shapes, and finds how much workspace the job needs, wherever that starts. */
    Status (*plan_conv_tbc)(const char *function, PolyopDevice *device, const TbcJob *job,
                            size_t *workspace_bytes);
    /* Starts the job, and does not wait. */
    Status (*run_conv_tbc)(const char *function, PolyopDevice *device, const TbcJob *job,
                           Address workspace, size_t workspace_bytes);
} AscendInterface;

POLYOP_API const AscendInterface *polyop_ascend_interface(int version);

#endif
