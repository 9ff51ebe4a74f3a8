#include "pack.h"

#include "backend/vulkan/spirv.h"
#include "core/device/packed_code.h"

#include <string.h>
#include <zlib.h>

enum {
    PIECE_BYTES = 1536
};

static const char *emit_deflated(Text *out, const char *name, const Text *bytes)
{
    uLongf length = compressBound(bytes->length);
    Bytef *deflated = allocate_zeroed(length);
    if (compress2(deflated, &length, (const Bytef *)bytes->data, bytes->length,
                  Z_BEST_COMPRESSION) != Z_OK)
        fail((Place){"shadergen", 0}, "cannot deflate %s", name);
    text_print(out, "static const unsigned char %s[] = {", name);
    for (size_t i = 0; i < length; i++)
        text_print(out, "%d,%s", deflated[i], i % 32 == 31 ? "\n" : "");
    text_print(out, "};\n");
    return format_string("%s, sizeof %s, %zu", name, name, bytes->length);
}

const char *pack_source(Text *out, const char *name, const char *source)
{
    Text bytes = {0};
    text_add(&bytes, source, strlen(source) + 1);
    return format_string("{%s, 0, 0, 0}", emit_deflated(out, name, &bytes));
}

static void add_number(Text *bytes, uint32_t number)
{
    for (bool goes_on = true; goes_on; number >>= 7) {
        goes_on = number >= 0x80;
        unsigned char group = (unsigned char)((number & 0x7f) | (goes_on ? 0x80 : 0));
        text_add(bytes, (const char *)&group, 1);
    }
}

static Text as_differences(const Text *module)
{
    size_t count = module->length / sizeof(uint32_t);
    const uint32_t *words = memcpy(allocate_zeroed(module->length), module->data, module->length);
    OperandHistory history = {0};
    Text bytes = {0};
    for (int at = 0; at < HEADER_WORDS; at++)
        add_number(&bytes, words[at]);
    for (const uint32_t *next = words + HEADER_WORDS; next < words + count;
         next += length_of(next)) {
        add_number(&bytes, opcode_of(next));
        add_number(&bytes, length_of(next));
        for (uint32_t position = 1; position < length_of(next); position++) {
            uint32_t *last = last_operand(&history, opcode_of(next), position);
            uint32_t step = next[position] - *last;
            add_number(&bytes, step << 1 ^ (0 - (step >> 31)));
            *last = next[position];
        }
    }
    return bytes;
}

void pack_modules(Text *out, const char *name, const Text *modules, int count,
                  const char **initializers)
{
    Text *forms = allocate_zeroed((size_t)count * sizeof *forms), stream = {0};
    for (int i = 0; i < count; i++)
        forms[i] = as_differences(&modules[i]);
    size_t pieces = forms[0].length / PIECE_BYTES + 1;
    for (size_t piece = 0; piece < pieces; piece++) {
        for (const Text *form = forms; form < forms + count; form++) {
            size_t start = form->length * piece / pieces, end = form->length * (piece + 1) / pieces;
            add_number(&stream, (uint32_t)(end - start));
            text_add(&stream, form->data + start, end - start);
        }
    }
    const char *array = emit_deflated(out, name, &stream);
    for (int i = 0; i < count; i++)
        initializers[i] = format_string("{%s, %zu, %d, %d}", array,
                                        modules[i].length / sizeof(uint32_t), i, count);
}
