/* Products and convolutions are half, and what follows them stays half for as long as all that it
 * reads is. Any other operator works in float32, and demands that of the nodes before it, back to
 * the nearest product: there half precision pays most, and its rounding is already in the operands.
 * What this cannot foresee, watch.h finds. */
#include "onnx/graph/precision.h"

#include "base/numbers.h"
#include "base/words.h"
#include "onnx/graph/node.h"
#include "onnx/graph/precision_roles.h"
#include "onnx/values/deferred.h"

#include <string.h>

enum {
    NO_DEMAND,
    MILD_DEMAND,  /* it yields to weights that are worth halving */
    FIRM_DEMAND,  /* likewise at a product or a norm, but not at a table */
    STRICT_DEMAND /* it is met as far as the nearest product, and is mild from there */
};

enum {
    LIGHT_BYTES = 256 << 10, /* of weights that are not worth halving */
    HEAVY_BYTES = LIGHT_BYTES + 1
};

static Operation operation_at(const Graph *graph, int index)
{
    Node *const *node = &graph->nodes[index];
    Step *step = (*node)->step;
    if (!step || !step->is_one_operator)
        return (Operation){node, 1, (*node)->operation, &(*node)->precision};
    bool is_last = *node == step->nodes[step->node_count - 1];
    return (Operation){step->nodes, is_last ? step->node_count : 0, step->operation,
                       &step->precision};
}

void for_each_operation(const Graph *graph, void (*visit)(Operation, void *), void *argument)
{
    for (int i = 0; i < graph->node_count; i++) {
        const Node *node = graph->nodes[i];
        for (int j = 0; j < node->attribute_count; j++)
            if (node->attributes[j].graph)
                for_each_operation(node->attributes[j].graph, visit, argument);
        Operation operation = operation_at(graph, i);
        if (operation.node_count > 0)
            visit(operation, argument);
    }
}

Slot *next_operand(Operation operation, OperandCursor *cursor)
{
    for (; cursor->node < operation.node_count; cursor->node++, cursor->input = 0) {
        const Node *node = operation.nodes[cursor->node];
        while (cursor->input < node->input_count) {
            Slot *slot = node->inputs[cursor->input];
            bool is_inner = operation.node_count > 1 && slot && !slot->is_constant &&
                            slot->producer && slot->producer->step == node->step;
            if (!is_setting(node, cursor->input++) && slot && !is_inner)
                return slot;
        }
    }
    return NULL;
}

Slot *next_result(Operation operation, OperandCursor *cursor)
{
    const Node *last = operation.node_count ? operation.nodes[operation.node_count - 1] : NULL;
    while (last && cursor->input < last->output_count)
        if (last->outputs[cursor->input++])
            return last->outputs[cursor->input - 1];
    return NULL;
}

/* In a step that is one operator, masks, epsilons and axes are settings. */
static void mark_inner_settings(Operation operation)
{
    bool is_attention = !strcmp(operation.operation, "Attention"), has_product = false;
    for (int i = 0; i < operation.node_count; i++) {
        Node *node = operation.nodes[i];
        bool adds_epsilon = i + 1 < operation.node_count && node_is(operation.nodes[i + 1], "Sqrt");
        bool has_operands = is_attention ? !has_product || node_is(node, "MatMul") : !adds_epsilon;
        has_product |= node_is(node, "MatMul");
        node->precision.settings = !has_operands ? ~0u : node_is(node, "ReduceMean") ? ~1u : 0;
    }
}

static int64_t own_weight_bytes(Operation operation)
{
    int64_t bytes = 0;
    FOR_EACH_OPERAND (slot, operation)
        bytes += slot->precision.is_weight ? slot->precision.weight_bytes : 0;
    return bytes;
}

static int64_t weight_bytes_before(Operation operation)
{
    int64_t bytes = 0;
    FOR_EACH_OPERAND (slot, operation)
        bytes = MAX(bytes, slot->precision.is_weight ? 0 : slot->precision.weight_bytes);
    return bytes;
}

/* A convolution counts as heavy, as its images are worth halving even where its filter is not. */
static void weigh(Operation operation, void *unused)
{
    (void)unused;
    uint32_t settings;
    Role role = role_of(operation, &settings);
    operation.precision->is_as_input = role == ROLE_MOVE || role == ROLE_SHAPE;
    /* Attention only averages its values. */
    operation.precision->can_overflow = role >= ROLE_PRODUCT && role <= ROLE_GROWING &&
                                        strcmp(operation.operation, "Attention") != 0;
    if (operation.node_count > 1)
        mark_inner_settings(operation);
    else
        operation.precision->settings = settings;
    int64_t bytes = role == ROLE_CONVOLUTION ? HEAVY_BYTES
                    : role == ROLE_SHAPE
                        ? 0
                        : own_weight_bytes(operation) + weight_bytes_before(operation);
    FOR_EACH_RESULT (slot, operation)
        slot->precision.weight_bytes = MIN(bytes, HEAVY_BYTES);
}

static void demand_of(Slot *slot, int demand)
{
    slot->precision.demand = MAX(slot->precision.demand, demand);
}

/* Sets is_half if the demand on its results allows that, and returns its own. */
static int answer_demand(Operation operation)
{
    uint32_t settings;
    Role role = role_of(operation, &settings);
    int demand = NO_DEMAND;
    FOR_EACH_RESULT (slot, operation)
        demand = MAX(demand, slot->precision.demand);
    bool is_heavy = weight_bytes_before(operation) > LIGHT_BYTES,
         *is_half = &operation.precision->is_half;
    switch (role) {
    case ROLE_SUMMING: *is_half = false; return MAX(demand, MILD_DEMAND);
    case ROLE_SENSITIVE: *is_half = false; return MAX(demand, FIRM_DEMAND);
    case ROLE_EXACT: *is_half = false; return STRICT_DEMAND;
    case ROLE_SHAPE: *is_half = false; return NO_DEMAND;
    case ROLE_PRODUCT:
    case ROLE_CONVOLUTION:
        *is_half = !demand || (demand < STRICT_DEMAND && own_weight_bytes(operation) > LIGHT_BYTES);
        return *is_half || is_heavy ? NO_DEMAND : MILD_DEMAND;
    case ROLE_NORM:
        *is_half = !demand || (demand < STRICT_DEMAND && is_heavy);
        return *is_half ? NO_DEMAND : demand;
    default: *is_half = !demand; return demand;
    }
}

static void pass_demands_back(const Graph *graph)
{
    for (int i = graph->node_count - 1; i >= 0; i--) {
        const Node *node = graph->nodes[i];
        Operation operation = operation_at(graph, i);
        int demand = operation.node_count > 0 ? answer_demand(operation) : NO_DEMAND;
        FOR_EACH_OPERAND (slot, operation)
            demand_of(slot, demand);
        for (int j = 0; j < node->input_count && !node_is(node, "CastLike"); j++)
            if (node->inputs[j] && is_setting(node, j) &&
                !(node->step && node->step->is_one_operator))
                demand_of(node->inputs[j], MILD_DEMAND);
        for (int j = 0; j < node->attribute_count; j++) {
            const Graph *branch = node->attributes[j].graph;
            for (int k = 0; branch && k < MIN(branch->output_count, node->output_count); k++)
                if (node->outputs[k])
                    demand_of(branch->outputs[k], node->outputs[k]->precision.demand);
            if (branch)
                pass_demands_back(branch);
        }
    }
}

static bool weight_fits(const SlotPrecision *weight)
{
    return weight->is_weight && !weight->sizes.has_special && size_fits_half(weight->sizes.largest);
}

static bool weight_may_be_stored_half(const SlotPrecision *weight)
{
    return weight_fits(weight) && weight->weight_bytes > HOST_ELEMENTS * (int64_t)sizeof(float) &&
           (!weight->demand ||
            (weight->demand == MILD_DEMAND && weight->weight_bytes > LIGHT_BYTES));
}

/* Handlers turn some attributes into operands. An epsilon goes to a kernel as it is. */
static bool attributes_fit(const Node *node)
{
    bool fit = true;
    for (int i = 0; i < node->attribute_count; i++) {
        const Attribute *attribute = &node->attributes[i];
        for (int j = 0; attribute->reals && j < attribute->count; j++)
            fit &= !strcmp(attribute->name, "epsilon") ||
                   size_fits_half(fabsf((float)attribute->reals[j]));
    }
    return fit;
}

bool is_term(Operation operation, OperandCursor after)
{
    const Node *node = operation.nodes[after.node];
    return node_is(node, "Add") || node_is(node, "Sub") ||
           (after.input == 3 && words_find("Conv, ConvTranspose, Gemm, GroupNormalization, "
                                           "InstanceNormalization, LayerNormalization",
                                           node->operation, strlen(node->operation)) >= 0);
}

static bool operands_allow_half(Operation operation, Role role)
{
    const Node *node = operation.nodes[0];
    bool is_product = role == ROLE_PRODUCT || role == ROLE_CONVOLUTION;
    /* Each element of a factor stands alone, where a small weight is one term among many. */
    bool multiplies = node_is(node, "Mul") || node_is(node, "Div");
    bool all_allow = attributes_fit(node), any_is_half = is_product;
    FOR_EACH_OPERAND (slot, operation) {
        const SlotPrecision *operand = &slot->precision;
        if (operand->is_weight) {
            /* A term that is too small for float16 is lost only beside a result that is not. */
            bool is_faint =
                !operand->sizes.has_special && operand->sizes.largest < SMALLEST_NORMAL_HALF;
            all_allow &= (weight_fits(operand) || (is_faint && is_term(operation, slot_cursor))) &&
                         (!multiplies || size_fits_half(operand->sizes.smallest));
            any_is_half |= role == ROLE_MOVE && weight_may_be_stored_half(operand);
        } else {
            /* A model's input that skips a few layers is narrowed, if it was for them. */
            bool is_residual = node_is(node, "Add") && !slot->producer && operand->record;
            all_allow &= is_product || operand->is_half || is_residual;
            any_is_half |= operand->is_half;
        }
    }
    return all_allow && any_is_half;
}

static void give_record(Program *program, Slot *slot)
{
    if (!slot->is_constant && !slot->precision.record)
        slot->precision.record = ++program->record_count;
}

/* Raw features may be huge, with tiny weights to match: a second run needs those as they are. */
static bool may_scale_huge_inputs(Operation operation)
{
    bool has_tiny_weight = false;
    FOR_EACH_OPERAND (slot, operation) {
        float smallest = slot->precision.is_weight ? slot->precision.sizes.smallest : 0;
        has_tiny_weight |= smallest > 0 && smallest < SMALLEST_HALF;
    }
    return has_tiny_weight && weight_bytes_before(operation) == 0 &&
           own_weight_bytes(operation) <= LIGHT_BYTES;
}

static void decide(Operation operation, void *program)
{
    uint32_t settings;
    Role role = role_of(operation, &settings);
    NodePrecision *own = operation.precision;
    own->is_half = own->is_half && !own->is_held_wide && operands_allow_half(operation, role);
    bool keeps_weights = role == ROLE_PRODUCT && may_scale_huge_inputs(operation);
    for (int i = 0; i < operation.node_count; i++) {
        const Node *node = operation.nodes[i];
        for (int j = 0; j < node->input_count; j++)
            if (node->inputs[j] &&
                (keeps_weights || is_setting(node, j) || !(own->is_half || own->is_as_input)))
                node->inputs[j]->precision.has_wide_reader = true;
    }
    FOR_EACH_RESULT (slot, operation)
        slot->precision.is_half = own->is_half;
    if (!own->is_half || own->is_as_input)
        return;
    FOR_EACH_OPERAND (slot, operation)
        give_record(program, slot);
    FOR_EACH_RESULT (slot, operation)
        give_record(program, slot);
}

void precision_choose_again(Program *program)
{
    pass_demands_back(&program->graph);
    for_each_operation(&program->graph, decide, program);
}

static bool is_stored_half(const Slot *slot)
{
    return weight_may_be_stored_half(&slot->precision) && !slot->precision.has_wide_reader;
}

static void hold_wide(Operation operation, void *unused)
{
    (void)unused;
    operation.precision->is_held_wide = true;
}

/* A value is measured once in a run, which would not cover a loop's later rounds. */
static void hold_loops_wide(Operation operation, void *unused)
{
    const Attribute *body = find_attribute(operation.nodes[0], "body");
    if (body && body->graph)
        for_each_operation(body->graph, hold_wide, unused);
}

void precision_choose(Context *c, Program *program)
{
    for (Slot *slot = program->slots; slot; slot = slot->next) {
        SlotPrecision *own = &slot->precision;
        const Value *value = slot->value;
        own->is_weight = value && value->dtype == TYPE_FLOAT32 && value_sizes(value, &own->sizes);
        own->weight_bytes = own->is_weight ? value_count(value) * (int64_t)sizeof(float) : 0;
    }
    for (int i = 0; i < program->output_count; i++)
        program->outputs[i].slot->precision.has_wide_reader = true;
    for_each_operation(&program->graph, hold_loops_wide, NULL);
    for_each_operation(&program->graph, weigh, NULL);
    precision_choose_again(program);
    /* Slots may share a value, so those that need it wide go first. */
    for (int half = 0; half < 2; half++)
        for (Slot *slot = program->slots; slot; slot = slot->next)
            if (slot->value && is_stored_half(slot) == half)
                deferred_place(c, slot->value, half ? TYPE_FLOAT16 : TYPE_FLOAT32);
}
