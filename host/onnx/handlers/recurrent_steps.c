#include "onnx/handlers/recurrent.h"

#include "onnx/handlers/handlers.h"

#include <math.h>

/* One direction, going forward. */
typedef struct {
    const Recurrence *layer;
    const GateFunction *functions;
    Value *weights[2], *biases[2]; /* of the state: all gates, or if it resets first, two and one */
    Value *peepholes[3];           /* of the gates i, o and f; or NULL */
    Value *hidden, *cell;
} Direction;

static Value *apply(Context *c, GateFunction gate, Value *x)
{
    float alpha = (float)gate.alpha;
    switch (gate.function) {
    case GATE_SIGMOID: return value_activate(c, ACTIVATION_SIGMOID, x, 0, 0);
    case GATE_TANH: return value_activate(c, ACTIVATION_TANH, x, 0, 0);
    case GATE_RELU: return value_activate(c, ACTIVATION_RELU, x, 0, 0);
    case GATE_SOFTSIGN: return value_activate(c, ACTIVATION_SOFTSIGN, x, 0, 0);
    case GATE_AFFINE: return value_plus(c, value_times(c, x, alpha), gate.beta);
    case GATE_HARD_SIGMOID:
        return value_clip(c, value_plus(c, value_times(c, x, alpha), gate.beta), 0, 1);
    case GATE_SCALED_TANH:
        return value_times(
            c, value_activate(c, ACTIVATION_TANH, value_times(c, x, gate.beta), 0, 0), alpha);
    case GATE_LEAKY_RELU: return value_activate(c, ACTIVATION_LEAKY_RELU, x, alpha, 0);
    case GATE_THRESHOLDED_RELU: return value_activate(c, ACTIVATION_THRESHOLDED_RELU, x, alpha, 0);
    case GATE_ELU: return value_activate(c, ACTIVATION_ELU, x, 1, alpha);
    default: return value_softplus(c, x);
    }
}

static Value *activate(Context *c, const Direction *d, int function, Value *x)
{
    double clip = d->layer->clip;
    return apply(c, d->functions[function], isinf(clip) ? x : value_clip(c, x, -clip, clip));
}

static Value *linear(Context *c, Value *x, Value *weight, Value *bias)
{
    Tensor y = NULL;
    check(c, polyop_linear_forward(tensor_natural(c, x), tensor_natural(c, weight),
                                   tensor_natural(c, bias), &y));
    return value_of(c, y, x->dtype, NATURAL_ORDER);
}

static Value *gate_of(Context *c, const Direction *d, Value *gates, int index)
{
    return value_narrow(c, gates, 1, index * d->layer->width, d->layer->width);
}

static Value *lstm_gate(Context *c, const Direction *d, Value *gates, int index, int peephole)
{
    Value *x = gate_of(c, d, gates, index);
    if (d->peepholes[peephole])
        x = value_add(c, x, value_mul(c, d->peepholes[peephole], d->cell));
    return activate(c, d, 0, x);
}

static void lstm_step(Context *c, Direction *d, Value *gates)
{
    Value *in = lstm_gate(c, d, gates, 0, 0);
    Value *kept = d->layer->couples_gates ? value_sub(c, value_scalar(c, in->dtype, 1), in)
                                          : lstm_gate(c, d, gates, 1, 2);
    d->cell = value_add(c, value_mul(c, kept, d->cell),
                        value_mul(c, in, activate(c, d, 1, gate_of(c, d, gates, 2))));
    d->hidden = value_mul(c, lstm_gate(c, d, gates, 3, 1), apply(c, d->functions[2], d->cell));
}

static void gru_step(Context *c, Direction *d, Value *from_input, Value *from_state)
{
    int64_t width = d->layer->width;
    Value *both = activate(c, d, 0,
                           value_add(c, value_narrow(c, from_input, 1, 0, 2 * width),
                                     value_narrow(c, from_state, 1, 0, 2 * width)));
    Value *reset = gate_of(c, d, both, 0), *update = gate_of(c, d, both, 1);
    Value *recalled = d->layer->resets_first
                          ? linear(c, value_mul(c, reset, d->hidden), d->weights[1], d->biases[1])
                          : value_mul(c, reset, gate_of(c, d, from_state, 2));
    Value *fresh = activate(c, d, 1, value_add(c, gate_of(c, d, from_input, 2), recalled));
    d->hidden = value_add(c, fresh, value_mul(c, update, value_sub(c, d->hidden, fresh)));
}

static Value *as_factor(Context *c, const Recurrence *r, Value *x)
{
    if (!r->rounds_factors)
        return x;
    Fitted fitted = value_quantized_to_fit(c, x);
    return value_mul(
        c,
        value_sub(c, value_cast(c, fitted.values, x->dtype), value_cast(c, fitted.zero, x->dtype)),
        fitted.scale);
}

static void take_step(Context *c, Direction *d, Value *from_input)
{
    Value *from_state = linear(c, as_factor(c, d->layer, d->hidden), d->weights[0], d->biases[0]);
    if (d->layer->kind == POLYOP_RECURRENT_GRU)
        gru_step(c, d, from_input, from_state);
    else if (d->layer->kind == POLYOP_RECURRENT_LSTM)
        lstm_step(c, d, value_add(c, from_input, from_state));
    else
        d->hidden = activate(c, d, 0, value_add(c, from_input, from_state));
}

static Value *part_of(Context *c, Value *x, int direction, int64_t start, int64_t length)
{
    return x ? value_narrow(c, value_select(c, x, 0, direction), 0, start, length) : NULL;
}

static Direction start_direction(Context *c, const Recurrence *r, int index)
{
    Direction d = {.layer = r, .functions = r->functions[index]};
    int64_t all = r->gates * r->width, first = r->resets_first ? 2 * r->width : all;
    for (int i = 0; i < 2; i++) {
        d.weights[i] = part_of(c, r->weight_hh, index, i * first, i ? all - first : first);
        d.biases[i] = part_of(c, r->bias, index, all + i * first, i ? all - first : first);
    }
    for (int i = 0; i < 3; i++)
        d.peepholes[i] = part_of(c, r->peepholes, index, i * r->width, r->width);
    Value *zeros = value_filled(c, r->x->dtype, SHAPE(r->batch, r->width), 0);
    d.hidden = r->hidden ? value_select(c, r->hidden, 0, index) : zeros;
    d.cell = r->cell ? value_select(c, r->cell, 0, index) : zeros;
    return d;
}

/* Its results have a directions' axis of length 1. */
static RecurrentResult run_direction(Context *c, const Recurrence *r, int index)
{
    Direction d = start_direction(c, r, index);
    int64_t all = r->gates * r->width;
    Value *x = index ? value_reverse_steps(c, r->x, r->lengths, 0, 1) : r->x;
    x = as_factor(c, r, x);
    Value *from_inputs =
        linear(c, x, part_of(c, r->weight_ih, index, 0, all), part_of(c, r->bias, index, 0, all));
    Value *ends = r->lengths ? value_unsqueeze(c, r->lengths, 1) : NULL,
          *zero = value_scalar(c, x->dtype, 0);
    Value **outputs = SCRATCH(c, Value *, r->steps + 1);
    outputs[0] = value_on_host(c, x->dtype, SHAPE(0, 1, r->batch, r->width));
    for (int64_t t = 0; t < r->steps; t++) {
        Frame frame = frame_begin(c);
        Direction before = d;
        take_step(c, &d, value_select(c, from_inputs, 0, t));
        Value *output = d.hidden;
        if (ends) {
            Value *goes_on = value_binary_with(c, POLYOP_BINARY_GREATER, ends, (double)t);
            output = value_where(c, goes_on, d.hidden, zero);
            d.hidden = value_where(c, goes_on, d.hidden, before.hidden);
            d.cell = value_where(c, goes_on, d.cell, before.cell);
        }
        outputs[t + 1] = value_reshape(c, output, SHAPE(1, 1, r->batch, r->width));
        frame_end_keeping(c, frame, (Value *[]){outputs[t + 1], d.hidden, d.cell}, 3);
    }
    Value *sequence = value_concat(c, outputs, (int)r->steps + 1, 0);
    return (RecurrentResult){index ? value_reverse_steps(c, sequence, r->lengths, 0, 2) : sequence,
                             value_unsqueeze(c, d.hidden, 0), value_unsqueeze(c, d.cell, 0)};
}

RecurrentResult recur_step_by_step(Context *c, const Recurrence *r)
{
    enum {
        MAX_STEPS = 8192
    };
    if (r->steps > MAX_STEPS)
        UNSUPPORTED(c, "it has %" PRId64 " steps; in this form the limit is %d", r->steps,
                    MAX_STEPS);
    RecurrentResult forward = run_direction(c, r, 0);
    if (r->directions == 1)
        return forward;
    RecurrentResult back = run_direction(c, r, 1);
    return (RecurrentResult){value_concat(c, (Value *[]){forward.sequence, back.sequence}, 2, 1),
                             value_concat(c, (Value *[]){forward.hidden, back.hidden}, 2, 0),
                             value_concat(c, (Value *[]){forward.cell, back.cell}, 2, 0)};
}
