/* A device's compiled kernels: in memory, else on disk, else built now. */
#ifndef POLYOP_CORE_DEVICE_KERNEL_CACHE_H
#define POLYOP_CORE_DEVICE_KERNEL_CACHE_H

#include "backend/backend.h"

enum {
    KERNEL_CACHE_BUCKETS = 1024
};

typedef struct CachedKernel CachedKernel;

typedef struct {
    CachedKernel *buckets[KERNEL_CACHE_BUCKETS];
    uint64_t compiled, loaded;
} KernelCache;

typedef struct {
    char text[512];
} KernelText;

/* For logs: the name and the constants. */
KernelText kernel_text(const KernelSpec *spec);

/* The address of the spec's name and its constants identify a kernel. */
BackendKernel *kernel_cache_get(PolyopDevice *device, const KernelSpec *spec, Error *error);
void kernel_cache_clear(PolyopDevice *device);

#endif
