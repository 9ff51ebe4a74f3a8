/* Times a small call beside the driver's bare launch and wait, and in a batch. For each round it
 * prints a JSON object of the seconds that one takes. bench/probes.py runs it. */
#include "bare.h"

#include <polyop/polyop.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ELEMENTS = 64,
    SAMPLES = 201,
    BATCH_CALLS = 1000
};

static PolyopTensor *input;

static void require(PolyopStatus status)
{
    if (status != POLYOP_STATUS_SUCCESS) {
        fprintf(stderr, "%s\n", polyop_last_error());
        exit(EXIT_FAILURE);
    }
}

static void small_call(void)
{
    PolyopTensor *output = NULL;
    require(op_relu_forward(input, &output));
    polyop_tensor_release(output);
}

static double seconds_of(void (*action)(void))
{
    struct timespec start, end;
    timespec_get(&start, TIME_UTC);
    action();
    timespec_get(&end, TIME_UTC);
    return difftime(end.tv_sec, start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
}

static int ascending(const void *a, const void *b)
{
    const double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

static double median_seconds_of(void (*action)(void))
{
    double samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = seconds_of(action);
    qsort(samples, SAMPLES, sizeof samples[0], ascending);
    return samples[SAMPLES / 2];
}

static void whole_batch(void)
{
    PolyopDevice *device = polyop_tensor_device(input);
    require(polyop_batch_begin(device));
    for (int i = 0; i < BATCH_CALLS; i++)
        small_call();
    require(polyop_batch_end(device));
}

int main(int argc, char **argv)
{
    const long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (rounds < 1) {
        fprintf(stderr, "usage: %s DEVICE ROUNDS\n", argv[0]);
        return 2;
    }
    PolyopDevice *device = NULL;
    PolyopDeviceProperties properties = {.struct_size = sizeof properties};
    const float values[ELEMENTS] = {0};
    require(polyop_device_open(argv[1], &device));
    require(polyop_device_properties(device, &properties));
    require(polyop_tensor_create(device, POLYOP_TYPE_FLOAT32,
                                 (PolyopShape){.ndim = 1, .dims = {ELEMENTS}}, values, &input));
    bare_open(properties.name);

    bare_launch_and_wait(); /* these compile the kernels */
    whole_batch();
    for (long round = 0; round < rounds; round++) {
        const double bare = median_seconds_of(bare_launch_and_wait);
        const double call = median_seconds_of(small_call);
        printf("{\"bare\": %g, \"call\": %g, \"batched\": %g}\n", bare, call,
               seconds_of(whole_batch) / BATCH_CALLS);
    }

    bare_close();
    polyop_tensor_release(input);
    polyop_device_close(device);
    return EXIT_SUCCESS;
}
