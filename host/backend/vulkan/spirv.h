/* Reading a SPIR-V module's instructions. */
#ifndef POLYOP_VULKAN_SPIRV_H
#define POLYOP_VULKAN_SPIRV_H

#include <stdint.h>

enum {
    HEADER_WORDS = 5
};

static inline uint32_t opcode_of(const uint32_t *instruction)
{
    return instruction[0] & 0xffff;
}

static inline uint32_t length_of(const uint32_t *instruction)
{
    return instruction[0] >> 16;
}

#endif
