/* Operators that run a graph again and again. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"
#include "onnx/exec/execute.h"
#include "onnx/exec/plan.h"
#include "onnx/exec/watch.h"

#include <string.h>

enum {
    ROUNDS_IN_A_PIECE = 1024 /* so that a plan does not grow with a long loop */
};

/* A body's first `carried` outputs are the next round's inputs, from `first_carried` on. The others
 * are collected. */
typedef struct {
    const Graph *body;
    int first_carried, carried, collected;
    Value **inputs, **outputs;
    Value **kept; /* [round][collected] */
    int64_t rounds, room;
    Frame frame;
} Loop;

static Loop loop_begin(Context *c, int inputs, int first_carried, int carried, int results_before)
{
    const Attribute *body = find_attribute(c->node, "body");
    REQUIRE(c, body && body->graph, "body is missing; it must be a graph");
    const Graph *graph = body->graph;
    REQUIRE(c,
            graph->input_count == inputs && carried >= 0 && graph->output_count >= carried &&
                graph->output_count - results_before >= c->node->output_count,
            "the body has %d inputs and %d outputs; it must have %d, and at least %d",
            graph->input_count, graph->output_count, inputs,
            MAX(carried, c->node->output_count + results_before));
    return (Loop){graph,
                  first_carried,
                  carried,
                  graph->output_count - carried,
                  SCRATCH(c, Value *, inputs),
                  .outputs = SCRATCH(c, Value *, graph->output_count)};
}

static void check_rounds(Context *c, int64_t rounds)
{
    if (rounds > MAX_ROUNDS)
        UNSUPPORTED(c, "the loop would go round %" PRId64 " times or more; the limit is %d", rounds,
                    MAX_ROUNDS);
}

static Value *any_input(Context *c, int index)
{
    const Slot *slot = node_input(c->node, index);
    return slot && (slot->value->items || slot->value->is_absent) ? slot->value : input(c, index);
}

/* Within a round, the caller sets the inputs that are not carried. */
static void round_begin(Context *c, Loop *loop)
{
    check_rounds(c, loop->rounds + 1);
    if (++c->rounds > MAX_RUN_ROUNDS)
        UNSUPPORTED(c, "the loops go round more than %d times in all", MAX_RUN_ROUNDS);
    if (c->rounds % ROUNDS_IN_A_PIECE == 0 && c->recording && !c->is_paused)
        plan_cut(c);
    if (loop->rounds == loop->room) {
        loop->room = 2 * loop->room + 16;
        Value **kept = SCRATCH(c, Value *, loop->room * loop->collected);
        loop->kept = loop->rounds ? memcpy(kept, loop->kept,
                                           (size_t)(loop->rounds * loop->collected) * sizeof *kept)
                                  : kept;
    }
    loop->frame = frame_begin(c);
}

/* Carried values belong to the body's inputs between rounds, and collected ones to the node's
 * frame. */
static void round_end(Context *c, Loop *loop)
{
    const Graph *body = loop->body;
    for (int i = 0; i < body->input_count; i++)
        slot_set(body->inputs[i], loop->inputs[i]);
    execute_graph(c, body, false);
    for (int i = 0; i < body->output_count; i++)
        loop->outputs[i] = value_hold(c, value_stored_wide(c, body->outputs[i]->value));
    for (int i = 0; i < body->output_count; i++)
        if (body->outputs[i]->graph == body && !body->outputs[i]->is_constant)
            slot_set(body->outputs[i], NULL);
    for (int i = 0; i < loop->carried; i++)
        slot_set(body->inputs[loop->first_carried + i],
                 loop->inputs[loop->first_carried + i] = loop->outputs[i]);
    Value **kept = loop->kept + loop->rounds++ * loop->collected;
    memcpy(kept, loop->outputs + loop->carried, (size_t)loop->collected * sizeof *kept);
    frame_end_keeping(c, loop->frame, kept, loop->collected);
}

static Value **collected(Context *c, const Loop *loop, int index, bool reverses)
{
    Value **parts = SCRATCH(c, Value *, loop->rounds);
    for (int64_t i = 0; i < loop->rounds; i++) {
        parts[i] = loop->kept[(reverses ? loop->rounds - 1 - i : i) * loop->collected + index];
        REQUIRE(c, !parts[i]->items && !parts[i]->tall,
                "the body's output %d must be a tensor of at most %d dimensions",
                loop->carried + index, POLYOP_MAX_DIMS);
    }
    return parts;
}

/* After no rounds, only the body's declaration tells a type and a shape. */
static Value *stacked(Context *c, const Loop *loop, int index, int64_t axis, bool reverses)
{
    if (loop->rounds == 0) {
        const PolyopModelPort *declared = &loop->body->declared[loop->carried + index];
        Shape shape = {.ndim = MAX(declared->shape.ndim, 0)};
        for (int i = 0; i < shape.ndim; i++)
            shape.dims[i] = MAX(declared->shape.dims[i], 0);
        return value_on_host(c, declared->dtype,
                             shape_with(c, shape, checked_axis(c, axis, shape.ndim + 1), 0));
    }
    Value **parts = collected(c, loop, index, reverses);
    for (int64_t i = 0; i < loop->rounds; i++)
        parts[i] = value_unsqueeze(c, parts[i], 0);
    Value *whole = value_concat(c, parts, (int)loop->rounds, 0);
    return value_move_axis(c, whole, 0, checked_axis(c, axis, whole->shape.ndim));
}

static void loop_end(Context *c, const Loop *loop, int skipped)
{
    for (int i = skipped; i < loop->carried; i++)
        give(c, i - skipped, loop->inputs[loop->first_carried + i]);
    for (int i = 0; i < loop->body->input_count; i++)
        slot_set(loop->body->inputs[i], NULL);
}

/* Whether its condition only ever passes through, or is a constant. */
static bool never_stops(const Graph *body)
{
    const Slot *condition = body->outputs[0];
    while (producer_if(condition, "Identity") && node_input(condition->producer, 0))
        condition = condition->producer->inputs[0];
    return condition == body->inputs[1] || is_single_constant(condition, 1);
}

static void run_loop(Context *c)
{
    int count = MAX(c->node->input_count, 2);
    Loop loop = loop_begin(c, count, 1, count - 1, 1);
    bool has_condition = optional_input(c, 1) != NULL;
    int64_t most = optional_input(c, 0) ? value_whole(c, input(c, 0)) : INT64_MAX;
    bool goes_on = !has_condition || value_whole(c, input(c, 1));
    loop.inputs[1] = value_scalar(c, TYPE_BOOL, goes_on);
    for (int i = 2; i < count; i++)
        loop.inputs[i] = any_input(c, i);
    if (goes_on && never_stops(loop.body))
        check_rounds(c, most);
    while (loop.rounds < most && goes_on) {
        round_begin(c, &loop);
        loop.inputs[0] = value_scalar(c, TYPE_INT64, (double)loop.rounds);
        round_end(c, &loop);
        REQUIRE(c, !loop.inputs[1]->items, "the body's condition is a sequence; it must be a bool");
        goes_on = value_whole(c, loop.inputs[1]);
    }
    loop_end(c, &loop, 1);
    for (int i = 0; i < loop.collected; i++)
        if (is_wanted(c, loop.carried - 1 + i))
            give(c, loop.carried - 1 + i, stacked(c, &loop, i, 0, false));
}

static int64_t entry(Context *c, const char *name, int index)
{
    Ints list = ints_setting(c, name, NO_INPUT);
    REQUIRE(c, !list.at || index < list.count, "%s has %d entries; it must have one for each", name,
            list.count);
    return list.at ? list.at[index] : 0;
}

static void check_scan(Context *c)
{
    if (c->opset < 9)
        UNSUPPORTED(c, "its opset is %d; it is supported from 9 on", c->opset);
}

static void scan(Context *c)
{
    int count = c->node->input_count;
    int64_t scanned = required_int(c, "num_scan_inputs"), length = 0;
    REQUIRE(c, scanned >= 1 && scanned <= count,
            "num_scan_inputs is %" PRId64 "; it must be 1 to %d", scanned, count);
    int carried = count - (int)scanned;
    Loop loop = loop_begin(c, count, 0, carried, 0);
    Value **wholes = all_inputs(c);
    memcpy(loop.inputs, wholes, (size_t)carried * sizeof *wholes);
    for (int i = carried; i < count; i++) {
        wholes[i] = value_move_axis(
            c, wholes[i],
            checked_axis(c, entry(c, "scan_input_axes", i - carried), wholes[i]->shape.ndim), 0);
        length = wholes[carried]->shape.dims[0];
        REQUIRE(c, wholes[i]->shape.dims[0] == length,
                "the scanned inputs have %" PRId64 " and %" PRId64 " steps; they must have as many",
                length, wholes[i]->shape.dims[0]);
    }
    check_rounds(c, length);
    while (loop.rounds < length) {
        round_begin(c, &loop);
        for (int i = carried; i < count; i++)
            loop.inputs[i] = value_select(c, wholes[i], 0,
                                          entry(c, "scan_input_directions", i - carried)
                                              ? length - 1 - loop.rounds
                                              : loop.rounds);
        round_end(c, &loop);
    }
    loop_end(c, &loop, 0);
    for (int i = 0; i < loop.collected; i++)
        if (is_wanted(c, carried + i))
            give(c, carried + i,
                 stacked(c, &loop, i, entry(c, "scan_output_axes", i),
                         entry(c, "scan_output_directions", i)));
}

static void map_sequence(Context *c)
{
    int length = sequence_input(c, 0)->item_count;
    Loop loop = loop_begin(c, c->node->input_count, 0, 0, 0);
    while (loop.rounds < length) {
        round_begin(c, &loop);
        for (int i = 0; i < c->node->input_count; i++) {
            Value *given = any_input(c, i);
            REQUIRE(c, !given->items || given->item_count == length,
                    "the sequences have %d and %d items; they must have as many", length,
                    given->item_count);
            loop.inputs[i] = given->items ? given->items[loop.rounds] : given;
        }
        round_end(c, &loop);
    }
    loop_end(c, &loop, 0);
    for (int i = 0; i < loop.collected; i++)
        give(c, i, value_sequence(c, collected(c, &loop, i, false), length));
}

const Handler loop_handlers[] = {
    {"Loop", run_loop, "body", .variant = 0},
    {"Scan", scan,
     "body, num_scan_inputs, scan_input_axes, scan_input_directions, scan_output_axes, "
     "scan_output_directions",
     .check = check_scan},
    {"SequenceMap", map_sequence, "body", .variant = 0},
    {0},
};
