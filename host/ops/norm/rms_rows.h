/* RMS norm as part of another operator. */
#ifndef POLYOP_OPS_NORM_RMS_ROWS_H
#define POLYOP_OPS_NORM_RMS_ROWS_H

#include "core/exec/call.h"

/* Into scratch memory. A row is as long as the scale, which is present. */
Span rms_normalized(Call *call, Span input, Span scale, double epsilon);

#endif
