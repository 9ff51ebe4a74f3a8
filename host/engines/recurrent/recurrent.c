#include "engines/recurrent/recurrent_pass.h"

#include "base/numbers.h"
#include "engines/random/dropout_mask.h"

#include <inttypes.h>

Pass pass_begin(Call *call, const Network *network, Span mask, Span workspace)
{
    Pass pass = {call,
                 network,
                 dtype_real(network->input->dtype),
                 network->steps * network->batch,
                 .mask = mask,
                 .workspace = workspace};
    Tensor given = network->lengths;
    if (!given)
        return pass;
    pass.lengths = call_scratch(call, TYPE_UINT32, given->count);
    DataCheck check =
        call_check_data(call, "lengths", given->dtype,
                        "it must be 0 to %" PRId64 ", the input's steps", network->steps);
    launch_recurrent_lengths(
        call, TYPE_FLOAT32, work_items(given->count),
        &(RecurrentLengthsArgs){FAULT_ARGUMENTS(check), .given = span_of(given),
                                .lengths = pass.lengths, .steps = network->steps});
    return pass;
}

Span carried_state(const Pass *pass, const Layer *layer, Tensor first, Span result)
{
    Shape shape = layer_part_shape(pass->network, layer, PART_HIDDEN);
    Span state = span_present(result) ? staging_for(pass, result)
                                      : call_scratch(pass->call, pass->real, shape_count(&shape));
    if (first)
        convert_scaled(pass->call, state, span_of(first), 0, 1);
    else
        call_zero(pass->call, state);
    return state;
}

Span between_layers(const Pass *pass)
{
    const Network *network = pass->network;
    return call_scratch(pass->call, pass->real,
                        network->layers > 1 ? pass->rows * network->directions * network->widest
                                            : 0);
}

void apply_dropout(const Pass *pass, const Layer *layer, Span values)
{
    int64_t count = layer->kept_counts[KEPT_OUTPUT];
    if (span_present(pass->mask))
        launch_recurrent_dropout(
            pass->call, pass->real, work_vectors(pass->call, pass->real, count),
            &(RecurrentDropoutArgs){.mask = pass->mask,
                                    .values = values,
                                    .count = count,
                                    .mask_offset = layer->mask_start,
                                    .scale = dropout_scale(pass->network->dropout_rate)});
}

Steps plan_steps(const Pass *pass, const Layer *layer)
{
    const Network *network = pass->network;
    int64_t rows = network->directions * network->batch, width = layer->width;
    Steps steps = {.count = rows * width > 0 ? network->steps : 0,
                   .vectors = ceil_div(width, device_long_lanes(pass->call, pass->real)),
                   .direction_stride = layer->is_last ? network->batch * width : width,
                   .sample_stride = layer->is_last ? width : network->directions * width,
                   .cell_stride = layer->is_last && network->kind == CELL_LSTM ? rows * width : 0};
    steps.time_stride = rows * width + steps.cell_stride;
    steps.work = (Work){.items = rows * steps.vectors, .long_vectors = true};
    if (device_has_wide_invocations(pass->call))
        steps.panel_vectors = contraction_panel_width(pass->call, pass->real, INT32_MAX) /
                              device_long_lanes(pass->call, pass->real);
    return steps;
}

/* A team for each vector reads all of its weights again for each sample. Tiles share them, but less
 * well than a product by itself, beside which a launch is nothing once it is large. */
Work own_product_work(const Pass *pass, const Layer *layer, const Steps *steps)
{
    enum {
        FEW_SAMPLES = 2,
        STEP_TEAM = 16,
        LAUNCH_WEIGHTS = 256, /* what each invocation reads from the cache during a launch */
        MAX_TILED_MULTIPLY_ADDS = 16384, /* for each invocation of the device */
        MAX_WIDTH = 16384,
        MAX_TILED_WIDTH = 4096,
        TILE_SHARED_VECTORS = 1000
    };
    const Call *call = pass->call;
    int64_t batch = pass->network->batch, directions = pass->network->directions;
    if (!call_ok(call) || device_has_wide_invocations(call))
        return batch <= FEW_SAMPLES ? steps->work : (Work){0};
    int64_t results = directions * batch * layer->width, depth = MAX(layer->gate_width, 1);
    if (batch <= FEW_SAMPLES || results <= device_parallelism(call) * LAUNCH_WEIGHTS / depth)
        return layer->width <= MAX_WIDTH && device_max_team(call) >= STEP_TEAM
                   ? work_teams(steps->work.items, STEP_TEAM)
                   : (Work){0};
    bool takes_tiles = results <= device_parallelism(call) * MAX_TILED_MULTIPLY_ADDS / depth &&
                       layer->width <= MAX_TILED_WIDTH && device_max_team(call) >= TILE_TEAM &&
                       4 * polyop_dtype_size(pass->real) * TILE_SHARED_VECTORS <=
                           call->device->info.properties.shared_memory_bytes;
    return work_teams(takes_tiles * directions * ceil_div(batch, TILE_SAMPLES) *
                          ceil_div(steps->vectors, TILE_VECTORS),
                      TILE_TEAM);
}

Contraction step_product(const Pass *pass, const Layer *layer, Span state, Span gates,
                         bool backward)
{
    const Network *network = pass->network;
    int64_t n = backward ? layer->width : layer->gate_width;
    int64_t k = backward ? layer->gate_width : layer->width;
    Matrix weight = matrix_dense(real_of(pass, layer->parts[PART_WEIGHT_HH]), 0, layer->width);
    Contraction product = contraction_of_matrices(
        matrix_dense(backward ? state : gates, 0, n), matrix_dense(backward ? gates : state, 0, k),
        backward ? weight : matrix_transposed(weight), network->batch, n, k);
    contraction_add(&product, AXIS_BATCH,
                    (Level){network->directions,
                            {network->batch * k, weight_stride(layer, layer->width),
                             network->batch * n, weight_stride(layer, 1)}});
    product.accumulate = backward;
    if (!backward)
        product.bias = real_of(pass, layer->parts[PART_BIAS_HH]);
    if (network->steps > 1)
        contraction_keep_b(pass->call, &product);
    return product;
}

static void swap_spans(Span *a, Span *b)
{
    Span kept = *a;
    *a = *b;
    *b = kept;
}

Span step_shares(const Pass *pass, const Layer *layer)
{
    return call_scratch(pass->call, pass->real,
                        pass->network->directions * pass->network->batch *
                            (layer->gate_width + GATE_SKEW));
}

/* A layer's forward steps, which may be run a few at a time. */
typedef struct {
    RecurrentStepArgs arguments;
    Work work;
    Contraction product; /* unless the kernel has the weights */
    int64_t groups;
} Stepper;

static void prepare_steps(const Pass *pass, const Layer *layer, const Steps *steps,
                          Stepper *stepper)
{
    Call *call = pass->call;
    RecurrentStepArgs *arguments = &stepper->arguments;
    arguments->depth = layer->width;
    arguments->bias_stride = weight_stride(layer, 1);
    Work own = own_product_work(pass, layer, steps);
    if (own.items) {
        stepper->work = own;
        arguments->TILED = own.team == TILE_TEAM;
        int64_t count = pass->network->directions * pass->network->batch * layer->width;
        arguments->weights = real_of(pass, layer->parts[PART_WEIGHT_HH]);
        arguments->weight_stride = weight_stride(layer, layer->width);
        arguments->state_bias = real_of(pass, layer->parts[PART_BIAS_HH]);
        arguments->product = call_scratch(call, pass->real, count);
        arguments->next_factor = call_scratch(call, pass->real, count);
        call_copy(call, arguments->product, part_of(arguments->state, 0, count));
        return;
    }
    arguments->product = step_shares(pass, layer);
    stepper->product = step_product(pass, layer, arguments->state, arguments->product, false);
    stepper->groups = sample_groups(pass, steps, &stepper->product, layer->gate_width);
    if (stepper->groups) {
        SET_GROUP_ARGUMENTS(*arguments, pass, layer, stepper->product, stepper->groups);
        arguments->state_bias = stepper->product.bias;
    }
}

static void run_steps(const Pass *pass, const Layer *layer, Stepper *stepper, int64_t first,
                      int64_t count)
{
    Call *call = pass->call;
    RecurrentStepArgs *arguments = &stepper->arguments;
    arguments->first_time = arguments->step_number = (uint32_t)first;
    if (stepper->groups) {
        arguments->step_count = (uint32_t)count;
        launch_recurrent_step(call, pass->real, work_of_groups(pass, layer, stepper->groups, count),
                              arguments);
        return;
    }
    bool own_products = span_present(arguments->next_factor);
    for (; arguments->step_number < first + count && call_ok(call); arguments->step_number++) {
        if (own_products)
            call_count_multiply_adds(call, (double)span_count(arguments->product) *
                                               (double)layer->gate_width);
        else
            contract(call, &stepper->product);
        launch_recurrent_step(call, pass->real, stepper->work, arguments);
        if (own_products)
            swap_spans(&arguments->product, &arguments->next_factor);
    }
}

/* From `rows` of the input to as many of the gates. */
static Contraction input_product(const Pass *pass, const Layer *layer, Span gates, Span input,
                                 Span weights, int64_t rows)
{
    int64_t directions = pass->network->directions;
    Contraction product =
        contraction_of_matrices(matrix_dense(gates, 0, directions * layer->gate_width),
                                matrix_dense(input, 0, layer->inputs),
                                matrix_transposed(matrix_dense(weights, 0, layer->inputs)), rows,
                                layer->gate_width, layer->inputs);
    contraction_add(&product, AXIS_N,
                    (Level){directions,
                            {0, weight_stride(layer, layer->inputs), layer->gate_width,
                             weight_stride(layer, 1)}});
    return product;
}

static void layer_forward(const Pass *pass, const Layer *layer, Span input, Span output,
                          Span last_state)
{
    Call *call = pass->call;
    const Network *network = pass->network;
    ScratchMark mark = call_mark_scratch(call);
    int64_t chunk = steps_at_once(pass, layer), batch = network->batch;
    Span gates = span_present(pass->workspace)
                     ? kept_array(pass, layer, KEPT_GATES)
                     : call_scratch(call, pass->real,
                                    chunk * batch * network->directions * layer->gate_width);
    Span weights = real_of(pass, layer->parts[PART_WEIGHT_IH]),
         bias = real_of(pass, layer->parts[PART_BIAS_IH]);
    Contraction first_chunk = input_product(pass, layer, gates, input, weights, chunk * batch);
    if (chunk < network->steps)
        contraction_keep_b(call, &first_chunk);

    Span state = carried_state(pass, layer, layer->parts[PART_HIDDEN], last_state);
    Steps steps = plan_steps(pass, layer);
    Stepper stepper = {.arguments = {STEP_ARGUMENTS(pass, layer, steps), .gates = gates,
                                     .state = state, .sequence = output,
                                     .earlier = kept_array(pass, layer, KEPT_EARLIER),
                                     .extra = kept_array(pass, layer, KEPT_EXTRA)},
                       .work = steps.work};
    prepare_steps(pass, layer, &steps, &stepper);
    for (int64_t first = 0; first < steps.count && call_ok(call); first += chunk) {
        int64_t count = MIN(chunk, steps.count - first);
        Contraction product = input_product(pass, layer, gates, input, weights, count * batch);
        product.a_offset = first * batch * layer->inputs;
        product.bias = bias;
        product.packed_b = first_chunk.packed_b;
        contract(call, &product);
        run_steps(pass, layer, &stepper, first, count);
    }
    deliver(pass, last_state, state);
    call_rewind_scratch(call, mark);
}

/* A gradient has its primal's layout. */
static Shape result_shape(const Network *network, const Layer *layer, LayerPart part, Tensor primal)
{
    return primal ? primal->shape : layer_part_shape(network, layer, part);
}

Span part_result(const Pass *pass, const Layer *layer, LayerPart part, Tensor **destinations,
                 Tensor primal)
{
    return call_optional_output(pass->call, destinations ? destinations[layer->number] : NULL,
                                pass->network->input->dtype,
                                result_shape(pass->network, layer, part, primal));
}

void network_reserve_results(Call *call, const Network *network, LayerPart part,
                             Tensor **destinations, bool are_gradients)
{
    for (int number = 0; destinations && number < network->layers && call_ok(call); number++) {
        Layer layer = network_layer(network, number);
        call_reserve_output(
            call, destinations[number], network->input->dtype,
            result_shape(network, &layer, part, are_gradients ? layer.parts[part] : NULL));
    }
}

void run_layers(const Pass *pass, Span input, Span output, Tensor **states)
{
    bool training = span_present(pass->workspace);
    Span between = training ? (Span){0} : between_layers(pass);
    for (int number = 0; number < pass->network->layers && call_ok(pass->call); number++) {
        Layer layer = network_layer(pass->network, number);
        Span sequence = layer.is_last ? output
                        : training    ? kept_array(pass, &layer, KEPT_OUTPUT)
                                      : between;
        layer_forward(pass, &layer, input, sequence,
                      part_result(pass, &layer, PART_HIDDEN, states, NULL));
        apply_dropout(pass, &layer, sequence);
        input = sequence;
    }
}

void network_forward(Call *call, const Network *network, Span mask, Span workspace, Span output,
                     Tensor **states)
{
    Pass pass = pass_begin(call, network, mask, workspace);
    Span staging = staging_for(&pass, output);
    run_layers(&pass, real_of(&pass, network->input), staging, states);
    deliver(&pass, output, staging);
}
