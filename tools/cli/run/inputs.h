/* A model's inputs, and the files that the command line gives for them. Failures are complained of.
 */
#ifndef POLYOP_CLI_RUN_INPUTS_H
#define POLYOP_CLI_RUN_INPUTS_H

#include <polyop/onnx.h>

typedef struct {
    PolyopModelPort port;
    const char *path;
    bool is_image;
} Input;

/* The first two are from malloc, and in the model's order. */
typedef struct {
    Input *items;
    PolyopTensor **tensors;
    int count, required; /* the others have defaults, and may be without a path */
    int64_t image_batch; /* how many samples the image fills; 1 without one */
} Inputs;

/* Release them whatever it returns. */
bool inputs_describe(Inputs *inputs, const PolyopModel *model);
void inputs_release(Inputs *inputs);

/* Finds each input its file, or else lists what the model takes. `values` are those of --input, and
 * end with NULL. The image, which may be NULL, is for the one input that they leave. */
bool inputs_assign(Inputs *inputs, const char *const *values, const char *image);

bool inputs_load(Inputs *inputs, PolyopDevice *device);

#endif
