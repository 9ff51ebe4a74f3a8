#include "private/model.h"

#include "core/device/last_error.h"
#include "core/exec/call.h"

const ModelInterface *polyop_model_interface(int version)
{
    static const ModelInterface functions = {
        .finish = finish_as,
        .report = report_failure,
        .attend = attention_literally,
        .attend_cached = cached_attention,
        .measure = magnitude_measure,
        .convolve = fused_convolution,
        .linear = fused_linear,
        .matmul = fused_matmul,
        .project = fused_packed_linear,
        .chain = fused_chain,
        .normalize = normalize_rows,
        .activate = fused_activation,
        .reinterpret = reinterpret_bits,
        .plans = &plan_interface,
    };
    return version == PRIVATE_INTERFACE_VERSION ? &functions : NULL;
}
