#include "core/disk_cache.h"

#include "base/os.h"
#include "core/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FORMAT_VERSION = 1,
    MAX_ENTRY_BYTES = 64 << 20
};

/* The driver's binary follows. */
typedef struct {
    char magic[8];
    uint64_t version;
    CacheKey key;
    uint64_t bytes;
    uint64_t checksum;
} Header;

typedef struct {
    char text[MAX_PATH_BYTES + 64];
} Path;

static void mix(CacheKey *key, const void *data, size_t bytes)
{
    XXH128_hash_t hash = XXH3_128bits(data, bytes);
    uint64_t both[] = {key->low, key->high, hash.low64, hash.high64};
    hash = XXH3_128bits(both, sizeof both);
    *key = (CacheKey){hash.low64, hash.high64};
}

static void mix_text(CacheKey *key, const char *text)
{
    mix(key, text, strlen(text));
}

CacheKey disk_cache_key(const PolyopDeviceProperties *device, const KernelSpec *spec)
{
    CacheKey key = {device->backend, sizeof(void *)};
    mix_text(&key, polyop_version());
    mix_text(&key, device->name);
    mix_text(&key, device->driver);
    if (device->backend == POLYOP_BACKEND_VULKAN)
        mix(&key, spec->spirv, spec->spirv_bytes);
    else
        for (int i = 0; i < spec->source_count; i++)
            mix_text(&key, spec->source[i]);
    for (int i = 0; i < spec->constant_count; i++) {
        mix_text(&key, spec->constants[i].name);
        mix(&key, &spec->constants[i].value, sizeof spec->constants[i].value);
    }
    return key;
}

static Path path_of(const char *folder, CacheKey key)
{
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%016" PRIx64 "%016" PRIx64 ".kernel", folder,
             key.high, key.low);
    return path;
}

static Header header_for(CacheKey key, const void *data, size_t bytes)
{
    return (Header){"polyopK", FORMAT_VERSION, key, bytes, XXH3_64bits(data, bytes)};
}

Blob disk_cache_read(const char *folder, CacheKey key)
{
    size_t size = 0;
    char *file = os_file_read(path_of(folder, key).text, MAX_ENTRY_BYTES, &size);
    if (file && size > sizeof(Header)) {
        size_t bytes = size - sizeof(Header);
        Header expected = header_for(key, file + sizeof(Header), bytes);
        if (memcmp(file, &expected, sizeof expected) == 0)
            return (Blob){memmove(file, file + sizeof(Header), bytes), bytes};
    }
    free(file);
    return (Blob){0};
}

bool disk_cache_write(const char *folder, CacheKey key, Blob compiled)
{
    Header header = header_for(key, compiled.data, compiled.bytes);
    char *file = malloc(sizeof header + compiled.bytes);
    if (!file)
        return false;
    memcpy(file, &header, sizeof header);
    memcpy(file + sizeof header, compiled.data, compiled.bytes);
    bool written = os_file_replace(path_of(folder, key).text, file, sizeof header + compiled.bytes);
    free(file);
    return written;
}
