/* The area under a curve over a stream of steps. shaders/metric/auc.kernel describes the history.
 */
#include "kernels/auc.h"

#include "base/numbers.h"
#include "core/device/thread_exit.h"
#include "core/exec/checks.h"
#include "engines/elementwise/indices.h"
#include "ops/metric/metric.h"

#include <math.h>
#include <polyop/metric.h>
#include <stdlib.h>

enum {
    MAX_THRESHOLDS = 1 << 24
};

typedef struct {
    bool is_precision_recall;
    int thresholds, slide_steps;
} AucSettings;

/* The device's lock guards it. */
struct PolyopAuc {
    PolyopDevice *device;
    AucSettings settings;
    Tensor history;   /* NULL until a step needs it */
    int64_t capacity; /* the ring's slots, which grow up to slide_steps */
    int64_t steps;    /* at least as many as the device has counted */
    PolyopAuc *next;  /* among a thread's own */
};

static _Thread_local PolyopAuc *own_streams;

static AucSettings check_settings(Call *call, const char *curve, int thresholds, int slide_steps)
{
    bool is_precision_recall = check_word(call, "curve", curve, "ROC, PR", "ROC") == 1;
    check_between(call, "num_thresholds", thresholds, 1, MAX_THRESHOLDS);
    check_between(call, "slide_steps", slide_steps, 0, INFINITY);
    return (AucSettings){is_precision_recall, thresholds, slide_steps};
}

static int64_t counter_count(const PolyopAuc *auc)
{
    return 2 * ((int64_t)auc->settings.thresholds + 1);
}

/* Growing the history changes nothing that it says, so it may outlast a failure. */
static void make_room(Call *call, PolyopAuc *auc)
{
    int window = auc->settings.slide_steps;
    bool is_roomy = auc->history && auc->capacity >= MIN(auc->steps + 1, window);
    if (!call_ok(call) || window == 1 || is_roomy)
        return;
    int64_t capacity = MIN(2 * (auc->steps + 1), window);
    Shape shape = shape_vector((2 + capacity) * counter_count(auc) + 1);
    Tensor larger = call_new_tensor(call, TYPE_UINT32, &shape);
    if (!larger)
        return;
    Span start = span_of(larger), old = span_of(auc->history);
    call_zero(call, start);
    start.range.bytes = old.range.bytes;
    call_copy(call, start, old);
    Tensor spare = larger;
    if (call_ok(call)) {
        spare = auc->history;
        auc->history = larger;
        auc->capacity = capacity;
    }
    tensor_unreference(spare);
}

/* Returns the window's totals. */
static Span measure(Call *call, const PolyopAuc *auc, Span counts, uint32_t slots, Span result)
{
    DataType real = dtype_real(result.dtype);
    int64_t counters = counter_count(auc);
    int64_t chunk = 2 * (int64_t)ceil(sqrt(auc->settings.thresholds));
    int64_t chunks = ceil_div(counters, chunk);
    bool is_precision_recall = auc->settings.is_precision_recall;
    Span totals = call_scratch(call, TYPE_UINT32, 2 * counters + 1);
    Span chunk_sums = call_scratch(call, real, 2 * chunks);
    Span areas = call_scratch(call, real, chunks);
    launch_auc_window(call, real, work_items(2 * chunks),
                      &(AucWindowArgs){.counts = counts,
                                       .history = span_of(auc->history),
                                       .totals = totals,
                                       .chunk_sums = chunk_sums,
                                       .counters = counters,
                                       .chunk = chunk,
                                       .slots = slots});
    launch_auc_trapezoids(call, real, work_items(chunks),
                          &(AucTrapezoidsArgs){.totals = totals,
                                               .chunk_sums = chunk_sums,
                                               .areas = areas,
                                               .counters = counters,
                                               .chunk = chunk,
                                               .is_precision_recall = is_precision_recall});
    launch_auc_result(call, real, work_items(1),
                      &(AucResultArgs){.chunk_sums = chunk_sums,
                                       .areas = areas,
                                       .result = result,
                                       .chunks = chunks,
                                       .is_precision_recall = is_precision_recall});
    return totals;
}

/* Only the last launch changes the history, so a failure before it leaves no trace. */
static void take_step(Call *call, PolyopAuc *auc, Tensor input, Tensor label, Tensor *output)
{
    int64_t counters = counter_count(auc), columns = input->shape.dims[input->shape.ndim - 1];
    if (columns == 0)
        call_fail(call, STATUS_DIMENSIONS_MISMATCH, "input is %s; it must have a last column",
                  shape_text(&input->shape).text);
    if (auc->settings.slide_steps != 1)
        call_outside_recording(call,
                               "the host counts the steps of its history; slide_steps must be 1");
    DataType real = dtype_real(input->dtype);
    Span result = call_output(call, "output", output, real, shape_vector(1));
    make_room(call, auc);
    DataCheck check = call_check_data(call, "label", label->dtype, "it must be 0 or 1");
    Span labels = checked_indices(call, label, 2, check);
    Span counts = call_scratch(call, TYPE_UINT32, counters);
    call_zero(call, counts);
    launch_auc_histogram(call, real, work_items(label->count),
                         &(AucHistogramArgs){.scores = span_of(input),
                                             .labels = labels,
                                             .counts = counts,
                                             .counters = counters,
                                             .columns = columns});
    uint32_t slots = auc->history ? auc->settings.slide_steps : 0;
    Span totals = measure(call, auc, counts, slots, result);
    if (!auc->history)
        return;
    launch_auc_commit(call, TYPE_FLOAT32, work_items(counters),
                      &(AucCommitArgs){.fault = check.record,
                                       .counts = counts,
                                       .totals = totals,
                                       .history = span_of(auc->history),
                                       .counters = counters,
                                       .slots = slots});
    auc->steps += call_ok(call);
}

static PolyopAuc *new_stream(Call *call, AucSettings settings)
{
    if (!call_ok(call))
        return NULL;
    PolyopAuc *auc = malloc(sizeof *auc);
    if (auc)
        *auc = (PolyopAuc){.device = device_retain(call->device), .settings = settings};
    else
        error_out_of_host_memory(&call->error);
    return auc;
}

static PolyopAuc *own_stream(Call *call, AucSettings settings)
{
    static _Thread_local ThreadCleanup cleanup = {.run = polyop_auc_reset};
    for (PolyopAuc *auc = own_streams; auc; auc = auc->next)
        if (auc->device == call->device && auc->settings.thresholds == settings.thresholds &&
            auc->settings.slide_steps == settings.slide_steps &&
            auc->settings.is_precision_recall == settings.is_precision_recall)
            return auc;
    PolyopAuc *auc = new_stream(call, settings);
    if (auc) {
        auc->next = own_streams;
        own_streams = auc;
        run_at_thread_exit(&cleanup);
    }
    return auc;
}

Status op_auc(Tensor input, Tensor label, const char *curve, int num_thresholds, int slide_steps,
              Tensor *output)
{
    Call call = call_begin(__func__);
    check_scores_and_labels(&call, input, label);
    PolyopAuc alone = {.settings = check_settings(&call, curve, num_thresholds, slide_steps)};
    if (!call_ok(&call))
        return call_end(&call);
    PolyopAuc *auc = slide_steps == 1 ? &alone : own_stream(&call, alone.settings);
    if (auc)
        take_step(&call, auc, input, label, output);
    return call_end(&call);
}

void polyop_auc_reset(void)
{
    while (own_streams) {
        PolyopAuc *auc = own_streams;
        own_streams = auc->next;
        polyop_auc_destroy(auc);
    }
}

Status polyop_auc_create(PolyopDevice *device, const char *curve, int num_thresholds,
                         int slide_steps, PolyopAuc **auc)
{
    Call call = call_begin(__func__);
    AucSettings settings = check_settings(&call, curve, num_thresholds, slide_steps);
    call_needs_output(&call, "auc", auc);
    call_on_device(&call, device);
    PolyopAuc *created = new_stream(&call, settings);
    if (created)
        *auc = created;
    return call_end(&call);
}

Status polyop_auc_update(PolyopAuc *auc, Tensor input, Tensor label, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!auc)
        call_fail(&call, STATUS_UNINITIALIZED_OBJECT,
                  "auc is NULL; it must come from polyop_auc_create");
    else if (call_on_device(&call, auc->device) && check_scores_and_labels(&call, input, label))
        take_step(&call, auc, input, label, output);
    return call_end(&call);
}

void polyop_auc_destroy(PolyopAuc *auc)
{
    if (!auc)
        return;
    tensor_unreference(auc->history);
    device_release(auc->device);
    free(auc);
}
