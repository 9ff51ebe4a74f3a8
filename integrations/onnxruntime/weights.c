#include "weights.h"

static void release_options(void *options)
{
    ort->ReleaseSessionOptions(options);
}

static void release_memory_info(void *memory)
{
    ort->ReleaseMemoryInfo(memory);
}

static void release_environment(void *environment)
{
    ort->ReleaseEnv(environment);
}

static void release_session(void *session)
{
    ort->ReleaseSession(session);
}

static OrtSessionOptions *copy_options(Job *job, const OrtSessionOptions *options)
{
    OrtSessionOptions *copy;
    check(job, ort->CloneSessionOptions(options, &copy));
    return job_own(job, copy, release_options);
}

typedef struct {
    const OrtSessionOptions *options;
    const char *name;
    bool is_replaced;
    OrtValue *value;
} Search;

/* Nothing lists the replaced names, but none can be added twice. */
static void find_name(Job *job, void *argument)
{
    Search *search = argument;
    OrtMemoryInfo *host;
    check(job, ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &host));
    job_own(job, host, release_memory_info);
    OrtValue *any;
    check(job, ort->CreateTensorWithDataAsOrtValue(host, NEW(job, float, 1), sizeof(float), NULL, 0,
                                                   ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &any));
    job_own_value(job, any);
    OrtStatus *status = ort->AddInitializer(copy_options(job, search->options), search->name, any);
    search->is_replaced = status != NULL;
    ort->ReleaseStatus(status);
}

typedef struct {
    const char *at;
    size_t size;
} Bytes;

/* Protobuf: `start`, which ends with a field's tag, and then that field with its length. */
static Bytes with_field(Job *job, Bytes start, Bytes field)
{
    enum {
        MAX_LENGTH_BYTES = 10
    };
    char *all = NEW(job, char, start.size + MAX_LENGTH_BYTES + field.size), *end = all + start.size;
    memcpy(all, start.at, start.size);
    size_t length = field.size;
    for (; length >= 0x80; length >>= 7)
        *end++ = (char)(length | 0x80);
    *end++ = (char)length;
    memcpy(end, field.at, field.size);
    return (Bytes){all, (size_t)(end - all) + field.size};
}

#define LITERAL(text) ((Bytes){text, sizeof(text) - 1})

/* It has no nodes. Its output is its one weight, which is empty. */
static Bytes model_of_weight(Job *job, const char *text)
{
    Bytes name = {text, strlen(text)};
    Bytes weight = with_field(job, LITERAL("\x08\x00\x10\x01\x42"), name); /* float[0] */
    Bytes output = with_field(job, LITERAL("\x0a"), name);
    Bytes first = with_field(job, LITERAL("\x2a"), weight);
    Bytes second = with_field(job, LITERAL("\x62"), output);
    char *graph = NEW(job, char, first.size + second.size);
    memcpy(graph, first.at, first.size);
    memcpy(graph + first.size, second.at, second.size);
    return with_field(job, LITERAL("\x08\x07\x42\x02\x10\x0d\x3a"), /* IR 7, opset 13 */
                      (Bytes){graph, first.size + second.size});
}

/* Only a session gives the values out. This one starts no threads, and writes no files or log. */
static void read_value(Job *job, void *argument)
{
    Search *search = argument;
    OrtSessionOptions *options = copy_options(job, search->options);
    check(job, ort->SetIntraOpNumThreads(options, 1));
    check(job, ort->SetSessionExecutionMode(options, ORT_SEQUENTIAL));
    check(job, ort->SetSessionGraphOptimizationLevel(options, ORT_DISABLE_ALL));
    check(job, ort->SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_FATAL));
    check(job, ort->SetOptimizedModelFilePath(options, ORT_TSTR("")));
    check(job, ort->DisableProfiling(options));
    check(job, ort->DisableCpuMemArena(options));
    OrtEnv *environment; /* the program's own, as there is only one */
    check(job, ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "polyop", &environment));
    job_own(job, environment, release_environment);
    Bytes model = model_of_weight(job, search->name);
    OrtSession *session;
    check(job, ort->CreateSessionFromArray(environment, model.at, model.size, options, &session));
    job_own(job, session, release_session);
    check(job, ort->Run(session, NULL, NULL, NULL, 0, &search->name, 1, &search->value));
}

static bool are_alike(Job *job, const OrtValue *left, const OrtValue *right)
{
    ValueType a = elements_of(job, left).type, b = elements_of(job, right).type;
    return a.code == b.code && a.rank == b.rank &&
           !memcmp(a.shape.dims, b.shape.dims, sizeof a.shape.dims);
}

const OrtValue *value_weight(Job *job, const OrtSessionOptions *options, const OrtValueInfo *value)
{
    const OrtValue *constant = value_constant(job, value);
    bool has_default, is_outer;
    check(job, ort->ValueInfo_IsOptionalGraphInput(value, &has_default));
    check(job, ort->ValueInfo_IsFromOuterScope(value, &is_outer));
    Search search = {options, value_name(job, value), false, NULL};
    if (constant || has_default || is_outer)
        check(job, job_run(find_name, &search));
    if (!search.is_replaced)
        return constant;
    if (constant)
        ort->ReleaseStatus(job_run(read_value, &search));
    if (!search.value || !are_alike(job, job_own_value(job, search.value), constant))
        fail(job, ORT_NOT_IMPLEMENTED,
             "add_initializer replaces \"%s\" in a way that polyop cannot follow", search.name);
    return search.value;
}
