/* Metrics of a classifier.
 *
 * input is floating, [..., C]. label has any integer type or bool, and the shape [...] or [..., 1]
 * (DIMENSIONS_MISMATCH). A label out of range, or a bad setting, is INVALID_ARGUMENT. */
#ifndef POLYOP_METRIC_H
#define POLYOP_METRIC_H

#include <polyop/types.h>

/* Top-k accuracy, k being 1 or more: a sample is a hit when fewer than k scores beat its label's.
 * Ties go to the lower class, and NaN beats every number. correct and total, both optional, are
 * int64 [1]; output is their ratio, float32 [1], and NaN without samples. */
POLYOP_API PolyopStatus op_accuracy(PolyopTensor *input, PolyopTensor *label, int k,
                                    PolyopTensor **correct, PolyopTensor **total,
                                    PolyopTensor **output);

/* The area under the "ROC" (the default) or "PR" curve, for labels 0 and 1. The last column p of
 * input, held between 0 and 1 with NaN as 0, goes into bin floor(p * num_thresholds), where
 * num_thresholds is 1 to 2^24, usually 4095. Trapezoids are summed from the top bin down, precision
 * starting at 1. The area is 0 if either class is absent. output is [1], and float32 unless input
 * is float64.
 *
 * slide_steps 1 covers this call alone. n above 1 covers the calling thread's last n calls with the
 * same device and settings, and 0 all of them. A failed call is not counted, nor are those that
 * follow a failure in a batch. The history keeps its device open until it is reset or the thread
 * exits. */
POLYOP_API PolyopStatus op_auc(PolyopTensor *input, PolyopTensor *label, const char *curve,
                               int num_thresholds, int slide_steps, PolyopTensor **output);

/* Forgets the calling thread's calls of op_auc. */
POLYOP_API void polyop_auc_reset(void);

/* The same with a history of its own, which keeps streams apart and may be shared by threads. A
 * NULL device is the default one. Updating NULL is UNINITIALIZED_OBJECT; destroying it does
 * nothing. */
typedef struct PolyopAuc PolyopAuc;
POLYOP_API PolyopStatus polyop_auc_create(PolyopDevice *device, const char *curve,
                                          int num_thresholds, int slide_steps, PolyopAuc **auc);
POLYOP_API PolyopStatus polyop_auc_update(PolyopAuc *auc, PolyopTensor *input, PolyopTensor *label,
                                          PolyopTensor **output);
POLYOP_API void polyop_auc_destroy(PolyopAuc *auc);

#endif
