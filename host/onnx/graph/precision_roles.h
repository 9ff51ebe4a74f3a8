/* What each operator means for the precision of its inputs and its result. */
#ifndef POLYOP_ONNX_PRECISION_ROLES_H
#define POLYOP_ONNX_PRECISION_ROLES_H

#include "onnx/graph/precision.h"

typedef enum {
    ROLE_SENSITIVE, /* exponents, comparisons, and whatever is not listed */
    ROLE_SUMMING,   /* the sums, squares and quotients that norms are written with */
    ROLE_EXACT,     /* phases and roundings, which feel an absolute error however large the value */
    ROLE_PRODUCT,
    ROLE_CONVOLUTION,
    ROLE_NORM,    /* its kernel sums in float32 */
    ROLE_GROWING, /* its result may be far larger or smaller than its inputs */
    ROLE_BOUNDED,
    ROLE_MOVE,
    ROLE_SHAPE /* it reads no elements */
} Role;

/* *settings is as in NodePrecision. */
Role role_of(Operation operation, uint32_t *settings);

#endif
