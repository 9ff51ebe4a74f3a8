#include "results.h"

#include "allocate.h"
#include "base/numbers.h"
#include "complain.h"
#include "dtype.h"
#include "emit.h"
#include "shape.h"

#include <inttypes.h>
#include <math.h>
#include <polyop/tensor.h>
#include <stdlib.h>

enum {
    SHOWN_ELEMENTS = 8
};

static bool fetch(const PolyopModel *model, int index, PolyopTensor *output, Result *result)
{
    PolyopModelPort port = {.struct_size = sizeof port};
    if (!succeeded(polyop_model_describe_output(model, index, &port)))
        return false;
    result->name = port.name;
    HostTensor *tensor = &result->tensor;
    *tensor = host_tensor_new(polyop_tensor_dtype(output), polyop_tensor_shape(output));
    Explanation unused;
    return succeeded(polyop_tensor_read(output, tensor->data, host_tensor_bytes(tensor))) &&
           (tensor->dtype != TYPE_BFLOAT16 || host_tensor_convert(tensor, TYPE_FLOAT32, &unused));
}

bool results_compute(PolyopModel *model, const Inputs *inputs, Results *results)
{
    int count = polyop_model_output_count(model);
    if (results)
        *results = (Results){must_allocate(count, sizeof *results->items), count};
    PolyopTensor **outputs = must_allocate(count, sizeof *outputs);
    bool computed =
        succeeded(polyop_model_run(model, inputs->tensors, inputs->count, outputs, count));
    for (int i = 0; i < count; i++) {
        computed = computed && (!results || fetch(model, i, outputs[i], &results->items[i]));
        polyop_tensor_release(outputs[i]);
    }
    free(outputs);
    return computed;
}

void results_free(Results *results)
{
    for (int i = 0; i < results->count; i++)
        free(results->items[i].tensor.data);
    free(results->items);
}

static void print_statistics(const HostTensor *tensor, int64_t count)
{
    int64_t lowest = -1, highest = -1, not_numbers = 0;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = dtype_load(tensor->dtype, tensor->data, i);
        if (isnan(value)) {
            not_numbers++;
            continue;
        }
        sum += value;
        if (lowest < 0 || value < dtype_load(tensor->dtype, tensor->data, lowest))
            lowest = i;
        if (highest < 0 || value > dtype_load(tensor->dtype, tensor->data, highest))
            highest = i;
    }
    if (not_numbers < count)
        printf("  min %s, max %s, mean %g\n", host_tensor_element(tensor, lowest).text,
               host_tensor_element(tensor, highest).text, sum / (double)(count - not_numbers));
    if (not_numbers > 0)
        printf("  NaN in %" PRId64 " of %" PRId64 "\n", not_numbers, count);
}

void results_summarize(const Results *results)
{
    for (const Result *result = results->items; result < results->items + results->count;
         result++) {
        const HostTensor *tensor = &result->tensor;
        int64_t count = shape_count(tensor->shape);
        emit(stdout, AS_TERMINAL, "%s: %s %s\n", result->name, polyop_dtype_name(tensor->dtype),
             shape_text(tensor->shape).text);
        for (int64_t i = 0; i < MIN(count, SHOWN_ELEMENTS); i++)
            printf("%s%s%s", i ? " " : "  ", host_tensor_element(tensor, i).text,
                   i == count - 1 ? "\n" : "");
        if (count > SHOWN_ELEMENTS) {
            puts(" ...");
            print_statistics(tensor, count);
        }
    }
}
