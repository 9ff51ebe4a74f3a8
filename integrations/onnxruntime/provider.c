#include "provider.h"

#include "partition.h"
#include "transfer.h"
#include "translate.h"

#include <polyop/tensor.h>

/* Nodes that run as one of polyop's models. */
typedef struct {
    OrtNodeComputeInfo base;
    PolyopModel *model;   /* NULL if nothing reads their outputs */
    PolyopDevice *device; /* of which the provider has a use */
} Island;

typedef struct {
    const Island *island;
    OrtKernelContext *context;
} Run;

static void run_island(Job *job, void *argument)
{
    const Run *run = argument;
    const Island *island = run->island;
    int input_count = polyop_model_input_count(island->model);
    int output_count = polyop_model_output_count(island->model);
    PolyopTensor **inputs = NEW(job, PolyopTensor *, (size_t)input_count);
    PolyopTensor **outputs = NEW(job, PolyopTensor *, (size_t)output_count);
    for (int i = 0; i < input_count; i++) {
        const OrtValue *value;
        check(job, ort->KernelContext_GetInput(run->context, (size_t)i, &value));
        inputs[i] = value_load(job, value, island->device);
    }
    check_on(job, island->device,
             polyop_model_run(island->model, inputs, input_count, outputs, output_count));
    for (int i = 0; i < output_count; i++)
        job_own_tensor(job, outputs[i]);
    for (int i = 0; i < output_count; i++) {
        Shape shape = polyop_tensor_shape(outputs[i]);
        OrtValue *value;
        check(job, ort->KernelContext_GetOutput(run->context, (size_t)i, shape.dims,
                                                (size_t)shape.ndim, &value));
        value_store(job, value, outputs[i]);
    }
}

static OrtStatus *ORT_API_CALL compute(OrtNodeComputeInfo *base, void *state,
                                       OrtKernelContext *context)
{
    (void)state;
    const Island *island = (Island *)base;
    return island->model ? job_run(run_island, &(Run){island, context}) : NULL;
}

static OrtStatus *ORT_API_CALL create_no_state(OrtNodeComputeInfo *base,
                                               OrtNodeComputeContext *context, void **state)
{
    (void)base, (void)context;
    *state = NULL;
    return NULL;
}

static void ORT_API_CALL release_no_state(OrtNodeComputeInfo *base, void *state)
{
    (void)base, (void)state;
}

static void ORT_API_CALL release_islands(OrtEp *base, OrtNodeComputeInfo **islands, size_t count)
{
    (void)base;
    for (size_t i = 0; i < count; i++) {
        if (islands[i])
            polyop_model_release(((Island *)islands[i])->model);
        free(islands[i]);
        islands[i] = NULL;
    }
}

typedef struct {
    const Provider *provider;
    const OrtGraph *graph;
    const OrtNode *fused;
    OrtNodeComputeInfo **result;
} Compilation;

static void compile_island(Job *job, void *argument)
{
    const Compilation *compilation = argument;
    const Provider *provider = compilation->provider;
    Node fused = read_node(job, compilation->fused);
    PolyopGraph *graph =
        translate_island(job, provider->session_options, compilation->graph, &fused);
    Island *island = allocated(job, malloc(sizeof *island));
    *island = (Island){{OLDEST_API_VERSION, create_no_state, compute, release_no_state},
                       .device = provider->device};
    *compilation->result = &island->base;
    PolyopModelOptions options = {sizeof options, provider->device, .float16 = provider->float16};
    if (fused.outputs.count > 0)
        check_on(job, provider->device, polyop_graph_compile(graph, &options, &island->model));
}

static OrtStatus *ORT_API_CALL compile(OrtEp *base, const OrtGraph **graphs, const OrtNode **fused,
                                       size_t count, OrtNodeComputeInfo **islands,
                                       OrtNode **context_nodes)
{
    (void)context_nodes;
    for (size_t i = 0; i < count; i++) {
        islands[i] = NULL;
        OrtStatus *status = job_run(
            compile_island, &(Compilation){(Provider *)base, graphs[i], fused[i], &islands[i]});
        if (status) {
            release_islands(base, islands, i + 1);
            return status;
        }
    }
    return NULL;
}

static OrtStatus *ORT_API_CALL claim(OrtEp *base, const OrtGraph *graph,
                                     OrtEpGraphSupportInfo *claims)
{
    return claim_islands((Provider *)base, graph, claims);
}

static OrtStatus *ORT_API_CALL create_allocator(OrtEp *base, const OrtMemoryInfo *memory,
                                                OrtAllocator **allocator)
{
    return allocator_create(memory, ((Provider *)base)->device, NULL, allocator);
}

static const char *ORT_API_CALL get_name(const OrtEp *base)
{
    (void)base;
    return PROVIDER_NAME;
}

static void release_use(void *device)
{
    device_release(device);
}

OrtEp *provider_create(Job *job, const Options *options, const OrtSessionOptions *session_options,
                       const OrtLogger *logger)
{
    PolyopDevice *device = job_own(job, device_acquire(job, options), release_use);
    PolyopDeviceProperties properties = {.struct_size = sizeof properties};
    check_polyop(job, polyop_device_properties(device, &properties));
    OrtSessionOptions *copy;
    check(job, ort->CloneSessionOptions(session_options, &copy));
    Provider *provider = malloc(sizeof *provider);
    if (!provider)
        ort->ReleaseSessionOptions(copy);
    provider = allocated(job, provider);
    *provider = (Provider){{OLDEST_API_VERSION, get_name, claim, compile, release_islands,
                            .CreateAllocator = create_allocator},
                           logger,
                           copy,
                           device_retain(device),
                           properties,
                           options->float16,
                           options->may_fall_back};
    return &provider->base;
}

void provider_release(OrtEp *provider)
{
    if (!provider)
        return;
    ort->ReleaseSessionOptions(((Provider *)provider)->session_options);
    device_release(((Provider *)provider)->device);
    free(provider);
}

void provider_log(const Provider *provider, OrtLoggingLevel level, const char *message)
{
    ort->ReleaseStatus(ort->Logger_LogMessage(provider->logger, level, message, ORT_TSTR("polyop"),
                                              0, "provider"));
}
