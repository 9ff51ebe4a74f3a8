/* A stable sort of uint32 keys, in time proportional to their number. */
#ifndef POLYOP_ENGINES_SCATTER_SORT_H
#define POLYOP_ENGINES_SCATTER_SORT_H

#include "core/exec/call.h"

/* Scratch memory of type uint32. */
typedef struct {
    Span keys;
    Span origins; /* where each key was */
} Sorted;

/* Keys above `limit` become `limit`. The smaller it is, the fewer passes are needed. */
Sorted sort_keys(Call *call, Span keys, int64_t limit);

#endif
