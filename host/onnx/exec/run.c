#include "onnx/exec/run.h"

#include "core/tensor/given.h"
#include "onnx/exec/execute.h"
#include "onnx/exec/lengths.h"
#include "onnx/exec/watch.h"
#include "onnx/values/rearrange.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Program *program;
    const Exchange *exchange;
    Tensor *results;
    bool is_survey, needs_survey, was_replayed;
    bool is_probe; /* its outputs may be anything that a node gives */
} Run;

typedef struct {
    char text[400];
} PortText;

/* Such as: "x", float32 [batch,3] */
static PortText port_text(const PolyopModelPort *port)
{
    PortText result;
    char *end = result.text;
    end += sprintf(end, "\"%.100s\", %s ", port->name, polyop_dtype_name(port->dtype));
    for (int i = 0; i < port->shape.ndim; i++) {
        *end++ = i ? ',' : '[';
        if (port->shape.dims[i] >= 0)
            end += sprintf(end, "%" PRId64, port->shape.dims[i]);
        else
            end += sprintf(end, "%.30s", *port->dim_names[i] ? port->dim_names[i] : "?");
    }
    sprintf(end, "%s", port->shape.ndim < 0 ? "of any shape" : port->shape.ndim ? "]" : "[]");
    return result;
}

static bool fits(const Shape *given, const Shape *declared)
{
    bool is_match = declared->ndim < 0 || given->ndim == declared->ndim;
    for (int i = 0; is_match && i < declared->ndim; i++)
        is_match = declared->dims[i] < 0 || declared->dims[i] == given->dims[i];
    return is_match;
}

/* ONNX's own tests give such inputs in other shapes than they declare. */
static bool gives_only_a_type(const Slot *slot)
{
    return slot->uses == 0 || (slot->uses == 1 && node_is(slot->reader, "CastLike") &&
                               node_input(slot->reader, 1) == slot);
}

/* Gives it as plans take it. */
static Tensor checked_input(Context *c, int index, int required, const Port *port, Tensor tensor)
{
    const PolyopModelPort *expected = &port->description;
    if (!tensor && index >= required)
        return NULL;
    if (!tensor)
        fail(c, STATUS_UNINITIALIZED_OBJECT, "input %d is NULL; it must be %s", index,
             port_text(expected).text);
    Shape shape = polyop_tensor_shape(tensor);
    DataType dtype = polyop_tensor_dtype(tensor);
    if (dtype != expected->dtype ||
        !(fits(&shape, &expected->shape) || gives_only_a_type(port->slot)))
        fail(c, dtype != expected->dtype ? STATUS_TYPE_MISMATCH : STATUS_DIMENSIONS_MISMATCH,
             "input %d is %s %s; it must be %s", index, polyop_dtype_name(dtype),
             shape_text(&shape).text, port_text(expected).text);
    REQUIRE(c, polyop_tensor_device(tensor) == c->device,
            "input \"%s\" is on another device; it must be on the model's", expected->name);
    if (!c->library->plans->is_bindable(tensor))
        check(c, polyop_tensor_to_device(tensor, c->device, &tensor));
    return tensor;
}

static Tensor cache_of(const Exchange *exchange, int index)
{
    return exchange->decoding ? exchange->decoding->caches[index] : NULL;
}

/* A cache that was written in place gives an empty tensor. */
static Tensor copy_output(Context *c, const Port *port, const Decoding *decoding)
{
    Value *value = port->slot->value;
    const char *name = port->description.name;
    if (value->items)
        UNSUPPORTED(c, "output \"%s\" is a sequence, which is not supported", name);
    REQUIRE(c, !port->is_typed || value->dtype == port->description.dtype,
            "output \"%s\" is declared %s, but comes out as %s", name,
            polyop_dtype_name(port->description.dtype), polyop_dtype_name(value->dtype));
    if (value->tall || value->is_absent)
        UNSUPPORTED(c,
                    "output \"%s\" is an empty optional or has more than %d dimensions, which is "
                    "not supported",
                    name, POLYOP_MAX_DIMS);
    if (decoding && port->slot == c->last_row_of)
        value = decoding->choose(c, value_stored_wide(c, value), decoding->argument);
    if (value->is_cache)
        value = value_on_host(c, value->dtype, SHAPE(0));
    Tensor copy = tensor_copy(c, value);
    if (c->is_recorded)
        c->library->plans->claim(copy);
    return copy;
}

static void run_nodes(Context *c, const Run *run, const PlanPorts *ports)
{
    Program *program = run->program;
    const Decoding *decoding = run->exchange->decoding;
    c->last_row_of = decoding ? program->outputs[decoding->logits].slot : NULL;
    Frame frame = frame_begin(c);
    for (int i = 0; i < program->input_count + program->optional_count; i++) {
        const Port *port = &program->inputs[i];
        Tensor cache = cache_of(run->exchange, i), given = cache ? cache : ports->inputs[i];
        slot_set(port->slot, given ? value_of(c, given, port->description.dtype, NATURAL_ORDER)
                                   : port->fallback);
        if (port->slot->value)
            port->slot->value->is_cache = cache != NULL;
    }
    frame_end(c, frame);
    if (run->exchange->float16)
        watch_begin(c, program, run->is_survey);
    execute_graph(c, &program->graph, run->exchange->profile);
    for (int i = 0; !run->is_probe && i < program->output_count; i++)
        ports->results[i] = copy_output(c, &program->outputs[i], decoding);
}

static void clear_slots(Program *program)
{
    for (Slot *slot = program->slots; slot; slot = slot->next)
        if (!slot->is_constant)
            slot_set(slot, NULL);
}

typedef struct {
    const Run *run;
    const Shape *shapes;
    bool foresees;
} Rehearsal;

static void run_rehearsal(Context *c, void *argument)
{
    const Rehearsal *rehearsal = argument;
    const Program *program = rehearsal->run->program;
    int count = program->input_count + program->optional_count;
    Tensor *inputs = SCRATCH(c, Tensor, count);
    plan_begin(c);
    c->library->plans->rehearse(c->recording);
    for (int i = 0; i < count; i++)
        if (rehearsal->shapes[i].ndim >= 0)
            check(c, polyop_tensor_create(c->device, program->inputs[i].description.dtype,
                                          rehearsal->shapes[i], NULL, &inputs[i]));
    run_nodes(c, rehearsal->run,
              &(PlanPorts){program, inputs, SCRATCH(c, Tensor, program->output_count)});
    if (rehearsal->foresees)
        c->library->plans->foresee(c->recording);
}

/* Gives the context in which it was tried. */
static Context try_rehearsal(const Context *c, Rehearsal rehearsal)
{
    Context own = {c->library,
                   c->device,
                   c->opset,
                   .model = c->model,
                   .is_rehearsal = true,
                   .scratch.budget = c->scratch.budget,
                   .stopping = c->stopping};
    context_try(&own, run_rehearsal, &rehearsal);
    clear_slots(rehearsal.run->program);
    return own;
}

static bool rehearse(Context *c, const Shape *shapes, const void *run)
{
    Status status = try_rehearsal(c, (Rehearsal){run, shapes, true}).error.status;
    check(c, status == STATUS_STOPPED ? status : STATUS_SUCCESS);
    return !status;
}

/* A dimension that may vary is 1. */
static Shape probed_shape(const Shape *declared, int rank_if_unknown)
{
    Shape shape = {.ndim = declared->ndim < 0 ? rank_if_unknown : declared->ndim};
    for (int i = 0; i < shape.ndim; i++)
        shape.dims[i] = declared->ndim < 0 || declared->dims[i] < 0 ? 1 : declared->dims[i];
    return shape;
}

/* Handlers look at shapes first, so where ranks are not declared, those are tried that suit most:
 * the same for the first few inputs, and a vector or a scalar for the rest. */
Status probe_program(Context *c, Program *program)
{
    Run run = {program, &(Exchange){0}, .is_probe = true};
    int count = program->input_count;
    Shape *shapes = calloc((size_t)count + 1, sizeof *shapes);
    if (!shapes)
        return error_out_of_host_memory(&c->error);
    bool is_settled = false, is_declared = true;
    for (int i = 0; i < count; i++)
        is_declared &= program->inputs[i].description.shape.ndim >= 0;
    for (int attempt = 0; attempt < 2 * 4 * 4 && !is_settled; attempt++) {
        int rank = 4 - attempt % 4, alike = attempt / 4 % 4, other_rank = attempt < 4 * 4;
        for (int i = 0; i < count; i++)
            shapes[i] = probed_shape(&program->inputs[i].description.shape,
                                     i < alike || !alike ? rank : other_rank);
        Context tried = try_rehearsal(c, (Rehearsal){&run, shapes, false});
        Status status = tried.error.status;
        if (status && (tried.is_malformed || status == STATUS_TYPE_MISMATCH ||
                       (status == STATUS_NOT_SUPPORTED && is_declared && !tried.was_cut)))
            c->error = tried.error;
        is_settled = c->error.status || !status || is_declared;
    }
    free(shapes);
    return c->error.status;
}

/* In the caller's own recording, the nodes' calls are recorded as any others are. */
static void run_by_plan(Context *c, Run *run, const PlanPorts *ports)
{
    PlanCache *cache = run->is_survey ? NULL : run->exchange->plans;
    if (c->is_recorded && run->program->record_count > 0)
        UNSUPPORTED(c,
                    "it cannot be recorded, as with float16 the host checks each run for overflow");
    const Plan *plan = cache ? plan_find(cache, ports) : NULL;
    run->was_replayed = false;
    if (c->is_recorded || run->exchange->profile || (plan && !plan->recording)) {
        run_nodes(c, run, ports);
    } else if (plan) {
        run->was_replayed = true;
        plan_run(c, plan, ports);
    } else {
        if (cache)
            foresee_lengths(c, cache, ports, rehearse, run);
        plan_begin(c);
        run_nodes(c, run, ports);
        plan_end(c, cache, ports);
    }
}

static void run_graph(Context *c, void *argument)
{
    Run *run = argument;
    Program *program = run->program;
    const Exchange *exchange = run->exchange;
    int given = exchange->inputs ? exchange->input_count : 0;
    if (given >= 0 && given < program->input_count)
        fail(c, STATUS_INVALID_ARGUMENT,
             "there are %d inputs; the model has %d, and the next is %s", given,
             program->input_count, port_text(&program->inputs[given].description).text);
    int most = program->input_count + program->optional_count;
    REQUIRE(c, given >= 0 && given <= most, "there are %d inputs; the model has %d", given, most);
    REQUIRE(c, exchange->outputs && exchange->output_count == program->output_count,
            "there is room for %d outputs; the model has %d",
            exchange->outputs ? exchange->output_count : 0, program->output_count);
    REQUIRE(c, !is_given(exchange->outputs), "outputs comes from polyop_into; it must be an array");
    Tensor *inputs = SCRATCH(c, Tensor, most),
           *results = SCRATCH(c, Tensor, program->output_count + 1);
    for (int i = 0; i < most; i++)
        inputs[i] = cache_of(exchange, i)
                        ? NULL
                        : checked_input(c, i, program->input_count, &program->inputs[i],
                                        i < given ? exchange->inputs[i] : NULL);
    /* If the nodes fail, an overflow may have become a bad index or shape. */
    run->needs_survey = !run->is_survey && program->record_count > 0;
    run_by_plan(c, run, &(PlanPorts){program, inputs, results});
    for (int i = 0; i < program->output_count; i++)
        run->results[i] = polyop_tensor_keep(results[i]);
    if (run->is_survey)
        plans_clear(exchange->plans); /* which have the precisions of before */
    if (run->is_survey)
        watch_learn(c, program);
    else
        run->needs_survey = watch_has_alarm(c, program);
}

static void attempt(Context *c, Run *run)
{
    context_try(c, run_graph, run);
    if (!run->was_replayed)
        clear_slots(run->program);
}

/* As views that are made outside our own scopes, the results join the caller's. */
static void hand_over(Context *c, Tensor *results, Tensor *outputs, int count)
{
    Tensor *views = results + count;
    for (int i = 0; i < count && !c->error.status; i++) {
        Status status =
            polyop_tensor_reshape(results[i], polyop_tensor_shape(results[i]), &views[i]);
        if (status)
            error_set(&c->error, status, "%s", polyop_last_error());
    }
    for (int i = 0; i < count; i++) {
        polyop_tensor_release(results[i]);
        if (c->error.status)
            polyop_tensor_release(views[i]);
        else
            outputs[i] = views[i];
    }
}

Status run_program(Context *c, Program *program, const Exchange *exchange)
{
    Run run = {program, exchange,
               .results = calloc(2 * (size_t)program->output_count, sizeof(Tensor))};
    if (!run.results)
        return error_out_of_host_memory(&c->error);
    Context fresh = *c;
    attempt(c, &run);
    Status status = c->error.status;
    if (run.needs_survey &&
        (!status || status == STATUS_INVALID_ARGUMENT || status == STATUS_DIMENSIONS_MISMATCH)) {
        for (int i = 0; i < program->output_count; i++)
            polyop_tensor_replace(&run.results[i], NULL);
        *c = fresh;
        run.is_survey = true;
        attempt(c, &run);
    }
    hand_over(c, run.results, exchange->outputs, program->output_count);
    free(run.results);
    return c->error.status;
}
