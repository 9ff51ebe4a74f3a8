#ifndef POLYOP_ACL_TENSOR_H
#define POLYOP_ACL_TENSOR_H

#include "acl/session.h"

struct aclTensor {
    aclDataType dtype;
    aclFormat format;
    Shape shape;
    int64_t strides[POLYOP_MAX_DIMS];
    int64_t offset;
    void *data;
};

/* Finds a FLOAT or FLOAT16 tensor's memory as it is now, and checks that the view lies inside it.
 */
aclnnStatus resolve_view(const char *function, const char *name, const aclTensor *tensor,
                         View *view);

/* Whether two indices may lead to one element. */
bool may_overlap_itself(const aclTensor *tensor);

#endif
