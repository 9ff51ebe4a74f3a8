/* A recurrent network's arguments, checked, and the shapes and sizes that follow from them. A cell
 * is a network of one layer, one direction and one step, whose tensors lack those axes. */
#ifndef POLYOP_ENGINES_RECURRENT_RECURRENT_PLAN_H
#define POLYOP_ENGINES_RECURRENT_RECURRENT_PLAN_H

#include "kernels/recurrent.h"

#include <polyop/recurrent.h>

enum {
    MAX_LAYERS = 1024
};

/* What each layer is given, in the order of the standard's arguments. */
typedef enum {
    PART_HIDDEN,
    PART_WEIGHT_IH,
    PART_BIAS_IH,
    PART_WEIGHT_HH,
    PART_BIAS_HH,
    PART_COUNT
} LayerPart;

typedef struct {
    Tensor input, lengths;
    const Tensor *parts[PART_COUNT]; /* arrays by layer */
    bool is_cell;

    /* From network_read_options. */
    CellKind kind;
    ActivationKind activation, gate_activation;
    int layers, directions;
    double dropout_rate;
    int64_t seed;

    /* From network_plan. */
    int64_t steps, batch;
    int64_t widest; /* the largest H */
    int64_t workspace_count, mask_count;
} Network;

/* What training keeps of a layer, each [T][B] by a width; see shaders/recurrent/recurrent.kernel.
 */
typedef enum {
    KEPT_GATES,
    KEPT_EARLIER,
    KEPT_EXTRA,
    KEPT_OUTPUT, /* after dropout; not of the last layer */
    KEPT_COUNT
} KeptArray;

typedef struct {
    int number;
    bool is_last;
    bool own_weights; /* they have an axis for the direction */
    Tensor parts[PART_COUNT];
    int64_t inputs, width, gate_width; /* I, H and G H */
    int64_t kept_starts[KEPT_COUNT], kept_counts[KEPT_COUNT], workspace_end;
    int64_t mask_start;
} Layer;

bool network_read_options(Call *call, Network *network, const PolyopRecurrentOptions *options);
bool network_plan(Call *call, Network *network);

/* These need a planned network. */
Layer network_layer(const Network *network, int number);
Shape network_output_shape(const Network *network);
/* Also of a part that is absent. */
Shape layer_part_shape(const Network *network, const Layer *layer, LayerPart part);

/* What backward calls are given besides. Each passes an absent tensor. */
bool check_output_gradient(Call *call, const Network *network, Tensor grad_out);
bool check_state_gradients(Call *call, const Network *network, const char *name,
                           const Tensor *gradients);
bool check_forward_result(Call *call, const char *name, Tensor tensor, DataType dtype,
                          int64_t count);

static inline Tensor tensor_for_layer(const Tensor *array, int number)
{
    return array ? array[number] : NULL;
}

#endif
