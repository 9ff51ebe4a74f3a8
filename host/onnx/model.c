/* The public functions. */
#include "base/numbers.h"
#include "base/os.h"
#include "base/versioned.h"
#include "onnx/exec/run.h"
#include "onnx/graph/prepare.h"
#include "onnx/load.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a model may take on the host beside its weights: this, and so much for each of its bytes. */
enum {
    HOST_ALLOWANCE = 128 << 20,
    HOST_BYTES_PER_BYTE = 48,
    RUN_ALLOWANCE_GIB = 4, /* what the longest transform needs */
    FIRST_CALLS_PER_DRAIN = 32
};

static const ModelInterface *library(void)
{
    return polyop_model_interface(PRIVATE_INTERFACE_VERSION);
}

/* Beside another version of libpolyop there is no way to leave a message. */
Status refuse(const char *function, Status status, const char *format, ...)
{
    Error error;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&error, status, format, arguments);
    va_end(arguments);
    return library() ? library()->report(function, status, error.text) : status;
}

static Status describe(const char *function, const char *name, void *theirs, const void *ours,
                       size_t size)
{
    Error error = {0};
    if (versioned_write(name, theirs, ours, size, &error))
        refuse(function, error.status, "%s", error.text);
    return error.status;
}

void polyop_model_release(PolyopModel *model)
{
    if (!model || atomic_fetch_sub(&model->decoders, 1) > 0)
        return;
    plans_clear(&model->plans);
    for (Slot *slot = model->program.slots; slot; slot = slot->next)
        slot_set(slot, NULL);
    for (int i = 0; i < model->program.optional_count; i++)
        value_release(model->program.inputs[model->program.input_count + i].fallback);
    arena_clear(&model->program.arena);
    polyop_tensor_release(model->anchor);
    mutex_destroy(&model->lock);
    free(model);
}

static const char *folder_of(Context *c, const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && !os_is_separator(path[length - 1]))
        length--;
    return length ? memcpy(SCRATCH(c, char, length + 1), path, length) : ".";
}

static void read_file(Context *c, const char *path, ModelSource *source)
{
    uint64_t bytes;
    char resolved[4096];
    REQUIRE(c, os_file_size(path, &bytes), "%s",
            os_path_resolve(path, resolved, sizeof resolved)
                ? "it is a folder or a device, not a file; name the model's .onnx file"
                : "there is no such file");
    if (bytes > MAX_MODEL_BYTES)
        UNSUPPORTED(c, "it has %" PRIu64 " bytes; the limit, without external data, is %d", bytes,
                    MAX_MODEL_BYTES);
    void *data = allocate(c, &source->buffer, (size_t)bytes, 1);
    REQUIRE(c, os_file_read_part(path, 0, (size_t)bytes, data), "the file cannot be read");
    source->data = data;
    source->bytes = (size_t)bytes;
    if (source->folders.folder)
        return;
    source->folders.folder = folder_of(c, path);
    if (os_path_resolve(path, resolved, sizeof resolved))
        source->folders.linked_folder = folder_of(c, resolved);
}

/* Those of a node that is only asked about use names that nothing defines, so it cannot be tried.
 */
static bool has_branches(const Graph *graph)
{
    bool has = false;
    for (int i = 0; i < graph->node_count; i++)
        has |= has_subgraphs(graph->nodes[i]);
    return has;
}

static void load_program(Context *c, void *argument)
{
    Load *load = argument;
    ModelSource *source = &load->source;
    context_pause(c, true); /* the caller's recording is not for weights */
    c->is_recorded = false;
    if (load->path)
        read_file(c, load->path, source);
    uint64_t budget = HOST_ALLOWANCE + HOST_BYTES_PER_BYTE * (uint64_t)source->bytes;
    c->scratch.budget = source->messages.budget = load->program->arena.budget =
        (size_t)MIN(budget, SIZE_MAX / 2);
    read_model(c, source, load->program);
    if (source->is_one_node && has_branches(&load->program->graph))
        return;
    if (!c->buffer) /* deferred weights are still in them */
        arena_clear(&source->messages);
    arena_clear(&source->buffer);
    prepare_program(c, load->program);
}

Status load_model(const char *function, Load *load, const PolyopModelOptions *given,
                  PolyopModel **result)
{
    PolyopModelOptions options = {0};
    Error error = {0};
    if (!library())
        return STATUS_NOT_SUPPORTED;
    if (!result)
        return refuse(function, STATUS_INVALID_ARGUMENT, "model is NULL; it is required");
    if (given && versioned_read("options", given, &options, sizeof options, &error))
        return refuse(function, error.status, "%s", error.text);
    PolyopModel *model = calloc(1, sizeof *model);
    if (!model)
        return refuse(function, STATUS_ALLOC_FAILED, "out of host memory");
    model->float16 = options.float16;
    model->profile = options.profile;
    model->stopping = (Stopping){{options.should_stop, options.stop_user_data, options.on_progress,
                                  options.progress_user_data, 0},
                                 .calls_per_drain = FIRST_CALLS_PER_DRAIN};
    mutex_init(&model->lock);

    /* Constants are worked out in float32, whatever they are then stored in. */
    Stopping stopping = model->stopping;
    Context c = {.library = library(),
                 .buffer = options.float16 ? &load->source.buffer : NULL,
                 .stopping = &stopping};
    Status status =
        polyop_tensor_create(options.device, TYPE_UINT8, shape_vector(0), NULL, &model->anchor);
    if (status) {
        error_set(&c.error, status, "%s", polyop_last_error());
    } else {
        c.device = polyop_tensor_device(polyop_tensor_keep(model->anchor));
        load->source.folders.folder = options.data_folder;
        load->program = &model->program;
        status = context_try(&c, load_program, load);
        arena_clear(&load->source.messages);
        arena_clear(&load->source.buffer);
    }
    if (status) {
        polyop_model_release(model);
        return refuse(function, status, "%s%s%s", load->path ? load->path : "",
                      load->path ? ": " : "", c.error.text);
    }
    *result = model;
    return STATUS_SUCCESS;
}

PolyopStatus polyop_model_load(const char *path, const PolyopModelOptions *options,
                               PolyopModel **model)
{
    if (!path)
        return refuse(__func__, STATUS_INVALID_ARGUMENT, "path is NULL; it is required");
    return load_model(__func__, &(Load){.path = path}, options, model);
}

PolyopStatus polyop_model_check(const char *path, const PolyopModelOptions *options,
                                PolyopLackCallback on_lack, void *user_data)
{
    if (!path || !on_lack)
        return refuse(__func__, STATUS_INVALID_ARGUMENT, "%s is NULL; it is required",
                      path ? "on_lack" : "path");
    PolyopModel *model = NULL;
    Status status = load_model(
        __func__, &(Load){path, .source = {.on_lack = on_lack, .lack_user_data = user_data}},
        options, &model);
    polyop_model_release(model);
    return status;
}

PolyopStatus polyop_model_load_memory(const void *data, size_t bytes,
                                      const PolyopModelOptions *options, PolyopModel **model)
{
    if (!data && bytes > 0)
        return refuse(__func__, STATUS_INVALID_ARGUMENT, "data is NULL; it must point to %zu bytes",
                      bytes);
    if (bytes > MAX_MODEL_BYTES)
        return refuse(__func__, STATUS_NOT_SUPPORTED, "bytes is %zu; the limit is %d", bytes,
                      MAX_MODEL_BYTES);
    return load_model(__func__, &(Load){.source = {.data = data, .bytes = bytes}}, options, model);
}

int polyop_model_input_count(const PolyopModel *model)
{
    return model ? model->program.input_count : 0;
}

int polyop_model_optional_input_count(const PolyopModel *model)
{
    return model ? model->program.optional_count : 0;
}

int polyop_model_output_count(const PolyopModel *model)
{
    return model ? model->program.output_count : 0;
}

int polyop_model_step_count(const PolyopModel *model)
{
    return model ? model->program.graph.step_count : 0;
}

static Status check_index(const char *function, const PolyopModel *model, int index, int count)
{
    if (!model)
        return refuse(function, STATUS_UNINITIALIZED_OBJECT, "model is NULL; it is required");
    if (index < 0 || index >= count)
        return refuse(function, STATUS_OUT_OF_RANGE,
                      "index is %d; it must be 0 or more, and below %d", index, count);
    return STATUS_SUCCESS;
}

static Status describe_port(const char *function, const Port *port, PolyopModelPort *description)
{
    return describe(function, "port", description, &port->description, sizeof *description);
}

PolyopStatus polyop_model_describe_input(const PolyopModel *model, int index, PolyopModelPort *port)
{
    Status status =
        check_index(__func__, model, index,
                    polyop_model_input_count(model) + polyop_model_optional_input_count(model));
    return status || !model ? status : describe_port(__func__, &model->program.inputs[index], port);
}

PolyopStatus polyop_model_describe_output(const PolyopModel *model, int index,
                                          PolyopModelPort *port)
{
    Status status = check_index(__func__, model, index, polyop_model_output_count(model));
    return status || !model ? status
                            : describe_port(__func__, &model->program.outputs[index], port);
}

PolyopStatus polyop_model_describe_step(PolyopModel *model, int index, PolyopModelStep *step)
{
    Status status = check_index(__func__, model, index, polyop_model_step_count(model));
    if (status || !model)
        return status;
    const Step *own = model->program.graph.steps[index];
    mutex_lock(&model->lock);
    PolyopModelStep latest = {0, own->nodes[0]->name, own->operation, own->launches, own->seconds};
    mutex_unlock(&model->lock);
    return describe(__func__, "step", step, &latest, sizeof latest);
}

static Context context_of_run(PolyopModel *model)
{
    return (Context){.library = library(),
                     .device = polyop_tensor_device(model->anchor),
                     .opset = model->program.opset,
                     .model = model,
                     .scratch.budget = (size_t)MIN((uint64_t)RUN_ALLOWANCE_GIB << 30, SIZE_MAX / 2),
                     .stopping = &model->stopping};
}

Status probe_model(const char *function, PolyopModel *model)
{
    Context c = context_of_run(model);
    Status status =
        has_branches(&model->program.graph) ? STATUS_SUCCESS : probe_program(&c, &model->program);
    return status ? refuse(function, status == STATUS_ALLOC_FAILED ? status : STATUS_NOT_SUPPORTED,
                           "%s", c.error.text)
                  : STATUS_SUCCESS;
}

Status run_model(const char *function, PolyopModel *model, Exchange exchange)
{
    Context c = context_of_run(model);
    mutex_lock(&model->lock);
    if (model->is_running) { /* the lock lets its own thread in */
        mutex_unlock(&model->lock);
        return refuse(function, STATUS_INVALID_ARGUMENT,
                      "the model is running; its callbacks must not run it");
    }
    model->is_running = true;
    exchange.profile = model->profile;
    exchange.float16 = model->float16;
    Status status = run_program(&c, &model->program, &exchange);
    model->is_running = false;
    mutex_unlock(&model->lock);
    return status ? refuse(function, status, "%s", c.error.text) : STATUS_SUCCESS;
}

PolyopStatus polyop_model_run(PolyopModel *model, PolyopTensor *const *inputs, int inputs_len,
                              PolyopTensor **outputs, int outputs_len)
{
    if (!model)
        return refuse(__func__, STATUS_UNINITIALIZED_OBJECT, "model is NULL; it is required");
    return run_model(__func__, model,
                     (Exchange){inputs, inputs_len, outputs, outputs_len, .plans = &model->plans});
}
