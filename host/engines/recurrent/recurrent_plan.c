#include "engines/recurrent/recurrent_plan.h"

#include "base/numbers.h"
#include "core/device/settings.h"
#include "core/exec/checks.h"

#include <stdio.h>

enum {
    /* Kept arrays are bound one by one, so that only each has to fit in a binding. */
    KEPT_ALIGNMENT = BACKEND_ALIGNMENT / sizeof(float)
};

static const int gate_counts[] = {[CELL_RNN] = 1, [CELL_LSTM] = 4, [CELL_GRU] = 3};

static ActivationKind read_activation(Call *call, const char *name, const char *text)
{
    static const ActivationKind kinds[] = {ACTIVATION_IDENTITY, ACTIVATION_RELU,
                                           ACTIVATION_HARD_SIGMOID, ACTIVATION_SIGMOID,
                                           ACTIVATION_TANH};
    return kinds[check_word(call, name, text, "identity, relu, hard_sigmoid, sigmoid, tanh", NULL)];
}

bool network_read_options(Call *call, Network *network, const PolyopRecurrentOptions *options)
{
    static const CellKind kinds[] = {[POLYOP_RECURRENT_RNN] = CELL_RNN,
                                     [POLYOP_RECURRENT_LSTM] = CELL_LSTM,
                                     [POLYOP_RECURRENT_GRU] = CELL_GRU};
    PolyopRecurrentOptions own;
    if (!options)
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "options is NULL; it must name the kind of cell and its activations");
    if (!call_ok(call) || versioned_read("options", options, &own, sizeof own, &call->error))
        return false;
    if ((unsigned)own.kind >= COUNT_OF(kinds))
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "kind is %d; it must be a PolyopRecurrentKind", (int)own.kind);
    network->kind = kinds[own.kind];
    network->activation = read_activation(call, "activation", own.activation);
    if (network->kind != CELL_RNN)
        network->gate_activation =
            read_activation(call, "recurrent_activation", own.recurrent_activation);
    network->layers = network->directions = 1;
    if (network->is_cell)
        return call_ok(call);
    network->layers = own.num_layers ? own.num_layers : 1;
    network->directions = own.bidirectional ? 2 : 1;
    network->dropout_rate = own.dropout_rate;
    network->seed = own.seed;
    return check_between(call, "num_layers", network->layers, 1, MAX_LAYERS) &&
           check_between(call, "dropout_rate", own.dropout_rate, 0, 1);
}

static int shared_weight_rank(const Network *network)
{
    return network->kind == CELL_RNN ? 2 : 3;
}

/* The layer after `before`, which is NULL for the first. weight_hh decides its size. */
static Layer layer_after(const Network *network, const Layer *before)
{
    Layer layer = {.inputs = network->input->shape.dims[network->input->shape.ndim - 1]};
    int64_t rows = network->steps * network->batch * network->directions;
    if (before)
        layer = (Layer){.number = before->number + 1,
                        .inputs = network->directions * before->width,
                        .workspace_end = before->workspace_end,
                        .mask_start = before->mask_start + before->kept_counts[KEPT_OUTPUT]};
    layer.is_last = layer.number == network->layers - 1;
    for (int part = 0; part < PART_COUNT; part++)
        layer.parts[part] = tensor_for_layer(network->parts[part], layer.number);
    const Shape *weight = &network->parts[PART_WEIGHT_HH][layer.number]->shape;
    layer.own_weights = weight->ndim > shared_weight_rank(network);
    layer.width = weight->dims[weight->ndim - 1];
    layer.gate_width = gate_counts[network->kind] * layer.width;

    const int64_t widths[KEPT_COUNT] = {[KEPT_GATES] = layer.gate_width,
                                        [KEPT_EARLIER] = layer.width,
                                        [KEPT_EXTRA] = network->kind == CELL_RNN ? 0 : layer.width,
                                        [KEPT_OUTPUT] = layer.is_last ? 0 : layer.width};
    for (int kept = 0; kept < KEPT_COUNT; kept++) {
        layer.kept_starts[kept] = round_up(layer.workspace_end, KEPT_ALIGNMENT);
        layer.kept_counts[kept] = rows * widths[kept];
        layer.workspace_end = layer.kept_starts[kept] + layer.kept_counts[kept];
    }
    return layer;
}

Layer network_layer(const Network *network, int number)
{
    Layer layer = layer_after(network, NULL);
    while (layer.number < number)
        layer = layer_after(network, &layer);
    return layer;
}

static void add_axis(Shape *shape, bool wanted, int64_t extent)
{
    if (wanted)
        shape->dims[shape->ndim++] = extent;
}

static Shape state_shape(const Network *network, const Layer *layer, bool for_every_step)
{
    Shape shape = {.layout = network->input->shape.layout};
    add_axis(&shape, for_every_step, network->steps);
    add_axis(&shape, network->kind == CELL_LSTM, 2);
    add_axis(&shape, !network->is_cell, network->directions);
    add_axis(&shape, true, network->batch);
    add_axis(&shape, true, layer->width);
    return shape;
}

Shape network_output_shape(const Network *network)
{
    Layer last = network_layer(network, network->layers - 1);
    return state_shape(network, &last, true);
}

Shape layer_part_shape(const Network *network, const Layer *layer, LayerPart part)
{
    if (part == PART_HIDDEN)
        return state_shape(network, layer, false);
    Shape shape = {.layout = network->input->shape.layout};
    add_axis(&shape, layer->own_weights, 2);
    add_axis(&shape, network->kind != CELL_RNN, gate_counts[network->kind]);
    add_axis(&shape, true, layer->width);
    add_axis(&shape, part == PART_WEIGHT_IH, layer->inputs);
    add_axis(&shape, part == PART_WEIGHT_HH, layer->width);
    return shape;
}

typedef struct {
    char text[40];
} EntryName;

static EntryName entry_name(const Network *network, const char *array, int number)
{
    EntryName name;
    snprintf(name.text, sizeof name.text, network->is_cell ? "%s" : "%s[%d]", array, number);
    return name;
}

/* Layouts mean nothing to these operators. */
static bool check_dims(Call *call, const char *name, Tensor tensor, const char *meaning,
                       Shape expected)
{
    expected.layout = polyop_tensor_shape(tensor).layout;
    return check_same_shape(call, STATUS_DIMENSIONS_MISMATCH, name, tensor, meaning, &expected);
}

static bool check_type(Call *call, const Network *network, const char *name, Tensor tensor)
{
    return call_input(call, name, tensor, TYPES_FLOATING) &&
           check_same_type(call, name, tensor, "input", network->input);
}

static bool check_operand(Call *call, const Network *network, const char *name, Tensor tensor,
                          Shape expected)
{
    return check_type(call, network, name, tensor) &&
           check_dims(call, name, tensor, "the input, the settings and weight_hh", expected);
}

/* Makes layer_after safe: a weight with square matrices has an H of 16 bits. */
static bool check_sizing_weight(Call *call, const Network *network, int number)
{
    EntryName name = entry_name(network, "weight_hh", number);
    Tensor weight = tensor_for_layer(network->parts[PART_WEIGHT_HH], number);
    int rank = shared_weight_rank(network);
    if (!check_type(call, network, name.text, weight) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, name.text, weight, rank,
                    rank + network->directions - 1))
        return false;
    const int64_t *last = &weight->shape.dims[weight->shape.ndim - 1];
    return last[0] == last[-1] || call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                                            "%s is %s; its last two dimensions must be equal",
                                            name.text, shape_text(&weight->shape).text);
}

static bool check_layer(Call *call, const Network *network, const Layer *layer)
{
    const char *names[PART_COUNT] = {network->is_cell ? "hidden" : "hidden0", "weight_ih",
                                     "bias_ih", "weight_hh", "bias_hh"};
    for (int part = 0; part < PART_COUNT; part++)
        if (layer->parts[part] || part == PART_WEIGHT_IH)
            check_operand(call, network, entry_name(network, names[part], layer->number).text,
                          layer->parts[part], layer_part_shape(network, layer, (LayerPart)part));
    return call_ok(call);
}

bool network_plan(Call *call, Network *network)
{
    Tensor input = network->input, lengths = network->lengths;
    int rank = network->is_cell ? 2 : 3;
    if (!call_input(call, "input", input, TYPES_FLOATING) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "input", input, rank, rank))
        return false;
    network->steps = network->is_cell ? 1 : input->shape.dims[0];
    network->batch = input->shape.dims[rank - 2];
    if (lengths && call_input(call, "lengths", lengths, TYPES_INTEGER))
        check_dims(call, "lengths", lengths, "the input's batch", shape_vector(network->batch));

    Layer layer = {0};
    for (int number = 0; number < network->layers; number++) {
        if (!check_sizing_weight(call, network, number))
            return false;
        layer = layer_after(network, number ? &layer : NULL);
        if (!check_layer(call, network, &layer))
            return false;
        network->widest = MAX(network->widest, layer.width);
    }
    network->workspace_count = layer.workspace_end;
    network->mask_count = network->dropout_rate > 0 ? layer.mask_start : 0;
    return true;
}

bool check_output_gradient(Call *call, const Network *network, Tensor grad_out)
{
    if (!call_ok(call) || !grad_out)
        return call_ok(call);
    return check_operand(call, network, "grad_out", grad_out, network_output_shape(network));
}

bool check_state_gradients(Call *call, const Network *network, const char *name,
                           const Tensor *gradients)
{
    for (int number = 0; number < network->layers && call_ok(call); number++) {
        Layer layer = network_layer(network, number);
        if (tensor_for_layer(gradients, number))
            check_operand(call, network, entry_name(network, name, number).text, gradients[number],
                          state_shape(network, &layer, false));
    }
    return call_ok(call);
}

bool check_forward_result(Call *call, const char *name, Tensor tensor, DataType dtype,
                          int64_t count)
{
    if (!tensor || !call_input(call, name, tensor, TYPE_BIT(dtype)))
        return call_ok(call);
    return check_dims(call, name, tensor, "the forward call's", shape_vector(count));
}
