/* Has a kernel that includes lib/measure.inc note how large its float16 results are, so that a
 * model needs no launch for that; see private/magnitude.h. */
#ifndef POLYOP_CORE_EXEC_MEASURE_H
#define POLYOP_CORE_EXEC_MEASURE_H

#include <polyop/types.h>

typedef struct {
    Tensor records; /* NULL: nothing is measured */
    int record;
} Measure;

#endif
