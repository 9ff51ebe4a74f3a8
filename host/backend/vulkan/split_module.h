/* Rewrites a kernel's SPIR-V for buffers that are longer than one binding can be.
 *
 * Such a buffer is bound in parts, and each access picks its part by its index. That is slower, but
 * holds for every kernel, and needs no feature of the device but spare bindings. */
#ifndef POLYOP_VULKAN_SPLIT_MODULE_H
#define POLYOP_VULKAN_SPLIT_MODULE_H

#include "backend/backend.h"

/* A buffer's first part keeps its binding. All others follow first_spare_binding, in order. */
typedef struct {
    uint8_t parts[BACKEND_MAX_BINDINGS]; /* for each buffer; 0 means 1 */
    uint32_t part_bytes;                 /* a power of two */
    uint32_t first_spare_binding;
} Split;

Status split_module(const uint32_t *words, size_t bytes, const Split *split, Blob *rewritten,
                    Error *error);

#endif
