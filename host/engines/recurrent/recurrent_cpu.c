/* How a CPU under OpenCL takes a layer's steps. Every other device gets the plain answer. */
#include "engines/recurrent/recurrent_pass.h"

#include "base/numbers.h"

enum {
    MIN_GROUP = 5,                     /* samples; fewer do not fill a tile */
    MAX_SHARED_WEIGHT_BYTES = 4 << 20, /* every core reads them all, so they must stay cached */
    CHUNK_GATES = 1 << 19,
    MIN_CHUNK_ROWS = 384
};

int64_t sample_groups(const Pass *pass, const Steps *steps, const Contraction *product,
                      int64_t length)
{
    const Call *call = pass->call;
    int64_t batch = pass->network->batch, directions = pass->network->directions;
    if (steps->count == 0 || !span_present(product->packed_b) ||
        product->packed_b.range.bytes > MAX_SHARED_WEIGHT_BYTES ||
        contraction_panel_width(call, pass->real, length) !=
            steps->panel_vectors * device_long_lanes(call, pass->real))
        return 0;
    int64_t cores = MAX(call->device->info.properties.compute_units, 1);
    int64_t groups = round_up(ceil_div(batch, MAX_GROUP), ceil_div(cores, directions));
    return batch / groups >= MIN_GROUP ? groups : 0;
}

Work work_of_groups(const Pass *pass, const Layer *layer, int64_t groups, int64_t steps)
{
    const Network *network = pass->network;
    Work work = {.items = network->directions * groups, .long_vectors = true};
    work.multiply_adds = (double)(steps * network->directions * network->batch) *
                         (double)(layer->width * layer->gate_width);
    call_count_multiply_adds(pass->call, work.multiply_adds);
    return work;
}

int64_t steps_at_once(const Pass *pass, const Layer *layer)
{
    const Network *network = pass->network;
    bool overtakes = layer->number > 0 && !layer->is_last && layer->width > layer->inputs;
    if (span_present(pass->workspace) || network->directions > 1 || overtakes ||
        pass->rows * layer->gate_width <= CHUNK_GATES || !device_has_wide_invocations(pass->call))
        return network->steps;
    int64_t rows = MAX(CHUNK_GATES / layer->gate_width, MIN_CHUNK_ROWS);
    return ceil_div(network->steps, ceil_div(pass->rows, rows));
}
