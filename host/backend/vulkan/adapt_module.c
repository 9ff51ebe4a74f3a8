#include "backend/vulkan/adapt_module.h"

#include "backend/vulkan/spirv.h"

#include <stdlib.h>
#include <string.h>

enum {
    CAPABILITY_SHUFFLE = 65,
    CAPABILITY_PACKED_BYTES = 6018,
    CAPABILITY_DOT_PRODUCT = 6019,
    DECORATION_SPEC_ID = 1
};

/* What is known of one id. */
typedef struct {
    bool is_word_type, is_bool_type;
    bool is_known; /* a constant, and if it is a word or a bool, `value` is its value */
    uint32_t value;
    const uint32_t *members; /* of a known composite */
} Id;

typedef struct {
    const KernelSpec *spec;
    ModuleFeatures has, uses;
    Id *ids;
    uint32_t *out;
} Adapter;

static void emit(Adapter *adapter, uint32_t opcode, const uint32_t *operands, uint32_t count)
{
    *adapter->out++ = (count + 1) << 16 | opcode;
    memcpy(adapter->out, operands, count * sizeof *operands);
    adapter->out += count;
}

/* False for an operation that the templates do not use, or whose result is undefined. */
static bool compute(uint32_t opcode, uint32_t a, uint32_t b, uint32_t *result)
{
    switch (opcode) {
    case OP_I_ADD: *result = a + b; return true;
    case OP_I_SUB: *result = a - b; return true;
    case OP_I_MUL: *result = a * b; return true;
    case OP_U_DIV: *result = b ? a / b : 0; return b != 0;
    case OP_U_MOD: *result = b ? a % b : 0; return b != 0;
    case OP_LOGICAL_NOT: *result = !a; return true;
    case OP_LOGICAL_OR:
    case OP_BITWISE_OR: *result = a | b; return true;
    case OP_LOGICAL_AND:
    case OP_BITWISE_AND: *result = a & b; return true;
    case OP_I_EQUAL: *result = a == b; return true;
    case OP_I_NOT_EQUAL: *result = a != b; return true;
    case OP_U_GREATER_THAN: *result = a > b; return true;
    case OP_U_GREATER_THAN_EQUAL: *result = a >= b; return true;
    case OP_U_LESS_THAN: *result = a < b; return true;
    case OP_U_LESS_THAN_EQUAL: *result = a <= b; return true;
    case OP_S_LESS_THAN: *result = (int32_t)a < (int32_t)b; return true;
    case OP_SHIFT_RIGHT_LOGICAL: *result = a >> b % 32; return b < 32;
    case OP_SHIFT_LEFT_LOGICAL: *result = a << b % 32; return b < 32;
    default: return false;
    }
}

/* `in` is an OpSpecConstantOp: type, result, operation, operands. */
static Id evaluate(const Id *ids, const uint32_t *in)
{
    Id first = ids[in[4]], result = {0};
    if (!first.is_known || !(ids[in[1]].is_word_type || ids[in[1]].is_bool_type))
        return result;
    if (in[3] == OP_SELECT)
        return ids[in[first.value ? 5 : 6]];
    if (in[3] == OP_COMPOSITE_EXTRACT)
        return first.members && length_of(in) == 6 ? ids[first.members[in[5]]] : result;
    Id last = ids[in[length_of(in) - 1]];
    result.is_known = last.is_known && compute(in[3], first.value, last.value, &result.value);
    return result;
}

/* Writes a specialization constant as a plain one; false if the driver must work it out. */
static bool fold(Adapter *adapter, const uint32_t *in)
{
    Id *ids = adapter->ids, *result = &ids[in[2]];
    if (opcode_of(in) == OP_SPEC_CONSTANT_COMPOSITE) {
        for (uint32_t i = 3; i < length_of(in); i++)
            if (!ids[in[i]].is_known)
                return false;
        *result = (Id){.is_known = true, .members = in + 3};
        emit(adapter, OP_CONSTANT_COMPOSITE, in + 1, length_of(in) - 1);
        return true;
    }
    if (opcode_of(in) == OP_SPEC_CONSTANT_OP)
        *result = evaluate(ids, in);
    if (!result->is_known)
        return false;
    if (ids[in[1]].is_bool_type)
        emit(adapter, result->value ? OP_CONSTANT_TRUE : OP_CONSTANT_FALSE, in + 1, 2);
    else
        emit(adapter, OP_CONSTANT, (uint32_t[]){in[1], in[2], result->value}, 3);
    return true;
}

/* True if the instruction has been replaced or dropped. */
static bool adapt(Adapter *adapter, const uint32_t *in)
{
    Id *ids = adapter->ids;
    bool preserves = adapter->uses.preserves_float32 || adapter->uses.preserves_float64;
    switch (opcode_of(in)) {
    case OP_CAPABILITY:
        adapter->uses.shuffles |= in[1] == CAPABILITY_SHUFFLE && adapter->has.shuffles;
        return (in[1] == CAPABILITY_SHUFFLE && !adapter->has.shuffles) ||
               (in[1] == CAPABILITY_PRESERVE && !preserves) ||
               ((in[1] == CAPABILITY_PACKED_BYTES || in[1] == CAPABILITY_DOT_PRODUCT) &&
                !adapter->has.dot_products);
    case OP_EXTENSION:
        return (!preserves && strcmp((const char *)(in + 1), PRESERVE_EXTENSION) == 0) ||
               (!adapter->has.dot_products &&
                strcmp((const char *)(in + 1), "SPV_KHR_integer_dot_product") == 0);
    case OP_S_DOT: /* type, result, the two words, their format */
        if (!adapter->has.dot_products)
            emit(adapter, OP_COPY_OBJECT, in + 1, 3);
        return !adapter->has.dot_products;
    case OP_EXECUTION_MODE: return in[2] == MODE_PRESERVE && !preserves;
    case OP_DECORATE:
        if (in[2] == DECORATION_SPEC_ID)
            ids[in[1]] = (Id){.is_known = true, .value = adapter->spec->constants[in[3]].value};
        return in[2] == DECORATION_SPEC_ID;
    case OP_TYPE_BOOL: ids[in[1]].is_bool_type = true; return false;
    case OP_TYPE_INT: ids[in[1]].is_word_type = in[2] == 32; return false;
    case OP_CONSTANT_TRUE:
    case OP_CONSTANT_FALSE:
        ids[in[2]] = (Id){.is_known = true, .value = opcode_of(in) == OP_CONSTANT_TRUE};
        return false;
    case OP_CONSTANT: ids[in[2]] = (Id){.is_known = true, .value = in[3]}; return false;
    case OP_SPEC_CONSTANT:
    case OP_SPEC_CONSTANT_COMPOSITE:
    case OP_SPEC_CONSTANT_OP: return fold(adapter, in);
    case OP_GROUP_NON_UNIFORM_SHUFFLE_XOR: /* type, result, scope, value, mask */
        if (!adapter->has.shuffles)
            emit(adapter, OP_COPY_OBJECT, (uint32_t[]){in[1], in[2], in[4]}, 3);
        return !adapter->has.shuffles;
    default: return false;
    }
}

Status adapt_module(const KernelSpec *spec, ModuleFeatures *features, Blob *adapted, Error *error)
{
    const uint32_t *words = spec->spirv, *end = words + spec->spirv_bytes / sizeof *words;
    uint32_t *start = malloc(spec->spirv_bytes); /* no instruction grows */
    Adapter adapter = {spec, *features, .ids = calloc(words[HEADER_BOUND], sizeof *adapter.ids)};
    if (!start || !adapter.ids) {
        free(start);
        free(adapter.ids);
        return error_out_of_host_memory(error);
    }
    for (const uint32_t *in = words + HEADER_WORDS; in < end; in += length_of(in)) {
        if (opcode_of(in) == OP_EXECUTION_MODE && in[2] == MODE_PRESERVE) {
            adapter.uses.preserves_float32 = in[3] == 32 && features->preserves_float32;
            adapter.uses.preserves_float64 = in[3] == 64 && features->preserves_float64;
        }
    }
    memcpy(start, words, HEADER_WORDS * sizeof *words);
    adapter.out = start + HEADER_WORDS;
    for (const uint32_t *in = words + HEADER_WORDS; in < end; in += length_of(in))
        if (!adapt(&adapter, in))
            emit(&adapter, opcode_of(in), in + 1, length_of(in) - 1);
    free(adapter.ids);
    *features = adapter.uses;
    *adapted = (Blob){start, (size_t)(adapter.out - start) * sizeof *start};
    return STATUS_SUCCESS;
}
