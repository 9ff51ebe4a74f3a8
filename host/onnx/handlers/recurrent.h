/* A recurrent layer as a node describes it, with time first and the gates in polyop's order. */
#ifndef POLYOP_ONNX_RECURRENT_H
#define POLYOP_ONNX_RECURRENT_H

#include "onnx/graph/node.h"

typedef struct {
    int function; /* a position in RECURRENT_FUNCTIONS */
    double alpha, beta;
} GateFunction;

#define RECURRENT_FUNCTIONS                                                                        \
    "Sigmoid, Tanh, Relu, HardSigmoid, Affine, LeakyRelu, ThresholdedRelu, ScaledTanh, Elu, "      \
    "Softsign, Softplus"
enum {
    GATE_SIGMOID,
    GATE_TANH,
    GATE_RELU,
    GATE_HARD_SIGMOID,
    GATE_AFFINE,
    GATE_LEAKY_RELU,
    GATE_THRESHOLDED_RELU,
    GATE_SCALED_TANH,
    GATE_ELU,
    GATE_SOFTSIGN,
    GATE_SOFTPLUS
};

typedef struct {
    PolyopRecurrentKind kind;
    int64_t steps, batch, width, gates, directions;
    Value *x, *lengths;                  /* [T,B,I]; [B] or NULL */
    Value *weight_ih, *weight_hh, *bias; /* [D,G H,I], [D,G H,H]; [D,2 G H] or NULL */
    Value *peepholes;                    /* [D,3 H] or NULL */
    Value *hidden, *cell;                /* [D,B,H] or NULL */
    GateFunction functions[2][3];        /* ONNX's f, g and h for each direction */
    double clip;                         /* infinite for none */
    bool couples_gates, resets_first;
    bool rounds_factors; /* to 8 bits: the whole input at once, and the state at each step */
} Recurrence;

typedef struct {
    Value *sequence;      /* [T,D,B,H] */
    Value *hidden, *cell; /* [D,B,H] */
} RecurrentResult;

/* For the forms that polyop's layers do not have: several kernels a step. */
RecurrentResult recur_step_by_step(Context *c, const Recurrence *r);

#endif
