#include "array.h"

#include "allocate.h"

#include <polyop/tensor.h>
#include <stdlib.h>

enum {
    DEFAULT_ROUNDINGS = 8
};

Array *array_new(Arena *arena, PolyopDataType dtype, PolyopShape shape)
{
    int64_t count = shape_count(shape);
    Array *array = must_allocate(1, sizeof *array);
    *array = (Array){.dtype = dtype,
                     .shape = shape,
                     .count = count,
                     .values = must_allocate(count, sizeof(double)),
                     .magnitudes = must_allocate(count, sizeof(double)),
                     .roundings = DEFAULT_ROUNDINGS,
                     .arena = arena,
                     .older = arena->newest};
    return arena->newest = array;
}

Array *array_result(const Array *input, PolyopShape shape)
{
    shape.layout = input->shape.layout;
    Array *result = array_new(input->arena, input->dtype, shape);
    result->any_layout = shape.ndim != input->shape.ndim;
    return result;
}

void arena_release(Arena *arena, const Array *keep)
{
    while (arena->newest != keep) {
        Array *array = arena->newest;
        arena->newest = array->older;
        free(array->values);
        free(array->magnitudes);
        free(array);
    }
}

PolyopStatus array_upload(const Array *array, PolyopDevice *device, PolyopTensor **tensor)
{
    void *data = must_allocate(array->count, dtype_bytes(array->dtype));
    for (int64_t i = 0; i < array->count; i++)
        dtype_store(array->dtype, data, i, array->values[i]);
    PolyopStatus status = polyop_tensor_create(device, array->dtype, array->shape, data, tensor);
    free(data);
    return status;
}

PolyopStatus array_download(Arena *arena, PolyopTensor *tensor, Array **array)
{
    if (!tensor)
        return STATUS_UNINITIALIZED_OBJECT;
    Array *result = array_new(arena, polyop_tensor_dtype(tensor), polyop_tensor_shape(tensor));
    size_t element_bytes = dtype_bytes(result->dtype);
    void *data = must_allocate(result->count, element_bytes);
    PolyopStatus status = polyop_tensor_read(tensor, data, (size_t)result->count * element_bytes);
    for (int64_t i = 0; i < result->count; i++)
        result->values[i] = dtype_load(result->dtype, data, i);
    free(data);
    *array = result;
    return status;
}
