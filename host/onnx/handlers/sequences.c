/* Sequences of tensors, and optionals. */
#include "onnx/handlers/handlers.h"

#include "onnx/exec/watch.h"

static void sequence_construct(Context *c)
{
    give(c, 0, value_sequence(c, all_inputs(c), c->node->input_count));
}

/* Without that input it is the last one allowed. */
static int position_in_sequence(Context *c, int index, int count, int last)
{
    int64_t position = optional_input(c, index) ? value_whole(c, input(c, index)) : last;
    REQUIRE(c, position >= -count && position <= last,
            "position is %" PRId64 "; the sequence has %d items", position, count);
    return (int)(position < 0 ? position + count : position);
}

static void sequence_at(Context *c)
{
    const Value *sequence = sequence_input(c, 0);
    input(c, 1);
    give(c, 0,
         sequence
             ->items[position_in_sequence(c, 1, sequence->item_count, sequence->item_count - 1)]);
}

static void sequence_length(Context *c)
{
    give(c, 0, value_scalar(c, TYPE_INT64, sequence_input(c, 0)->item_count));
}

static void concat_from_sequence(Context *c)
{
    const Value *sequence = sequence_input(c, 0);
    REQUIRE(c, sequence->item_count > 0, "the sequence is empty; it must not be");
    bool stacks = int_attribute(c, "new_axis", 0);
    int axis = 0;
    Value **parts = SCRATCH(c, Value *, sequence->item_count);
    for (int i = sequence->item_count - 1; i >= 0; i--) {
        axis = checked_axis(c, required_int(c, "axis"), sequence->items[i]->shape.ndim + stacks);
        parts[i] = value_stored_wide(c, sequence->items[i]);
        parts[i] = stacks ? value_unsqueeze(c, parts[i], axis) : parts[i];
    }
    give(c, 0, value_concat(c, parts, sequence->item_count, axis));
}

static void sequence_empty(Context *c)
{
    give(c, 0, value_sequence(c, NULL, 0));
}

/* The variant is how many items it gains. */
static void sequence_change(Context *c)
{
    const Value *sequence = sequence_input(c, 0);
    bool inserts = variant(c) > 0;
    int count = sequence->item_count,
        at = position_in_sequence(c, 1 + inserts, count, count - !inserts);
    if (inserts && count == MAX_ROUNDS)
        UNSUPPORTED(c, "a sequence would have more than %d items", MAX_ROUNDS);
    Value *item = inserts ? input(c, 1) : NULL, *y = value_sequence(c, NULL, count + variant(c));
    for (int i = 0; i < y->item_count; i++)
        y->items[i] = value_retain(i < at               ? sequence->items[i]
                                   : i == at && inserts ? item
                                                        : sequence->items[i - variant(c)]);
    give(c, 0, y);
}

static void optional(Context *c)
{
    const Slot *slot = node_input(c->node, 0);
    Value *y = slot ? slot->value : value_scalar(c, TYPE_BOOL, 0);
    y->is_absent |= !slot;
    give(c, 0, y);
}

static bool has_element(const Context *c)
{
    const Slot *slot = node_input(c->node, 0);
    return slot && !slot->value->is_absent;
}

static void optional_has_element(Context *c)
{
    give(c, 0, value_scalar(c, TYPE_BOOL, has_element(c)));
}

static void optional_element(Context *c)
{
    REQUIRE(c, has_element(c), "the optional has no element; it must have one");
    give(c, 0, c->node->inputs[0]->value);
}

const Handler sequence_handlers[] = {
    {"ConcatFromSequence", concat_from_sequence, "axis, new_axis", .variant = 0},
    {"Optional", optional, "type", .variant = 0},
    {"OptionalGetElement", optional_element, "", .variant = 0},
    {"OptionalHasElement", optional_has_element, "", .variant = 0},
    {"SequenceAt", sequence_at, "", .variant = 0},
    {"SequenceConstruct", sequence_construct, "", .variant = 0},
    {"SequenceEmpty", sequence_empty, "dtype", .variant = 0},
    {"SequenceErase", sequence_change, "", .variant = -1},
    {"SequenceInsert", sequence_change, "", .variant = 1},
    {"SequenceLength", sequence_length, "", .variant = 0},
    {0},
};
