#include "core/device/disk_cache.h"

#include "base/numbers.h"
#include "base/os.h"
#include "core/device/settings.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FORMAT_VERSION = 1,
    MAX_ENTRY_BYTES = 64 << 20,
    MAX_FOLDER_BYTES = 256 << 20,
    PRUNED_FOLDER_BYTES = MAX_FOLDER_BYTES / 4 * 3,
    DISK_BLOCK_BYTES = 4096,
    ABANDONED_SECONDS = 60, /* a writer that is only this slow loses no more than its entry */
    KEY_DIGITS = 32
};

#define EXTENSION ".kernel"
#define NAME_LENGTH (KEY_DIGITS + sizeof EXTENSION - 1)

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
        mix_text(&key, spec->source);
    for (int i = 0; i < spec->constant_count; i++) {
        mix_text(&key, spec->constants[i].name);
        mix(&key, &spec->constants[i].value, sizeof spec->constants[i].value);
    }
    return key;
}

static Path path_of(const char *folder, CacheKey key)
{
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%016" PRIx64 "%016" PRIx64 EXTENSION, folder,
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
    Path path = path_of(folder, key);
    char *file = os_file_read(path.text, MAX_ENTRY_BYTES, &size);
    if (file && size > sizeof(Header)) {
        size_t bytes = size - sizeof(Header);
        Header expected = header_for(key, file + sizeof(Header), bytes);
        if (memcmp(file, &expected, sizeof expected) == 0) {
            os_file_touch(path.text); /* what is in use is removed last */
            return (Blob){memmove(file, file + sizeof(Header), bytes), bytes};
        }
    }
    free(file);
    return (Blob){0};
}

typedef struct {
    char name[NAME_LENGTH + 1];
    uint64_t bytes;
    double age_seconds;
} Entry;

typedef struct {
    const char *folder;
    Entry *entries;
    size_t count, capacity;
    uint64_t bytes;
} Inventory;

static void remove_from(const char *folder, const char *name)
{
    Path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) < (int)sizeof path.text)
        os_file_remove(path.text);
}

static void add_entry(Inventory *inventory, Entry entry)
{
    if (inventory->count == inventory->capacity) {
        size_t capacity = 2 * inventory->capacity + 256;
        Entry *more = realloc(inventory->entries, capacity * sizeof *more);
        if (!more)
            return;
        inventory->entries = more;
        inventory->capacity = capacity;
    }
    inventory->entries[inventory->count++] = entry;
    inventory->bytes += entry.bytes;
}

/* The user may have chosen a folder that holds other things, so only our own names count. */
static void take_stock(const OsFile *file, void *context)
{
    Inventory *inventory = context;
    if (strspn(file->name, "0123456789abcdef") != KEY_DIGITS ||
        strncmp(file->name + KEY_DIGITS, EXTENSION, sizeof EXTENSION - 1) != 0)
        return;
    double age = fabs(file->age_seconds); /* a clock that was wrong must not keep a file for ever */
    if (file->name[NAME_LENGTH] == '.' && age > ABANDONED_SECONDS) {
        remove_from(inventory->folder, file->name);
    } else if (file->name[NAME_LENGTH] == '\0') {
        int64_t bytes = (int64_t)MIN(MAX(file->bytes, 1), (uint64_t)2 * MAX_FOLDER_BYTES);
        Entry entry = {.bytes = (uint64_t)round_up(bytes, DISK_BLOCK_BYTES), .age_seconds = age};
        memcpy(entry.name, file->name, sizeof entry.name);
        add_entry(inventory, entry);
    }
}

static int oldest_first(const void *a, const void *b)
{
    double first = ((const Entry *)a)->age_seconds, second = ((const Entry *)b)->age_seconds;
    return (first < second) - (first > second);
}

/* Needs no lock: whoever loses a file to another process compiles that kernel again. */
static void make_room(const char *folder, uint64_t bytes)
{
    Inventory inventory = {.folder = folder, .bytes = bytes};
    os_folder_visit(folder, take_stock, &inventory);
    if (inventory.entries && inventory.bytes > MAX_FOLDER_BYTES) {
        qsort(inventory.entries, inventory.count, sizeof(Entry), oldest_first);
        for (size_t i = 0; i < inventory.count && inventory.bytes > PRUNED_FOLDER_BYTES; i++) {
            remove_from(folder, inventory.entries[i].name);
            inventory.bytes -= inventory.entries[i].bytes;
        }
    }
    free(inventory.entries);
}

bool disk_cache_write(const char *folder, CacheKey key, Blob compiled)
{
    if (compiled.bytes > MAX_ENTRY_BYTES - sizeof(Header))
        return false;
    make_room(folder, sizeof(Header) + compiled.bytes);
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
