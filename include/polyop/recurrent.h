/* Recurrent cells and networks, with PyTorch's equations. With x' = weight_ih x + bias_ih and
 * h' = weight_hh h + bias_hh, each cut into G gates, a the activation and s the recurrent one:
 *
 *   RNN    G = 1              h = a(x' + h')
 *   LSTM   G = 4: i, f, g, o  i, f, o = s(x' + h');  g = a(x' + h');  c = f c + i g;  h = o a(c)
 *   GRU    G = 3: r, z, n     r, z = s(x' + h');  n = a(x' + r h');  h = (1 - z) n + z h
 *
 * Activations are "identity", "relu", "hard_sigmoid" (slope 0.2, offset 0.5), "sigmoid" and "tanh".
 * In the op_ forms NULL is the identity, so the usual LSTM or GRU needs "tanh" and "sigmoid".
 *
 * weight_ih is [G,H,I], weight_hh [G,H,H] and the biases [G,H], with no G axis for the RNN. Biases
 * may be NULL, which is zero, and so may any gradient's destination. All tensors have one floating
 * type (TYPE_MISMATCH); beside a 16-bit one, states are carried in float32 from step to step and
 * from layer to layer. Layouts play no part. Shapes that disagree: DIMENSIONS_MISMATCH. */
#ifndef POLYOP_RECURRENT_H
#define POLYOP_RECURRENT_H

#include <polyop/types.h>

/* Cells: one step from input [B,I] and hidden [B,H], for the LSTM [2,B,H] as (h, c), to a state of
 * that shape. With is_train, hidden remembers the input until the backward call. */
POLYOP_API PolyopStatus op_rnn_cell_forward(PolyopTensor *input, PolyopTensor *hidden,
                                            PolyopTensor *weight_ih, PolyopTensor *bias_ih,
                                            PolyopTensor *weight_hh, PolyopTensor *bias_hh,
                                            const char *activation, bool is_train,
                                            PolyopTensor **next_hidden);
POLYOP_API PolyopStatus op_lstm_cell_forward(PolyopTensor *input, PolyopTensor *hidden,
                                             PolyopTensor *weight_ih, PolyopTensor *bias_ih,
                                             PolyopTensor *weight_hh, PolyopTensor *bias_hh,
                                             const char *activation,
                                             const char *recurrent_activation, bool is_train,
                                             PolyopTensor **next_hidden);
POLYOP_API PolyopStatus op_gru_cell_forward(PolyopTensor *input, PolyopTensor *hidden,
                                            PolyopTensor *weight_ih, PolyopTensor *bias_ih,
                                            PolyopTensor *weight_hh, PolyopTensor *bias_hh,
                                            const char *activation,
                                            const char *recurrent_activation, bool is_train,
                                            PolyopTensor **next_hidden);

/* Each uses up one training call with this hidden and weight_ih. Without one: UNINITIALIZED_OBJECT;
 * if two with different inputs were pending: INVALID_ARGUMENT. polyop_recurrent_cell_backward has
 * neither limit. */
POLYOP_API PolyopStatus op_rnn_cell_backward(
    PolyopTensor *grad_out, PolyopTensor *hidden, PolyopTensor *weight_ih, PolyopTensor *bias_ih,
    PolyopTensor *weight_hh, PolyopTensor *bias_hh, const char *activation,
    PolyopTensor **grad_hidden, PolyopTensor **grad_weight_ih, PolyopTensor **grad_bias_ih,
    PolyopTensor **grad_weight_hh, PolyopTensor **grad_bias_hh, PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_lstm_cell_backward(
    PolyopTensor *grad_out, PolyopTensor *hidden, PolyopTensor *weight_ih, PolyopTensor *bias_ih,
    PolyopTensor *weight_hh, PolyopTensor *bias_hh, const char *activation,
    const char *recurrent_activation, PolyopTensor **grad_hidden, PolyopTensor **grad_weight_ih,
    PolyopTensor **grad_bias_ih, PolyopTensor **grad_weight_hh, PolyopTensor **grad_bias_hh,
    PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_gru_cell_backward(
    PolyopTensor *grad_out, PolyopTensor *hidden, PolyopTensor *weight_ih, PolyopTensor *bias_ih,
    PolyopTensor *weight_hh, PolyopTensor *bias_hh, const char *activation,
    const char *recurrent_activation, PolyopTensor **grad_hidden, PolyopTensor **grad_weight_ih,
    PolyopTensor **grad_bias_ih, PolyopTensor **grad_weight_hh, PolyopTensor **grad_bias_hh,
    PolyopTensor **grad_in);

/* Networks of 1 to 1024 layers and D directions, over input [T,B,I]. Each array has one entry for
 * each layer; an array of results holds pointers to where they go. H may differ by layer, and a
 * later layer's I is D times the H before it: it reads the directions side by side. The weights and
 * biases of a bidirectional layer all have a leading axis of 2, or without it serve both
 * directions.
 *
 * hidden0 and out_hiddens, the first and last states, are [D,B,H], and output, the last layer's
 * state at every step, is [T,D,B,H]; for the LSTM they are [2,D,B,H] and [T,2,D,B,H]. hidden0, the
 * biases and out_hiddens may be NULL, as a whole or by layer; a NULL first state is zero.
 *
 * With is_train, what passes between layers is dropped at dropout_rate, 0 to 1, and the rest scaled
 * by 1 / (1 - rate). mask, which may be NULL, is flat uint8: [T,B,D,H] for each layer but the last,
 * 1 where kept, and empty without dropout. out_hiddens[0] then remembers the call for as long as it
 * lives. */
POLYOP_API PolyopStatus op_rnn_forward(PolyopTensor *input, PolyopTensor *const *hidden0,
                                       PolyopTensor *const *weight_ih, PolyopTensor *const *bias_ih,
                                       PolyopTensor *const *weight_hh, PolyopTensor *const *bias_hh,
                                       int num_layers, bool bidirectional, float dropout_rate,
                                       const char *activation, bool is_train, PolyopTensor **mask,
                                       PolyopTensor **output, PolyopTensor ***out_hiddens);
POLYOP_API PolyopStatus op_lstm_forward(
    PolyopTensor *input, PolyopTensor *const *hidden0, PolyopTensor *const *weight_ih,
    PolyopTensor *const *bias_ih, PolyopTensor *const *weight_hh, PolyopTensor *const *bias_hh,
    int num_layers, bool bidirectional, float dropout_rate, const char *activation,
    const char *recurrent_activation, PolyopTensor **mask, bool is_train, PolyopTensor **output,
    PolyopTensor ***out_hiddens);
POLYOP_API PolyopStatus op_gru_forward(PolyopTensor *input, PolyopTensor *const *hidden0,
                                       PolyopTensor *const *weight_ih, PolyopTensor *const *bias_ih,
                                       PolyopTensor *const *weight_hh, PolyopTensor *const *bias_hh,
                                       int num_layers, bool bidirectional, float dropout_rate,
                                       const char *activation, const char *recurrent_activation,
                                       bool is_train, PolyopTensor **mask, PolyopTensor **output,
                                       PolyopTensor ***out_hiddens);

/* Backpropagation through time of grad_out, which has the output's shape. output_hiddens[0] must be
 * the out_hiddens[0] of a training call (UNINITIALIZED_OBJECT) that had the same settings
 * (INVALID_ARGUMENT). It supplies the input and the dropout, so mask may be NULL. */
POLYOP_API PolyopStatus op_rnn_backward(
    PolyopTensor *grad_out, PolyopTensor *const *hidden0, PolyopTensor *const *weight_ih,
    PolyopTensor *const *bias_ih, PolyopTensor *const *weight_hh, PolyopTensor *const *bias_hh,
    PolyopTensor *mask, int num_layers, bool bidirectional, const char *activation,
    PolyopTensor **output_hiddens, PolyopTensor ***grad_hidden0, PolyopTensor ***grad_weight_ih,
    PolyopTensor ***grad_bias_ih, PolyopTensor ***grad_weight_hh, PolyopTensor ***grad_bias_hh,
    PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_lstm_backward(
    PolyopTensor *grad_out, PolyopTensor *const *hidden0, PolyopTensor *const *weight_ih,
    PolyopTensor *const *bias_ih, PolyopTensor *const *weight_hh, PolyopTensor *const *bias_hh,
    PolyopTensor *mask, int num_layers, bool bidirectional, const char *activation,
    const char *recurrent_activation, PolyopTensor **output_hiddens, PolyopTensor ***grad_hidden0,
    PolyopTensor ***grad_weight_ih, PolyopTensor ***grad_bias_ih, PolyopTensor ***grad_weight_hh,
    PolyopTensor ***grad_bias_hh, PolyopTensor **grad_in);
POLYOP_API PolyopStatus op_gru_backward(
    PolyopTensor *grad_out, PolyopTensor *const *hidden0, PolyopTensor *const *weight_ih,
    PolyopTensor *const *bias_ih, PolyopTensor *const *weight_hh, PolyopTensor *const *bias_hh,
    PolyopTensor *mask, int num_layers, bool bidirectional, const char *activation,
    const char *recurrent_activation, PolyopTensor **output_hiddens, PolyopTensor ***grad_hidden0,
    PolyopTensor ***grad_weight_ih, PolyopTensor ***grad_bias_ih, PolyopTensor ***grad_weight_hh,
    PolyopTensor ***grad_bias_hh, PolyopTensor **grad_in);

typedef enum {
    POLYOP_RECURRENT_RNN,
    POLYOP_RECURRENT_LSTM,
    POLYOP_RECURRENT_GRU
} PolyopRecurrentKind;

/* The settings of the explicit forms, which remember nothing. Cells read only the first four. */
typedef struct {
    size_t struct_size; /* set to sizeof(PolyopRecurrentOptions) */
    PolyopRecurrentKind kind;
    const char *activation;           /* must be named; "tanh" is usual */
    const char *recurrent_activation; /* likewise, except for the RNN; "sigmoid" is usual */
    int num_layers;                   /* 0 means 1 */
    bool bidirectional;
    double dropout_rate; /* 0 for inference */
    int64_t seed;        /* of the mask; 0 draws a new one */
} PolyopRecurrentOptions;

/* A cell of any kind. hidden may be NULL, which is zero. */
POLYOP_API PolyopStatus
polyop_recurrent_cell_forward(PolyopTensor *input, PolyopTensor *hidden, PolyopTensor *weight_ih,
                              PolyopTensor *bias_ih, PolyopTensor *weight_hh, PolyopTensor *bias_hh,
                              const PolyopRecurrentOptions *options, PolyopTensor **next_hidden);
POLYOP_API PolyopStatus polyop_recurrent_cell_backward(
    PolyopTensor *grad_out, PolyopTensor *input, PolyopTensor *hidden, PolyopTensor *weight_ih,
    PolyopTensor *bias_ih, PolyopTensor *weight_hh, PolyopTensor *bias_hh,
    const PolyopRecurrentOptions *options, PolyopTensor **grad_hidden,
    PolyopTensor **grad_weight_ih, PolyopTensor **grad_bias_ih, PolyopTensor **grad_weight_hh,
    PolyopTensor **grad_bias_hh, PolyopTensor **grad_in);

/* A network of any kind over sequences of their own lengths: [B] of any integer type, each 0 to T
 * (INVALID_ARGUMENT), or NULL for T. As with PyTorch's packed sequences, input past a sample's end
 * is ignored and output there is zero, the reverse direction starts at that end, and out_hiddens
 * are the states after the sample's own steps.
 *
 * workspace, if not NULL, receives an opaque tensor that saves the backward call from running the
 * network again. */
POLYOP_API PolyopStatus polyop_recurrent_forward(
    PolyopTensor *input, PolyopTensor *lengths, PolyopTensor *const *hidden0,
    PolyopTensor *const *weight_ih, PolyopTensor *const *bias_ih, PolyopTensor *const *weight_hh,
    PolyopTensor *const *bias_hh, const PolyopRecurrentOptions *options, PolyopTensor **mask,
    PolyopTensor **workspace, PolyopTensor **output, PolyopTensor ***out_hiddens);

/* Takes the gradients of output and of out_hiddens, any of which may be NULL for zero, and the
 * forward call's arguments. mask is needed if there was dropout; workspace may be NULL. */
POLYOP_API PolyopStatus polyop_recurrent_backward(
    PolyopTensor *grad_out, PolyopTensor *const *grad_out_hiddens, PolyopTensor *input,
    PolyopTensor *lengths, PolyopTensor *const *hidden0, PolyopTensor *const *weight_ih,
    PolyopTensor *const *bias_ih, PolyopTensor *const *weight_hh, PolyopTensor *const *bias_hh,
    const PolyopRecurrentOptions *options, PolyopTensor *mask, PolyopTensor *workspace,
    PolyopTensor ***grad_hidden0, PolyopTensor ***grad_weight_ih, PolyopTensor ***grad_bias_ih,
    PolyopTensor ***grad_weight_hh, PolyopTensor ***grad_bias_hh, PolyopTensor **grad_in);

#endif
