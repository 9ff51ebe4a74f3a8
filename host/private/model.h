/* For libpolyop_onnx. */
#ifndef POLYOP_PRIVATE_MODEL_H
#define POLYOP_PRIVATE_MODEL_H

#include "ops/attention/attention.h"
#include "ops/attention/cache.h"
#include "ops/elementwise/fused.h"
#include "ops/norm/layer_norm.h"
#include "ops/quantized/packed.h"
#include "private/bits.h"
#include "private/interface.h"
#include "private/magnitude.h"
#include "private/plan.h"

typedef struct {
    Status (*finish)(const char *function, PolyopDevice *device);
    /* Sets polyop_last_error, and returns the status. */
    Status (*report)(const char *function, Status status, const char *text);

    Status (*attend)(const char *function, const LiteralAttention *job, Tensor *output);
    Status (*attend_cached)(const CachedAttention *job, Tensor *output);
    Status (*measure)(const char *function, Tensor x, Tensor records, int record, Tensor *narrowed);
    Status (*convolve)(const Fused *job, const PolyopConvOptions *options, Tensor *output);
    Status (*linear)(const Fused *job, const PolyopLinearOptions *options, Tensor *output);
    Status (*matmul)(const Fused *job, Tensor *output);
    Status (*project)(const Fused *job, const Packing *packing, Tensor *output);
    Status (*chain)(const Chain *chain, const Shape *shape, Tensor *output);
    Status (*normalize)(const RowNorm *job, Tensor *output);
    Status (*activate)(ActivationKind kind, const double coefficients[3], Tensor x, Tensor *y);
    Status (*reinterpret)(Tensor input, DataType dtype, Tensor *output);
    const PlanInterface *plans;
} ModelInterface;

POLYOP_API const ModelInterface *polyop_model_interface(int version);

#endif
