#include "npy.h"

#include "base/numbers.h"
#include "bytes.h"
#include "dtype.h"
#include "npy_header.h"
#include "shape.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    START_BYTES = MAGIC_BYTES + 2, /* with the version */
    MAX_HEADER_BYTES = 1 << 20,
    DATA_ALIGNMENT = 64,
    PICKLE_OPCODE = 0x80
};

static bool read_part(FILE *stream, size_t size, const char *name, Bytes *part,
                      Explanation *why_not)
{
    if (!read_bytes(stream, size, part, why_not))
        return false;
    if (part->size == size)
        return true;
    free(part->data);
    return REFUSE(why_not, "it is cut short: its %s has %zu of %zu bytes", name, part->size, size);
}

static bool parse_start(Bytes start, int *version, Explanation *why_not)
{
    if (start.size == 0)
        return REFUSE(why_not, "it is empty");
    if (start.data[0] == 'P' && start.data[1] == 'K')
        return REFUSE(why_not, "it is a zip archive, such as .npz; save one array with numpy.save");
    if (start.data[0] == PICKLE_OPCODE)
        return REFUSE(why_not, "it is a pickle; save the array with numpy.save");
    if (memcmp(start.data, MAGIC, MIN(start.size, MAGIC_BYTES)) != 0)
        return REFUSE(why_not, "it is not a .npy file");
    if (start.size < START_BYTES)
        return REFUSE(why_not, "it is cut short before its header");
    int major = start.data[MAGIC_BYTES], minor = start.data[MAGIC_BYTES + 1];
    *version = major;
    return (major >= 1 && major <= 3 && minor == 0) ||
           REFUSE(why_not, "its version is %d.%d; it must be 1.0, 2.0 or 3.0", major, minor);
}

static bool read_header_size(FILE *stream, size_t *size, Explanation *why_not)
{
    Bytes start, length;
    int version = 0;
    if (!read_bytes(stream, START_BYTES, &start, why_not))
        return false;
    bool is_npy = parse_start(start, &version, why_not);
    free(start.data);
    if (!is_npy || !read_part(stream, version == 1 ? 2 : 4, "header's length", &length, why_not))
        return false;
    *size = number_at(length.data, (int)length.size, false);
    free(length.data);
    return *size <= MAX_HEADER_BYTES ||
           REFUSE(why_not, "its header has %zu bytes; the limit is %d", *size, MAX_HEADER_BYTES);
}

static bool read_header(FILE *stream, NpyHeader *header, Explanation *why_not)
{
    size_t size;
    Bytes text;
    if (!read_header_size(stream, &size, why_not) ||
        !read_part(stream, size, "header", &text, why_not))
        return false;
    bool parsed = npy_header_parse((const char *)text.data, header, why_not);
    free(text.data);
    return parsed;
}

static void swap_byte_order(Bytes data, size_t element_bytes)
{
    for (uint8_t *element = data.data; element < data.data + data.size; element += element_bytes) {
        for (uint8_t *low = element, *high = element + element_bytes - 1; low < high;) {
            uint8_t byte = *low;
            *low++ = *high;
            *high-- = byte;
        }
    }
}

/* In Fortran's order the first index varies fastest. */
static void reorder_from_fortran(HostTensor *tensor)
{
    Shape shape = tensor->shape;
    HostTensor ordered = host_tensor_new(tensor->dtype, shape);
    size_t size = dtype_bytes(tensor->dtype);
    for (int64_t i = 0, count = shape_count(shape); i < count; i++) {
        int64_t place = 0, rest = i;
        for (int axis = 0; axis < shape.ndim; rest /= shape.dims[axis++])
            place = place * shape.dims[axis] + rest % shape.dims[axis];
        memcpy((char *)ordered.data + place * size, (char *)tensor->data + i * size, size);
    }
    free(tensor->data);
    *tensor = ordered;
}

bool npy_read(FILE *stream, HostTensor *tensor, Explanation *why_not)
{
    NpyHeader header;
    if (!read_header(stream, &header, why_not))
        return false;
    size_t count = (size_t)shape_count(header.shape), element_bytes = dtype_bytes(header.dtype);
    if (count > PTRDIFF_MAX / element_bytes)
        return REFUSE(why_not, "it is too large for this machine's addresses");
    Bytes data;
    if (!read_part(stream, count * element_bytes, "data", &data, why_not))
        return false;

    if (header.other_byte_order)
        swap_byte_order(data, element_bytes);
    for (size_t i = 0; header.dtype == TYPE_BOOL && i < data.size; i++)
        data.data[i] = data.data[i] != 0;
    *tensor = (HostTensor){header.dtype, header.shape, data.data};
    if (header.fortran_order)
        reorder_from_fortran(tensor);
    return true;
}

bool npy_has_magic(FILE *stream)
{
    char start[sizeof MAGIC - 1];
    return memcmp(start, MAGIC, fread(start, 1, sizeof start, stream)) == 0;
}

void npy_write(FILE *stream, const HostTensor *tensor)
{
    NpyHeaderText header = npy_header_text(tensor->dtype, tensor->shape);
    int before = START_BYTES + 2;
    int size = (int)round_up(before + (int64_t)strlen(header.text) + 1, DATA_ALIGNMENT) - before;
    fprintf(stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, size % 256, size / 256, size - 1, header.text);
    fwrite(tensor->data, 1, host_tensor_bytes(tensor), stream);
}
