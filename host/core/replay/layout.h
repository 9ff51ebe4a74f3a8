/* Placing buffers so that two share memory only if they are never in use at the same time. */
#ifndef POLYOP_CORE_REPLAY_LAYOUT_H
#define POLYOP_CORE_REPLAY_LAYOUT_H

#include "base/error.h"

typedef struct {
    uint64_t bytes; /* a multiple of the alignment */
    int first, last;
    int owner; /* the caller's */

    int region;
    uint64_t offset;
} Lifetime;

/* Memory that is there anyway, and is free before a time. */
typedef struct {
    uint64_t bytes;
    int until;
} Loan;

typedef struct {
    Lifetime *lifetimes; /* which are reordered */
    int count;
    const Loan *loans; /* regions 0 to loan_count - 1 */
    int loan_count;
    uint64_t max_region_bytes; /* but for a larger buffer, which has a region to itself */

    uint64_t *region_bytes; /* the caller's array, with room for loan_count + count */
    int region_count;
} MemoryLayout;

/* Gives the bytes of the regions other than the loans. */
Status lay_out(MemoryLayout *layout, uint64_t *total, Error *error);

#endif
