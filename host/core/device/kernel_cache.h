/* A device's compiled kernels: in memory, else on disk, else built now. */
#ifndef POLYOP_CORE_DEVICE_KERNEL_CACHE_H
#define POLYOP_CORE_DEVICE_KERNEL_CACHE_H

#include "core/device/packed_code.h"

enum {
    KERNEL_CACHE_BUCKETS = 1024
};

typedef struct CachedKernel {
    struct CachedKernel *next;
    KernelSpec spec; /* without its code */

    const PackedCode *code;
    BackendKernel *built; /* NULL until it is needed */
    void *unpacked;       /* which the backend may read again */
    bool is_foreseen;     /* a model may need it at another length */
    KernelConstant constants[];
} CachedKernel;

typedef struct {
    CachedKernel *buckets[KERNEL_CACHE_BUCKETS];
    uint64_t compiled, loaded;
} KernelCache;

typedef struct {
    char text[2048];
} KernelText;

/* For logs: the name and the constants. */
KernelText kernel_text(const KernelSpec *spec);

/* The address of the spec's name and its constants identify a kernel. These need the device's lock.
 */
CachedKernel *kernel_cache_find(PolyopDevice *device, const KernelSpec *spec,
                                const PackedCode *code, Error *error);
/* Builds it if need be. */
BackendKernel *kernel_cache_get(PolyopDevice *device, CachedKernel *entry, Error *error);

/* The same in two steps, the first of which needs no lock. */
typedef struct {
    BackendKernel *kernel;
    void *unpacked;
    bool was_on_disk;
} BuiltKernel;
Status kernel_build(PolyopDevice *device, const CachedKernel *entry, BuiltKernel *built,
                    Error *error);
void kernel_cache_store(PolyopDevice *device, CachedKernel *entry, BuiltKernel built);

void kernel_cache_clear(PolyopDevice *device);

#endif
