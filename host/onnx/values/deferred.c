#include "onnx/values/deferred.h"

#include <stdlib.h>
#include <string.h>

struct Deferred {
    int references;
    int64_t count;
    Sizes sizes;
    const struct Pb__Tensor *message; /* NULL if the elements are here */
    DataFolders folders;
    Tensor placed[2]; /* as float32 and as float16, for views to share */
    float elements[];
};

Deferred *deferred_retain(Deferred *deferred)
{
    if (deferred)
        deferred->references++;
    return deferred;
}

void deferred_release(Deferred *deferred)
{
    if (!deferred || --deferred->references > 0)
        return;
    polyop_tensor_release(deferred->placed[0]);
    polyop_tensor_release(deferred->placed[1]);
    free(deferred);
}

static Deferred *attach(Context *c, Value *value, bool has_elements)
{
    uint64_t bytes =
        sizeof(Deferred) + (has_elements ? (uint64_t)value_count(value) * sizeof(float) : 0);
    value->deferred = bytes <= SIZE_MAX ? malloc((size_t)bytes) : NULL;
    if (!value->deferred)
        fail(c, STATUS_ALLOC_FAILED, "out of host memory");
    *value->deferred = (Deferred){.references = 1, .count = value_count(value)};
    return value->deferred;
}

static void find_sizes(Deferred *deferred, const float *data)
{
    Sizes sizes = {0};
    for (int64_t i = 0; i < deferred->count; i++)
        sizes_add(&sizes, data[i]);
    deferred->sizes = sizes;
}

Value *value_deferred(Context *c, Shape shape, const struct Pb__Tensor *message,
                      DataFolders folders, const float *data)
{
    Value *value = value_create(c, TYPE_FLOAT32, shape, NATURAL_ORDER);
    Deferred *deferred = attach(c, value, false);
    deferred->message = message;
    deferred->folders = folders;
    find_sizes(deferred, data);
    return value;
}

void deferred_withdraw(Context *c, Value *value)
{
    if (!c->buffer || !value || !value->tensor || value->dtype != TYPE_FLOAT32)
        return;
    if (!value->deferred && !value->numbers && value_count(value) <= HOST_ELEMENTS) {
        value_numbers(c, value);
    } else if (!value->deferred && !value->numbers) {
        Deferred *deferred = attach(c, value, true);
        check(c, polyop_tensor_read(value->tensor, deferred->elements,
                                    polyop_tensor_bytes(value->tensor)));
        find_sizes(deferred, deferred->elements);
    }
    polyop_tensor_replace(&value->tensor, NULL);
}

/* To the nearest, and at a tie the even one, for a number that fits. There are too many weights for
 * dtype_bits, which takes any type and number. */
static uint16_t narrowed(float element)
{
    uint32_t bits;
    memcpy(&bits, &element, sizeof bits);
    uint32_t sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff;
    if (fabsf(element) < SMALLEST_NORMAL_HALF)
        return (uint16_t)(sign | (uint32_t)lrintf(fabsf(element) * 0x1p24f));
    size += 0xfff + (size >> 13 & 1) - ((127u - 15) << 23);
    return (uint16_t)(sign | size >> 13);
}

Tensor deferred_upload(Context *c, Deferred *deferred, DataType stored)
{
    arena_clear(c->buffer);
    const float *elements =
        deferred->message
            ? read_tensor_data(c, deferred->message, deferred->folders, c->buffer, deferred->count)
            : deferred->elements;
    uint16_t *halves =
        stored == TYPE_FLOAT16 ? ALLOCATE(c, c->buffer, uint16_t, deferred->count) : NULL;
    for (int64_t i = 0; halves && i < deferred->count; i++)
        halves[i] = narrowed(elements[i]);
    Tensor tensor = NULL;
    check(c, polyop_tensor_create(c->device, stored, shape_vector(deferred->count),
                                  halves ? (const void *)halves : elements, &tensor));
    return tensor;
}

void deferred_place(Context *c, Value *value, DataType stored)
{
    if (!value->deferred)
        return;
    Tensor *placed = &value->deferred->placed[stored == TYPE_FLOAT16];
    if (!*placed)
        *placed = polyop_tensor_keep(deferred_upload(c, value->deferred, stored));
    polyop_tensor_release(value->tensor);
    value->tensor = polyop_tensor_retain(*placed);
    deferred_release(value->deferred);
    value->deferred = NULL;
}

bool value_sizes(const Value *value, Sizes *sizes)
{
    *sizes = value->deferred ? value->deferred->sizes : (Sizes){0};
    for (int64_t i = 0; value->numbers && !value->deferred && i < value_count(value); i++)
        sizes_add(sizes, (float)value->numbers[i].real);
    return value->deferred || value->numbers;
}
