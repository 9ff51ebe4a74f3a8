#include "core/device/packed_code.h"

#include <stdlib.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_ZLIB
#define STBI_SUPPORT_ZLIB
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_FAILURE_STRINGS
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_image.h>

enum {
    SPIRV_HEADER_WORDS = 5
};

static uint32_t next_number(const unsigned char **bytes)
{
    uint32_t number = 0;
    for (int shift = 0;; shift += 7) {
        unsigned char group = *(*bytes)++;
        number |= (uint32_t)(group & 0x7f) << shift;
        if (group < 0x80)
            return number;
    }
}

static void sum_differences(const unsigned char *bytes, uint32_t *words, uint32_t count)
{
    OperandHistory history = {0};
    for (uint32_t at = 0; at < SPIRV_HEADER_WORDS && at < count; at++)
        words[at] = next_number(&bytes);
    for (uint32_t at = SPIRV_HEADER_WORDS; at < count;) {
        uint32_t opcode = next_number(&bytes), length = next_number(&bytes);
        words[at++] = length << 16 | opcode;
        for (uint32_t position = 1; position < length; position++) {
            uint32_t step = next_number(&bytes);
            words[at++] = *last_operand(&history, opcode, position) += step >> 1 ^ (0 - (step & 1));
        }
    }
}

/* Moves the module's own pieces to the start. */
static void gather_pieces(unsigned char *bytes, const PackedCode *code)
{
    const unsigned char *next = bytes, *end = bytes + code->inflated_bytes;
    for (uint32_t turn = 0; next < end; turn++) {
        uint32_t length = next_number(&next);
        if (turn % code->module_count == code->module)
            bytes = (unsigned char *)memmove(bytes, next, length) + length;
        next += length;
    }
}

Blob code_unpack(const PackedCode *code)
{
    char *inflated = calloc(code->inflated_bytes, 1);
    if (!inflated)
        return (Blob){0};
    stbi_zlib_decode_buffer(inflated, (int)code->inflated_bytes, (const char *)code->deflated,
                            (int)code->deflated_bytes);
    if (!code->spirv_words)
        return (Blob){inflated, code->inflated_bytes};
    gather_pieces((unsigned char *)inflated, code);
    Blob module = {.bytes = code->spirv_words * sizeof(uint32_t)};
    if ((module.data = malloc(module.bytes)) != NULL)
        sum_differences((const unsigned char *)inflated, module.data, code->spirv_words);
    free(inflated);
    return module;
}
