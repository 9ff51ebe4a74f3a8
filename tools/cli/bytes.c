#include "bytes.h"

#include "allocate.h"
#include "base/numbers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 1 << 16
};

static void discard(Bytes *bytes)
{
    free(bytes->data);
    *bytes = (Bytes){0};
}

bool read_bytes(FILE *stream, size_t most, Bytes *bytes, Explanation *why_not)
{
    *bytes = (Bytes){0};
    size_t capacity = 0;
    do {
        capacity += MIN(MAX(capacity, FIRST_CAPACITY), most - capacity);
        bytes->data = must_resize(bytes->data, (int64_t)capacity + 1, 1);
        bytes->size += fread(bytes->data + bytes->size, 1, capacity - bytes->size, stream);
    } while (bytes->size == capacity && capacity < most);
    bytes->data[bytes->size] = 0;
    if (!ferror(stream))
        return true;
    explain(why_not, "%s", strerror(errno));
    discard(bytes);
    return false;
}

bool read_file(const char *path, int limit_mib, Bytes *bytes, Explanation *why_not)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return REFUSE(why_not, "%s", strerror(errno));
    size_t limit = (size_t)limit_mib << 20;
    bool read = read_bytes(file, limit, bytes, why_not);
    fclose(file);
    if (!read || bytes->size < limit)
        return read;
    discard(bytes);
    return REFUSE(why_not, "it must be smaller than %d MiB", limit_mib);
}

uint32_t number_at(const uint8_t *data, int size, bool big_endian)
{
    uint32_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | data[big_endian ? i : size - 1 - i];
    return number;
}
