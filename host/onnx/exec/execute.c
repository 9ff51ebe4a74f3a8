#include "onnx/exec/execute.h"

#include "base/os.h"
#include "onnx/exec/watch.h"
#include "onnx/handlers/handlers.h"
#include "onnx/values/formula.h"

void execute_node(Context *c, const Node *node)
{
    const Node *outer = c->node;
    Arena mark = arena_mark(&c->scratch);
    Frame frame = frame_begin(c);
    bool float16 = c->float16;
    c->node = node;
    watch_enter(c, &node->precision, node);
    if (node->handler->check)
        node->handler->check(c);
    c->slices_in_place = node->slices_in_place;
    if (!run_if_tall(c))
        node->handler->run(c);
    c->slices_in_place = false;
    if (!c->fuses)
        watch_results(c, &node->precision, node);
    else
        watch_fused_results(c, node);
    for (int i = 0; i < node->output_count; i++)
        if (is_wanted(c, i) && !node->outputs[i]->value)
            UNSUPPORTED(c, "its output %d is not supported", i);
    c->float16 = float16;
    c->node = outer;
    frame_end(c, frame);
    arena_rewind(&c->scratch, mark);
}

static void release_inputs(const Graph *graph, const Node *node)
{
    for (int i = 0; i < node->read_count; i++) {
        Slot *slot = node->inputs[i];
        if (slot && slot->graph == graph && !slot->is_constant && slot->value &&
            --slot->uses_left == 0)
            slot_set(slot, NULL);
    }
}

/* Returns how many of the step's nodes are done. */
static int execute_fused(Context *c, const Step *step)
{
    const Node *outer = c->node;
    const NodePrecision *precision = &step->precision;
    bool float16 = c->float16;
    Arena mark = arena_mark(&c->scratch);
    Frame frame = frame_begin(c);
    c->node = step->nodes[0];
    watch_enter(c, precision, c->node);
    int done = step->fused(c, step);
    if (done > 0)
        watch_results(c, precision, step->nodes[done - 1]);
    frame_end(c, frame);
    arena_rewind(&c->scratch, mark);
    c->float16 = float16;
    c->node = outer;
    return done;
}

/* Only now are the formulas within known to be needed nowhere else. */
static void compute_result(Context *c, const Step *step)
{
    const Node *last = step->nodes[step->node_count - 1];
    Frame frame = frame_begin(c);
    for (int i = 0; i < last->output_count; i++)
        if (last->outputs[i] && last->outputs[i]->value)
            value_compute(c, last->outputs[i]->value);
    frame_end(c, frame);
}

static bool reads_tall(const Step *step)
{
    bool does = false;
    for (int i = 0; i < step->node_count; i++)
        for (int j = 0; j < step->nodes[i]->input_count; j++) {
            const Slot *slot = step->nodes[i]->inputs[j];
            does |= slot && slot->value && slot->value->tall;
        }
    return does;
}

static void execute_step(Context *c, const Graph *graph, const Step *step)
{
    int done = step->fused && !reads_tall(step) ? execute_fused(c, step) : 0;
    /* A survey must see every value. */
    bool fuses = c->fuses = step->fuses && !watch_is_survey(c);
    for (int i = 0; i < step->node_count; i++) {
        if (i >= done)
            execute_node(c, step->nodes[i]);
        release_inputs(graph, step->nodes[i]);
    }
    c->fuses = false;
    if (fuses)
        compute_result(c, step);
}

static uint64_t launches_once_idle(Context *c)
{
    PolyopKernelStats stats = {.struct_size = sizeof stats};
    check(c, c->library->finish("profiling", c->device));
    check(c, polyop_kernel_stats(c->device, &stats));
    return stats.launches;
}

static void profile_step(Context *c, const Graph *graph, Step *step)
{
    uint64_t launches = launches_once_idle(c);
    double start = os_seconds();
    execute_step(c, graph, step);
    step->launches = launches_once_idle(c) - launches;
    step->seconds = os_seconds() - start;
}

void execute_graph(Context *c, const Graph *graph, bool profile)
{
    for (int i = 0; i < graph->step_count; i++)
        if (profile)
            profile_step(c, graph, graph->steps[i]);
        else
            execute_step(c, graph, graph->steps[i]);
}
