/* Runs a model on zeros, and prints a JSON object: the median seconds and the launches of one run,
 * and the device memory that runs take. It keeps to the first release's calls, so that
 * bench/host_time.py can run it on that library too. */
#include <polyop/onnx.h>
#include <polyop/polyop.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    WARM_UPS = 5,
    SAMPLES = 201
};

static void require(PolyopStatus status)
{
    if (status != POLYOP_STATUS_SUCCESS) {
        fprintf(stderr, "%s\n", polyop_last_error());
        exit(EXIT_FAILURE);
    }
}

static double seconds_of_run(PolyopModel *model, PolyopTensor *input)
{
    struct timespec start, end;
    PolyopTensor *output = NULL;
    timespec_get(&start, TIME_UTC);
    require(polyop_model_run(model, &input, 1, &output, 1));
    polyop_tensor_release(output);
    timespec_get(&end, TIME_UTC);
    return difftime(end.tv_sec, start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static uint64_t launches(void)
{
    PolyopKernelStats stats = {.struct_size = sizeof stats};
    require(polyop_kernel_stats(NULL, &stats));
    return stats.launches;
}

int main(int argc, char **argv)
{
    PolyopModel *model = NULL;
    PolyopTensor *input = NULL;
    PolyopModelPort port = {.struct_size = sizeof port};
    require(polyop_model_load(argc == 2 ? argv[1] : NULL, NULL, &model));
    require(polyop_model_describe_input(model, 0, &port));
    require(polyop_tensor_create(NULL, port.dtype, port.shape, NULL, &input));
    for (int i = 0; i < WARM_UPS; i++)
        seconds_of_run(model, input);
    double samples[SAMPLES];
    uint64_t before = launches();
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = seconds_of_run(model, input);
    qsort(samples, SAMPLES, sizeof *samples, ascending);
    PolyopMemoryStats memory = {.struct_size = sizeof memory};
    require(polyop_memory_stats(NULL, &memory));
    printf("{\"seconds\": %g, \"launches\": %d, \"bytes\": %.0f}\n", samples[SAMPLES / 2],
           (int)((launches() - before) / SAMPLES), (double)memory.bytes_in_use);
    polyop_tensor_release(input);
    polyop_model_release(model);
    return EXIT_SUCCESS;
}
