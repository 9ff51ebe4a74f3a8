/* How large a tensor's elements are, found on the device without a wait. A model that runs in half
 * precision learns from it which values do not fit. */
#ifndef POLYOP_PRIVATE_MAGNITUDE_H
#define POLYOP_PRIVATE_MAGNITUDE_H

#include <polyop/types.h>

/* Starts as zeros. Each measurement can only raise the words. */
typedef struct {
    /* One more than the float32 bits of the largest finite size. A Measure tells apart only the
     * sizes that are too small for float16. */
    uint32_t above_largest;
    uint32_t has_special; /* an infinity or a NaN */
} MagnitudeRecord;

/* Adds a floating tensor to one of the records in a uint32 tensor. With `narrowed`, the same pass
 * also converts it to float16. */
Status magnitude_measure(const char *function, Tensor x, Tensor records, int record,
                         Tensor *narrowed);

#endif
