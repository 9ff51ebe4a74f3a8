#include "support.h"

#include <stdarg.h>
#include <stdio.h>

PolyopDeviceProperties properties_of(PolyopDevice *device)
{
    PolyopDeviceProperties properties = {.struct_size = sizeof properties};
    assert_ok(polyop_device_properties(device, &properties));
    return properties;
}

PolyopMemoryStats memory_of(PolyopDevice *device)
{
    PolyopMemoryStats stats = {.struct_size = sizeof stats};
    assert_ok(polyop_memory_stats(device, &stats));
    return stats;
}

PolyopKernelStats kernels_of(PolyopDevice *device)
{
    PolyopKernelStats stats = {.struct_size = sizeof stats};
    assert_ok(polyop_kernel_stats(device, &stats));
    return stats;
}

Tensor make_tensor(PolyopDevice *device, DataType dtype, Shape shape, const double *values,
                   int count)
{
    Arena arena = {0};
    Array *array = array_new(&arena, dtype, shape);
    for (int64_t i = 0; i < array->count; i++)
        array->values[i] = values[i % count];
    Tensor tensor = NULL;
    PolyopStatus status = array_upload(array, device, &tensor);
    arena_release(&arena, NULL);
    assert_ok(status);
    return tensor;
}

Tensor channels_last(Tensor tensor)
{
    Shape shape = polyop_tensor_shape(tensor);
    shape.layout = LAYOUT_CHANNELS_LAST;
    Tensor view = NULL;
    assert_ok(polyop_tensor_reshape(tensor, shape, &view));
    return view;
}

static const char *fault(const char *format, ...)
{
    static _Thread_local char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

const char *status_fault(PolyopStatus got, PolyopStatus expected, const char *const *words)
{
    if (got != expected)
        return fault("got %s, expected %s: %s", polyop_status_name(got),
                     polyop_status_name(expected), got ? polyop_last_error() : "no error");
    for (; *words; words++)
        if (!strstr(polyop_last_error(), *words))
            return fault("no \"%s\" in \"%s\"", *words, polyop_last_error());
    return NULL;
}

static const char *array_fault(const Array *got, double tolerance, Shape shape,
                               const double *values, int count)
{
    if (!shape_same_dims(got->shape, shape))
        return fault("got shape %s, expected %s", shape_text(got->shape).text,
                     shape_text(shape).text);
    if (count > 1 && got->count % count)
        return fault("the test lists %d values for shape %s", count, shape_text(shape).text);
    for (int64_t i = 0; i < got->count; i++) {
        double value = got->values[i], expected = dtype_round(got->dtype, values[i % count]);
        if (value != expected && !(isnan(value) && isnan(expected)) &&
            !(fabs(value - expected) <= tolerance))
            return fault("element %lld: got %.17g, expected %.17g, tolerance %g", (long long)i,
                         value, expected, tolerance);
    }
    return NULL;
}

const char *values_fault(Tensor tensor, double tolerance, const char *shape, const double *values,
                         int count)
{
    if (!tensor)
        return "the tensor is NULL";
    Arena arena = {0};
    Array *got = NULL;
    const char *result = array_download(&arena, tensor, &got) == STATUS_SUCCESS
                             ? array_fault(got, tolerance, shape_parse(shape), values, count)
                             : polyop_last_error();
    arena_release(&arena, NULL);
    return result;
}
