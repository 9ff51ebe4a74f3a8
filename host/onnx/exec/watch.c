#include "onnx/exec/watch.h"

#include "onnx/graph/precision.h"
#include "onnx/values/deferred.h"
#include "onnx/values/formula.h"

#include <string.h>

enum {
    MAX_KEPT_WIDENED_ELEMENTS = 64 << 10 /* a larger weight is widened anew for each run */
};

typedef enum {
    UNSEEN,
    SEEN_WIDE,
    SEEN_HALF
} Sighting;

typedef struct {
    Sighting sighting;
    bool is_on_device;
    Sizes sizes;
} Record;

struct Watch {
    bool is_survey;
    Tensor on_device;
    Record records[]; /* by SlotPrecision's number */
};

size_t watch_bytes(const Program *program)
{
    return sizeof(Watch) + ((size_t)program->record_count + 1) * sizeof(Record);
}

Tensor *watch_tensor(Watch *watch)
{
    return &watch->on_device;
}

void watch_begin(Context *c, const Program *program, bool is_survey)
{
    size_t count = (size_t)program->record_count + 1;
    c->watch = allocate(c, &c->scratch, 1, watch_bytes(program));
    c->watch->is_survey = is_survey;
    MagnitudeRecord *blank = SCRATCH(c, MagnitudeRecord, count);
    check(c, polyop_tensor_create(c->device, TYPE_UINT32, shape_vector(2 * (int64_t)count), blank,
                                  &c->watch->on_device));
}

bool watch_is_survey(const Context *c)
{
    return c->watch && c->watch->is_survey;
}

void watch_enter(Context *c, const NodePrecision *precision, const Node *first)
{
    const Slot *moved = precision->is_as_input ? node_input(first, 0) : NULL;
    c->float16 = moved ? is_stored_as_half(moved->value) && !moved->value->numbers
                       : precision->is_half && !watch_is_survey(c);
}

/* With `narrowed`, the same pass over a value on the device also gives its half form. */
static void measure(Context *c, const Slot *slot, Tensor *narrowed)
{
    Value *value = slot->value;
    Record *record = &c->watch->records[slot->precision.record];
    if (value_count(value) > 0)
        record->sighting = is_stored_as_half(value) && !value->numbers ? SEEN_HALF : SEEN_WIDE;
    record->is_on_device = !value_sizes(value, &record->sizes);
    if (record->is_on_device)
        check(c, c->library->measure("measuring", tensor_as_it_lies(c, value), c->watch->on_device,
                                     slot->precision.record, narrowed));
}

static bool awaits_measuring(const Context *c, const Slot *slot)
{
    const Value *value = slot->value;
    return value->dtype == TYPE_FLOAT32 && !value->items && slot->precision.record &&
           !(value->formula && value->formula->measure.records) &&
           c->watch->records[slot->precision.record].sighting == UNSEEN;
}

void watch_results(Context *c, const NodePrecision *precision, const Node *last)
{
    for (int i = 0; precision->is_half && precision->can_overflow && i < last->output_count; i++)
        if (last->outputs[i] && last->outputs[i]->value && awaits_measuring(c, last->outputs[i]))
            measure(c, last->outputs[i], NULL);
}

Measure watch_delegate(Context *c, const Slot *slot, DataType dtype, DataType stored)
{
    int number = c->watch && slot ? slot->precision.record : 0;
    if (!number || dtype != TYPE_FLOAT32 || stored != TYPE_FLOAT16 ||
        c->watch->records[number].sighting != UNSEEN)
        return (Measure){0};
    c->watch->records[number] = (Record){.sighting = SEEN_HALF, .is_on_device = true};
    return (Measure){c->watch->on_device, number};
}

static bool step_can_overflow(const Step *step)
{
    bool can = false;
    for (int i = 0; i < step->node_count; i++)
        can |= step->nodes[i]->precision.can_overflow;
    return can;
}

void watch_fused_results(Context *c, const Node *node)
{
    if (!c->watch)
        return;
    for (int i = 0; i < node->output_count; i++) {
        const Slot *slot = node->outputs[i];
        Formula *formula = slot && slot->value ? slot->value->formula : NULL;
        if (!formula || formula->measure.records || !step_can_overflow(node->step))
            continue;
        formula->measure = watch_delegate(c, slot, slot->value->dtype, formula->stored);
        /* The node's own product, before its bias. */
        Formula *product = formula->rests_on ? formula->rests_on->formula : NULL;
        if (product && !product->measure.records)
            product->measure = formula->measure;
    }
    watch_results(c, &node->precision, node);
}

/* `converted` may be NULL. */
static Value *twin_of(Context *c, Value *value, Tensor converted)
{
    bool widens = is_stored_as_half(value);
    bool is_kept = !(value->is_weight && widens && value_count(value) > MAX_KEPT_WIDENED_ELEMENTS);
    bool was_paused = context_pause(c, c->is_paused || (value->is_lasting && is_kept));
    Value *twin;
    if (value->numbers) {
        twin = value_on_host(c, value->dtype, value->shape);
        memcpy(twin->numbers, value->numbers, (size_t)value_count(value) * sizeof(Number));
    } else {
        if (!converted)
            check(c, polyop_cast(tensor_as_it_lies(c, value), widens ? TYPE_FLOAT32 : TYPE_FLOAT16,
                                 &converted));
        twin = value_like(c, converted, value);
    }
    value_set_tall(c, twin, value->tall);
    twin->is_weight = value->is_weight;
    twin->is_lasting = value->is_lasting && is_kept;
    if (is_kept)
        value->twin = value_retain(twin);
    context_pause(c, was_paused);
    return twin;
}

Value *value_stored_wide(Context *c, Value *value)
{
    return !is_stored_as_half(value) ? value : value->twin ? value->twin : twin_of(c, value, NULL);
}

Value *watch_read(Context *c, const Slot *slot, bool is_half)
{
    Value *value = slot->value;
    if (!c->watch || value->dtype != TYPE_FLOAT32 || value->items)
        return value;
    if (value->formula && is_stored_as_half(value) != is_half) /* a chain has one precision */
        value_compute(c, value);
    bool is_narrowed = is_half && value->tensor && !is_stored_as_half(value);
    Tensor narrowed = NULL;
    if (awaits_measuring(c, slot) &&
        (c->watch->is_survey || is_narrowed || (is_half && value->numbers)))
        measure(c, slot, is_narrowed && !value->twin && !value->is_lasting ? &narrowed : NULL);
    if (!is_half)
        return value_stored_wide(c, value);
    return !is_narrowed ? value : value->twin ? value->twin : twin_of(c, value, narrowed);
}

static void trace_zeros(Operation operation, void *argument)
{
    const Watch *watch = argument;
    bool is_explained = false;
    FOR_EACH_OPERAND (slot, operation) {
        const SlotPrecision *operand = &slot->precision;
        is_explained |= slot->is_constant ? operand->is_weight && operand->sizes.largest == 0 &&
                                                !is_term(operation, slot_cursor)
                                          : operand->is_zero;
    }
    FOR_EACH_RESULT (slot, operation) {
        SlotPrecision *result = &slot->precision;
        result->is_zero_unexplained = result->is_zero && !is_explained;
        if (watch->records[result->record].sighting == UNSEEN)
            result->is_zero = is_explained;
    }
}

static void fetch_records(Context *c, const Program *program)
{
    size_t count = (size_t)program->record_count + 1;
    MagnitudeRecord *found = SCRATCH(c, MagnitudeRecord, count);
    check(c, polyop_tensor_read(c->watch->on_device, found, count * sizeof *found));
    for (size_t i = 1; i < count; i++) {
        Record *record = &c->watch->records[i];
        uint32_t bits = found[i].above_largest - 1;
        if (record->is_on_device && found[i].above_largest == 0) {
            *record = (Record){.sighting = UNSEEN};
        } else if (record->is_on_device) {
            memcpy(&record->sizes.largest, &bits, sizeof bits);
            record->sizes.has_special = found[i].has_special;
        }
    }
    for (Slot *slot = program->slots; slot; slot = slot->next) {
        const Record *record = &c->watch->records[slot->precision.record];
        slot->precision.is_zero = record->sighting != UNSEEN && record->sizes.largest == 0;
    }
    for_each_operation(&program->graph, trace_zeros, c->watch);
}

bool watch_has_alarm(Context *c, const Program *program)
{
    if (program->record_count == 0)
        return false;
    fetch_records(c, program);
    for (const Slot *slot = program->slots; slot; slot = slot->next) {
        const Record *record = &c->watch->records[slot->precision.record];
        bool is_flushed = slot->precision.is_zero_unexplained && !slot->precision.may_be_zero;
        if (!size_fits_half(record->sizes.largest) ||
            (record->sighting == SEEN_HALF && (record->sizes.has_special || is_flushed)))
            return true;
    }
    return false;
}

/* With a margin, so that the next input is not likely to need another survey. */
static bool is_near_a_limit(const Watch *watch, const Slot *slot)
{
    float largest = watch->records[slot->precision.record].sizes.largest;
    return !size_fits_half(2 * largest) || !size_fits_half(largest / 2);
}

static void hold_wide_if_unfit(Operation operation, void *watch)
{
    NodePrecision *own = operation.precision;
    if (!own->is_half || own->is_as_input)
        return;
    FOR_EACH_OPERAND (slot, operation)
        own->is_held_wide |= is_near_a_limit(watch, slot);
    FOR_EACH_RESULT (slot, operation)
        own->is_held_wide |= is_near_a_limit(watch, slot);
}

void watch_learn(Context *c, Program *program)
{
    fetch_records(c, program);
    for (Slot *slot = program->slots; slot; slot = slot->next)
        slot->precision.may_be_zero |= slot->precision.is_zero_unexplained;
    for_each_operation(&program->graph, hold_wide_if_unfit, c->watch);
    precision_choose_again(program);
}
