#include "backend/vulkan/strip_shuffles.h"

#include "backend/vulkan/spirv.h"

#include <stdbool.h>
#include <string.h>

enum {
    OP_CAPABILITY = 17,
    OP_COPY_OBJECT = 83,
    OP_GROUP_NON_UNIFORM_SHUFFLE_XOR = 346,
    CAPABILITY_GROUP_NON_UNIFORM = 61,
    CAPABILITY_GROUP_NON_UNIFORM_SHUFFLE = 65
};

static bool declares_shuffles(const uint32_t *in)
{
    return opcode_of(in) == OP_CAPABILITY &&
           (in[1] == CAPABILITY_GROUP_NON_UNIFORM || in[1] == CAPABILITY_GROUP_NON_UNIFORM_SHUFFLE);
}

size_t strip_shuffles(const uint32_t *words, size_t bytes, uint32_t *stripped)
{
    uint32_t *out = stripped + HEADER_WORDS;
    memcpy(stripped, words, HEADER_WORDS * sizeof *words);
    const uint32_t *end = words + bytes / sizeof *words;
    for (const uint32_t *in = words + HEADER_WORDS; in < end; in += length_of(in)) {
        const uint32_t *kept = in;
        uint32_t copy[4] = {4 << 16 | OP_COPY_OBJECT};
        if (opcode_of(in) == OP_GROUP_NON_UNIFORM_SHUFFLE_XOR) {
            copy[1] = in[1]; /* of type, result, scope, value and mask */
            copy[2] = in[2];
            copy[3] = in[4];
            kept = copy;
        }
        if (!declares_shuffles(in)) {
            memcpy(out, kept, length_of(kept) * sizeof *out);
            out += length_of(kept);
        }
    }
    return (size_t)(out - stripped) * sizeof *out;
}
