#include "onnx/exec/plan.h"

#include "onnx/exec/watch.h"

#include <stdlib.h>
#include <string.h>

static int count_inputs(const Program *program)
{
    return program->input_count + program->optional_count;
}

static void forget(Plan *plan)
{
    polyop_recording_release(plan->recording);
    free(plan->shapes);
    free(plan->watch);
    *plan = (Plan){0};
}

void plans_clear(PlanCache *cache)
{
    for (int i = 0; i < MAX_PLANS; i++)
        forget(&cache->plans[i]);
    cache->has_foreseen = false;
}

Plan *plan_find(PlanCache *cache, const PlanPorts *ports)
{
    for (Plan *plan = cache->plans; plan < cache->plans + MAX_PLANS; plan++) {
        bool is_match = plan->shapes != NULL;
        for (int i = 0; is_match && i < count_inputs(ports->program); i++) {
            Shape shape = polyop_tensor_shape(ports->inputs[i]);
            is_match = shape_same_dims(&shape, &plan->shapes[i]);
        }
        if (is_match) {
            plan->used_at = ++cache->runs;
            return plan;
        }
    }
    return NULL;
}

static void play(Context *c, PolyopRecording *recording, const PlanPorts *ports)
{
    c->node = NULL;
    check(c, c->library->plans->play("running", recording, ports->inputs, ports->results,
                                     &c->stopping->observer));
    if (c->watch)
        *watch_tensor(c->watch) = ports->results[ports->program->output_count];
}

void plan_run(Context *c, const Plan *plan, const PlanPorts *ports)
{
    size_t bytes = watch_bytes(ports->program);
    c->watch = plan->watch ? memcpy(allocate(c, &c->scratch, 1, bytes), plan->watch, bytes) : NULL;
    play(c, plan->recording, ports);
}

void plan_begin(Context *c)
{
    check(c, polyop_recording_begin(c->device, &c->recording));
    c->is_recorded = c->library->plans->note_run(c->device, true);
}

static void end_recording(Context *c, const PlanEnds *ends)
{
    c->is_recorded = false;
    check(c, c->library->plans->end("compiling", c->recording, ends, &c->stopping->observer));
}

static void release_recording(Context *c)
{
    polyop_recording_release(c->recording);
    c->recording = NULL;
}

static void run_piece(Context *c)
{
    end_recording(c, &(PlanEnds){.model = c->model});
    check(c, c->library->plans->play("running", c->recording, NULL, NULL, &c->stopping->observer));
    release_recording(c);
}

void plan_cut(Context *c)
{
    c->was_cut = true;
    if (c->is_rehearsal)
        UNSUPPORTED(c, "a rehearsal has no values to read");
    run_piece(c);
    plan_begin(c);
}

/* Two inputs in one place would be one to the plan. */
static bool has_separate_inputs(Context *c, const PlanPorts *ports)
{
    for (int i = 0; i < count_inputs(ports->program); i++)
        for (int j = 0; ports->inputs[i] && j < i; j++)
            if (ports->inputs[j] &&
                c->library->plans->share_memory(ports->inputs[i], ports->inputs[j]))
                return false;
    return true;
}

static Plan *add_plan(Context *c, PlanCache *cache, const PlanPorts *ports)
{
    Plan *plan = cache->plans;
    for (Plan *other = plan; other < cache->plans + MAX_PLANS; other++)
        plan = other->used_at < plan->used_at ? other : plan;
    forget(plan);
    int count = count_inputs(ports->program);
    size_t bytes = watch_bytes(ports->program);
    *plan = (Plan){calloc((size_t)count + 1, sizeof(Shape)), NULL, c->watch ? malloc(bytes) : NULL,
                   ++cache->runs};
    if (!plan->shapes || (c->watch && !plan->watch)) {
        forget(plan);
        fail(c, STATUS_ALLOC_FAILED, "out of host memory");
    }
    for (int i = 0; i < count; i++)
        plan->shapes[i] = polyop_tensor_shape(ports->inputs[i]);
    if (c->watch)
        memcpy(plan->watch, c->watch, bytes);
    return plan;
}

void plan_end(Context *c, PlanCache *cache, const PlanPorts *ports)
{
    if (c->was_cut) {
        run_piece(c);
        if (cache)
            add_plan(c, cache, ports);
        return;
    }
    int outputs = ports->program->output_count;
    if (c->watch)
        ports->results[outputs++] = *watch_tensor(c->watch);
    PolyopRecording *recording = c->recording;
    end_recording(c, &(PlanEnds){c->model, true, ports->inputs, ports->results,
                                 count_inputs(ports->program), outputs});
    if (cache && has_separate_inputs(c, ports)) {
        add_plan(c, cache, ports)->recording = recording;
        c->recording = NULL;
    }
    play(c, recording, ports);
    release_recording(c);
}
