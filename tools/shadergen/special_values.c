#include "special_values.h"

#include "backend/vulkan/spirv.h"

static void add_words(Text *out, const uint32_t *words, size_t count)
{
    text_add(out, (const char *)words, count * sizeof *words);
}

Text preserve_special_values(const Text *module, uint32_t float_bits)
{
    static const char extension[24] = PRESERVE_EXTENSION; /* in whole words */
    const uint32_t *words = (const void *)module->data;
    const uint32_t *end = words + module->length / sizeof *words;
    Text out = {0};
    add_words(&out, words, HEADER_WORDS);
    bool is_declared = false;
    for (const uint32_t *in = words + HEADER_WORDS; in < end; in += length_of(in)) {
        if (!is_declared && opcode_of(in) != OP_CAPABILITY) {
            add_words(&out,
                      (uint32_t[]){2u << 16 | OP_CAPABILITY, CAPABILITY_PRESERVE,
                                   (1 + sizeof extension / 4) << 16 | OP_EXTENSION},
                      3);
            text_add(&out, extension, sizeof extension);
            is_declared = true;
        }
        add_words(&out, in, length_of(in));
        if (opcode_of(in) == OP_ENTRY_POINT)
            add_words(&out,
                      (uint32_t[]){4u << 16 | OP_EXECUTION_MODE, in[2], MODE_PRESERVE, float_bits},
                      4);
    }
    return out;
}
