#include "onnx/handlers/recurrent.h"

#include "base/words.h"
#include "onnx/handlers/handlers.h"

#include <math.h>
#include <string.h>

static const int gate_counts[] = {
    [POLYOP_RECURRENT_RNN] = 1, [POLYOP_RECURRENT_LSTM] = 4, [POLYOP_RECURRENT_GRU] = 3};

static bool is_quantized(const Context *c)
{
    return node_is(c->node, "com.microsoft.DynamicQuantizeLSTM");
}

/* Quantised ones lie transposed, with a scale for each direction or for each of its outputs. They
 * are widened for a run. */
static Value *float_weights(Context *c, int index)
{
    Value *x = input_of_rank(c, index, index == 3 ? 2 : 3, 3);
    if (!is_quantized(c) || index == 3)
        return x;
    Value *terms[2];
    for (int i = 0; i < 2; i++) {
        Value *given = value_cast(c, input_of_rank(c, 6 + 2 * index + i, 1, 2), TYPE_FLOAT32);
        terms[i] = value_reshape(
            c, given,
            SHAPE(given->shape.dims[0], 1, shape_product(&given->shape, 1, given->shape.ndim)));
    }
    x = value_mul(c, value_sub(c, value_cast(c, x, TYPE_FLOAT32), terms[1]), terms[0]);
    return value_transpose(c, x, ORDER(0, 2, 1));
}

/* ONNX has i, o, f, c where polyop has i, f, c, o; and z, r, h where it has r, z, h. */
Value *reordered_gates(Context *c, int index)
{
    static const int64_t lstm[] = {0, 2, 3, 1}, gru[] = {1, 0, 2};
    Value *x = float_weights(c, index);
    int64_t gates = gate_counts[variant(c)], parts = index == 3 ? 2 : 1;
    Shape shape = SHAPE(x->shape.dims[0] * parts, gates,
                        shape_product(&x->shape, 1, x->shape.ndim) / parts / gates);
    Value *order = value_from_data(c, TYPE_INT64, SHAPE(gates), gates == 4 ? lstm : gru);
    return value_reshape(c, value_gather(c, value_reshape(c, x, shape), order, 1), x->shape);
}

static Value *shaped_input(Context *c, int index, Shape shape)
{
    Value *x = optional_input(c, index);
    if (x && !shape_same_dims(&x->shape, &shape))
        fail(c, STATUS_DIMENSIONS_MISMATCH, "input %d is %s; it must be %s", index,
             shape_text(&x->shape).text, shape_text(&shape).text);
    return x;
}

static Value *weights(Context *c, int index, Shape shape)
{
    if (is_quantized(c) && index < 3) {
        shaped_input(c, index, SHAPE(shape.dims[0], shape.dims[2], shape.dims[1]));
        return reordered_gates(c, index);
    }
    Value *x = shaped_input(c, index, shape);
    bool is_ready = !x || c->node->has_reordered_gates || variant(c) == POLYOP_RECURRENT_RNN;
    return is_ready ? x : reordered_gates(c, index);
}

static Value *swap_first_axes(Context *c, Value *x)
{
    return x ? value_transpose(c, x, ORDER(1, 0, 2)) : NULL;
}

static Value *first_state(Context *c, const Recurrence *r, int index, bool is_batch_first)
{
    if (is_batch_first)
        return swap_first_axes(c, shaped_input(c, index, SHAPE(r->batch, r->directions, r->width)));
    return shaped_input(c, index, SHAPE(r->directions, r->batch, r->width));
}

/* Each function that has such a coefficient takes the next of the list. */
static double next_coefficient(const Attribute *list, int *used, double otherwise)
{
    if (isnan(otherwise))
        return 0;
    return list && list->reals && *used < list->count ? list->reals[(*used)++] : otherwise;
}

static int function_named(Context *c, const char *name)
{
    int function = words_find(RECURRENT_FUNCTIONS, name, strlen(name));
    if (function < 0)
        UNSUPPORTED(c, "an activation is \"%s\"; supported are " RECURRENT_FUNCTIONS, name);
    return function;
}

static int read_direction(Context *c)
{
    return choice_attribute(c, "direction", "forward, reverse, bidirectional");
}

static void check_recurrent(Context *c)
{
    const Attribute *names = find_attribute(c->node, "activations");
    int64_t gates = gate_counts[variant(c)],
            used = (gates == 1 ? 1 : gates - 1) * (read_direction(c) == 2 ? 2 : 1);
    for (int i = 0; names && names->texts && i < names->count && i < used; i++)
        function_named(c, names->texts[i]);
    check_floating(c);
}

static void read_functions(Context *c, Recurrence *r)
{
    static const double alphas[] = {NAN, NAN, NAN, 0.2, 1, 0.01, 1, 1, 1, NAN, NAN};
    static const double betas[] = {NAN, NAN, NAN, 0.5, 0, NAN, NAN, 1, NAN, NAN, NAN};
    const Attribute *names = find_attribute(c->node, "activations");
    int each = r->gates == 1 ? 1 : (int)r->gates - 1, alphas_used = 0, betas_used = 0;
    REQUIRE(c, !names || (names->texts && names->count >= each * r->directions),
            "activations must have %d names for each direction", each);
    for (int i = 0; i < each * r->directions; i++) {
        int function = i % each == 0 && each > 1 ? GATE_SIGMOID : GATE_TANH;
        if (names)
            function = function_named(c, names->texts[i]);
        GateFunction *gate = &r->functions[i / each][i % each];
        gate->function = function;
        gate->alpha = next_coefficient(find_attribute(c->node, "activation_alpha"), &alphas_used,
                                       alphas[function]);
        gate->beta = next_coefficient(find_attribute(c->node, "activation_beta"), &betas_used,
                                      betas[function]);
    }
}

static Recurrence read_recurrence(Context *c, int64_t directions, bool is_batch_first)
{
    Recurrence r = {.kind = (PolyopRecurrentKind)variant(c),
                    .gates = gate_counts[variant(c)],
                    .directions = directions};
    r.x =
        is_batch_first ? swap_first_axes(c, input_of_rank(c, 0, 3, 3)) : input_of_rank(c, 0, 3, 3);
    require_floating(c, r.x);
    r.steps = r.x->shape.dims[0];
    r.batch = r.x->shape.dims[1];
    r.width = input_of_rank(c, 2, 3, 3)->shape.dims[is_quantized(c) ? 1 : 2];
    input(c, 1);
    r.weight_ih = weights(c, 1, SHAPE(directions, r.gates * r.width, r.x->shape.dims[2]));
    r.weight_hh = weights(c, 2, SHAPE(directions, r.gates * r.width, r.width));
    r.bias = weights(c, 3, SHAPE(directions, 2 * r.gates * r.width));
    r.lengths = shaped_input(c, 4, SHAPE(r.batch));
    r.hidden = first_state(c, &r, 5, is_batch_first);
    if (r.kind == POLYOP_RECURRENT_LSTM) {
        r.cell = first_state(c, &r, 6, is_batch_first);
        r.peepholes = shaped_input(c, 7, SHAPE(directions, 3 * r.width));
    }
    r.clip = real_attribute(c, "clip", INFINITY);
    r.couples_gates = int_attribute(c, "input_forget", 0);
    r.resets_first = r.kind == POLYOP_RECURRENT_GRU && !int_attribute(c, "linear_before_reset", 0);
    r.rounds_factors = is_quantized(c);
    read_functions(c, &r);
    return r;
}

/* polyop's name for it, or NULL. */
static const char *native_name(GateFunction gate)
{
    static const char *const names[] = {"sigmoid", "tanh", "relu"};
    if (gate.function == GATE_HARD_SIGMOID && (float)gate.alpha == 0.2f && gate.beta == 0.5)
        return "hard_sigmoid";
    return gate.function <= GATE_RELU ? names[gate.function] : NULL;
}

static bool native_options(const Recurrence *r, PolyopRecurrentOptions *options)
{
    int candidate = r->kind == POLYOP_RECURRENT_RNN ? 0 : 1;
    *options = (PolyopRecurrentOptions){
        sizeof *options, r->kind, native_name(r->functions[0][candidate]),
        native_name(r->functions[0][0]), .bidirectional = r->directions == 2};
    bool fits = options->activation && options->recurrent_activation && !r->peepholes &&
                isinf(r->clip) && !r->couples_gates && !r->rounds_factors && !r->resets_first;
    for (int d = 0; d < r->directions; d++)
        fits &= native_name(r->functions[d][candidate]) == options->activation &&
                native_name(r->functions[d][0]) == options->recurrent_activation &&
                (r->kind != POLYOP_RECURRENT_LSTM ||
                 native_name(r->functions[d][2]) == options->activation);
    return fits;
}

/* As [directions, gates, width, inputs], without the axes that this layer or tensor lacks. */
static Tensor native_weights(Context *c, const Recurrence *r, Value *x)
{
    if (!x)
        return NULL;
    Shape shape = SHAPE(r->directions, r->gates, r->width, x->shape.dims[x->shape.ndim - 1]);
    AxisSet absent =
        (r->directions == 1 ? 1u : 0) | (r->gates == 1 ? 2u : 0) | (x->shape.ndim == 2 ? 8u : 0);
    return tensor_natural(c, value_reshape(c, x, shape_without(shape, absent)));
}

static Tensor native_state(Context *c, const Recurrence *r)
{
    if (r->kind != POLYOP_RECURRENT_LSTM || (!r->hidden && !r->cell))
        return tensor_natural(c, r->hidden);
    Value *both[] = {r->hidden, r->cell};
    for (int i = 0; i < 2; i++)
        both[i] =
            both[i] ? value_unsqueeze(c, both[i], 0)
                    : value_filled(c, r->x->dtype, SHAPE(1, r->directions, r->batch, r->width), 0);
    return tensor_natural(c, value_concat(c, both, 2, 0));
}

static RecurrentResult recur_natively(Context *c, const Recurrence *r,
                                      const PolyopRecurrentOptions *options)
{
    Tensor weight_ih = native_weights(c, r, r->weight_ih),
           weight_hh = native_weights(c, r, r->weight_hh);
    Tensor biases[2] = {NULL, NULL}, first = native_state(c, r), sequence = NULL, last = NULL;
    for (int i = 0; r->bias && i < 2; i++)
        biases[i] = native_weights(
            c, r, value_narrow(c, r->bias, 1, i * r->gates * r->width, r->gates * r->width));
    check(c, polyop_recurrent_forward(tensor_natural(c, r->x), tensor_natural(c, r->lengths),
                                      &first, &weight_ih, &biases[0], &weight_hh, &biases[1],
                                      options, NULL, NULL, &sequence, (Tensor *[]){&last}));
    RecurrentResult result = {value_of(c, sequence, r->x->dtype, NATURAL_ORDER),
                              value_of(c, last, r->x->dtype, NATURAL_ORDER), NULL};
    if (r->kind != POLYOP_RECURRENT_LSTM)
        return result;
    return (RecurrentResult){value_select(c, result.sequence, 1, 0),
                             value_select(c, result.hidden, 0, 0),
                             value_select(c, result.hidden, 0, 1)};
}

/* ONNX does not say what a sample with no steps ends with. ONNX Runtime gives zeros. */
static Value *last_state(Context *c, const Recurrence *r, Value *state)
{
    if (!state || !r->lengths || (!r->hidden && !r->cell))
        return state;
    Value *has_steps =
        value_binary_with(c, POLYOP_BINARY_GREATER, value_unsqueeze(c, r->lengths, 1), 0);
    return value_where(c, has_steps, state, value_scalar(c, state->dtype, 0));
}

static void recurrent(Context *c)
{
    int direction = read_direction(c);
    bool is_reverse = direction == 1, is_batch_first = int_attribute(c, "layout", 0);
    Recurrence r = read_recurrence(c, direction == 2 ? 2 : 1, is_batch_first);
    if (is_reverse)
        r.x = value_reverse_steps(c, r.x, r.lengths, 0, 1);
    PolyopRecurrentOptions options;
    RecurrentResult y =
        native_options(&r, &options) ? recur_natively(c, &r, &options) : recur_step_by_step(c, &r);
    if (is_reverse)
        y.sequence = value_reverse_steps(c, y.sequence, r.lengths, 0, 2);
    y.hidden = last_state(c, &r, y.hidden);
    y.cell = last_state(c, &r, y.cell);
    give(c, 0, is_batch_first ? value_transpose(c, y.sequence, ORDER(2, 0, 1, 3)) : y.sequence);
    give(c, 1, is_batch_first ? swap_first_axes(c, y.hidden) : y.hidden);
    give(c, 2, is_batch_first ? swap_first_axes(c, y.cell) : y.cell);
}

#define SETTINGS                                                                                   \
    "activation_alpha, activation_beta, activations, clip, direction, hidden_size, layout, "       \
    "output_sequence"

const Handler recurrent_handlers[] = {
    {"GRU", recurrent, SETTINGS ", linear_before_reset", .variant = POLYOP_RECURRENT_GRU,
     .check = check_recurrent},
    {"LSTM", recurrent, SETTINGS ", input_forget", .variant = POLYOP_RECURRENT_LSTM,
     .check = check_recurrent},
    {"RNN", recurrent, SETTINGS, .variant = POLYOP_RECURRENT_RNN, .check = check_recurrent},
    {"com.microsoft.DynamicQuantizeLSTM", recurrent, SETTINGS ", input_forget",
     .variant = POLYOP_RECURRENT_LSTM, .check = check_recurrent},
    {0},
};
