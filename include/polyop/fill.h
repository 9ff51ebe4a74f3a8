/* Random numbers, from the Philox4x32-10 generator. */
#ifndef POLYOP_FILL_H
#define POLYOP_FILL_H

#include <polyop/types.h>

/* Calls whose seed is 0, and recurrent dropout, normally take a new seed from the operating system.
 * After this they take the next of a sequence that `seed`, which may be 0 too, decides. All threads
 * share the sequence, so a run repeats if its calls come in the same order. */
POLYOP_API void polyop_seed(int64_t seed);

#endif
