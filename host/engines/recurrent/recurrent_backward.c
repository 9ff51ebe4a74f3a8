/* A recurrent network's gradients, from its last layer and step to its first. */
#include "engines/recurrent/recurrent_pass.h"

#include "base/numbers.h"
#include "engines/reduce/reduction.h"

enum {
    STEPS_WORTH_A_TRANSPOSE = 8
};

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
    Work own = own_product_work(pass, layer, &steps);
    bool own_products = own.items && steps.count >= STEPS_WORTH_A_TRANSPOSE;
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
        launch_recurrent_step_backward(
            call, pass->real, span_present(arguments.product) ? own : steps.work, &arguments);
        if (own_products && step > 0) {
            arguments.weights = transposed;
            arguments.TILED = own.team == TILE_TEAM;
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
