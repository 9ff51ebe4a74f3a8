#include "core/device/kernel_cache.h"

#include "core/device/device.h"
#include "core/device/disk_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CachedKernel {
    CachedKernel *next;
    BackendKernel *kernel;
    const char *name;
    uint32_t constants[BACKEND_MAX_CONSTANTS];
};

KernelText kernel_text(const KernelSpec *spec)
{
    KernelText result;
    snprintf(result.text, sizeof result.text, "%s{", spec->name);
    for (int i = 0; i < spec->constant_count; i++) {
        size_t length = strlen(result.text);
        snprintf(result.text + length, sizeof result.text - length, "%s=%u%s",
                 spec->constants[i].name, spec->constants[i].value,
                 i + 1 < spec->constant_count ? " " : "}");
    }
    return result;
}

static bool build(PolyopDevice *device, const KernelSpec *spec, BackendKernel **kernel,
                  Error *error)
{
    double start = os_seconds();
    const char *folder = device->settings.cache_dir;
    CacheKey key = disk_cache_key(&device->info.properties, spec);
    Blob cached = folder[0] ? disk_cache_read(folder, key) : (Blob){0};
    bool used_cache = false;
    Status status = device->backend->kernel_create(
        device->driver, spec, cached.data ? &cached : NULL, kernel, &used_cache, error);
    free(cached.data);
    if (status != STATUS_SUCCESS)
        return false;
    if (!used_cache && folder[0]) {
        Blob compiled = device->backend->kernel_export(device->driver, *kernel);
        if (compiled.data && !disk_cache_write(folder, key, compiled))
            device_log(device, POLYOP_LOG_INFO, "cannot write to the kernel cache in %s", folder);
        free(compiled.data);
    }
    *(used_cache ? &device->kernels.loaded : &device->kernels.compiled) += 1;
    device_log(device, POLYOP_LOG_INFO, "%s %s in %.1f ms", used_cache ? "loaded" : "compiled",
               kernel_text(spec).text, 1e3 * (os_seconds() - start));
    return true;
}

BackendKernel *kernel_cache_get(PolyopDevice *device, const KernelSpec *spec, Error *error)
{
    CachedKernel wanted = {.name = spec->name};
    uintptr_t hash = (uintptr_t)spec->name;
    for (int i = 0; i < spec->constant_count; i++) {
        wanted.constants[i] = spec->constants[i].value;
        hash = hash * 31 + wanted.constants[i];
    }
    CachedKernel **bucket = &device->kernels.buckets[hash % KERNEL_CACHE_BUCKETS];
    for (const CachedKernel *entry = *bucket; entry; entry = entry->next)
        if (entry->name == wanted.name &&
            memcmp(entry->constants, wanted.constants, sizeof wanted.constants) == 0)
            return entry->kernel;

    CachedKernel *entry = malloc(sizeof *entry);
    if (!entry)
        error_out_of_host_memory(error);
    if (!entry || !build(device, spec, &wanted.kernel, error)) {
        free(entry);
        return NULL;
    }
    wanted.next = *bucket;
    *entry = wanted;
    *bucket = entry;
    return entry->kernel;
}

void kernel_cache_clear(PolyopDevice *device)
{
    for (int i = 0; i < KERNEL_CACHE_BUCKETS; i++) {
        while (device->kernels.buckets[i]) {
            CachedKernel *entry = device->kernels.buckets[i];
            device->kernels.buckets[i] = entry->next;
            device->backend->kernel_destroy(device->driver, entry->kernel);
            free(entry);
        }
    }
}
