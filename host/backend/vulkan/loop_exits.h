/* PanVK 25 unrolls no loop whose header tests whether to go on, which is how glslc writes them all.
 * Arrays then stay indexed, and a GEMM spills. This moves each such test into a block of its own.
 */
#ifndef POLYOP_VULKAN_LOOP_EXITS_H
#define POLYOP_VULKAN_LOOP_EXITS_H

#include <stddef.h>
#include <stdint.h>

/* A new module from malloc, or NULL for want of memory. *bytes becomes its size. */
uint32_t *separate_loop_exits(const uint32_t *module, size_t *bytes);

#endif
