/* Indices that the device checks before any kernel follows them. */
#ifndef POLYOP_ENGINES_ELEMENTWISE_INDICES_H
#define POLYOP_ENGINES_ELEMENTWISE_INDICES_H

#include "core/exec/call.h"

/* An integer tensor as uint32 scratch. A value outside [0, limit) is reported to `check`, and
 * becomes `limit`. */
Span checked_indices(Call *call, Tensor indices, int64_t limit, DataCheck check);

/* The same, but values from -limit to -1 are valid too, and count from the end. */
Span checked_signed_indices(Call *call, Tensor indices, int64_t limit, DataCheck check);

#endif
