#include "engines/recurrent/recurrent.h"

#include "base/numbers.h"
#include "core/exec/walk.h"
#include "engines/gemm/contraction.h"
#include "engines/random/dropout_mask.h"
#include "engines/reduce/reduction.h"

#include <inttypes.h>

enum {
    FEW_SAMPLES = 2,
    STEPS_WORTH_A_TRANSPOSE = 8,
    MIN_GROUP = 5,                     /* samples; fewer do not fill a tile */
    MAX_SHARED_WEIGHT_BYTES = 4 << 20, /* every core reads them all, so they must stay cached */
    GATE_SKEW = 16, /* between rows, which could otherwise share a cache's sets */
    CHUNK_GATES = 1 << 19,
    MIN_CHUNK_ROWS = 384
};

/* What all layers of a pass share. */
typedef struct {
    Call *call;
    const Network *network;
    DataType real;
    int64_t rows; /* T B */
    Span lengths, mask, workspace;
} Pass;

static Pass pass_begin(Call *call, const Network *network, Span mask, Span workspace)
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

/* start must suit a binding. Part of an absent span is absent. */
static Span part_of(Span span, int64_t start, int64_t count)
{
    size_t element = polyop_dtype_size(span.dtype);
    if (span_present(span)) {
        span.range.offset += (size_t)start * element;
        span.range.bytes = (size_t)count * element;
    }
    return span;
}

static Span kept_array(const Pass *pass, const Layer *layer, KeptArray kept)
{
    return part_of(pass->workspace, layer->kept_starts[kept], layer->kept_counts[kept]);
}

static Span real_of(const Pass *pass, Tensor tensor)
{
    return tensor && tensor->count ? span_as_real(pass->call, span_of(tensor))
                                   : (Span){.dtype = pass->real};
}

/* Where a result is worked out, until deliver rounds it. */
static Span staging_for(const Pass *pass, Span result)
{
    return result.dtype == pass->real ? result
                                      : call_scratch(pass->call, pass->real, span_count(result));
}

static void deliver(const Pass *pass, Span result, Span staging)
{
    if (result.dtype != pass->real)
        convert_scaled(pass->call, result, staging, 0, 1);
}

/* The state, or its gradient, that the steps update: `first` to begin with, or zeros. */
static Span carried_state(const Pass *pass, const Layer *layer, Tensor first, Span result)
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

/* One buffer serves between all layers, as a layer has read the whole of it before it writes. */
static Span between_layers(const Pass *pass)
{
    const Network *network = pass->network;
    return call_scratch(pass->call, pass->real,
                        network->layers > 1 ? pass->rows * network->directions * network->widest
                                            : 0);
}

/* Drops from the layer's output, or from its gradient. */
static void apply_dropout(const Pass *pass, const Layer *layer, Span values)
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
    .PANEL_VECTORS = (plan).panel_vectors

/* The last layer's output is the caller's [T,D,B,H]; the others' are the next layer's [T,B,D H]. */
static Steps plan_steps(const Pass *pass, const Layer *layer)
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

/* The distance between the directions' copies of a weight with this many columns. */
static int64_t weight_stride(const Layer *layer, int64_t columns)
{
    return layer->own_weights ? layer->gate_width * columns : 0;
}

/* Between a step's [D][B][H] and its [D][B][G H], through weight_hh, either way. */
static Contraction step_product(const Pass *pass, const Layer *layer, Span state, Span gates,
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

/* See recurrent/recurrent.inc. */
static bool steps_take_own_products(const Pass *pass)
{
    return call_ok(pass->call) && device_has_wide_invocations(pass->call) &&
           pass->network->batch <= FEW_SAMPLES;
}

static void swap_spans(Span *a, Span *b)
{
    Span kept = *a;
    *a = *b;
    *b = kept;
}

/* Into how many groups a direction's samples go, or 0; see recurrent/recurrent_samples.inc.
 * `length` is the product's n. */
static int64_t sample_groups(const Pass *pass, const Steps *steps, const Contraction *product,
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

#define SET_GROUP_ARGUMENTS(arguments, pass, layer, product, group_count)                          \
    do {                                                                                           \
        (arguments).groups = (uint32_t)(group_count);                                              \
        (arguments).gate_pitch += GATE_SKEW;                                                       \
        (arguments).weights = (product).packed_b;                                                  \
        (arguments).weight_stride =                                                                \
            (layer)->own_weights ? span_count((product).packed_b) / (pass)->network->directions    \
                                 : 0;                                                              \
    } while (0)

/* Counts the products of so many steps as done. */
static Work work_of_groups(const Pass *pass, const Layer *layer, int64_t groups, int64_t steps)
{
    const Network *network = pass->network;
    Work work = {.items = network->directions * groups, .long_vectors = true};
    work.multiply_adds = (double)(steps * network->directions * network->batch) *
                         (double)(layer->width * layer->gate_width);
    call_count_multiply_adds(pass->call, work.multiply_adds);
    return work;
}

/* Room for what a step's gates need of the state, or give to its gradient. */
static Span step_shares(const Pass *pass, const Layer *layer)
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
    if (steps_take_own_products(pass)) {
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
    bool own_products = steps_take_own_products(pass);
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

/* Inference on a CPU projects the inputs a few steps ahead, which keeps the gates small and in the
 * cache. Between two layers, the output must then not overtake the input that it replaces. */
static int64_t steps_at_once(const Pass *pass, const Layer *layer)
{
    const Network *network = pass->network;
    bool overtakes = layer->number > 0 && !layer->is_last && layer->width > layer->inputs;
    if (span_present(pass->workspace) || network->directions > 1 || overtakes ||
        pass->rows * layer->gate_width <= CHUNK_GATES || !device_has_wide_invocations(pass->call))
        return network->steps;
    int64_t rows = MAX(CHUNK_GATES / layer->gate_width, MIN_CHUNK_ROWS);
    return ceil_div(network->steps, ceil_div(pass->rows, rows));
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

static Span part_result(const Pass *pass, const Layer *layer, LayerPart part, Tensor **destinations,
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

static void run_layers(const Pass *pass, Span input, Span output, Tensor **states)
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

/* The gradients of the gates before activation, [T B][D][G H], as each weight sees them. */
typedef struct {
    Span of_input_shares, of_state_shares;
} GateGradients;

static Span transposed_state_weights(const Pass *pass, const Layer *layer)
{
    Span weights = real_of(pass, layer->parts[PART_WEIGHT_HH]);
    Span transposed = call_scratch(pass->call, pass->real, span_count(weights));
    int64_t copies = layer->own_weights ? pass->network->directions : 1;
    Walk walk = walk_over(&(Shape){.ndim = 3, .dims = {copies, layer->width, layer->gate_width}});
    walk.strides[1][0] = weight_stride(layer, layer->width);
    walk.strides[1][1] = 1;
    walk.strides[1][2] = layer->width;
    walk_copy(pass->call, &walk, transposed, weights, 1);
    return transposed;
}

static GateGradients steps_backward(const Pass *pass, const Layer *layer, Span grad_output,
                                    Tensor grad_last_state, Span grad_first_state)
{
    Call *call = pass->call;
    const Network *network = pass->network;
    int64_t count = layer->kept_counts[KEPT_GATES];
    Span grad_gates = call_scratch(call, pass->real, count);
    Span grad_state_shares = call_scratch(call, pass->real, network->kind == CELL_GRU ? count : 0);

    ScratchMark mark = call_mark_scratch(call);
    Span state = carried_state(pass, layer, grad_last_state, grad_first_state);
    Span shares = step_shares(pass, layer);
    Steps steps = plan_steps(pass, layer);
    bool own_products = steps_take_own_products(pass) && steps.count >= STEPS_WORTH_A_TRANSPOSE;
    Span transposed = own_products ? transposed_state_weights(pass, layer) : (Span){0};
    Span spare = call_scratch(call, pass->real, own_products ? span_count(shares) : 0);
    Contraction product = step_product(pass, layer, state, shares, true);
    RecurrentStepBackwardArgs arguments = {STEP_ARGUMENTS(pass, layer, steps),
                                           .gates = kept_array(pass, layer, KEPT_GATES),
                                           .earlier = kept_array(pass, layer, KEPT_EARLIER),
                                           .extra = kept_array(pass, layer, KEPT_EXTRA),
                                           .grad_sequence = grad_output,
                                           .grad_state = state,
                                           .grad_gates = grad_gates,
                                           .grad_state_shares = grad_state_shares,
                                           .weight_stride = weight_stride(layer, layer->width),
                                           .depth = layer->gate_width};
    int64_t groups = sample_groups(pass, &steps, &product, layer->width);
    if (groups) {
        SET_GROUP_ARGUMENTS(arguments, pass, layer, product, groups);
        arguments.grad_product = shares;
        arguments.step_count = (uint32_t)steps.count;
        arguments.step_number = arguments.step_count - 1;
        launch_recurrent_step_backward(
            call, pass->real, work_of_groups(pass, layer, groups, steps.count), &arguments);
    }
    for (int64_t step = steps.count - 1; !groups && step >= 0 && call_ok(call); step--) {
        arguments.step_number = (uint32_t)step;
        arguments.grad_product = own_products && step % 2 ? spare : shares;
        launch_recurrent_step_backward(call, pass->real, steps.work, &arguments);
        if (own_products && step > 0) {
            arguments.weights = transposed;
            arguments.product = arguments.grad_product;
            call_count_multiply_adds(call,
                                     (double)(network->directions * network->batch * layer->width) *
                                         (double)layer->gate_width);
        } else if (step > 0 || span_present(grad_first_state)) {
            contract(call, &product);
        }
    }
    deliver(pass, grad_first_state, state);
    call_rewind_scratch(call, mark);
    return (GateGradients){grad_gates, network->kind == CELL_GRU ? grad_state_shares : grad_gates};
}

/* `operand` is what the weight multiplied: [T B][columns], or with a row for each direction. */
static void weight_gradient(const Pass *pass, const Layer *layer, Span result, Span grad_gates,
                            Span operand, int64_t columns, bool by_direction)
{
    if (!span_present(result))
        return;
    int64_t directions = pass->network->directions;
    Span staging = staging_for(pass, result);
    Contraction product = contraction_of_matrices(
        matrix_dense(staging, 0, columns),
        matrix_transposed(matrix_dense(grad_gates, 0, directions * layer->gate_width)),
        matrix_dense(operand, 0, by_direction ? directions * columns : columns), layer->gate_width,
        columns, pass->rows);
    contraction_add(
        &product, layer->own_weights ? AXIS_BATCH : AXIS_K,
        (Level){directions,
                {layer->gate_width, by_direction ? columns : 0, weight_stride(layer, columns), 0}});
    contract(pass->call, &product);
    deliver(pass, result, staging);
}

static void bias_gradient(const Pass *pass, const Layer *layer, Span result, Span grad_gates)
{
    if (!span_present(result))
        return;
    int64_t count = span_count(result);
    AxisView view = {1, layer->kept_counts[KEPT_GATES] / count, count};
    convert_scaled(pass->call, result, reduce_elements(pass->call, REDUCE_SUM, grad_gates, view), 0,
                   1);
}

static void input_gradient(const Pass *pass, const Layer *layer, Span result, Span grad_gates)
{
    if (!span_present(result))
        return;
    int64_t directions = pass->network->directions;
    Contraction product = contraction_of_matrices(
        matrix_dense(result, 0, layer->inputs),
        matrix_dense(grad_gates, 0, directions * layer->gate_width),
        matrix_dense(real_of(pass, layer->parts[PART_WEIGHT_IH]), 0, layer->inputs), pass->rows,
        layer->inputs, layer->gate_width);
    contraction_add(
        &product, AXIS_K,
        (Level){directions, {layer->gate_width, weight_stride(layer, layer->inputs), 0, 0}});
    contract(pass->call, &product);
}

static void layer_backward(const Pass *pass, const Layer *layer, const NetworkGradients *gradients,
                           Span input, Span grad_output, Span grad_input)
{
    Span results[PART_COUNT];
    for (int part = 0; part < PART_COUNT; part++)
        results[part] = part_result(pass, layer, (LayerPart)part, gradients->for_parts[part],
                                    layer->parts[part]);
    ScratchMark mark = call_mark_scratch(pass->call);
    GateGradients gates =
        steps_backward(pass, layer, grad_output,
                       tensor_for_layer(gradients->of_states, layer->number), results[PART_HIDDEN]);
    weight_gradient(pass, layer, results[PART_WEIGHT_IH], gates.of_input_shares, input,
                    layer->inputs, false);
    weight_gradient(pass, layer, results[PART_WEIGHT_HH], gates.of_state_shares,
                    kept_array(pass, layer, KEPT_EARLIER), layer->width, true);
    bias_gradient(pass, layer, results[PART_BIAS_IH], gates.of_input_shares);
    if (pass->network->kind != CELL_GRU && span_present(results[PART_BIAS_IH]))
        call_copy(pass->call, results[PART_BIAS_HH], results[PART_BIAS_IH]);
    else
        bias_gradient(pass, layer, results[PART_BIAS_HH], gates.of_state_shares);
    input_gradient(pass, layer, grad_input, gates.of_input_shares);
    call_rewind_scratch(pass->call, mark);
}

static Span input_without_padding(const Pass *pass)
{
    Tensor input = pass->network->input;
    Span padded = real_of(pass, input);
    if (!span_present(pass->lengths))
        return padded;
    Span cleared = call_scratch(pass->call, pass->real, input->count);
    int64_t width = input->shape.dims[2],
            vectors = ceil_div(width, device_lanes(pass->call, pass->real));
    launch_recurrent_clear_padding(pass->call, pass->real, work_items(pass->rows * vectors),
                                   &(RecurrentClearPaddingArgs){.padded = padded,
                                                                .lengths = pass->lengths,
                                                                .cleared = cleared,
                                                                .vectors = vectors,
                                                                .batch = pass->network->batch,
                                                                .width = width});
    return cleared;
}

void network_backward(Call *call, const Network *network, Span mask, Span workspace,
                      const NetworkGradients *gradients)
{
    for (int part = 0; part < PART_COUNT; part++)
        network_reserve_results(call, network, (LayerPart)part, gradients->for_parts[part], true);
    Pass pass = pass_begin(call, network, mask, workspace);
    Span input = input_without_padding(&pass);
    if (!span_present(workspace)) {
        pass.workspace = call_scratch(call, pass.real, network->workspace_count);
        run_layers(&pass, input, (Span){0}, NULL);
    }
    Span grad_in = call_optional_output(call, gradients->for_input, network->input->dtype,
                                        network->input->shape);
    Span staging = staging_for(&pass, grad_in), between = between_layers(&pass);
    Span grad_output = real_of(&pass, gradients->of_output);
    Layer layer = network_layer(network, network->layers - 1);
    while (layer.number > 0 && call_ok(call)) {
        Layer below = network_layer(network, layer.number - 1);
        layer_backward(&pass, &layer, gradients, kept_array(&pass, &below, KEPT_OUTPUT),
                       grad_output, between);
        apply_dropout(&pass, &below, between);
        grad_output = between;
        layer = below;
    }
    layer_backward(&pass, &layer, gradients, input, grad_output, staging);
    deliver(&pass, grad_in, staging);
}
