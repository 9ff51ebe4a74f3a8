/* Loads a model on the mock backend, and runs it on inputs of the shapes that it declares. */
#include "fuzzer.h"
#include "mock_backend.h"

#include <polyop/onnx.h>
#include <polyop/polyop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_COMMANDS = 3000,
    MAX_READ_BYTES = 1 << 20, /* honest work on more would look like a hang */
    MAX_PORTS = 16
};

static PolyopDevice *device;

static void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "%s; the last error is: %s\n", otherwise, polyop_last_error());
    abort();
}

static Status explained(Status status)
{
    require(status != STATUS_INTERNAL_ERROR, "an internal error");
    require(!status || !strncmp(polyop_last_error(), "polyop_model_", strlen("polyop_model_")),
            "a failure does not name its function");
    return status;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    PolyopDeviceOptions options = {
        .struct_size = sizeof options, .selector = MOCK_CARD, .cache_dir = ""};
    require(!polyop_device_open_with(&options, &device), "no device");
    return 0;
}

static void run(PolyopModel *model, int64_t free_length)
{
    int input_count = polyop_model_input_count(model),
        output_count = polyop_model_output_count(model);
    Tensor inputs[MAX_PORTS] = {0}, outputs[MAX_PORTS] = {0};
    if (input_count > MAX_PORTS || output_count > MAX_PORTS)
        return;
    for (int i = 0; i < input_count; i++) {
        PolyopModelPort port = {.struct_size = sizeof port};
        require(!polyop_model_describe_input(model, i, &port), "an input has no description");
        port.shape.ndim = port.shape.ndim < 0 ? 2 : port.shape.ndim;
        for (int axis = 0; axis < port.shape.ndim; axis++)
            if (port.shape.dims[axis] < 0)
                port.shape.dims[axis] = free_length;
        (void)polyop_tensor_create(device, port.dtype, port.shape, NULL, &inputs[i]);
    }
    Status status = explained(polyop_model_run(model, inputs, input_count, outputs, output_count));
    for (int i = 0; i < output_count; i++)
        require(!outputs[i] == (status != STATUS_SUCCESS), "the outputs contradict the status");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    mock_queue = (MockQueue){.command_limit = MAX_COMMANDS, .read_limit = MAX_READ_BYTES};
    PolyopModelOptions options = {
        .struct_size = sizeof options, .device = device, .float16 = size % 4 == 0};
    PolyopModel *model = NULL;
    require(!polyop_scope_begin(), "no scope");
    if (!explained(polyop_model_load_memory(data, size, &options, &model))) {
        run(model, 3);
        run(model, (int64_t)(size % 3));
    }
    polyop_model_release(model);
    polyop_scope_end();
    PolyopMemoryStats stats = {.struct_size = sizeof stats};
    require(!polyop_memory_stats(device, &stats) && stats.bytes_in_use == 0, "device memory leaks");
    return 0;
}
