#include "host_tensor.h"

#include "allocate.h"
#include "dtype.h"
#include "shape.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

HostTensor host_tensor_new(DataType dtype, Shape shape)
{
    return (HostTensor){dtype, shape, must_allocate(shape_count(shape), dtype_bytes(dtype))};
}

size_t host_tensor_bytes(const HostTensor *tensor)
{
    return (size_t)shape_count(tensor->shape) * dtype_bytes(tensor->dtype);
}

static bool is_long_integer(DataType dtype)
{
    return dtype == TYPE_INT64 || dtype == TYPE_UINT64;
}

/* False if the new type cannot hold it. */
static bool convert_element(const HostTensor *from, HostTensor *to, int64_t index)
{
    /* A double would round these. */
    if (is_long_integer(from->dtype) && is_long_integer(to->dtype)) {
        uint64_t bits = ((const uint64_t *)from->data)[index];
        ((uint64_t *)to->data)[index] = bits;
        return bits <= INT64_MAX;
    }
    double value = dtype_load(from->dtype, from->data, index);
    dtype_store(to->dtype, to->data, index, value);
    double stored = dtype_load(to->dtype, to->data, index);
    return dtype_is_floating(to->dtype) ? isinf(value) || !isinf(stored) : stored == value;
}

bool host_tensor_convert(HostTensor *tensor, DataType dtype, Explanation *why_not)
{
    if (tensor->dtype == dtype)
        return true;
    if (dtype_is_floating(tensor->dtype) != dtype_is_floating(dtype))
        return REFUSE(why_not, "%s is not converted to %s", polyop_dtype_name(tensor->dtype),
                      polyop_dtype_name(dtype));
    HostTensor converted = host_tensor_new(dtype, tensor->shape);
    for (int64_t i = 0, count = shape_count(tensor->shape); i < count; i++) {
        if (!convert_element(tensor, &converted, i)) {
            free(converted.data);
            return REFUSE(why_not, "element %" PRId64 " is %s, which %s cannot hold", i,
                          host_tensor_element(tensor, i).text, polyop_dtype_name(dtype));
        }
    }
    free(tensor->data);
    *tensor = converted;
    return true;
}

ElementText host_tensor_element(const HostTensor *tensor, int64_t index)
{
    ElementText element;
    if (tensor->dtype == TYPE_INT64)
        snprintf(element.text, sizeof element.text, "%" PRId64, ((int64_t *)tensor->data)[index]);
    else if (tensor->dtype == TYPE_UINT64)
        snprintf(element.text, sizeof element.text, "%" PRIu64, ((uint64_t *)tensor->data)[index]);
    else
        snprintf(element.text, sizeof element.text, "%.*g",
                 dtype_is_floating(tensor->dtype) ? 6 : 10,
                 dtype_load(tensor->dtype, tensor->data, index));
    return element;
}
