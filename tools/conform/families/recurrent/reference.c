#include "reference.h"

#include "tape.h"

/* An array whose values are nodes, starting as node 0, the constant zero. */
static Array *nodes_like(const Recurrence *p, int64_t count)
{
    return array_result(p->input, (PolyopShape){.ndim = 1, .dims = {count}});
}

static Array *constants_of(Tape *tape, const Recurrence *p, const Array *array)
{
    Array *nodes = nodes_like(p, array->count);
    for (int64_t i = 0; i < array->count; i++)
        nodes->values[i] = (double)tape_constant(tape, array->values[i]);
    return nodes;
}

int recurrence_gates(const Recurrence *p)
{
    PolyopRecurrentKind kind = p->options.kind;
    return kind == POLYOP_RECURRENT_LSTM ? 4 : kind == POLYOP_RECURRENT_GRU ? 3 : 1;
}

/* One layer's work on one sample in one direction. */
typedef struct {
    const Recurrence *problem;
    Tape *tape;
    Array *parts[PARTS];
    int64_t inputs, width;
    int64_t first_row; /* of this direction's weights */
} Chain;

static Node affine(const Chain *chain, int weight, int64_t row, const double *x, int64_t length)
{
    row += chain->first_row;
    Node total = (Node)chain->parts[weight + 1]->values[row];
    for (int64_t i = 0; i < length; i++)
        total = tape_add(chain->tape, total,
                         tape_multiply(chain->tape,
                                       (Node)chain->parts[weight]->values[row * length + i],
                                       (Node)x[i]));
    return total;
}

/* Gives the unit's next h, and updates its c. */
static Node next_state(const Chain *chain, int64_t unit, const double *x, const double *h,
                       double *c)
{
    Tape *tape = chain->tape;
    const PolyopRecurrentOptions *options = &chain->problem->options;
    const char *a = options->activation, *s = options->recurrent_activation;
    Node from_x[4] = {0}, from_h[4] = {0}, total[4] = {0};
    for (int gate = 0; gate < recurrence_gates(chain->problem); gate++) {
        from_x[gate] = affine(chain, WEIGHT_IH, gate * chain->width + unit, x, chain->inputs);
        from_h[gate] = affine(chain, WEIGHT_HH, gate * chain->width + unit, h, chain->width);
        total[gate] = tape_add(tape, from_x[gate], from_h[gate]);
    }
    if (options->kind == POLYOP_RECURRENT_RNN)
        return tape_activate(tape, a, total[0]);
    if (options->kind == POLYOP_RECURRENT_GRU) {
        Node r = tape_activate(tape, s, total[0]), z = tape_activate(tape, s, total[1]);
        Node n =
            tape_activate(tape, a, tape_add(tape, from_x[2], tape_multiply(tape, r, from_h[2])));
        Node fresh = tape_multiply(tape, tape_subtract(tape, tape_constant(tape, 1), z), n);
        return tape_add(tape, fresh, tape_multiply(tape, z, (Node)h[unit]));
    }
    Node i = tape_activate(tape, s, total[0]), f = tape_activate(tape, s, total[1]);
    Node g = tape_activate(tape, a, total[2]), o = tape_activate(tape, s, total[3]);
    Node remembered = tape_multiply(tape, f, (Node)c[unit]);
    c[unit] = (double)tape_add(tape, remembered, tape_multiply(tape, i, g));
    return tape_multiply(tape, o, tape_activate(tape, a, (Node)c[unit]));
}

/* input is [T][B][I]. Takes `state` from first to last, and returns it at every step. */
static Array *run_layer(Chain chain, const Array *input, Array *state)
{
    const Recurrence *p = chain.problem;
    int64_t directions = 1 + p->options.bidirectional, width = chain.width;
    int64_t plane = directions * p->batch * width, weight_rows = recurrence_gates(p) * width;
    Array *sequence = nodes_like(p, p->steps * state->count), *next = nodes_like(p, width);
    for (int64_t row = 0; row < directions * p->batch; row++) {
        int64_t direction = row / p->batch, sample = row % p->batch;
        int64_t length = p->lengths ? (int64_t)p->lengths->values[sample] : p->steps;
        double *h = state->values + row * width, *c = state->count > plane ? h + plane : h;
        chain.first_row = chain.parts[BIAS_HH]->count > weight_rows ? direction * weight_rows : 0;
        for (int64_t step = 0; step < length; step++) {
            int64_t time = direction ? length - 1 - step : step;
            const double *x = input->values + (time * p->batch + sample) * chain.inputs;
            for (int64_t unit = 0; unit < width; unit++)
                next->values[unit] = (double)next_state(&chain, unit, x, h, c);
            for (int64_t unit = 0; unit < width; unit++) {
                h[unit] = next->values[unit];
                for (int64_t at = row * width + unit; at < state->count; at += plane)
                    sequence->values[time * state->count + at] = state->values[at];
            }
        }
    }
    return sequence;
}

/* The h of a layer's sequence as [T][B][D][H], after dropout; *mask moves on to the next layer's.
 */
static Array *pass_on(Tape *tape, const Recurrence *p, const Array *sequence, int64_t width,
                      const double **mask)
{
    int64_t directions = 1 + p->options.bidirectional;
    double rate = p->options.dropout_rate;
    Array *input = nodes_like(p, (int64_t)p->steps * p->batch * directions * width);
    for (int64_t i = 0; i < input->count; i++) {
        int64_t unit = i % width, direction = i / width % directions;
        int64_t sample = i / width / directions % p->batch,
                time = i / width / directions / p->batch;
        Node h = (Node)sequence->values[time * (sequence->count / p->steps) +
                                        (direction * p->batch + sample) * width + unit];
        if (*mask)
            h = tape_multiply(tape, h, tape_constant(tape, *(*mask)++ != 0 ? 1 / (1 - rate) : 0));
        input->values[i] = (double)h;
    }
    return input;
}

static void seed(Tape *tape, const Array *nodes, const Array *gradient)
{
    for (int64_t i = 0; gradient && i < nodes->count; i++)
        tape_seed(tape, (Node)nodes->values[i], gradient->values[i]);
}

static Array *read_off(const Tape *tape, const Recurrence *p, const Array *nodes, PolyopShape shape,
                       bool gradient)
{
    Array *result = array_result(p->input, shape);
    result->terms = gradient ? (int64_t)p->steps * p->batch : 0;
    for (int64_t i = 0; i < result->count; i++) {
        const TapeEntry *entry = &tape->entries[(Node)nodes->values[i]];
        Number number = gradient ? entry->gradient : entry->number;
        result->values[i] = number.value;
        result->magnitudes[i] = number.size;
    }
    return result;
}

RecurrenceResults reference_recurrence(const Recurrence *p)
{
    int layers = p->options.num_layers;
    Tape tape = {0};
    tape_constant(&tape, 0);
    Array *first_input = constants_of(&tape, p, p->input), *input = first_input;
    Array *sequence = first_input;
    Array *states[MAX_CASE_LAYERS];
    Chain chains[MAX_CASE_LAYERS];
    const double *mask = p->mask && p->mask->count ? p->mask->values : NULL;
    for (int layer = 0; layer < layers; layer++) {
        const PolyopShape *weight = &p->parts[WEIGHT_IH][layer]->shape;
        Chain *chain = &chains[layer];
        *chain =
            (Chain){p, &tape, .inputs = weight->dims[weight->ndim - 1], .width = p->widths[layer]};
        for (int part = 0; part < PARTS; part++)
            chain->parts[part] = constants_of(&tape, p, p->parts[part][layer]);
        states[layer] = nodes_like(p, chain->parts[HIDDEN]->count);
        for (int64_t i = 0; i < states[layer]->count; i++)
            states[layer]->values[i] = chain->parts[HIDDEN]->values[i];
        sequence = run_layer(*chain, input, states[layer]);
        seed(&tape, states[layer], p->grad_states[layer]);
        if (layer < layers - 1)
            input = pass_on(&tape, p, sequence, chain->width, &mask);
        else
            seed(&tape, sequence, p->grad_output);
    }
    tape_rewind(&tape);

    RecurrenceResults results = {.output = read_off(&tape, p, sequence, p->output_shape, false),
                                 .grad_input =
                                     read_off(&tape, p, first_input, p->input->shape, true)};
    for (int layer = 0; layer < layers; layer++) {
        results.states[layer] =
            read_off(&tape, p, states[layer], p->parts[HIDDEN][layer]->shape, false);
        for (int part = 0; part < PARTS; part++)
            results.grad_parts[part][layer] =
                read_off(&tape, p, chains[layer].parts[part], p->parts[part][layer]->shape, true);
    }
    tape_free(&tape);
    return results;
}
