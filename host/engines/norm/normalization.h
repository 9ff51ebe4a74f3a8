/* The normalisation engine: (x - mean) / sqrt(variance + epsilon) * scale + bias and its gradients,
 * with statistics over any set of axes and groups of channels, and parameters for each channel.
 *
 * Each pass over the elements is a stage of the reduction engine along the longest run of reduced
 * axes. A line, one (outer, inner) of that view, has a single statistic and a single channel, so
 * all else is done on the far smaller arrays of lines. Where each statistic is a few runs of
 * memory, as with channels first, one kernel makes all the passes instead. */
#ifndef POLYOP_ENGINES_NORM_NORMALIZATION_H
#define POLYOP_ENGINES_NORM_NORMALIZATION_H

#include "engines/reduce/reduction.h"

typedef struct {
    Span input;
    Shape shape;
    int channel_axis;
    int64_t groups;      /* neighbouring channels share statistics in this many groups */
    AxisSet reduced;     /* without the channel axis */
    Span scale;          /* may be absent */
    Span mean, variance; /* constants to normalise by; if absent, the input's own */
    double epsilon;
} Normalization;

/* How many elements each statistic is taken over. */
int64_t normalization_length(const Normalization *norm);

/* Returns the input's means and then its sums of squared deviations, or nothing if it is empty or
 * constants were given. */
Span normalization_forward(Call *call, const Normalization *norm, Span bias, Span output);

/* Any may be absent. */
typedef struct {
    Span scale, bias, input;
} NormGradients;

void normalization_backward(Call *call, const Normalization *norm, Span grad_out,
                            NormGradients gradients);

/* Either may be absent. */
typedef struct {
    Span mean, variance;
} Statistics;

/* result = (1 - momentum) * old + momentum * measured, where the measured variance is the moments'
 * spread over `divisor`. Absent old statistics are 0 and 1. A batch that has failed keeps them. */
void statistics_update(Call *call, Statistics result, Statistics old, double momentum, Span moments,
                       int64_t divisor);

/* The mean and biased variance of `length` elements each, which are NaN if there are none. */
void statistics_store(Call *call, Statistics result, Span moments, int64_t length);

/* What the operators' own code shares. */

/* An optional scale, bias or statistic of this shape, in the input's type or the wider one. */
bool check_norm_operand(Call *call, const char *name, Tensor operand, Tensor input,
                        const char *meaning, const Shape *shape);

/* Allocates the gradients that are asked for. That of an absent parameter takes after the other
 * parameter; if both are absent, it has the input's type and `shape`. */
NormGradients norm_gradient_outputs(Call *call, Tensor input, Tensor scale, Tensor bias,
                                    Shape shape, Tensor *grad_scale, Tensor *grad_bias,
                                    Tensor *grad_in);

/* Stores the two planes of a REDUCE_SUM_PAIR; absent sums, as of an empty input, are zeros. */
void store_parameter_gradients(Call *call, NormGradients gradients, Span sums);

#endif
