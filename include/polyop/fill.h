/* New tensors, filled on the device; a NULL device is the default one.
 *
 * Random values come from Philox4x32-10 and depend only on the seed and the element's position, so
 * they agree between devices and types to within rounding. Seed 0 draws a new seed. Their dtype
 * must be floating (TYPE_MISMATCH), and their parameters within its range (INVALID_ARGUMENT). */
#ifndef POLYOP_FILL_H
#define POLYOP_FILL_H

#include <polyop/types.h>

/* Every element is value, converted to any dtype as polyop_cast does it. */
POLYOP_API PolyopStatus polyop_fill(PolyopDevice *device, PolyopDataType dtype, PolyopShape shape,
                                    double value, PolyopTensor **output);

/* Uniform from low up to, but without, high; low rounded if dtype has no such value. high below low
 * is INVALID_ARGUMENT. */
POLYOP_API PolyopStatus polyop_fill_uniform(PolyopDevice *device, PolyopDataType dtype,
                                            PolyopShape shape, double low, double high,
                                            int64_t seed, PolyopTensor **output);

/* Normal, with a standard deviation of 0 or more (INVALID_ARGUMENT). */
POLYOP_API PolyopStatus polyop_fill_normal(PolyopDevice *device, PolyopDataType dtype,
                                           PolyopShape shape, double mean, double deviation,
                                           int64_t seed, PolyopTensor **output);

/* Calls whose seed is 0, and recurrent dropout, normally take a new seed from the operating system.
 * After this they take the next of a sequence that `seed`, which may be 0 too, decides. All threads
 * share the sequence, so a run repeats if its calls come in the same order. */
POLYOP_API void polyop_seed(int64_t seed);

#endif
