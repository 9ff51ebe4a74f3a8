/* Most changes to a protobuf's bytes only break its framing. These change one of its fields. */
#include "fuzzer.h"

#include "base/numbers.h"

#include <onnx.pb-c.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_FIELDS = 1024,
    MAX_OPERATIONS = 256
};

typedef struct {
    void *numbers[MAX_FIELDS]; /* int64s, perhaps unaligned */
    int32_t *types[MAX_FIELDS];
    char **names[MAX_FIELDS];
    size_t number_count, type_count, name_count;
} Fields;

#define NOTE(fields, list, count, place)                                                           \
    ((fields)->count < MAX_FIELDS ? (void)((fields)->list[(fields)->count++] = (place)) : (void)0)

static void note_tensor(Fields *fields, Pb__Tensor *tensor)
{
    NOTE(fields, types, type_count, &tensor->data_type);
    for (size_t i = 0; i < tensor->n_dims; i++)
        NOTE(fields, numbers, number_count, &tensor->dims[i]);
    for (size_t at = 0; at + 8 <= MIN(tensor->raw_data.len, 64); at += 8)
        NOTE(fields, numbers, number_count, tensor->raw_data.data + at);
}

static void note_node(Fields *fields, Pb__Node *node)
{
    for (size_t i = 0; i < node->n_input; i++)
        NOTE(fields, names, name_count, &node->input[i]);
    for (size_t i = 0; i < node->n_output; i++)
        NOTE(fields, names, name_count, &node->output[i]);
    for (size_t i = 0; i < node->n_attribute; i++) {
        Pb__Attribute *attribute = node->attribute[i];
        if (attribute->has_i)
            NOTE(fields, numbers, number_count, &attribute->i);
        for (size_t j = 0; j < attribute->n_ints; j++)
            NOTE(fields, numbers, number_count, &attribute->ints[j]);
        if (attribute->t)
            note_tensor(fields, attribute->t);
    }
}

static void note_model(Fields *fields, Pb__Model *model)
{
    const Pb__Graph *graph = model->graph;
    for (size_t i = 0; i < model->n_opset_import; i++)
        NOTE(fields, numbers, number_count, &model->opset_import[i]->version);
    for (size_t i = 0; i < graph->n_node; i++)
        note_node(fields, graph->node[i]);
    for (size_t i = 0; i < graph->n_initializer; i++)
        note_tensor(fields, graph->initializer[i]);
    for (size_t i = 0; i < graph->n_input; i++) {
        Pb__TensorType *type = graph->input[i]->type ? graph->input[i]->type->tensor : NULL;
        if (type)
            NOTE(fields, types, type_count, &type->element);
        for (size_t j = 0; type && type->shape && j < type->shape->n_dim; j++)
            NOTE(fields, numbers, number_count, &type->shape->dim[j]->value);
    }
}

/* Remembers this operation, and gives one of those that have been seen. */
static char *another_operation(const char *operation, unsigned *state)
{
    static char seen[MAX_OPERATIONS][32];
    static size_t count;
    size_t at = 0;
    while (at < count && strncmp(seen[at], operation, sizeof *seen - 1) != 0)
        at++;
    if (at == count && count < MAX_OPERATIONS)
        snprintf(seen[count++], sizeof *seen, "%s", operation);
    return seen[draw(state, count)];
}

static void change_field(Pb__Model *model, unsigned *state)
{
    static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX,
                                       1 << 28,   65536,     65};
    static Fields fields;
    fields.number_count = fields.type_count = fields.name_count = 0;
    note_model(&fields, model);
    Pb__Node *node = model->graph->node[draw(state, model->graph->n_node)];
    unsigned kind = draw(state, 8);
    if (kind == 0) {
        node->op_type = another_operation(node->op_type, state);
        node->n_attribute = draw(state, node->n_attribute + 1);
    } else if (kind == 1 && fields.name_count) {
        char *name = draw(state, 4) ? *fields.names[draw(state, fields.name_count)] : "";
        *fields.names[draw(state, fields.name_count)] = name;
    } else if (kind == 2 && fields.type_count) {
        *fields.types[draw(state, fields.type_count)] = (int32_t)draw(state, 17);
    } else if (kind == 3) {
        node->n_input = draw(state, node->n_input + 1);
    } else if (fields.number_count) {
        int64_t number = draw(state, 3) ? (int64_t)draw(state, 12) - 3
                                        : extremes[draw(state, COUNT_OF(extremes))];
        memcpy(fields.numbers[draw(state, fields.number_count)], &number, sizeof number);
    }
}

/* Fields are shared and dropped above, so the message cannot be freed by its parts. */
static void *allocate(void *used, size_t size)
{
    static max_align_t memory[1 << 16];
    size_t *units = used, first = *units;
    *units += size / sizeof *memory + 1;
    return *units <= COUNT_OF(memory) ? memory + first : NULL;
}

static void free_nothing(void *used, void *memory)
{
    (void)used, (void)memory;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size_t used = 0;
    ProtobufCAllocator allocator = {allocate, free_nothing, &used};
    Pb__Model *model = draw(&seed, 4) ? pb__model__unpack(&allocator, size, data) : NULL;
    if (!model || !model->graph || model->graph->n_node == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    for (unsigned changes = 1 + draw(&seed, 2); changes > 0; changes--)
        change_field(model, &seed);
    return pb__model__get_packed_size(model) <= max_size ? pb__model__pack(model, data) : size;
}
