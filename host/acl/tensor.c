#include "acl/tensor.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <stdlib.h>

/* Beyond any allocation, and small enough that sums of products of these and a dimension's length
 * can be checked in double precision. */
#define MAX_STRIDE ((int64_t)1 << 48)

aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t *stride, int64_t offset, aclFormat format,
                           const int64_t *storageDims, uint64_t storageDimsNum, void *tensorData)
{
    (void)storageDims, (void)storageDimsNum; /* the allocation itself is the bound */
    if (viewDimsNum > POLYOP_MAX_DIMS || (viewDimsNum > 0 && !viewDims)) {
        session_fail(0, __func__,
                     "viewDimsNum is %" PRIu64 "; viewDims must hold that many, at most %d",
                     viewDimsNum, POLYOP_MAX_DIMS);
        return NULL;
    }
    aclTensor *tensor = malloc(sizeof *tensor);
    if (!tensor) {
        session_fail(0, __func__, "out of host memory");
        return NULL;
    }
    *tensor = (aclTensor){dataType, format, {.ndim = (int)viewDimsNum}, {0}, offset, tensorData};
    double dense_stride = 1;
    for (int i = tensor->shape.ndim - 1; i >= 0; i--) {
        tensor->shape.dims[i] = viewDims[i];
        tensor->strides[i] =
            clamp(stride ? stride[i] : (int64_t)dense_stride, -MAX_STRIDE, MAX_STRIDE);
        dense_stride = MIN(dense_stride * (double)MAX(viewDims[i], 1), (double)MAX_STRIDE);
    }
    return tensor;
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor)
{
    free((void *)tensor);
    return ACLNN_SUCCESS;
}

aclnnStatus resolve_view(const char *function, const char *name, const aclTensor *tensor,
                         View *view)
{
    *view = (View){.dtype = tensor->dtype == ACL_FLOAT ? TYPE_FLOAT32 : TYPE_FLOAT16,
                   .shape = tensor->shape};
    double lowest = (double)tensor->offset, highest = lowest, count = 1;
    bool empty = false;
    for (int i = 0; i < tensor->shape.ndim; i++) {
        int64_t length = tensor->shape.dims[i];
        count *= (double)MAX(length, 1);
        if (length < 0 || count > INT32_MAX)
            return session_fail(ACLNN_ERR_PARAM_INVALID, function,
                                "dimension %d of %s is %" PRId64
                                "; none may be negative, and a tensor holds at most %d elements",
                                i, name, length, INT32_MAX);
        double reach = (double)(length - 1) * (double)tensor->strides[i];
        *(reach < 0 ? &lowest : &highest) += reach;
        view->strides[i] = tensor->strides[i];
        empty |= length == 0;
    }
    if (empty)
        return ACLNN_SUCCESS;
    if (!tensor->data)
        return session_fail(ACLNN_ERR_PARAM_NULLPTR, function,
                            "the data of %s is NULL; it must be a device address", name);
    if (!resolve_range(function, name, tensor->data, 0, &view->start))
        return ACLNN_ERR_PARAM_INVALID;
    size_t size = polyop_dtype_size(view->dtype),
           bytes = handle_find(HANDLE_MEMORY, tensor->data)->bytes;
    if (view->start.offset % size != 0)
        return session_fail(ACLNN_ERR_PARAM_INVALID, function,
                            "%s starts at byte %zu of its allocation; it must be a multiple of %zu",
                            name, view->start.offset, size);
    double first = (double)view->start.offset + lowest * (double)size,
           end = (double)view->start.offset + (highest + 1) * (double)size;
    if (first < 0 || end > (double)bytes)
        return session_fail(ACLNN_ERR_PARAM_INVALID, function,
                            "%s covers bytes %.0f to %.0f, past its allocation of %zu", name, first,
                            end, bytes);
    view->start.offset += (size_t)tensor->offset * size;
    return ACLNN_SUCCESS;
}

/* It cannot if each stride steps over all that the smaller ones reach. */
bool may_overlap_itself(const aclTensor *tensor)
{
    const Shape *shape = &tensor->shape;
    bool overlaps = false;
    for (int i = 0; i < shape->ndim; i++) {
        if (shape->dims[i] == 0)
            return false;
        double reach = 0;
        for (int j = 0; j < shape->ndim; j++)
            if (j != i && llabs(tensor->strides[j]) <= llabs(tensor->strides[i]))
                reach += (double)(shape->dims[j] - 1) * (double)llabs(tensor->strides[j]);
        overlaps |= shape->dims[i] > 1 && (double)llabs(tensor->strides[i]) <= reach;
    }
    return overlaps;
}
