#include "onnx/read/read_tensor.h"

#include "base/numbers.h"
#include "base/os.h"
#include "onnx/values/deferred.h"
#include "onnx/values/narrow.h"

#include <errno.h>
#include <inttypes.h>
#include <onnx.pb-c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STORED_EXTERNALLY = 1,
    PATH_BYTES = 4096
};

/* ONNX's types by their codes. polyop has those whose names are in base/types.h. */
static const char *const type_names[] = {"an undefined type",
                                         "float32",
                                         "uint8",
                                         "int8",
                                         "uint16",
                                         "int16",
                                         "int32",
                                         "int64",
                                         "string",
                                         "bool",
                                         "float16",
                                         "float64",
                                         "uint32",
                                         "uint64",
                                         "complex64",
                                         "complex128",
                                         "bfloat16",
                                         "float8e4m3fn",
                                         "float8e4m3fnuz",
                                         "float8e5m2",
                                         "float8e5m2fnuz",
                                         "uint4",
                                         "int4",
                                         "float4e2m1",
                                         "float8e8m0",
                                         "uint2",
                                         "int2",
                                         "float6e2m3",
                                         "float6e3m2"};

const char *element_type_name(int64_t code)
{
    return code >= 0 && code < (int64_t)COUNT_OF(type_names) ? type_names[code] : "an unknown type";
}

bool element_type(int64_t code, DataType *dtype)
{
    if (narrow_type(code)) {
        *dtype = narrow_type(code)->holder;
        return true;
    }
    int found = 0;
    while (found < TYPE_COUNT &&
           strcmp(dtype_traits((DataType)found)->name, element_type_name(code)) != 0)
        found++;
    *dtype = found < TYPE_COUNT ? (DataType)found : TYPE_FLOAT32;
    return found < TYPE_COUNT;
}

int element_code(DataType dtype)
{
    int code = COUNT_OF(type_names) - 1;
    while (code > 0 && strcmp(type_names[code], polyop_dtype_name(dtype)) != 0)
        code--;
    return code;
}

static const char *external_entry(const Pb__Tensor *message, const char *key)
{
    for (size_t i = 0; i < message->n_external_data; i++)
        if (!strcmp(message->external_data[i]->key, key))
            return message->external_data[i]->value;
    return NULL;
}

static uint64_t external_number(Context *c, const Pb__Tensor *message, const char *key,
                                uint64_t otherwise)
{
    const char *text = external_entry(message, key);
    if (!text)
        return otherwise;
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    REQUIRE(c, *text >= '0' && *text <= '9' && !*end && !errno,
            "tensor \"%s\" has the %s \"%s\"; it must be a number of bytes", message->name, key,
            text);
    return number;
}

/* By the text alone, so that the answer does not tell what exists elsewhere. */
static bool leaves_folder(const char *location)
{
    if (strspn(location, "/\\") > 0 || (location[0] && location[1] == ':'))
        return true;
    int depth = 0;
    for (const char *part = location; *part && depth >= 0;) {
        size_t length = strcspn(part, "/\\");
        if (length == 2 && !strncmp(part, "..", 2))
            depth--;
        else if (length != 1 || *part != '.')
            depth++;
        part += length + strspn(part + length, "/\\");
    }
    return depth < 0;
}

static bool is_inside(const char *resolved, const char *folder)
{
    char root[PATH_BYTES];
    if (!folder || !os_path_resolve(folder, root, sizeof root))
        return false;
    size_t length = strlen(root);
    return !strncmp(resolved, root, length) && (resolved[length] == '/' || root[length - 1] == '/');
}

static void find_file(Context *c, const Pb__Tensor *message, DataFolders folders, char *resolved)
{
    const char *name = message->name, *location = external_entry(message, "location");
    REQUIRE(c, location && *location, "tensor \"%s\" has external data, but no location", name);
    bool is_outside = leaves_folder(location);
    if (!is_outside) {
        REQUIRE(c, folders.folder,
                "tensor \"%s\" has external data in \"%s\", so a model in memory "
                "needs the option data_folder",
                name, location);
        char path[PATH_BYTES];
        size_t length = (size_t)snprintf(path, sizeof path, "%s/%s", folders.folder, location);
        REQUIRE(c, length < sizeof path && os_path_resolve(path, resolved, PATH_BYTES),
                "tensor \"%s\" has external data in \"%s\", which is not in %s", name, location,
                folders.folder);
        is_outside =
            !is_inside(resolved, folders.folder) && !is_inside(resolved, folders.linked_folder);
    }
    REQUIRE(c, !is_outside,
            "tensor \"%s\" has external data in \"%s\", which is outside the model's folder", name,
            location);
}

static const void *external_data(Context *c, const Pb__Tensor *message, DataFolders folders,
                                 Arena *buffer, uint64_t bytes)
{
    char path[PATH_BYTES];
    find_file(c, message, folders, path);
    uint64_t offset = external_number(c, message, "offset", 0), size = 0;
    uint64_t length = external_number(c, message, "length", bytes);
    REQUIRE(c, length == bytes,
            "tensor \"%s\" has %" PRIu64 " bytes of external data; its shape needs %" PRIu64,
            message->name, length, bytes);
    REQUIRE(c, os_file_size(path, &size), "tensor \"%s\" has external data in %s, which is no file",
            message->name, path);
    REQUIRE(c, offset <= size && bytes <= size - offset,
            "tensor \"%s\" needs %" PRIu64 " bytes from %" PRIu64 " on, but %s has only %" PRIu64,
            message->name, bytes, offset, path, size);
    void *data = allocate(c, buffer, bytes > SIZE_MAX ? SIZE_MAX : (size_t)bytes, 1);
    REQUIRE(c, os_file_read_part(path, offset, (size_t)bytes, data), "%s cannot be read", path);
    return data;
}

/* A list of numbers, of which each holds one element in its low bytes. */
static const void *listed_data(Context *c, const Pb__Tensor *message, DataType dtype, Arena *buffer,
                               size_t count)
{
    struct {
        const void *at;
        size_t count, width;
    } list = {message->int32_data, message->n_int32_data, 4};
    if (dtype == TYPE_FLOAT32)
        list.at = message->float_data, list.count = message->n_float_data;
    else if (dtype == TYPE_FLOAT64)
        list.at = message->double_data, list.count = message->n_double_data, list.width = 8;
    else if (dtype == TYPE_INT64)
        list.at = message->int64_data, list.count = message->n_int64_data, list.width = 8;
    else if (dtype == TYPE_UINT32 || dtype == TYPE_UINT64)
        list.at = message->uint64_data, list.count = message->n_uint64_data, list.width = 8;
    REQUIRE(c, list.count == count, "tensor \"%s\" has %zu elements; its shape needs %zu",
            message->name, list.count, count);
    size_t size = polyop_dtype_size(dtype);
    if (size == list.width)
        return list.at;
    char *data = allocate(c, buffer, count, size);
    for (size_t i = 0; i < count; i++)
        memcpy(data + i * size, (const char *)list.at + i * list.width, size);
    return data;
}

static const void *stored_data(Context *c, const Pb__Tensor *message, DataFolders folders,
                               Arena *buffer, DataType dtype, int64_t count)
{
    uint64_t bytes = (uint64_t)count * polyop_dtype_size(dtype);
    if (message->data_location == STORED_EXTERNALLY)
        return external_data(c, message, folders, buffer, bytes);
    if (message->raw_data.len == 0)
        return listed_data(c, message, dtype, buffer, (size_t)count);
    REQUIRE(c, message->raw_data.len == bytes,
            "tensor \"%s\" has %zu bytes; its shape needs %" PRIu64, message->name,
            message->raw_data.len, bytes);
    return message->raw_data.data;
}

/* Fields follow each other from the low bits on. But a list has each of 6 bits by itself. */
static const void *widened_data(Context *c, const Pb__Tensor *message, DataFolders folders,
                                Arena *buffer, const Narrow *type, int64_t count)
{
    int64_t stride = type->bits == 6 && message->n_int32_data > 0 ? 8 : type->bits;
    const uint8_t *bytes =
        stored_data(c, message, folders, buffer, TYPE_UINT8, ceil_div(count * stride, 8));
    size_t size = polyop_dtype_size(type->holder);
    char table[256][sizeof(float)], *data = allocate(c, buffer, (size_t)count, size);
    for (unsigned bits = 0; bits < 1u << type->bits; bits++)
        number_store(type->holder, number_from_real(type->holder, narrow_decode(type, bits)),
                     table[bits]);
    for (int64_t i = 0, bit = 0; i < count; i++, bit += stride) {
        unsigned both = bytes[bit / 8] | (unsigned)bytes[(bit + stride - 1) / 8] << 8;
        memcpy(data + (size_t)i * size, table[both >> bit % 8 & ((1u << type->bits) - 1)], size);
    }
    return data;
}

const void *read_tensor_data(Context *c, const Pb__Tensor *message, DataFolders folders,
                             Arena *buffer, int64_t count)
{
    DataType dtype;
    element_type(message->data_type, &dtype);
    const Narrow *narrow = narrow_type(message->data_type);
    return narrow ? widened_data(c, message, folders, buffer, narrow, count)
                  : stored_data(c, message, folders, buffer, dtype, count);
}

Value *read_tensor(Context *c, const Pb__Tensor *message, DataFolders folders, Arena *buffer)
{
    DataType dtype;
    Error error;
    element_type(message->data_type, &dtype);
    if (message->n_dims > POLYOP_MAX_DIMS)
        UNSUPPORTED(c, "tensor \"%s\" has %zu dimensions; the limit is %d", message->name,
                    message->n_dims, POLYOP_MAX_DIMS);
    Shape shape = {.ndim = (int)message->n_dims};
    for (int i = 0; i < shape.ndim; i++)
        shape.dims[i] = message->dims[i];
    if (shape_validate(&shape, &error))
        fail(c, error.status, "tensor \"%s\": %s", message->name, error.text);

    arena_clear(buffer);
    const void *data = read_tensor_data(c, message, folders, buffer, shape_count(&shape));
    if (c->buffer && dtype == TYPE_FLOAT32 && shape_count(&shape) > HOST_ELEMENTS)
        return value_deferred(c, shape, message, folders, data);
    return value_from_data(c, dtype, shape, data);
}
