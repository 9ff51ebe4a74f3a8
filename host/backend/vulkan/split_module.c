/* The prelude reaches a buffer only as `variable.array[index]`: an access chain, which one load,
 * store or atomic operation uses. That pair becomes a call of a new function, which switches on the
 * part. So the kernel's own control flow stays as it is. */
#include "backend/vulkan/split_module.h"

#include "backend/vulkan/spirv.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum {
    DECORATION_ARRAY_STRIDE = 6,
    DECORATION_BINDING = 33,
    MAX_VALUES = 2,
    MAX_SIGNATURES = 32
};

typedef struct {
    uint32_t *words;
    size_t count, capacity;
    bool failed;
} Section;

/* What is known of one id. */
typedef struct {
    const uint32_t *chain; /* the instruction, if it is a chain into a split buffer */
    uint32_t inner;        /* a variable's type, a pointer's pointee, or a struct's first member */
    uint32_t stride;
    uint32_t parts, second_part, second_binding; /* of a split buffer's variable */
} Id;

typedef struct {
    uint32_t type, result, value, value_count;
} Signature;

typedef struct {
    const Split *split;
    Id *ids;
    uint32_t next_id, void_type, uint_type;
    Section globals, functions, accessors;
    Signature signatures[MAX_SIGNATURES];
    int signature_count;
    bool is_unexpected;
} Rewriter;

static void append(Section *section, const uint32_t *words, size_t count)
{
    if (section->count + count > section->capacity && !section->failed) {
        size_t capacity = 2 * (section->count + count);
        uint32_t *grown = realloc(section->words, capacity * sizeof *grown);
        section->failed = !grown;
        if (grown)
            *section = (Section){grown, section->count, capacity, false};
    }
    if (section->failed || count == 0)
        return;
    memcpy(section->words + section->count, words, count * sizeof *words);
    section->count += count;
}

static void begin(Section *section, uint32_t opcode, size_t operands)
{
    append(section, &(uint32_t){(uint32_t)(operands + 1) << 16 | opcode}, 1);
}

#define APPEND(section, ...)                                                                       \
    append(section, (uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})))
/* The operands are evaluated once: all but one of their uses are under sizeof. */
#define EMIT(section, opcode, ...)                                                                 \
    (begin(section, opcode, COUNT_OF(((uint32_t[]){__VA_ARGS__}))), APPEND(section, __VA_ARGS__))

static uint32_t new_ids(Rewriter *rewriter, uint32_t count)
{
    rewriter->next_id += count;
    return rewriter->next_id - count;
}

static void note_binding(Rewriter *rewriter, Id *variable, uint32_t binding)
{
    const Split *split = rewriter->split;
    if (binding >= BACKEND_MAX_BINDINGS || split->parts[binding] <= 1)
        return;
    variable->parts = split->parts[binding];
    variable->second_part = new_ids(rewriter, variable->parts - 1);
    variable->second_binding = split->first_spare_binding;
    for (uint32_t i = 0; i < binding; i++)
        variable->second_binding += MAX(split->parts[i], 1) - 1u;
}

static void survey(Rewriter *rewriter, const uint32_t *in)
{
    uint32_t opcode = opcode_of(in);
    if (opcode == OP_DECORATE && in[2] == DECORATION_BINDING)
        note_binding(rewriter, &rewriter->ids[in[1]], in[3]);
    else if (opcode == OP_DECORATE && in[2] == DECORATION_ARRAY_STRIDE)
        rewriter->ids[in[1]].stride = in[3];
    else if (opcode == OP_TYPE_VOID)
        rewriter->void_type = in[1];
    else if (opcode == OP_TYPE_INT && in[2] == 32 && in[3] == 0)
        rewriter->uint_type = in[1];
    else if (opcode == OP_TYPE_STRUCT || opcode == OP_TYPE_POINTER)
        rewriter->ids[in[1]].inner = in[opcode == OP_TYPE_STRUCT ? 2 : 3];
    else if (opcode == OP_VARIABLE)
        rewriter->ids[in[2]].inner = in[1];
}

/* A split buffer's variable and decorations are repeated for each further part. */
static void copy_global(Rewriter *rewriter, const uint32_t *in)
{
    Section *out = &rewriter->globals;
    append(out, in, length_of(in));
    bool decorates = opcode_of(in) == OP_DECORATE;
    if (!decorates && opcode_of(in) != OP_VARIABLE)
        return;
    uint32_t id_word = decorates ? 1 : 2;
    const Id *variable = &rewriter->ids[in[id_word]];
    for (uint32_t i = 0; i + 1 < variable->parts; i++) {
        append(out, in, length_of(in));
        if (out->failed)
            return;
        uint32_t *copy = out->words + out->count - length_of(in);
        copy[id_word] = variable->second_part + i;
        if (decorates && in[2] == DECORATION_BINDING)
            copy[3] = variable->second_binding + i;
    }
}

/* A load, store or atomic operation. Its values, of the element's type, are its last operands. */
typedef struct {
    const uint32_t *instruction, *chain;
    uint32_t pointer_word, value_count;
    uint32_t element_type, result_type;
    uint32_t element_bytes;
    uint32_t value_type; /* a function cannot take 16 bits, which are only ever stored */
} Use;

static bool find_use(const Rewriter *rewriter, const uint32_t *in, Use *use)
{
    uint32_t opcode = opcode_of(in);
    *use = (Use){.instruction = in, .pointer_word = opcode == OP_STORE ? 1 : 3, .value_count = 1};
    if (opcode == OP_LOAD)
        use->value_count = 0;
    else if (opcode == OP_ATOMIC_COMPARE_EXCHANGE)
        use->value_count = 2;
    else if (opcode != OP_STORE && opcode != OP_ATOMIC_EXCHANGE &&
             (opcode < OP_ATOMIC_I_ADD || opcode > OP_ATOMIC_XOR))
        return false;
    const Id *ids = rewriter->ids;
    use->chain = ids[in[use->pointer_word]].chain;
    if (!use->chain)
        return false;
    uint32_t block = ids[ids[use->chain[3]].inner].inner;
    use->element_type = ids[use->chain[1]].inner;
    use->element_bytes = ids[ids[block].inner].stride;
    use->value_type = use->element_bytes == 2 ? rewriter->uint_type : use->element_type;
    use->result_type = opcode == OP_STORE ? rewriter->void_type : use->element_type;
    return true;
}

/* Of (part, index, values...). SPIR-V allows no type twice. */
static uint32_t accessor_type(Rewriter *rewriter, const Use *use)
{
    Signature wanted = {0, use->result_type, use->value_type, use->value_count};
    for (int i = 0; i < rewriter->signature_count; i++) {
        wanted.type = rewriter->signatures[i].type;
        if (memcmp(&wanted, &rewriter->signatures[i], sizeof wanted) == 0)
            return wanted.type;
    }
    wanted.type = new_ids(rewriter, 1);
    rewriter->is_unexpected |= rewriter->signature_count == MAX_SIGNATURES;
    if (!rewriter->is_unexpected)
        rewriter->signatures[rewriter->signature_count++] = wanted;
    begin(&rewriter->globals, OP_TYPE_FUNCTION, 4 + use->value_count);
    APPEND(&rewriter->globals, wanted.type, wanted.result, rewriter->uint_type,
           rewriter->uint_type);
    for (uint32_t i = 0; i < use->value_count; i++)
        APPEND(&rewriter->globals, wanted.value);
    return wanted.type;
}

static uint32_t converted(Rewriter *rewriter, Section *out, uint32_t value, uint32_t from,
                          uint32_t to)
{
    if (from == to)
        return value;
    uint32_t result = new_ids(rewriter, 1);
    EMIT(out, OP_U_CONVERT, to, result, value);
    return result;
}

/* The instruction on one part. index is followed by the ids of the values. */
static void emit_case(Rewriter *rewriter, const Use *use, uint32_t variable, uint32_t index)
{
    Section *out = &rewriter->accessors;
    const uint32_t *in = use->instruction;
    uint32_t pointer = new_ids(rewriter, 2), result = pointer + 1;
    bool stores = opcode_of(in) == OP_STORE;
    EMIT(out, OP_ACCESS_CHAIN, use->chain[1], pointer, variable, use->chain[4], index);
    uint32_t values[MAX_VALUES] = {
        converted(rewriter, out, index + 1, use->value_type, use->element_type), index + 2};
    append(out, in, 1);
    if (!stores)
        APPEND(out, in[1], result);
    APPEND(out, pointer);
    append(out, in + use->pointer_word + 1,
           length_of(in) - use->pointer_word - 1 - use->value_count);
    append(out, values, use->value_count);
    if (stores)
        begin(out, OP_RETURN, 0);
    else
        EMIT(out, OP_RETURN_VALUE, result);
}

static uint32_t emit_accessor(Rewriter *rewriter, const Use *use)
{
    Section *out = &rewriter->accessors;
    const Id *variable = &rewriter->ids[use->chain[3]];
    uint32_t function = new_ids(rewriter, 3), entry = function + 1, merge = function + 2;
    uint32_t part = new_ids(rewriter, 2 + MAX_VALUES), cases = new_ids(rewriter, variable->parts);
    uint32_t type = accessor_type(rewriter, use);
    EMIT(out, OP_FUNCTION, use->result_type, function, 0, type);
    for (uint32_t i = 0; i < 2 + use->value_count; i++)
        EMIT(out, OP_FUNCTION_PARAMETER, i < 2 ? rewriter->uint_type : use->value_type, part + i);
    EMIT(out, OP_LABEL, entry);
    EMIT(out, OP_SELECTION_MERGE, merge, 0);
    begin(out, OP_SWITCH, 2 * (size_t)variable->parts);
    APPEND(out, part, cases);
    for (uint32_t i = 1; i < variable->parts; i++)
        APPEND(out, i, cases + i);
    for (uint32_t i = 0; i < variable->parts; i++) {
        EMIT(out, OP_LABEL, cases + i);
        emit_case(rewriter, use, i == 0 ? use->chain[3] : variable->second_part + i - 1, part + 1);
    }
    EMIT(out, OP_LABEL, merge);
    begin(out, OP_UNREACHABLE, 0);
    begin(out, OP_FUNCTION_END, 0);
    return function;
}

static void emit_call(Rewriter *rewriter, const Use *use)
{
    const uint32_t *in = use->instruction;
    uint32_t bits = 0;
    while (bits < 31 && rewriter->split->part_bytes >> bits > use->element_bytes)
        bits++;
    uint32_t shift = new_ids(rewriter, 5), mask = shift + 1, part = shift + 2, index = shift + 3;
    uint32_t result = opcode_of(in) == OP_STORE ? shift + 4 : in[2], word = rewriter->uint_type;
    uint32_t accessor = emit_accessor(rewriter, use);
    EMIT(&rewriter->globals, OP_CONSTANT, word, shift, bits);
    EMIT(&rewriter->globals, OP_CONSTANT, word, mask, (1u << bits) - 1);
    Section *out = &rewriter->functions;
    EMIT(out, OP_SHIFT_RIGHT_LOGICAL, word, part, use->chain[5], shift);
    EMIT(out, OP_BITWISE_AND, word, index, use->chain[5], mask);
    uint32_t values[MAX_VALUES] = {0};
    for (uint32_t i = 0; i < use->value_count; i++)
        values[i] = converted(rewriter, out, in[length_of(in) - use->value_count + i],
                              use->element_type, use->value_type);
    begin(out, OP_FUNCTION_CALL, 5 + use->value_count);
    APPEND(out, use->result_type, result, accessor, part, index);
    append(out, values, use->value_count);
}

static void rewrite_code(Rewriter *rewriter, const uint32_t *in)
{
    Use use;
    if (opcode_of(in) == OP_ACCESS_CHAIN && rewriter->ids[in[3]].parts) {
        rewriter->is_unexpected |= length_of(in) != 6;
        rewriter->ids[in[2]].chain = length_of(in) == 6 ? in : NULL;
    } else if (find_use(rewriter, in, &use)) {
        rewriter->is_unexpected |= opcode_of(in) == OP_STORE && length_of(in) != 3;
        emit_call(rewriter, &use);
    } else {
        append(&rewriter->functions, in, length_of(in));
    }
}

Status split_module(const uint32_t *words, size_t bytes, const Split *split, Blob *rewritten,
                    Error *error)
{
    Rewriter rewriter = {.split = split, .next_id = words[HEADER_BOUND]};
    rewriter.ids = calloc(rewriter.next_id, sizeof *rewriter.ids);
    if (!rewriter.ids)
        return error_out_of_host_memory(error);
    const uint32_t *end = words + bytes / sizeof *words, *code = words + HEADER_WORDS;
    for (; opcode_of(code) != OP_FUNCTION; code += length_of(code))
        survey(&rewriter, code);
    Section *whole = &rewriter.globals;
    append(whole, words, HEADER_WORDS);
    for (const uint32_t *in = words + HEADER_WORDS; in < end; in += length_of(in))
        (in < code ? copy_global : rewrite_code)(&rewriter, in);
    append(whole, rewriter.functions.words, rewriter.functions.count);
    append(whole, rewriter.accessors.words, rewriter.accessors.count);
    free(rewriter.ids);
    free(rewriter.functions.words);
    free(rewriter.accessors.words);

    bool failed = whole->failed || rewriter.functions.failed || rewriter.accessors.failed;
    if (failed || rewriter.is_unexpected) {
        free(whole->words);
        return failed ? error_out_of_host_memory(error)
                      : error_set(error, STATUS_INTERNAL_ERROR,
                                  "it reaches a buffer in a way that cannot be split");
    }
    whole->words[HEADER_BOUND] = rewriter.next_id;
    *rewritten = (Blob){whole->words, whole->count * sizeof *words};
    return STATUS_SUCCESS;
}
