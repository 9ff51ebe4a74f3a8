/* 1-D convolution over [time, batch, channels]. */
#ifndef POLYOP_ASCEND_ACLNN_CONV_TBC_H
#define POLYOP_ASCEND_ACLNN_CONV_TBC_H

#include <aclnn/acl_meta.h>

/* self [T,B,Cin], weight [K,Cin,Cout] and bias [Cout] give output [T + 2 pad - K + 1, B, Cout].
 * self, weight and output are all FLOAT or all FLOAT16, in format NCL or ND; bias is either type,
 * ND.
 *
 * cubeMathType says how FLOAT self and weight are rounded before they are multiplied; sums are
 * always float32. 0 (KEEP_DTYPE): not at all. 2 (USE_FP16): to float16. 1
 * (ALLOW_FP32_DOWN_PRECISION) and 3 (USE_HF32): to HFLOAT32, which has 11 bits of mantissa. */
POLYOP_ACL_API aclnnStatus aclnnConvTbcGetWorkspaceSize(
    const aclTensor *self, const aclTensor *weight, const aclTensor *bias, int64_t pad,
    aclTensor *output, int8_t cubeMathType, uint64_t *workspaceSize, aclOpExecutor **executor);

/* Enqueues the work. The workspace is in use until the stream has been synchronized. */
POLYOP_ACL_API aclnnStatus aclnnConvTbc(void *workspace, uint64_t workspaceSize,
                                        aclOpExecutor *executor, aclrtStream stream);

#endif
