#include "case.h"
#include "reference.h"

/* An operator's variant is a PolyopRecurrentKind or ANY_KIND, plus these. */
enum {
    ANY_KIND = 3, /* the explicit forms */
    KIND_BITS = 3,
    CELL = 4,
    BACKWARD = 8
};

enum {
    BIDIRECTIONAL = 1,
    SHARED = 2,
    NO_BIASES = 4,
    NO_STATE = 8,
    DROPOUT = 16,
    SPECIALS = 32, /* forward only */
    SATURATED = 64
};

typedef struct {
    int steps, batch, inputs, layers, widths[MAX_CASE_LAYERS];
    unsigned flags;
} Row;

static const Row rows[] = {
    {1, 1, 1, 1, {1}, 0},
    {0, 2, 3, 2, {4, 2}, BIDIRECTIONAL | DROPOUT},
    {3, 0, 2, 2, {3, 2}, BIDIRECTIONAL},
    {3, 2, 0, 1, {5}, BIDIRECTIONAL | SHARED},
    {3, 2, 3, 3, {0, 3, 2}, DROPOUT},
    {2, 2, 3, 2, {3, 0}, BIDIRECTIONAL},
    /* a single sample, whose products are with a vector */
    {5, 1, 19, 2, {33, 16}, NO_STATE},
    {4, 1, 5, 1, {17}, BIDIRECTIONAL | NO_BIASES},
    /* more than a workgroup, and than a tile */
    {2, 67, 5, 1, {9}, BIDIRECTIONAL},
    {2, 2, 7, 1, {67}, BIDIRECTIONAL | SHARED},
    {3, 8, 16, 2, {16, 8}, BIDIRECTIONAL | DROPOUT},
    /* gradients that are sums of several stages */
    {17, 33, 2, 1, {3}, BIDIRECTIONAL | SHARED},
    {4, 9, 3, 2, {5, 4}, SPECIALS},
    {4, 3, 5, 2, {6, 3}, BIDIRECTIONAL | SATURATED},
    /* few samples and many steps, where a CPU's steps take their own products both ways */
    {9, 2, 5, 2, {19, 6}, BIDIRECTIONAL},
    {8, 1, 3, 1, {17}, BIDIRECTIONAL | SHARED},
    /* enough samples for a CPU's cores to take groups through all the steps: in tiles of both
     * heights, with sums of several slabs, and with a last panel that is not full */
    {3, 11, 2, 2, {16, 9}, BIDIRECTIONAL | DROPOUT},
    {2, 7, 3, 1, {13}, BIDIRECTIONAL | SHARED},
    {2, 10, 1, 1, {65}, NO_BIASES},
    /* enough for the steps of a small GPU to take their products in tiles, both ways */
    {8, 37, 2, 1, {122}, BIDIRECTIONAL},
};

typedef struct {
    Recurrence problem;
    bool absent[PARTS];
    Tensor input, lengths, parts[PARTS][MAX_CASE_LAYERS];
} Setup;

/* From this random case on, the gates' activation has no bound, so a longer chain would overflow.
 */
enum {
    FIRST_UNBOUNDED_GATES = 4
};

static Row draw_row(Case *c)
{
    Row row = {.flags = (unsigned)draw_int(c, 0, 2 * DROPOUT - 1)};
    bool bounded = c->index < FIRST_UNBOUNDED_GATES;
    row.steps = bounded ? draw_int(c, 1, 5) : 2;
    row.batch = draw_int(c, 1, 5);
    row.inputs = draw_int(c, 1, 9);
    row.layers = bounded ? draw_int(c, 1, MAX_CASE_LAYERS) : 1;
    for (int layer = 0; layer < MAX_CASE_LAYERS; layer++)
        row.widths[layer] = draw_int(c, 1, 9);
    return row;
}

/* The random cases go through the activations; the rows have the usual ones. */
static PolyopRecurrentOptions options_for(const Case *c, const Row *row)
{
    static const char *const pairs[RANDOM_CASES][2] = {
        {"tanh", "sigmoid"},
        {"relu", "hard_sigmoid"},
        {"identity", "tanh"},
        {"tanh", "hard_sigmoid"},
        [FIRST_UNBOUNDED_GATES] = {"hard_sigmoid", "identity"},
        {"sigmoid", "relu"}};
    const char *const *pair = pairs[c->index < RANDOM_CASES ? c->index : 0];
    int kind = c->variant & KIND_BITS;
    return (PolyopRecurrentOptions){
        .struct_size = sizeof(PolyopRecurrentOptions),
        .kind = (PolyopRecurrentKind)(kind == ANY_KIND ? c->index % ANY_KIND : kind),
        .activation = pair[0],
        .recurrent_activation = pair[1],
        .num_layers = row->layers,
        .bidirectional = row->flags & BIDIRECTIONAL,
        .dropout_rate = row->flags & DROPOUT ? 0.25 : 0};
}

static PolyopShape append_if(PolyopShape shape, bool wanted, int64_t extent)
{
    return wanted ? shape_append(shape, extent) : shape;
}

/* Weights shrink with their length, as trained ones do, or errors would grow from step to step. */
static void draw_layer(Case *c, Setup *s, const Row *row, int layer)
{
    Recurrence *p = &s->problem;
    int directions = 1 + p->options.bidirectional, width = p->widths[layer] = row->widths[layer];
    int inputs = layer ? directions * row->widths[layer - 1] : row->inputs,
        gates = recurrence_gates(p);
    PolyopShape none = {0}, state = append_if(none, gates == 4, 2);
    state = shape_append(shape_append(append_if(state, !(c->variant & CELL), directions), p->batch),
                         width);
    PolyopShape bias = append_if(none, directions == 2 && !(row->flags & SHARED), 2);
    bias = shape_append(append_if(bias, gates > 1, gates), width);

    const PolyopShape shapes[PARTS] = {state, shape_append(bias, inputs), bias,
                                       shape_append(bias, width), bias};
    const double bounds[PARTS] = {1, 3 / sqrt(inputs + 1), 0.5, 1.0 / (width + 1), 0.5};
    for (int part = 0; part < PARTS; part++) {
        double bound = s->absent[part] ? 0 : bounds[part];
        p->parts[part][layer] = draw_uniform(c, shapes[part], -bound, bound);
    }
    p->output_shape = shape_append(none, p->steps);
    for (int axis = 0; axis < state.ndim; axis++)
        p->output_shape = shape_append(p->output_shape, state.dims[axis]);
}

static void draw_lengths(Case *c, Recurrence *p)
{
    PolyopDataType dtype = c->index % 4 ? TYPE_INT64 : TYPE_UINT8;
    p->lengths = draw_integers(c, dtype, (PolyopShape){.ndim = 1, .dims = {p->batch}}, 0, p->steps);
    int64_t inputs = p->input->shape.dims[2];
    for (int64_t i = 0; i < p->input->count; i++) {
        int64_t time = i / inputs / p->batch;
        if ((double)time >= p->lengths->values[i / inputs % p->batch])
            p->input->values[i] = NAN;
    }
}

static void draw_gradients(Case *c, Recurrence *p)
{
    bool is_cell = c->variant & CELL, is_explicit = (c->variant & KIND_BITS) == ANY_KIND;
    if (!is_cell && !(is_explicit && c->index == 1))
        p->grad_output = draw_signed(c, p->output_shape);
    for (int layer = 0; layer < p->options.num_layers; layer++)
        if (is_cell || (is_explicit && layer != 1))
            p->grad_states[layer] = draw_signed(c, p->parts[HIDDEN][layer]->shape);
}

static Setup draw_setup(Case *c)
{
    const Row *listed = CASE_ROW(c, rows);
    Row row = listed ? *listed : draw_row(c);
    bool is_cell = c->variant & CELL, is_explicit = (c->variant & KIND_BITS) == ANY_KIND;
    if (is_cell) {
        row.steps = row.layers = 1;
        row.flags &= ~(unsigned)(BIDIRECTIONAL | DROPOUT | (is_explicit ? 0 : NO_STATE));
    }
    Setup s = {.problem = {.options = options_for(c, &row), .steps = row.steps, .batch = row.batch},
               .absent = {[HIDDEN] = row.flags & NO_STATE,
                          [BIAS_IH] = row.flags & NO_BIASES,
                          [BIAS_HH] = row.flags & NO_BIASES}};
    Recurrence *p = &s.problem;
    PolyopShape shape = append_if((PolyopShape){0}, !is_cell, row.steps);
    double bound = row.flags & SATURATED ? 200 : 2;
    p->input =
        draw_uniform(c, shape_append(shape_append(shape, row.batch), row.inputs), -bound, bound);
    if (row.flags & SPECIALS && !(c->variant & BACKWARD))
        draw_specials(c, p->input, 12);
    for (int layer = 0; layer < row.layers; layer++)
        draw_layer(c, &s, &row, layer);
    if (is_explicit && !is_cell && c->index % 5 != 4)
        draw_lengths(c, p);
    draw_gradients(c, p);
    return s;
}

static void upload(Case *c, Setup *s)
{
    s->input = case_upload(c, s->problem.input);
    s->lengths = case_upload(c, s->problem.lengths);
    for (int part = 0; part < PARTS; part++)
        for (int layer = 0; layer < s->problem.options.num_layers && !s->absent[part]; layer++)
            s->parts[part][layer] = case_upload(c, s->problem.parts[part][layer]);
}

/* Results, and the arrays of pointers through which the library delivers them. */
typedef struct {
    Tensor mask, workspace, output, states[MAX_CASE_LAYERS], grad_input,
        grad_parts[PARTS][MAX_CASE_LAYERS];
    Tensor *to_states[MAX_CASE_LAYERS], *to_input, *to_parts[PARTS][MAX_CASE_LAYERS];
} Delivery;

/* Each random case does without one kind of gradient. */
static void address(const Case *c, Delivery *d)
{
    *d = (Delivery){.to_input = c->index == PARTS ? NULL : &d->grad_input};
    for (int layer = 0; layer < MAX_CASE_LAYERS; layer++) {
        d->to_states[layer] = &d->states[layer];
        for (int part = 0; part < PARTS; part++)
            d->to_parts[part][layer] = c->index == part ? NULL : &d->grad_parts[part][layer];
    }
}

#define EVERY_LAYER(parts) (parts)[0], (parts)[1], (parts)[2], (parts)[3], (parts)[4]
#define FIRST_LAYER(parts) *(parts)[0], *(parts)[1], *(parts)[2], *(parts)[3], *(parts)[4]

static PolyopStatus cell_forward(int kind, const Setup *s, Delivery *d)
{
    const PolyopRecurrentOptions *o = &s->problem.options;
    if (kind == ANY_KIND)
        return polyop_recurrent_cell_forward(s->input, FIRST_LAYER(s->parts), o, d->states);
    if (kind == POLYOP_RECURRENT_RNN)
        return op_rnn_cell_forward(s->input, FIRST_LAYER(s->parts), o->activation, true, d->states);
    return (kind == POLYOP_RECURRENT_LSTM ? op_lstm_cell_forward : op_gru_cell_forward)(
        s->input, FIRST_LAYER(s->parts), o->activation, o->recurrent_activation, true, d->states);
}

static PolyopStatus cell_backward(int kind, const Setup *s, Tensor grad, Delivery *d)
{
    const PolyopRecurrentOptions *o = &s->problem.options;
    if (kind == ANY_KIND)
        return polyop_recurrent_cell_backward(grad, s->input, FIRST_LAYER(s->parts), o,
                                              FIRST_LAYER(d->to_parts), d->to_input);
    if (kind == POLYOP_RECURRENT_RNN)
        return op_rnn_cell_backward(grad, FIRST_LAYER(s->parts), o->activation,
                                    FIRST_LAYER(d->to_parts), d->to_input);
    return (kind == POLYOP_RECURRENT_LSTM ? op_lstm_cell_backward : op_gru_cell_backward)(
        grad, FIRST_LAYER(s->parts), o->activation, o->recurrent_activation,
        FIRST_LAYER(d->to_parts), d->to_input);
}

static PolyopStatus network_forward(int kind, const Setup *s, bool keep, Delivery *d)
{
    const PolyopRecurrentOptions *o = &s->problem.options;
    float rate = (float)o->dropout_rate;
    bool is_train = keep || rate > 0;
    if (kind == ANY_KIND)
        return polyop_recurrent_forward(s->input, s->lengths, EVERY_LAYER(s->parts), o, &d->mask,
                                        keep ? &d->workspace : NULL, &d->output, d->to_states);
    if (kind == POLYOP_RECURRENT_RNN)
        return op_rnn_forward(s->input, EVERY_LAYER(s->parts), o->num_layers, o->bidirectional,
                              rate, o->activation, is_train, &d->mask, &d->output, d->to_states);
    if (kind == POLYOP_RECURRENT_LSTM)
        return op_lstm_forward(s->input, EVERY_LAYER(s->parts), o->num_layers, o->bidirectional,
                               rate, o->activation, o->recurrent_activation, &d->mask, is_train,
                               &d->output, d->to_states);
    return op_gru_forward(s->input, EVERY_LAYER(s->parts), o->num_layers, o->bidirectional, rate,
                          o->activation, o->recurrent_activation, is_train, &d->mask, &d->output,
                          d->to_states);
}

static PolyopStatus network_backward(int kind, const Setup *s, Tensor grad,
                                     const Tensor *grad_states, Delivery *d)
{
    const PolyopRecurrentOptions *o = &s->problem.options;
    if (kind == ANY_KIND)
        return polyop_recurrent_backward(grad, grad_states, s->input, s->lengths,
                                         EVERY_LAYER(s->parts), o, d->mask, d->workspace,
                                         EVERY_LAYER(d->to_parts), d->to_input);
    if (kind == POLYOP_RECURRENT_RNN)
        return op_rnn_backward(grad, EVERY_LAYER(s->parts), d->mask, o->num_layers,
                               o->bidirectional, o->activation, d->states, EVERY_LAYER(d->to_parts),
                               d->to_input);
    return (kind == POLYOP_RECURRENT_LSTM ? op_lstm_backward : op_gru_backward)(
        grad, EVERY_LAYER(s->parts), d->mask, o->num_layers, o->bidirectional, o->activation,
        o->recurrent_activation, d->states, EVERY_LAYER(d->to_parts), d->to_input);
}

static void run_backward(Case *c, const Setup *s, Delivery *d)
{
    Tensor grad = case_upload(c, s->problem.grad_output), grad_states[MAX_CASE_LAYERS];
    for (int layer = 0; layer < MAX_CASE_LAYERS; layer++)
        grad_states[layer] = case_upload(c, s->problem.grad_states[layer]);
    int kind = c->variant & KIND_BITS;
    case_call(c, c->variant & CELL ? cell_backward(kind, s, grad_states[0], d)
                                   : network_backward(kind, s, grad, grad_states, d));
}

static void expect_gradients(Case *c, const Delivery *d, const RecurrenceResults *expected,
                             int layers)
{
    static const char *const names[PARTS] = {"grad_hidden", "grad_weight_ih", "grad_bias_ih",
                                             "grad_weight_hh", "grad_bias_hh"};
    if (d->to_input)
        case_expect(c, "grad_in", d->grad_input, expected->grad_input);
    for (int layer = 0; layer < layers; layer++)
        for (int part = 0; part < PARTS; part++)
            if (d->to_parts[part][layer])
                case_expect(c, names[part], d->grad_parts[part][layer],
                            expected->grad_parts[part][layer]);
}

static int64_t mask_length(const Recurrence *p)
{
    int64_t units = 0;
    for (int layer = 0; layer < p->options.num_layers - 1 && p->options.dropout_rate > 0; layer++)
        units += p->widths[layer];
    return units * p->steps * p->batch * (1 + p->options.bidirectional);
}

static void recurrent_case(Case *c)
{
    Setup s = draw_setup(c);
    Recurrence *p = &s.problem;
    Delivery d;
    upload(c, &s);
    address(c, &d);
    polyop_seed(draw_int(c, 1, 1 << 20));
    int kind = c->variant & KIND_BITS;
    if (c->variant & CELL) {
        case_call(c, cell_forward(kind, &s, &d));
    } else {
        bool needs_note = c->variant & BACKWARD && kind != ANY_KIND;
        case_call(c, network_forward(kind, &s, needs_note || draw_bool(c), &d));
        case_call(c, array_download(&c->arena, d.mask, &p->mask));
        if (p->mask && (p->mask->dtype != TYPE_UINT8 || p->mask->count != mask_length(p)))
            case_fail(c, "mask: got %s of %s", shape_text(p->mask->shape).text,
                      dtype_tag(p->mask->dtype));
    }
    if (c->outcome.verdict != VERDICT_PASS)
        return;
    RecurrenceResults expected = reference_recurrence(p);
    if (c->variant & BACKWARD) {
        run_backward(c, &s, &d);
        expect_gradients(c, &d, &expected, p->options.num_layers);
        return;
    }
    if (!(c->variant & CELL))
        case_expect(c, "output", d.output, expected.output);
    for (int layer = 0; layer < p->options.num_layers; layer++)
        case_expect(c, "out_hiddens", d.states[layer], expected.states[layer]);
}

static double dot(const Array *result, const Array *gradient)
{
    double total = 0;
    for (int64_t i = 0; gradient && i < result->count; i++)
        total += result->values[i] * gradient->values[i];
    return total;
}

/* The scalar whose gradients the backward pass gives. */
static Array *objective(const void *problem)
{
    const Recurrence *p = problem;
    RecurrenceResults results = reference_recurrence(p);
    Array *total = array_result(p->input, (PolyopShape){0});
    total->values[0] = dot(results.output, p->grad_output);
    for (int layer = 0; layer < p->options.num_layers; layer++)
        total->values[0] += dot(results.states[layer], p->grad_states[layer]);
    return total;
}

static void gradient_check(Case *c)
{
    Setup s = draw_setup(c);
    Recurrence *p = &s.problem;
    p->mask =
        draw_integers(c, TYPE_UINT8, (PolyopShape){.ndim = 1, .dims = {mask_length(p)}}, 0, 1);
    /* With zeros for these, a dropped or rectified input could lie at a kink. */
    for (int layer = 0; layer < p->options.num_layers; layer++) {
        p->parts[HIDDEN][layer] = draw_signed(c, p->parts[HIDDEN][layer]->shape);
        p->parts[BIAS_IH][layer] = draw_signed(c, p->parts[BIAS_IH][layer]->shape);
    }
    const Array *one = draw_integers(c, TYPE_FLOAT64, (PolyopShape){0}, 1, 1);
    RecurrenceResults grad = reference_recurrence(p);
    case_check_gradient(c, "grad_in", objective, p, p->input, one, grad.grad_input);
    for (int layer = 0; layer < p->options.num_layers; layer++)
        for (int part = 0; part < PARTS; part++)
            case_check_gradient(c, "a layer's gradient", objective, p, p->parts[part][layer], one,
                                grad.grad_parts[part][layer]);
}

#define FOUR_FORMS(name, kind)                                                                     \
    {name "_cell_forward", recurrent_case, CASE_COUNT(rows), (kind) | CELL, 0},                    \
        {name "_cell_backward", recurrent_case, CASE_COUNT(rows), (kind) | CELL | BACKWARD, 0},    \
        {name "_forward", recurrent_case, CASE_COUNT(rows), kind, 0},                              \
    {                                                                                              \
        name "_backward", recurrent_case, CASE_COUNT(rows), (kind) | BACKWARD, 0                   \
    }

static const Operator operators[] = {
    FOUR_FORMS("rnn", POLYOP_RECURRENT_RNN),
    FOUR_FORMS("lstm", POLYOP_RECURRENT_LSTM),
    FOUR_FORMS("gru", POLYOP_RECURRENT_GRU),
    FOUR_FORMS("recurrent", ANY_KIND),
};

static const Operator gradient_checks[] = {
    {"recurrent", gradient_check, RANDOM_CASES, ANY_KIND | BACKWARD, 0},
};

DEFINE_FAMILY(recurrent, operators, gradient_checks);
