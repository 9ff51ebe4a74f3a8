/* The recurrent family's entry points: the explicit forms, and the standard's with their notes. */
#include "engines/recurrent/recurrent.h"

#include "core/exec/checks.h"
#include "core/exec/notes.h"
#include "engines/random/dropout_mask.h"

#include <string.h>

/* Every entry point gives these arguments the same names. */
#define CELL_OF(x)                                                                                 \
    ((Network){.input = (x),                                                                       \
               .parts = {&hidden, &weight_ih, &bias_ih, &weight_hh, &bias_hh},                     \
               .is_cell = true})
#define NETWORK_OF(x)                                                                              \
    ((Network){.input = (x), .parts = {hidden0, weight_ih, bias_ih, weight_hh, bias_hh}})
#define CELL_GRADIENTS                                                                             \
    ((NetworkGradients){.of_states = &grad_out,                                                    \
                        .for_parts = {&grad_hidden, &grad_weight_ih, &grad_bias_ih,                \
                                      &grad_weight_hh, &grad_bias_hh},                             \
                        .for_input = grad_in})
#define NETWORK_GRADIENTS                                                                          \
    ((NetworkGradients){                                                                           \
        .of_output = grad_out,                                                                     \
        .for_parts = {grad_hidden0, grad_weight_ih, grad_bias_ih, grad_weight_hh, grad_bias_hh},   \
        .for_input = grad_in})

static void cell_forward(Call *call, Network *cell, Tensor *next_hidden)
{
    if (network_plan(call, cell) && call_needs_output(call, "next_hidden", next_hidden))
        network_forward(call, cell, (Span){0}, (Span){0}, (Span){0}, &next_hidden);
}

static void cell_backward(Call *call, Network *cell, const NetworkGradients *gradients)
{
    if (call_input(call, "grad_out", gradients->of_states[0], TYPES_FLOATING) &&
        network_plan(call, cell) &&
        check_state_gradients(call, cell, "grad_out", gradients->of_states))
        network_backward(call, cell, (Span){0}, (Span){0}, gradients);
}

static void draw_and_run(Call *call, const Network *network, Span mask, Span workspace,
                         Tensor *output, Tensor **out_hiddens)
{
    Span result =
        call_output(call, "output", output, network->input->dtype, network_output_shape(network));
    network_reserve_results(call, network, PART_HIDDEN, out_hiddens, false);
    if (!span_present(mask))
        mask = call_scratch(call, TYPE_UINT8, network->mask_count);
    if (span_present(mask))
        dropout_draw_mask(call, mask, 0, network->mask_count, network->dropout_rate,
                          call_seed(call, network->seed));
    network_forward(call, network, mask, workspace, result, out_hiddens);
}

static void check_and_run_backward(Call *call, const Network *network, Tensor mask,
                                   Tensor workspace, const NetworkGradients *gradients)
{
    if (network->mask_count == 0)
        mask = NULL;
    else if (!mask)
        call_fail(call, STATUS_UNINITIALIZED_OBJECT,
                  "mask is NULL; with dropout it must be the forward call's");
    if (check_output_gradient(call, network, gradients->of_output) &&
        check_state_gradients(call, network, "grad_out_hiddens", gradients->of_states) &&
        check_forward_result(call, "mask", mask, TYPE_UINT8, network->mask_count) &&
        check_forward_result(call, "workspace", workspace, dtype_real(network->input->dtype),
                             network->workspace_count))
        network_backward(call, network, span_of(mask), span_of(workspace), gradients);
}

Status polyop_recurrent_cell_forward(Tensor input, Tensor hidden, Tensor weight_ih, Tensor bias_ih,
                                     Tensor weight_hh, Tensor bias_hh,
                                     const PolyopRecurrentOptions *options, Tensor *next_hidden)
{
    Call call = call_begin(__func__);
    Network cell = CELL_OF(input);
    if (network_read_options(&call, &cell, options))
        cell_forward(&call, &cell, next_hidden);
    return call_end(&call);
}

Status polyop_recurrent_cell_backward(Tensor grad_out, Tensor input, Tensor hidden,
                                      Tensor weight_ih, Tensor bias_ih, Tensor weight_hh,
                                      Tensor bias_hh, const PolyopRecurrentOptions *options,
                                      Tensor *grad_hidden, Tensor *grad_weight_ih,
                                      Tensor *grad_bias_ih, Tensor *grad_weight_hh,
                                      Tensor *grad_bias_hh, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    Network cell = CELL_OF(input);
    if (network_read_options(&call, &cell, options))
        cell_backward(&call, &cell, &CELL_GRADIENTS);
    return call_end(&call);
}

Status polyop_recurrent_forward(Tensor input, Tensor lengths, const Tensor *hidden0,
                                const Tensor *weight_ih, const Tensor *bias_ih,
                                const Tensor *weight_hh, const Tensor *bias_hh,
                                const PolyopRecurrentOptions *options, Tensor *mask,
                                Tensor *workspace, Tensor *output, Tensor **out_hiddens)
{
    Call call = call_begin(__func__);
    Network network = NETWORK_OF(input);
    network.lengths = lengths;
    if (network_read_options(&call, &network, options) && network_plan(&call, &network)) {
        Span drawn =
            call_optional_output(&call, mask, TYPE_UINT8, shape_vector(network.mask_count));
        Span kept = call_optional_output(&call, workspace, dtype_real(input->dtype),
                                         shape_vector(network.workspace_count));
        draw_and_run(&call, &network, drawn, kept, output, out_hiddens);
    }
    return call_end(&call);
}

Status polyop_recurrent_backward(Tensor grad_out, const Tensor *grad_out_hiddens, Tensor input,
                                 Tensor lengths, const Tensor *hidden0, const Tensor *weight_ih,
                                 const Tensor *bias_ih, const Tensor *weight_hh,
                                 const Tensor *bias_hh, const PolyopRecurrentOptions *options,
                                 Tensor mask, Tensor workspace, Tensor **grad_hidden0,
                                 Tensor **grad_weight_ih, Tensor **grad_bias_ih,
                                 Tensor **grad_weight_hh, Tensor **grad_bias_hh, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    Network network = NETWORK_OF(input);
    network.lengths = lengths;
    NetworkGradients gradients = NETWORK_GRADIENTS;
    gradients.of_states = grad_out_hiddens;
    if (network_read_options(&call, &network, options) && network_plan(&call, &network))
        check_and_run_backward(&call, &network, mask, workspace, &gradients);
    return call_end(&call);
}

/* The standard's forms. */

static PolyopRecurrentOptions standard_options(PolyopRecurrentKind kind, const char *activation,
                                               const char *recurrent_activation, int num_layers,
                                               bool bidirectional)
{
    return (PolyopRecurrentOptions){.struct_size = sizeof(PolyopRecurrentOptions),
                                    .kind = kind,
                                    .activation = activation ? activation : "identity",
                                    .recurrent_activation =
                                        recurrent_activation ? recurrent_activation : "identity",
                                    .num_layers = num_layers,
                                    .bidirectional = bidirectional};
}

/* Here a num_layers of 0 stands for no default. */
static bool read_standard_options(Call *call, Network *network,
                                  const PolyopRecurrentOptions *options)
{
    return check_between(call, "num_layers", options->num_layers, 1, MAX_LAYERS) &&
           network_read_options(call, network, options);
}

static NoteKey cell_key(const Network *cell)
{
    return (NoteKey){NOTE_CELL_INPUT, {note_identity(cell->parts[PART_WEIGHT_IH][0])}};
}

static Note describe_cell(const Network *cell)
{
    return (Note){.values = {cell->kind, cell->activation, cell->gate_activation}};
}

static Status standard_cell_forward(const char *function, Network cell,
                                    PolyopRecurrentOptions options, bool is_train,
                                    Tensor *next_hidden)
{
    Call call = call_begin(function);
    Tensor hidden = cell.parts[PART_HIDDEN][0];
    if (call_input(&call, "hidden", hidden, TYPES_FLOATING) &&
        read_standard_options(&call, &cell, &options))
        cell_forward(&call, &cell, next_hidden);
    if (is_train && call_ok(&call)) {
        NoteKey key = cell_key(&cell);
        Note note = describe_cell(&cell);
        note.tensors = (Tensor[]){cell.input, hidden};
        note.tensor_count = 2;
        note_leave(&call, hidden, &key, NOTE_CONSUMED, &note);
    }
    return call_end(&call);
}

static Status standard_cell_backward(const char *function, Network cell,
                                     PolyopRecurrentOptions options, NetworkGradients gradients)
{
    static const char explicit_form[] = "polyop_recurrent_cell_backward";
    Call call = call_begin(function);
    Tensor hidden = cell.parts[PART_HIDDEN][0];
    if (!call_input(&call, "hidden", hidden, TYPES_FLOATING) ||
        !call_input(&call, "weight_ih", cell.parts[PART_WEIGHT_IH][0], TYPES_FLOATING) ||
        !read_standard_options(&call, &cell, &options))
        return call_end(&call);
    NoteKey key = cell_key(&cell);
    const Note *note = note_find(&call, hidden, &key, explicit_form);
    Note now = describe_cell(&cell);
    if (note && memcmp(now.values, note->values, sizeof now.values) != 0) {
        call_fail(
            &call, STATUS_INVALID_ARGUMENT,
            "the training call with this hidden and weight_ih had other settings; the kind of "
            "cell and the activations must be the same");
    } else if (note) {
        cell.input = note->tensors[0];
        cell.parts[PART_HIDDEN] = &note->tensors[1];
        cell_backward(&call, &cell, &gradients);
    } else {
        call_fail(&call, STATUS_UNINITIALIZED_OBJECT,
                  "no training call with this hidden and weight_ih is pending, so the input is "
                  "unknown; use %s",
                  explicit_form);
    }
    return call_end(&call);
}

/* A network's note. */
enum {
    NOTED_INPUT,
    NOTED_MASK,
    NOTED_WORKSPACE,
    NOTED_STATES /* one for each layer */
};
enum {
    NOTED_KIND,
    NOTED_ACTIVATION,
    NOTED_GATE_ACTIVATION,
    NOTED_LAYERS,
    NOTED_DIRECTIONS,
    NOTED_SETTINGS,
    NOTED_RATE = NOTED_SETTINGS,
    NOTED_WEIGHTS,
    NOTED_CARRIER_VERSION
};
static const NoteKey network_key = {NOTE_RECURRENT_INPUT, {0}};

/* Changes when a weight or bias is exchanged or written to. */
static int64_t hash_weights(const Network *network)
{
    const uint64_t odd = 0x9e3779b97f4a7c15u;
    uint64_t hash = 0;
    for (int part = PART_WEIGHT_IH; part < PART_COUNT; part++) {
        for (int number = 0; number < network->layers; number++) {
            Tensor tensor = tensor_for_layer(network->parts[part], number);
            hash = (hash + (uint64_t)note_identity(tensor)) * odd;
            hash = (hash + (tensor ? tensor->storage->version : 0)) * odd;
        }
    }
    return (int64_t)(hash >> 1);
}

static Note describe(const Network *network)
{
    Note note = {.values = {[NOTED_KIND] = network->kind,
                            [NOTED_ACTIVATION] = network->activation,
                            [NOTED_GATE_ACTIVATION] = network->gate_activation,
                            [NOTED_LAYERS] = network->layers,
                            [NOTED_DIRECTIONS] = network->directions,
                            [NOTED_WEIGHTS] = hash_weights(network)}};
    memcpy(&note.values[NOTED_RATE], &network->dropout_rate, sizeof network->dropout_rate);
    return note;
}

/* A result that only the note will hold. */
static Tensor private_tensor(Call *call, DataType dtype, int64_t count)
{
    Shape shape = shape_vector(count);
    return call_new_tensor(call, dtype, &shape);
}

static Status standard_forward(const char *function, Network network,
                               PolyopRecurrentOptions options, double dropout_rate, bool is_train,
                               Tensor *mask, Tensor *output, Tensor **out_hiddens)
{
    Call call = call_begin(function);
    options.dropout_rate = is_train ? dropout_rate : 0;
    if (!check_between(&call, "dropout_rate", dropout_rate, 0, 1) ||
        !read_standard_options(&call, &network, &options) || !network_plan(&call, &network))
        return call_end(&call);
    bool remembers = is_train && out_hiddens && out_hiddens[0];
    Tensor drawn =
        mask ? call_output_tensor(&call, mask, TYPE_UINT8, shape_vector(network.mask_count))
             : private_tensor(&call, TYPE_UINT8, network.mask_count);
    Tensor workspace =
        remembers ? private_tensor(&call, dtype_real(network.input->dtype), network.workspace_count)
                  : NULL;
    draw_and_run(&call, &network, span_of(drawn), span_of(workspace), output, out_hiddens);
    if (remembers) {
        Note note = describe(&network);
        Tensor tensors[NOTED_STATES + MAX_LAYERS] = {
            [NOTED_INPUT] = network.input, [NOTED_MASK] = drawn, [NOTED_WORKSPACE] = workspace};
        note.tensors = tensors;
        note.tensor_count = NOTED_STATES + network.layers;
        for (int number = 0; number < network.layers; number++)
            tensors[NOTED_STATES + number] = tensor_for_layer(network.parts[PART_HIDDEN], number);
        Tensor carrier = call_output_at(&call, out_hiddens[0]);
        note.values[NOTED_CARRIER_VERSION] = carrier ? (int64_t)carrier->storage->version : 0;
        note_leave(&call, carrier, &network_key, NOTE_OF_CONTENTS, &note);
    }
    tensor_unreference(mask ? NULL : drawn);
    tensor_unreference(workspace);
    return call_end(&call);
}

static const Note *find_forward_call(Call *call, const Tensor *output_hiddens)
{
    static const char explicit_form[] = "polyop_recurrent_backward";
    Tensor carrier = tensor_for_layer(output_hiddens, 0);
    call_optional_input(call, "output_hiddens[0]", carrier, TYPES_FLOATING);
    const Note *note = carrier ? note_find(call, carrier, &network_key, explicit_form) : NULL;
    /* Once overwritten, it may hold another call's result. */
    if (note && note->values[NOTED_CARRIER_VERSION] != (int64_t)carrier->storage->version)
        note = NULL;
    if (!note)
        call_fail(call, STATUS_UNINITIALIZED_OBJECT,
                  "output_hiddens[0] is not the result of a training call, so the input is "
                  "unknown; use %s",
                  explicit_form);
    return note;
}

static Status standard_backward(const char *function, Network network,
                                PolyopRecurrentOptions options, Tensor mask,
                                const Tensor *output_hiddens, NetworkGradients gradients)
{
    Call call = call_begin(function);
    call_input(&call, "grad_out", gradients.of_output, TYPES_FLOATING);
    read_standard_options(&call, &network, &options);
    const Note *note = call_ok(&call) ? find_forward_call(&call, output_hiddens) : NULL;
    if (!note)
        return call_end(&call);
    network.input = note->tensors[NOTED_INPUT];
    memcpy(&network.dropout_rate, &note->values[NOTED_RATE], sizeof network.dropout_rate);
    if (!network_plan(&call, &network))
        return call_end(&call);
    Note now = describe(&network);
    if (memcmp(now.values, note->values, NOTED_SETTINGS * sizeof *now.values) != 0)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "output_hiddens[0] comes from a call with other settings; the kind of cell, "
                  "num_layers, bidirectional and the activations must be the same");
    if (mask && mask->count > 0)
        check_forward_result(&call, "mask", mask, TYPE_UINT8, network.mask_count);
    if (!call_ok(&call))
        return call_end(&call);
    network.parts[PART_HIDDEN] = note->tensors + NOTED_STATES;
    if (!network_plan(&call, &network)) /* the noted states must suit these weights too */
        return call_end(&call);
    /* Gates kept from other weights would give the gradient of neither network. */
    bool same_weights = now.values[NOTED_WEIGHTS] == note->values[NOTED_WEIGHTS];
    check_and_run_backward(&call, &network, note->tensors[NOTED_MASK],
                           same_weights ? note->tensors[NOTED_WORKSPACE] : NULL, &gradients);
    return call_end(&call);
}

Status op_rnn_cell_forward(Tensor input, Tensor hidden, Tensor weight_ih, Tensor bias_ih,
                           Tensor weight_hh, Tensor bias_hh, const char *activation, bool is_train,
                           Tensor *next_hidden)
{
    return standard_cell_forward(__func__, CELL_OF(input),
                                 standard_options(POLYOP_RECURRENT_RNN, activation, NULL, 1, false),
                                 is_train, next_hidden);
}

Status op_rnn_cell_backward(Tensor grad_out, Tensor hidden, Tensor weight_ih, Tensor bias_ih,
                            Tensor weight_hh, Tensor bias_hh, const char *activation,
                            Tensor *grad_hidden, Tensor *grad_weight_ih, Tensor *grad_bias_ih,
                            Tensor *grad_weight_hh, Tensor *grad_bias_hh, Tensor *grad_in)
{
    return standard_cell_backward(
        __func__, CELL_OF(NULL), standard_options(POLYOP_RECURRENT_RNN, activation, NULL, 1, false),
        CELL_GRADIENTS);
}

Status op_rnn_forward(Tensor input, const Tensor *hidden0, const Tensor *weight_ih,
                      const Tensor *bias_ih, const Tensor *weight_hh, const Tensor *bias_hh,
                      int num_layers, bool bidirectional, float dropout_rate,
                      const char *activation, bool is_train, Tensor *mask, Tensor *output,
                      Tensor **out_hiddens)
{
    return standard_forward(
        __func__, NETWORK_OF(input),
        standard_options(POLYOP_RECURRENT_RNN, activation, NULL, num_layers, bidirectional),
        dropout_rate, is_train, mask, output, out_hiddens);
}

Status op_rnn_backward(Tensor grad_out, const Tensor *hidden0, const Tensor *weight_ih,
                       const Tensor *bias_ih, const Tensor *weight_hh, const Tensor *bias_hh,
                       Tensor mask, int num_layers, bool bidirectional, const char *activation,
                       Tensor *output_hiddens, Tensor **grad_hidden0, Tensor **grad_weight_ih,
                       Tensor **grad_bias_ih, Tensor **grad_weight_hh, Tensor **grad_bias_hh,
                       Tensor *grad_in)
{
    return standard_backward(
        __func__, NETWORK_OF(NULL),
        standard_options(POLYOP_RECURRENT_RNN, activation, NULL, num_layers, bidirectional), mask,
        output_hiddens, NETWORK_GRADIENTS);
}

Status op_lstm_cell_forward(Tensor input, Tensor hidden, Tensor weight_ih, Tensor bias_ih,
                            Tensor weight_hh, Tensor bias_hh, const char *activation,
                            const char *recurrent_activation, bool is_train, Tensor *next_hidden)
{
    return standard_cell_forward(
        __func__, CELL_OF(input),
        standard_options(POLYOP_RECURRENT_LSTM, activation, recurrent_activation, 1, false),
        is_train, next_hidden);
}

Status op_lstm_cell_backward(Tensor grad_out, Tensor hidden, Tensor weight_ih, Tensor bias_ih,
                             Tensor weight_hh, Tensor bias_hh, const char *activation,
                             const char *recurrent_activation, Tensor *grad_hidden,
                             Tensor *grad_weight_ih, Tensor *grad_bias_ih, Tensor *grad_weight_hh,
                             Tensor *grad_bias_hh, Tensor *grad_in)
{
    return standard_cell_backward(
        __func__, CELL_OF(NULL),
        standard_options(POLYOP_RECURRENT_LSTM, activation, recurrent_activation, 1, false),
        CELL_GRADIENTS);
}

Status op_lstm_forward(Tensor input, const Tensor *hidden0, const Tensor *weight_ih,
                       const Tensor *bias_ih, const Tensor *weight_hh, const Tensor *bias_hh,
                       int num_layers, bool bidirectional, float dropout_rate,
                       const char *activation, const char *recurrent_activation, Tensor *mask,
                       bool is_train, Tensor *output, Tensor **out_hiddens)
{
    return standard_forward(__func__, NETWORK_OF(input),
                            standard_options(POLYOP_RECURRENT_LSTM, activation,
                                             recurrent_activation, num_layers, bidirectional),
                            dropout_rate, is_train, mask, output, out_hiddens);
}

Status op_lstm_backward(Tensor grad_out, const Tensor *hidden0, const Tensor *weight_ih,
                        const Tensor *bias_ih, const Tensor *weight_hh, const Tensor *bias_hh,
                        Tensor mask, int num_layers, bool bidirectional, const char *activation,
                        const char *recurrent_activation, Tensor *output_hiddens,
                        Tensor **grad_hidden0, Tensor **grad_weight_ih, Tensor **grad_bias_ih,
                        Tensor **grad_weight_hh, Tensor **grad_bias_hh, Tensor *grad_in)
{
    return standard_backward(__func__, NETWORK_OF(NULL),
                             standard_options(POLYOP_RECURRENT_LSTM, activation,
                                              recurrent_activation, num_layers, bidirectional),
                             mask, output_hiddens, NETWORK_GRADIENTS);
}

Status op_gru_cell_forward(Tensor input, Tensor hidden, Tensor weight_ih, Tensor bias_ih,
                           Tensor weight_hh, Tensor bias_hh, const char *activation,
                           const char *recurrent_activation, bool is_train, Tensor *next_hidden)
{
    return standard_cell_forward(
        __func__, CELL_OF(input),
        standard_options(POLYOP_RECURRENT_GRU, activation, recurrent_activation, 1, false),
        is_train, next_hidden);
}

Status op_gru_cell_backward(Tensor grad_out, Tensor hidden, Tensor weight_ih, Tensor bias_ih,
                            Tensor weight_hh, Tensor bias_hh, const char *activation,
                            const char *recurrent_activation, Tensor *grad_hidden,
                            Tensor *grad_weight_ih, Tensor *grad_bias_ih, Tensor *grad_weight_hh,
                            Tensor *grad_bias_hh, Tensor *grad_in)
{
    return standard_cell_backward(
        __func__, CELL_OF(NULL),
        standard_options(POLYOP_RECURRENT_GRU, activation, recurrent_activation, 1, false),
        CELL_GRADIENTS);
}

Status op_gru_forward(Tensor input, const Tensor *hidden0, const Tensor *weight_ih,
                      const Tensor *bias_ih, const Tensor *weight_hh, const Tensor *bias_hh,
                      int num_layers, bool bidirectional, float dropout_rate,
                      const char *activation, const char *recurrent_activation, bool is_train,
                      Tensor *mask, Tensor *output, Tensor **out_hiddens)
{
    return standard_forward(__func__, NETWORK_OF(input),
                            standard_options(POLYOP_RECURRENT_GRU, activation, recurrent_activation,
                                             num_layers, bidirectional),
                            dropout_rate, is_train, mask, output, out_hiddens);
}

Status op_gru_backward(Tensor grad_out, const Tensor *hidden0, const Tensor *weight_ih,
                       const Tensor *bias_ih, const Tensor *weight_hh, const Tensor *bias_hh,
                       Tensor mask, int num_layers, bool bidirectional, const char *activation,
                       const char *recurrent_activation, Tensor *output_hiddens,
                       Tensor **grad_hidden0, Tensor **grad_weight_ih, Tensor **grad_bias_ih,
                       Tensor **grad_weight_hh, Tensor **grad_bias_hh, Tensor *grad_in)
{
    return standard_backward(__func__, NETWORK_OF(NULL),
                             standard_options(POLYOP_RECURRENT_GRU, activation,
                                              recurrent_activation, num_layers, bidirectional),
                             mask, output_hiddens, NETWORK_GRADIENTS);
}
