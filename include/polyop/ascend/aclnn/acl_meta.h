/* Tensors and executors of Ascend's two-phase operator API. */
#ifndef POLYOP_ASCEND_ACL_META_H
#define POLYOP_ASCEND_ACL_META_H

#include <acl/acl.h>

typedef int32_t aclnnStatus;
typedef struct aclTensor aclTensor;
typedef struct aclOpExecutor aclOpExecutor;

#define ACLNN_SUCCESS 0
#define ACLNN_ERR_PARAM_NULLPTR 161001
#define ACLNN_ERR_PARAM_INVALID 161002
#define ACLNN_ERR_RUNTIME_ERROR 361001

/* Describes device memory, which it does not own. Strides and offset count elements; NULL strides
 * are dense. The view is checked against its allocation when an operator takes it. NULL on failure.
 */
POLYOP_ACL_API aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum,
                                          aclDataType dataType, const int64_t *stride,
                                          int64_t offset, aclFormat format,
                                          const int64_t *storageDims, uint64_t storageDimsNum,
                                          void *tensorData);
POLYOP_ACL_API aclnnStatus aclDestroyTensor(const aclTensor *tensor);

/* Phase two frees its executor, unless that was made repeatable or phase two refused its arguments.
 */
POLYOP_ACL_API aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor);
POLYOP_ACL_API aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor);

#endif
