#include "core/device/kernel_cache.h"

#include "core/device/device.h"
#include "core/device/disk_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static Status build_from(PolyopDevice *device, const KernelSpec *spec, BuiltKernel *built,
                         Error *error)
{
    const char *folder = device->settings.cache_dir;
    CacheKey key = disk_cache_key(&device->info.properties, spec);
    Blob cached = folder[0] ? disk_cache_read(folder, key) : (Blob){0};
    Status status =
        device->backend->kernel_create(device->driver, spec, cached.data ? &cached : NULL,
                                       &built->kernel, &built->was_on_disk, error);
    free(cached.data);
    if (status || built->was_on_disk || !folder[0])
        return status;
    Blob compiled = device->backend->kernel_export(device->driver, built->kernel);
    if (compiled.data && !disk_cache_write(folder, key, compiled))
        device_log(device, POLYOP_LOG_INFO, "cannot write to the kernel cache in %s", folder);
    free(compiled.data);
    return STATUS_SUCCESS;
}

Status kernel_build(PolyopDevice *device, const CachedKernel *entry, BuiltKernel *built,
                    Error *error)
{
    double start = os_seconds();
    Blob code = code_unpack(entry->code);
    if (!code.data)
        return error_out_of_host_memory(error);
    KernelSpec spec = entry->spec;
    spec.source = code.data;
    spec.spirv = code.data;
    spec.spirv_bytes = code.bytes;
    *built = (BuiltKernel){0};
    Status status = build_from(device, &spec, built, error);
    if (status) {
        free(code.data);
        return status;
    }
    built->unpacked = code.data;
    device_log(device, POLYOP_LOG_INFO, "%s %s in %.1f ms",
               built->was_on_disk ? "loaded" : "compiled", kernel_text(&spec).text,
               1e3 * (os_seconds() - start));
    return STATUS_SUCCESS;
}

void kernel_cache_store(PolyopDevice *device, CachedKernel *entry, BuiltKernel built)
{
    if (entry->built) { /* another thread was quicker */
        device->backend->kernel_destroy(device->driver, built.kernel);
        free(built.unpacked);
        return;
    }
    entry->built = built.kernel;
    entry->unpacked = built.unpacked;
    *(built.was_on_disk ? &device->kernels.loaded : &device->kernels.compiled) += 1;
}

BackendKernel *kernel_cache_get(PolyopDevice *device, CachedKernel *entry, Error *error)
{
    BuiltKernel built;
    if (!entry->built && !kernel_build(device, entry, &built, error))
        kernel_cache_store(device, entry, built);
    return entry->built;
}

static bool is_same(const KernelSpec *a, const KernelSpec *b)
{
    bool same = a->name == b->name;
    for (int i = 0; same && i < a->constant_count; i++)
        same = a->constants[i].value == b->constants[i].value;
    return same;
}

CachedKernel *kernel_cache_find(PolyopDevice *device, const KernelSpec *spec,
                                const PackedCode *code, Error *error)
{
    uintptr_t hash = (uintptr_t)spec->name;
    for (int i = 0; i < spec->constant_count; i++)
        hash = hash * 31 + spec->constants[i].value;
    CachedKernel **bucket = &device->kernels.buckets[hash % KERNEL_CACHE_BUCKETS];
    for (CachedKernel *entry = *bucket; entry; entry = entry->next)
        if (is_same(&entry->spec, spec))
            return entry;
    CachedKernel *entry =
        malloc(sizeof *entry + (size_t)spec->constant_count * sizeof(KernelConstant));
    if (!entry) {
        error_out_of_host_memory(error);
        return NULL;
    }
    *entry = (CachedKernel){.next = *bucket, .spec = *spec, .code = code};
    entry->spec.constants = memcpy(entry->constants, spec->constants,
                                   (size_t)spec->constant_count * sizeof *spec->constants);
    return *bucket = entry;
}

void kernel_cache_clear(PolyopDevice *device)
{
    for (int i = 0; i < KERNEL_CACHE_BUCKETS; i++) {
        while (device->kernels.buckets[i]) {
            CachedKernel *entry = device->kernels.buckets[i];
            device->kernels.buckets[i] = entry->next;
            if (entry->built)
                device->backend->kernel_destroy(device->driver, entry->built);
            free(entry->unpacked);
            free(entry);
        }
    }
}
