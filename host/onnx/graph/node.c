#include "onnx/graph/node.h"

#include "base/words.h"
#include "onnx/exec/watch.h"
#include "onnx/read/read_tensor.h"

#include <string.h>

Value *optional_input(Context *c, int index)
{
    const Slot *slot = node_input(c->node, index);
    if (!slot)
        return NULL;
    REQUIRE_FORM(c, !slot->value->items, "input %d is a sequence; it must be a tensor", index);
    REQUIRE(c, !slot->value->is_absent,
            "input %d is an optional with no element; it must be a tensor", index);
    if (slot->value->tall)
        UNSUPPORTED(c, "input %d has %d dimensions; here the limit is %d", index,
                    slot->value->tall->count, POLYOP_MAX_DIMS);
    return watch_read(c, slot, c->float16 && !is_setting(c->node, index));
}

Value *input(Context *c, int index)
{
    Value *value = optional_input(c, index);
    REQUIRE_FORM(c, value, "input %d is missing; it is required", index);
    return value;
}

Value *input_of_rank(Context *c, int index, int lowest, int highest)
{
    Value *value = input(c, index);
    if (value->shape.ndim < lowest || value->shape.ndim > highest)
        fail(c, STATUS_DIMENSIONS_MISMATCH, "input %d is %s; it must have %d to %d dimensions",
             index, shape_text(&value->shape).text, lowest, highest);
    return value;
}

Value *widened_input(Context *c, int index)
{
    return value_widened(c, input(c, index));
}

Tensor exact_input(Context *c, int index)
{
    bool float16 = c->float16;
    c->float16 = false;
    Tensor tensor = tensor_natural(c, optional_input(c, index));
    c->float16 = float16;
    return tensor;
}

Value *sequence_input(Context *c, int index)
{
    const Slot *slot = node_input(c->node, index);
    REQUIRE_FORM(c, slot && slot->value->items, "input %d must be a sequence", index);
    return slot->value;
}

Value **all_inputs(Context *c)
{
    Value **values = SCRATCH(c, Value *, c->node->input_count + 1);
    values[0] = input(c, 0);
    for (int i = 1; i < c->node->input_count; i++)
        values[i] = input(c, i);
    return values;
}

void check_floating(Context *c)
{
    const Slot *slot = node_input(c->node, 0);
    if (slot && slot->has_type)
        require_floating(c, &(Value){.dtype = slot->type});
}

bool is_wanted(const Context *c, int index)
{
    const Slot *slot = index < c->node->output_count ? c->node->outputs[index] : NULL;
    return slot && slot->uses > 0;
}

void give(Context *c, int index, Value *output)
{
    if (is_wanted(c, index))
        slot_set(c->node->outputs[index], output);
}

void give_in_input_type(Context *c, Value *output)
{
    give(c, 0, value_cast(c, output, input(c, 0)->dtype));
}

const Attribute *find_attribute(const Node *node, const char *name)
{
    for (int i = 0; name && i < node->attribute_count; i++)
        if (!strcmp(node->attributes[i].name, name))
            return &node->attributes[i];
    return NULL;
}

int64_t int_attribute(Context *c, const char *name, int64_t otherwise)
{
    const Attribute *attribute = find_attribute(c->node, name);
    if (!attribute)
        return otherwise;
    REQUIRE_FORM(c, attribute->ints && attribute->count == 1, "%s must be one integer", name);
    return attribute->ints[0];
}

int64_t required_int(Context *c, const char *name)
{
    REQUIRE_FORM(c, find_attribute(c->node, name), "%s is missing; it is required", name);
    return int_attribute(c, name, 0);
}

double real_attribute(Context *c, const char *name, double otherwise)
{
    const Attribute *attribute = find_attribute(c->node, name);
    if (!attribute)
        return otherwise;
    REQUIRE_FORM(c, (attribute->reals || attribute->ints) && attribute->count == 1,
                 "%s must be one number", name);
    return attribute->reals ? attribute->reals[0] : (double)attribute->ints[0];
}

const char *text_attribute(Context *c, const char *name, const char *otherwise)
{
    const Attribute *attribute = find_attribute(c->node, name);
    if (!attribute)
        return otherwise;
    REQUIRE_FORM(c, attribute->texts && attribute->count == 1, "%s must be one string", name);
    return attribute->texts[0];
}

int axis_attribute(Context *c, int64_t otherwise, int rank)
{
    return checked_axis(c, int_attribute(c, "axis", otherwise), rank);
}

DataType type_attribute(Context *c, const char *name, DataType otherwise)
{
    if (!find_attribute(c->node, name))
        return otherwise;
    DataType dtype;
    int64_t code = int_attribute(c, name, 0);
    if (!element_type(code, &dtype))
        UNSUPPORTED(c, "%s is %s, which is not supported", name, element_type_name(code));
    return dtype;
}

int choice_attribute(Context *c, const char *name, const char *words)
{
    const char *text = text_attribute(c, name, NULL);
    int choice = text ? words_find(words, text, strlen(text)) : 0;
    if (choice < 0)
        UNSUPPORTED(c, "%s is \"%s\"; supported are %s", name, text, words);
    return choice;
}

Ints ints_setting(Context *c, const char *name, int index)
{
    const Attribute *attribute = find_attribute(c->node, name);
    if (attribute) {
        REQUIRE_FORM(c, attribute->ints, "%s must be a list of integers", name);
        return (Ints){attribute->ints, attribute->count};
    }
    Value *value = optional_input(c, index);
    if (!value)
        return (Ints){NULL, 0};
    require_type(c, value, TYPES_INTEGER, "an integer type");
    return (Ints){&value_numbers(c, value)->whole, (int)value_count(value)};
}

Ints required_ints(Context *c, const char *name, int index)
{
    Ints ints = ints_setting(c, name, index);
    REQUIRE_FORM(c, ints.at, "%s is missing; it is required", name);
    return ints;
}

double real_setting(Context *c, const char *name, int index, double otherwise)
{
    Value *value = optional_input(c, index);
    return value ? value_real(c, value) : real_attribute(c, name, otherwise);
}

Shape shape_of_ints(Context *c, Ints ints)
{
    Shape shape = {0};
    for (int i = 0; i < ints.count; i++)
        shape = shape_with(c, shape, i, ints.at[i]);
    return shape;
}

AxisSet axes_of_ints(Context *c, Ints ints, int rank)
{
    AxisSet axes = 0;
    for (int i = 0; i < ints.count; i++) {
        int axis = checked_axis(c, ints.at[i], rank);
        REQUIRE(c, !(axes >> axis & 1), "axis %d is named twice", axis);
        axes |= 1u << axis;
    }
    return axes;
}
