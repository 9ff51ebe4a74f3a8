/* What libpolyop offers the libraries and the command that are built with it, and nobody else. It
 * may change in any release, so it is handed only to the same version. Failures leave their message
 * in polyop_last_error, under the given function's name. */
#ifndef POLYOP_OPS_PRIVATE_INTERFACE_H
#define POLYOP_OPS_PRIVATE_INTERFACE_H

#include "core/tuning.h"
#include "ops/attention.h"
#include "ops/magnitude.h"

#include <polyop/types.h>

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

    /* As fast as the device can: multiply-adds, and a copy between float32 tensors of one shape, of
     * a multiple of 16 elements. */
    Status (*peak_arithmetic)(const char *function, PolyopDevice *device, DataType dtype);
    Status (*peak_copy)(const char *function, Tensor source, Tensor target);

    /* For models. */
    Status (*attend)(const char *function, const LiteralAttention *job, Tensor *output);
    Status (*measure)(const char *function, Tensor x, Tensor records, int record, Tensor *narrowed);

    Error (*device_advice)(PolyopBackend api);

    /* For the tuner, whose device is its own and is not NULL. The file changes only when it is
     * stored, and keeps what another tuner has stored meanwhile. With no winners left it goes. */
    const TuningFile *(*tuning)(PolyopDevice *device);
    Status (*store_tuning)(const char *function, PolyopDevice *device, const TuningWinner *winners,
                           int count);
    Status (*force)(const char *function, PolyopDevice *device, const char *choices);
    void (*listen)(PolyopDevice *device, TuningListener listener, void *context);
    const char *(*decision_name)(Decision decision);
    const char *(*tuning_state_text)(TuningState state);
} PrivateInterface;

#define PRIVATE_INTERFACE_VERSION                                                                  \
    (POLYOP_VERSION_MAJOR * 1000000 + POLYOP_VERSION_MINOR * 1000 + POLYOP_VERSION_PATCH)

/* NULL for another version. */
POLYOP_API const PrivateInterface *polyop_private_interface(int version);

#endif
