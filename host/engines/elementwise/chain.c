#include "engines/elementwise/chain.h"

#include "base/numbers.h"
#include "core/exec/move.h"
#include "kernels/chain.h"

#include <stddef.h>
#include <string.h>

enum {
    MAX_COEFFICIENTS = 3 * CHAIN_MAX_STEPS,
    PROGRAM_WORDS = 5 + CHAIN_MAX_STEPS
};

_Static_assert(offsetof(ChainArgs, CHAIN_STEP_0) ==
                   offsetof(ChainArgs, CHAIN_LENGTH) + 5 * sizeof(uint32_t),
               "a program is the kernel's constants, in their order");

/* As shaders/elementwise/chain.inc reads it. */
typedef struct {
    uint32_t words[CHAIN_MAX_OPERANDS * CHAIN_LAYOUT_WORDS + 2 + 2 * MAX_COEFFICIENTS];
    size_t count;
} ChainData;

static bool is_integer(DataType dtype)
{
    return dtype_in(dtype, TYPES_INTEGER);
}

static int feature_of_binary(int kind)
{
    return kind == BINARY_DIV                          ? FEATURE_QUOTIENT
           : kind == BINARY_POW                        ? FEATURE_POWER
           : kind == BINARY_MOD || kind == BINARY_FMOD ? FEATURE_REMAINDER
                                                       : -1;
}

static uint32_t features_of(const ChainStep *step)
{
    int kind = step->kind, feature = -1;
    bool is_cast = step->operation == CHAIN_CAST;
    if (is_integer(step->type) || (is_cast && is_integer((DataType)kind))) {
        bool converts =
            is_cast &&
            ((dtype_in(step->type, TYPES_FLOATING) && dtype_width((DataType)kind) > 32) ||
             (dtype_in((DataType)kind, TYPES_FLOATING) && dtype_width(step->type) > 16));
        return 1u << FEATURE_INTEGERS | (uint32_t)converts << FEATURE_CONVERSION;
    }
    if (step->operation == CHAIN_UNARY)
        feature = kind == UNARY_SIN || kind == UNARY_COS || kind == UNARY_POWER
                      ? FEATURE_COSTLY_UNARY
                      : FEATURE_UNARY;
    else if (step->operation == CHAIN_ACTIVATION && kind >= ACTIVATION_SIGMOID)
        feature = FEATURE_SMOOTH;
    else if (step->operation == CHAIN_BINARY)
        feature = feature_of_binary(kind);
    return (feature < 0 ? 0 : 1u << feature) | (uint32_t)(dtype_width(step->type) == 16)
                                                   << FEATURE_ROUNDING;
}

static uint32_t features_of_chain(const Chain *chain)
{
    uint32_t features = chain->measure.records ? 1u << FEATURE_MEASURE : 0;
    for (int i = 0; i < chain->step_count; i++)
        features |= features_of(&chain->steps[i]);
    return features;
}

static uint32_t encoded(const ChainStep *step)
{
    uint32_t word = (uint32_t)step->operation | (uint32_t)step->kind << 3 |
                    (uint32_t)step->type << 8 | (uint32_t)step->result << 12;
    for (int i = 0; i < 3; i++)
        word |= (uint32_t)step->inputs[i] << (17 + 5 * i);
    return word;
}

static unsigned broadcasts_of(const Chain *chain, const Shape *shape)
{
    unsigned broadcasts = chain->broadcasts;
    for (int i = 0; i < chain->operand_count; i++)
        broadcasts |= (unsigned)(chain->operands[i]->count != shape_count(shape)) << i;
    return broadcasts;
}

static void write_program(const Chain *chain, const Shape *shape, int operands,
                          uint32_t program[PROGRAM_WORDS])
{
    const uint32_t head[] = {(uint32_t)chain->step_count, features_of_chain(chain),
                             (uint32_t)chain->register_count, (uint32_t)operands,
                             broadcasts_of(chain, shape)};
    memcpy(program, head, sizeof head);
    for (int i = 0; i < CHAIN_MAX_STEPS; i++)
        program[COUNT_OF(head) + (size_t)i] = i < chain->step_count ? encoded(&chain->steps[i]) : 0;
}

static void write_layout(const Call *call, Tensor operand, const Shape *shape, uint32_t *words)
{
    Walk walk = {.shape = *shape};
    walk_broadcast(&walk, 0, &operand->shape);
    WalkPlan plan = walk_plan(call, TYPE_FLOAT32, &walk);
    words[0] = MAX(plan.levels, 1);
    for (size_t level = 0; level < words[0]; level++) {
        uint32_t extent = MAX(level ? plan.extent[level] : plan.length, 1);
        words[3 * level + 1] = extent;
        words[3 * level + 2] = divisor_multiplier(extent);
        words[3 * level + 3] = plan.stride[level * WALK_OPERANDS];
    }
}

static void write_coefficients(const ChainStep *step, DataType real, ChainData *data)
{
    int count = step->operation == CHAIN_ACTIVATION ? 3
                : step->operation == CHAIN_CONSTANT ? 2
                                                    : step->operation == CHAIN_UNARY;
    for (int i = 0; i < count; i++) {
        uint64_t bits = is_integer(step->type) ? (uint64_t)step->whole >> 32 * (i % 2)
                                               : dtype_bits(real, step->coefficients[i]);
        data->words[data->count++] = (uint32_t)bits;
        if (real == TYPE_FLOAT64)
            data->words[data->count++] = (uint32_t)(bits >> 32);
    }
}

static Span upload_data(Call *call, const Chain *chain, const Shape *shape, int operands,
                        DataType real)
{
    ChainData data = {.count = (size_t)operands * CHAIN_LAYOUT_WORDS + 2};
    data.words[data.count - 2] = (uint32_t)chain->measure.record;
    for (int i = 0; i < chain->operand_count; i++)
        write_layout(call, chain->operands[i], shape, data.words + (size_t)i * CHAIN_LAYOUT_WORDS);
    for (int i = 0; i < chain->step_count; i++)
        write_coefficients(&chain->steps[i], real, &data);
    Span span = call_scratch(call, TYPE_UINT32, (int64_t)data.count);
    call_upload(call, span, data.words);
    return span;
}

static Span as_read(Span span)
{
    return span_present(span) && is_integer(span.dtype) ? span_as_bits(span) : span;
}

bool chain_take_inputs(Call *call, const Chain *chain)
{
    for (int i = 0; chain && i < chain->operand_count; i++)
        call_input(call, "an operand", chain->operands[i], TYPES_ALL);
    if (chain)
        call_optional_input(call, "records", chain->measure.records, TYPE_BIT(TYPE_UINT32));
    return call_ok(call);
}

static DataType real_of(const Chain *chain)
{
    bool is_double = false;
    for (int i = 0; i < chain->step_count; i++)
        is_double |=
            chain->steps[i].type == TYPE_FLOAT64 ||
            (chain->steps[i].operation == CHAIN_CAST && chain->steps[i].kind == TYPE_FLOAT64);
    return is_double ? TYPE_FLOAT64 : TYPE_FLOAT32;
}

void chain_run(Call *call, const Chain *chain, const Shape *shape, Span result, Span product)
{
    if (!call_ok(call) || !span_present(result))
        return;
    DataType real = real_of(chain);
    int operands = chain->operand_count + span_present(product);
    Span data = upload_data(call, chain, shape, operands, real), spans[CHAIN_MAX_OPERANDS] = {0};
    for (int i = 0; i < operands; i++)
        spans[i] = as_read(i < chain->operand_count ? span_of(chain->operands[i]) : product);
    ChainArgs arguments = {.chain_words = data,
                           .records = call_modify(call, chain->measure.records),
                           .operand0 = spans[0],
                           .operand1 = spans[1],
                           .operand2 = spans[2],
                           .operand3 = spans[3],
                           .operand4 = spans[4],
                           .operand5 = spans[5],
                           .operand6 = spans[6],
                           .operand7 = spans[7],
                           .result = as_read(result),
                           .count = (uint32_t)shape_count(shape)};
    uint32_t program[PROGRAM_WORDS];
    write_program(chain, shape, operands, program);
    memcpy((char *)&arguments + offsetof(ChainArgs, CHAIN_LENGTH), program, sizeof program);
    launch_chain(call, real, work_long_vectors(call, real, shape_count(shape)), &arguments);
}

/* A twin has no bindings to spare for a buffer that must be split, such as a padded factor. */
static bool suits_twins(const Call *call, const Chain *chain, DataType dtype, size_t longest)
{
    return longest != NO_TWINS && chain->result_type == dtype &&
           (dtype == TYPE_FLOAT32 || dtype == TYPE_FLOAT16) && real_of(chain) == TYPE_FLOAT32 &&
           chain->operand_count <= CHAIN_EPILOGUE_OPERANDS &&
           !(features_of_chain(chain) >> FEATURE_INTEGERS & 1) &&
           (longest <= call->device->info.properties.max_binding_bytes / 4 ||
            call->device->info.properties.max_bindings >= 2 * BACKEND_MAX_BINDINGS);
}

Span chain_ending_begin(Call *call, ChainEnding *ending, const Chain *chain, size_t factors,
                        Tensor *output, DataType dtype, const Shape *shape)
{
    chain_take_inputs(call, chain);
    ending->chain = chain;
    ending->shape = shape;
    ending->product = ending->result =
        call_output(call, "output", output, chain ? chain->result_type : dtype, *shape);
    if (chain && chain->result_type != dtype)
        ending->product = call_scratch(call, dtype, shape_count(shape));
    ending->is_for_twins =
        chain && call_ok(call) && span_present(ending->result) &&
        suits_twins(call, chain, dtype, MAX(factors, ending->result.range.bytes));
    if (!chain || !ending->is_for_twins)
        return ending->product;
    Span data = upload_data(call, chain, shape, chain->operand_count, TYPE_FLOAT32);
    ending->twin = (TwinArguments){.spans = {data, call_modify(call, chain->measure.records)}};
    for (int i = 0; i < chain->operand_count; i++)
        ending->twin.spans[2 + i] = span_of(chain->operands[i]);
    write_program(chain, shape, chain->operand_count, ending->twin.constants);
    return ending->product;
}

void chain_ending_finish(Call *call, const ChainEnding *ending)
{
    if (ending->chain && !ending->is_for_twins)
        chain_run(call, ending->chain, ending->shape, ending->result, ending->product);
}
