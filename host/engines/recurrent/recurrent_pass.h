/* What the forward pass, the backward pass and a CPU's choices share. */
#ifndef POLYOP_ENGINES_RECURRENT_RECURRENT_PASS_H
#define POLYOP_ENGINES_RECURRENT_RECURRENT_PASS_H

#include "core/exec/walk.h"
#include "engines/gemm/contraction.h"
#include "engines/recurrent/recurrent.h"

enum {
    TILE_TEAM = TILE_SAMPLES * TILE_VECTORS,
    GATE_SKEW = 16 /* between rows, which could otherwise share a cache's sets */
};

/* What all layers of a pass share. */
typedef struct {
    Call *call;
    const Network *network;
    DataType real;
    int64_t rows; /* T B */
    Span lengths, mask, workspace;
} Pass;

/* The gate kernels' view of a layer. */
typedef struct {
    Work work;
    int64_t count; /* 0 if there is nothing to do at a step */
    int64_t vectors, time_stride, direction_stride, sample_stride, cell_stride;
    int64_t panel_vectors; /* see recurrent/recurrent_samples.inc */
} Steps;

#define STEP_ARGUMENTS(pass, layer, plan)                                                          \
    .lengths = (pass)->lengths, .vectors = (plan).vectors, .batch = (pass)->network->batch,        \
    .kind = (pass)->network->kind, .activation = (pass)->network->activation,                      \
    .gate_activation = (pass)->network->gate_activation, .steps = (plan).count,                    \
    .directions = (pass)->network->directions, .width = (layer)->width,                            \
    .gate_width = (layer)->gate_width, .time_stride = (plan).time_stride,                          \
    .direction_stride = (plan).direction_stride, .sample_stride = (plan).sample_stride,            \
    .cell_stride = (plan).cell_stride, .gate_pitch = (layer)->gate_width, .groups = 1,             \
    .sample_tiles = ceil_div((pass)->network->batch, TILE_SAMPLES),                                \
    .unit_tiles = ceil_div((plan).vectors, TILE_VECTORS), .PANEL_VECTORS = (plan).panel_vectors,   \
    .SUBGROUP = device_subgroup((pass)->call)

#define SET_GROUP_ARGUMENTS(arguments, pass, layer, product, group_count)                          \
    do {                                                                                           \
        (arguments).groups = (uint32_t)(group_count);                                              \
        (arguments).gate_pitch += GATE_SKEW;                                                       \
        (arguments).weights = (product).packed_b;                                                  \
        (arguments).weight_stride =                                                                \
            (layer)->own_weights ? span_count((product).packed_b) / (pass)->network->directions    \
                                 : 0;                                                              \
    } while (0)

/* start must suit a binding. Part of an absent span is absent. */
static inline Span part_of(Span span, int64_t start, int64_t count)
{
    size_t element = polyop_dtype_size(span.dtype);
    if (span_present(span)) {
        span.range.offset += (size_t)start * element;
        span.range.bytes = (size_t)count * element;
    }
    return span;
}

static inline Span kept_array(const Pass *pass, const Layer *layer, KeptArray kept)
{
    return part_of(pass->workspace, layer->kept_starts[kept], layer->kept_counts[kept]);
}

static inline Span real_of(const Pass *pass, Tensor tensor)
{
    return tensor && tensor->count ? span_as_real(pass->call, span_of(tensor))
                                   : (Span){.dtype = pass->real};
}

/* Where a result is worked out, until deliver rounds it. */
static inline Span staging_for(const Pass *pass, Span result)
{
    return result.dtype == pass->real ? result
                                      : call_scratch(pass->call, pass->real, span_count(result));
}

static inline void deliver(const Pass *pass, Span result, Span staging)
{
    if (result.dtype != pass->real)
        convert_scaled(pass->call, result, staging, 0, 1);
}

/* The distance between the directions' copies of a weight with this many columns. */
static inline int64_t weight_stride(const Layer *layer, int64_t columns)
{
    return layer->own_weights ? layer->gate_width * columns : 0;
}

/* recurrent.c */
Pass pass_begin(Call *call, const Network *network, Span mask, Span workspace);
/* The state, or its gradient, that the steps update: `first` to begin with, or zeros. */
Span carried_state(const Pass *pass, const Layer *layer, Tensor first, Span result);
/* One buffer serves between all layers, as a layer has read the whole of it before it writes. */
Span between_layers(const Pass *pass);
/* Drops from the layer's output, or from its gradient. */
void apply_dropout(const Pass *pass, const Layer *layer, Span values);
/* The last layer's output is the caller's [T,D,B,H]; the others' are the next layer's [T,B,D H]. */
Steps plan_steps(const Pass *pass, const Layer *layer);
/* The work of a step that takes its own product, or no items if that would not pay; see
 * recurrent/recurrent.inc. */
Work own_product_work(const Pass *pass, const Layer *layer, const Steps *steps);
/* Between a step's [D][B][H] and its [D][B][G H], through weight_hh, either way. */
Contraction step_product(const Pass *pass, const Layer *layer, Span state, Span gates,
                         bool backward);
/* Room for what a step's gates need of the state, or give to its gradient. */
Span step_shares(const Pass *pass, const Layer *layer);
Span part_result(const Pass *pass, const Layer *layer, LayerPart part, Tensor **destinations,
                 Tensor primal);
void run_layers(const Pass *pass, Span input, Span output, Tensor **states);

/* recurrent_cpu.c */
/* Into how many groups a direction's samples go, or 0; see recurrent/recurrent_samples.inc.
 * `length` is the product's n. */
int64_t sample_groups(const Pass *pass, const Steps *steps, const Contraction *product,
                      int64_t length);
/* Counts the products of so many steps as done. */
Work work_of_groups(const Pass *pass, const Layer *layer, int64_t groups, int64_t steps);
/* Inference on a CPU projects the inputs a few steps ahead, which keeps the gates small and in the
 * cache. Between two layers, the output must then not overtake the input that it replaces. */
int64_t steps_at_once(const Pass *pass, const Layer *layer);

#endif
