/* The cache's reader gives back what was written, or nothing, whatever becomes of the file.
 *
 * An input is a count, that many edits of three bytes, and then the binary to store. With a count
 * of 0, the rest is the whole file instead. */
#include "core/device/disk_cache.h"
#include "fuzzer.h"

#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_EDITS = 4,
    EDIT_BYTES = 3,
    MAX_FILE_BYTES = 1 << 20
};

static const CacheKey key = {1, 0};
static char folder[] = "cache-XXXXXX", path[128];

static void clean_up(void)
{
    os_file_remove(path);
    rmdir(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    if (!mkdtemp(folder) || atexit(clean_up) != 0)
        abort();
    snprintf(path, sizeof path, "%s/%032x.kernel", folder, 1);
    return 0;
}

static void edit(uint8_t *file, size_t *size, const uint8_t *how)
{
    size_t place = (size_t)(how[0] | how[1] << 8) % (*size + 1);
    if (how[2] == 0)
        *size = place;
    else if (place == *size)
        file[(*size)++] = how[2];
    else
        file[place] ^= how[2];
}

/* Whether the file is still as it was written. */
static bool store_and_edit(Blob binary, const uint8_t *edits, size_t count)
{
    size_t size = 0;
    uint8_t *written =
        disk_cache_write(folder, key, binary) ? os_file_read(path, MAX_FILE_BYTES, &size) : NULL;
    uint8_t *file = malloc(size + MAX_EDITS);
    if (!written || !file)
        abort();
    memcpy(file, written, size);
    size_t edited_size = size;
    for (size_t i = 0; i < count; i++)
        edit(file, &edited_size, edits + i * EDIT_BYTES);
    bool intact = edited_size == size && memcmp(file, written, size) == 0;
    if (!os_file_replace(path, file, edited_size))
        abort();
    free(file);
    free(written);
    return intact;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t count = size ? data[0] % (MAX_EDITS + 1) : 0, start = 1 + count * EDIT_BYTES;
    if (size <= start)
        return 0;
    Blob binary = {(void *)(data + start), size - start};
    bool intact = count > 0 && store_and_edit(binary, data + 1, count);
    if (count == 0 && !os_file_replace(path, binary.data, binary.bytes))
        abort();

    Blob read = disk_cache_read(folder, key);
    /* By watching comparisons, the fuzzer can forge a whole sound file. */
    bool right = count == 0 ? !read.data || read.bytes < binary.bytes
                 : intact   ? read.data && read.bytes == binary.bytes
                            : !read.data;
    if (!right || (read.data && memcmp(read.data, data + size - read.bytes, read.bytes) != 0))
        abort();
    free(read.data);
    return 0;
}
