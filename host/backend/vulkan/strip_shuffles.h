/* A module that declares subgroup shuffles is invalid on a device without them, even if a constant
 * keeps them from running. Taking them out spares building and shipping each such module twice. */
#ifndef POLYOP_VULKAN_STRIP_SHUFFLES_H
#define POLYOP_VULKAN_STRIP_SHUFFLES_H

#include <stddef.h>
#include <stdint.h>

/* Each shuffle becomes a copy of its operand. `stripped` has room for `bytes`; returns how many it
 * has been given. */
size_t strip_shuffles(const uint32_t *words, size_t bytes, uint32_t *stripped);

#endif
