/* Runs a model through ONNX Runtime on polyop's best device, with its one input full of ones.
 *
 *     cc onnxruntime_session.c -lonnxruntime -o session
 *     ./session /usr/local/lib/libpolyop_onnxruntime.so resnet18.onnx
 */
#include <onnxruntime_c_api.h>
#include <stdio.h>

enum {
    MAX_RANK = 8,
    MAX_SHOWN = 8
};

static const OrtApi *ort;

static void check(OrtStatus *status)
{
    if (status) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

/* This is all that an existing program needs to add. */
static void use_polyop(OrtEnv *env, const char *library, OrtSessionOptions *options)
{
    const OrtEpDevice *const *devices;
    size_t count;
    check(ort->RegisterExecutionProviderLibrary(env, "polyop", library));
    check(ort->GetEpDevices(env, &devices, &count));
    for (size_t i = 0; i < count; i++) {
        if (strcmp(ort->EpDevice_EpName(devices[i]), "polyop") != 0)
            continue;
        const char *keys[] = {"float16"}, *values[] = {"0"};
        check(ort->SessionOptionsAppendExecutionProvider_V2(options, env, &devices[i], 1, keys,
                                                            values, 1));
        printf("on %s\n", ort->GetKeyValue(ort->EpDevice_EpMetadata(devices[i]), "name"));
        return;
    }
    check(ort->CreateStatus(ORT_FAIL, "polyop has found no device"));
}

static float *elements_of(OrtValue *value, size_t *count)
{
    OrtTensorTypeAndShapeInfo *info;
    ONNXTensorElementDataType type;
    void *data;
    check(ort->GetTensorTypeAndShape(value, &info));
    check(ort->GetTensorElementType(info, &type));
    check(ort->GetTensorShapeElementCount(info, count));
    ort->ReleaseTensorTypeAndShapeInfo(info);
    if (type != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
        check(ort->CreateStatus(ORT_FAIL, "this example takes models of float32"));
    check(ort->GetTensorMutableData(value, &data));
    return data;
}

/* A dimension that may vary is 1. */
static OrtValue *input_of_ones(OrtSession *session, OrtAllocator *allocator)
{
    OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *info;
    size_t rank = 0, count;
    int64_t dims[MAX_RANK];
    check(ort->SessionGetInputTypeInfo(session, 0, &type));
    check(ort->CastTypeInfoToTensorInfo(type, &info));
    check(info ? ort->GetDimensionsCount(info, &rank) : NULL);
    if (!info || rank > MAX_RANK)
        check(ort->CreateStatus(ORT_FAIL, "this example takes a tensor of up to 8 dimensions"));
    check(ort->GetDimensions(info, dims, rank));
    ort->ReleaseTypeInfo(type);
    for (size_t i = 0; i < rank; i++)
        dims[i] = dims[i] < 0 ? 1 : dims[i];
    OrtValue *input;
    check(ort->CreateTensorAsOrtValue(allocator, dims, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                      &input));
    float *elements = elements_of(input, &count);
    for (size_t i = 0; i < count; i++)
        elements[i] = 1;
    return input;
}

static void run(OrtSession *session)
{
    OrtAllocator *allocator;
    char *input_name, *output_name;
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->SessionGetInputName(session, 0, allocator, &input_name));
    check(ort->SessionGetOutputName(session, 0, allocator, &output_name));
    OrtValue *input = input_of_ones(session, allocator), *output = NULL;
    check(ort->Run(session, NULL, (const char *[]){input_name}, (const OrtValue *[]){input}, 1,
                   (const char *[]){output_name}, 1, &output));
    size_t count;
    const float *elements = elements_of(output, &count);
    printf("%s:", output_name);
    for (size_t i = 0; i < count && i < MAX_SHOWN; i++)
        printf(" %g", elements[i]);
    puts(count > MAX_SHOWN ? " ..." : "");
    ort->ReleaseValue(output);
    ort->ReleaseValue(input);
    check(ort->AllocatorFree(allocator, output_name));
    check(ort->AllocatorFree(allocator, input_name));
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s libpolyop_onnxruntime.so MODEL.onnx\n", argv[0]);
        return 2;
    }
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    if (!ort)
        return 1; /* ONNX Runtime has said that it is older than its headers */
    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "example", &env));
    check(ort->CreateSessionOptions(&options));
    use_polyop(env, argv[1], options);
    check(ort->CreateSession(env, argv[2], options, &session));
    run(session);
    ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    check(ort->UnregisterExecutionProviderLibrary(env, "polyop"));
    ort->ReleaseEnv(env);
    return 0;
}
