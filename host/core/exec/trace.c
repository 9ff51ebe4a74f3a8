#include "core/exec/trace.h"

#include "core/device/device.h"
#include "core/tensor/shape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Trace {
    double start;
    int launches;
    char inputs[768], outputs[512], kernels[2048];
};

Trace *trace_begin(void)
{
    Trace *trace = calloc(1, sizeof *trace);
    if (trace)
        trace->start = os_seconds();
    return trace;
}

static void add_to_list(char *list, size_t capacity, const char *entry)
{
    size_t length = strlen(list);
    snprintf(list + length, capacity - length, "%s%s", length ? ", " : "", entry);
}

void trace_tensor(Trace *trace, const char *name, DataType dtype, const Shape *shape)
{
    if (!trace)
        return;
    char entry[320];
    snprintf(entry, sizeof entry, "%s%s%s%s", name ? name : "", name ? " " : "",
             polyop_dtype_name(dtype), shape_text(shape).text);
    if (name)
        add_to_list(trace->inputs, sizeof trace->inputs, entry);
    else
        add_to_list(trace->outputs, sizeof trace->outputs, entry);
}

void trace_kernel(Trace *trace, const char *description)
{
    if (!trace)
        return;
    trace->launches++;
    if (!strstr(trace->kernels, description))
        add_to_list(trace->kernels, sizeof trace->kernels, description);
}

void trace_end(Trace *trace, const PolyopDevice *device, const char *function, bool batched)
{
    if (!trace)
        return;
    device_log(device, POLYOP_LOG_TRACE, "%s(%s)%s%s: %.3f ms%s, %d kernel launch%s%s%s", function,
               trace->inputs, trace->outputs[0] ? " -> " : "", trace->outputs,
               1e3 * (os_seconds() - trace->start), batched ? " to enqueue" : "", trace->launches,
               trace->launches == 1 ? "" : "es", trace->launches ? ": " : "", trace->kernels);
    free(trace);
}
