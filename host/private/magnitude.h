/* How large a tensor's elements are, found on the device without a wait. A model that runs in half
 * precision learns from it which values do not fit. */
#ifndef POLYOP_PRIVATE_MAGNITUDE_H
#define POLYOP_PRIVATE_MAGNITUDE_H

#include <polyop/types.h>

/* Starts as all ones. Each measurement can only clear bits or lower the words. */
typedef struct {
    /* The complement of the largest finite size's float32 bits. A Measure tells apart only the
     * sizes that are too small for float16. */
    uint32_t inverted_largest;
    uint32_t is_finite; /* 0 once an element is not */
} MagnitudeRecord;

/* Adds a floating tensor to one of the records in a uint32 tensor. With `narrowed`, the same pass
 * also converts it to float16. */
Status magnitude_measure(const char *function, Tensor x, Tensor records, int record,
                         Tensor *narrowed);

#endif
