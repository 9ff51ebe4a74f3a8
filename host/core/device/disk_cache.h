/* Compiled kernels on disk, one file each. A file that is not exactly what was written for its key
 * reads as missing: drivers crash on damaged binaries. */
#ifndef POLYOP_CORE_DEVICE_DISK_CACHE_H
#define POLYOP_CORE_DEVICE_DISK_CACHE_H

#include "backend/backend.h"

typedef struct {
    uint64_t low, high;
} CacheKey;

/* A hash of the kernel's source and constants, the device, its driver and polyop's version. */
CacheKey disk_cache_key(const PolyopDeviceProperties *device, const KernelSpec *spec);

/* data is NULL if there is no sound entry. */
Blob disk_cache_read(const char *folder, CacheKey key);
/* First removes what dead writers left, and the least recently used entries if the folder is full.
 */
bool disk_cache_write(const char *folder, CacheKey key, Blob compiled);

#endif
