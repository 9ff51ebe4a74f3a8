/* The operators that divide by a length: L2, Lp, weight, spectral and local response norm, and
 * cosine similarity. Axes are counted from the front. */
#ifndef CONFORM_VECTOR_NORM_REFERENCE_H
#define CONFORM_VECTOR_NORM_REFERENCE_H

#include "array.h"

typedef struct {
    double p, epsilon;
    bool under_root; /* L2's epsilon, rather than Lp's */
} LpNorm;

Array *reference_lp_norm(const Array *x, int axis, LpNorm norm);
Array *reference_lp_norm_backward(const Array *grad_out, const Array *x, int axis, LpNorm norm);

Array *reference_weight_lengths(const Array *weight, int axis);
Array *reference_spectral_norm(const Array *weight, int axis, int iterations, double epsilon);

typedef struct {
    int radius;
    double alpha, beta, bias;
} Lrn;

Array *reference_lrn(const Array *x, int axis, Lrn lrn);
Array *reference_lrn_backward(const Array *grad_out, const Array *x, int axis, Lrn lrn);

Array *reference_cosine(const Array *a, const Array *b, int axis, double epsilon);

/* The gradient of a. */
Array *reference_cosine_backward(const Array *grad_out, const Array *a, const Array *b, int axis,
                                 double epsilon);

#endif
