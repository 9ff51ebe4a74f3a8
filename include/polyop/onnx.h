/* Running ONNX models, for inference. This is a library of its own, libpolyop_onnx, and polyop.h
 * does not include it. Failures are explained by polyop_last_error. */
#ifndef POLYOP_ONNX_H
#define POLYOP_ONNX_H

#include <polyop/types.h>

#if defined(_WIN32) && defined(POLYOP_BUILDING_ONNX)
#define POLYOP_ONNX_API POLYOP_LINKAGE __declspec(dllexport)
#else
#define POLYOP_ONNX_API POLYOP_API
#endif

typedef struct PolyopModel PolyopModel;

typedef bool (*PolyopStopCallback)(void *user_data);
typedef void (*PolyopProgressCallback)(void *user_data, int done, int total);

/* Zero is every field's default, and NULL options are all defaults. */
typedef struct {
    size_t struct_size;   /* set to sizeof(PolyopModelOptions) */
    PolyopDevice *device; /* NULL is the default one; the model keeps it alive */
    /* Where external data is looked for. NULL is a file's own folder, and none for memory. */
    const char *data_folder;
    /* Keep weights, and the values around products and convolutions, as float16. Inputs and outputs
     * keep their types. A run then waits for the device, even in a batch, to learn whether all fit.
     */
    bool float16;
    bool profile; /* wait after each step, and time it */
    /* Asked about 20 times a second during the load and each run, on the calling thread. If it
     * answers true, that call ends with STOPPED, and the model stays usable. May be NULL. */
    PolyopStopCallback should_stop;
    void *stop_user_data;
    /* Told, on the calling thread, how many of the kernels that a run lacks have been compiled or
     * loaded: first 0, and last the total. May be NULL. */
    PolyopProgressCallback on_progress;
    void *progress_user_data;
} PolyopModelOptions;

/* Reads a model and puts its weights on the device. A file that cannot be read, or a malformed
 * model, is INVALID_ARGUMENT. Operators, attribute values and types that polyop lacks are
 * NOT_SUPPORTED, and are all named. */
POLYOP_ONNX_API PolyopStatus polyop_model_load(const char *path, const PolyopModelOptions *options,
                                               PolyopModel **model);
/* data is not needed after the call. */
POLYOP_ONNX_API PolyopStatus polyop_model_load_memory(const void *data, size_t bytes,
                                                      const PolyopModelOptions *options,
                                                      PolyopModel **model);

/* Reads a model without running it, and names to on_lack, once each, all that it uses and polyop
 * lacks, in its branches and loops too, up to 256. The status is NOT_SUPPORTED if there is any. */
typedef void (*PolyopLackCallback)(void *user_data, const char *lack);
POLYOP_ONNX_API PolyopStatus polyop_model_check(const char *path, const PolyopModelOptions *options,
                                                PolyopLackCallback on_lack, void *user_data);
/* NULL is ignored. */
POLYOP_ONNX_API void polyop_model_release(PolyopModel *model);

/* An input or an output, as the model declares it. Its texts last as long as the model. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopModelPort) */
    const char *name;
    PolyopDataType dtype;
    PolyopShape shape; /* ndim is -1 if it is not declared, and so is a dimension that may vary */
    const char *dim_names[POLYOP_MAX_DIMS]; /* such as "batch"; "" if there is none */
} PolyopModelPort;

/* Optional inputs are those for which the file has a default. They are numbered after the others,
 * and are not in the first count. For NULL the counts are 0. An index that does not exist is
 * OUT_OF_RANGE. */
POLYOP_ONNX_API int polyop_model_input_count(const PolyopModel *model);
POLYOP_ONNX_API int polyop_model_optional_input_count(const PolyopModel *model);
POLYOP_ONNX_API int polyop_model_output_count(const PolyopModel *model);
POLYOP_ONNX_API PolyopStatus polyop_model_describe_input(const PolyopModel *model, int index,
                                                         PolyopModelPort *port);
POLYOP_ONNX_API PolyopStatus polyop_model_describe_output(const PolyopModel *model, int index,
                                                          PolyopModelPort *port);

/* Runs the model as one batch. Both arrays are whole and in the model's order (INVALID_ARGUMENT),
 * but for optional inputs, which may be NULL or left off the end.
 * Inputs are on the model's device, and have the declared type (TYPE_MISMATCH) and dimensions
 * (DIMENSIONS_MISMATCH); their layout plays no part, nor the shape of one that is not read. Outputs
 * are new tensors, and are untouched on failure. What polyop lacks shows only here, as
 * NOT_SUPPORTED, if it depends on shapes or values, or is in a branch.
 *
 * The first run with a set of input shapes makes a plan: it compiles the kernels, on all cores,
 * before any starts. Later ones replay it. The model keeps its 16 latest plans.
 *
 * Any thread may call this; runs of one model take turns. */
POLYOP_ONNX_API PolyopStatus polyop_model_run(PolyopModel *model, PolyopTensor *const *inputs,
                                              int inputs_len, PolyopTensor **outputs,
                                              int outputs_len);

/* What a run does in turn: one node, or several that were fused. Its texts last as long as the
 * model. */
typedef struct {
    size_t struct_size;    /* set to sizeof(PolyopModelStep) */
    const char *name;      /* the node's, or else its first output's */
    const char *operation; /* such as "Softmax", "Attention" or "Conv+Add+Relu" */
    uint64_t launches;     /* of kernels in the latest run; 0 unless the model profiles */
    double seconds;        /* likewise, from the step's start until the device has done it */
} PolyopModelStep;

POLYOP_ONNX_API int polyop_model_step_count(const PolyopModel *model);
POLYOP_ONNX_API PolyopStatus polyop_model_describe_step(PolyopModel *model, int index,
                                                        PolyopModelStep *step);

#endif
