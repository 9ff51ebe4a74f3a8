/* Runs a planned recurrent network. Each layer is one matrix product for all its inputs, then one
 * product and one gate kernel a step for both directions; backward, the same steps in reverse, then
 * one product for each gradient. Everything is in `real`: 16-bit tensors are widened once. */
#ifndef POLYOP_ENGINES_RECURRENT_RECURRENT_H
#define POLYOP_ENGINES_RECURRENT_RECURRENT_H

#include "engines/recurrent/recurrent_plan.h"

/* One for each layer; see call_reserve_output. network_backward does this itself. */
void network_reserve_results(Call *call, const Network *network, LayerPart part,
                             Tensor **destinations, bool are_gradients);

/* mask has been drawn. workspace, output, and states or any of its destinations may be absent. */
void network_forward(Call *call, const Network *network, Span mask, Span workspace, Span output,
                     Tensor **states);

/* Any of these may be NULL. */
typedef struct {
    Tensor of_output;
    const Tensor *of_states;
    Tensor **for_parts[PART_COUNT];
    Tensor *for_input;
} NetworkGradients;

/* Without a workspace it runs the network first. */
void network_backward(Call *call, const Network *network, Span mask, Span workspace,
                      const NetworkGradients *gradients);

#endif
