/* Between a call, its inputs (inputs.c) and its outputs (outputs.c).
 *
 * Most kernels take dense operands that start at an aligned address. For any other view the call
 * makes a dense copy, which span_of then gives; and it computes such an output aside, and stores it
 * at the end. It does the same for an output in a storage that it reads. */
#ifndef POLYOP_CORE_EXEC_OPERANDS_H
#define POLYOP_CORE_EXEC_OPERANDS_H

#include "core/exec/call.h"

bool check_device(Call *call, const char *name, Tensor tensor);
/* Fails if the tensor is poisoned. */
bool check_producer(Call *call, const char *name, Tensor tensor);
bool check_storage_producer(Call *call, const char *name, Storage *storage);
/* The segment whose failure would poison the tensor, or NULL. */
Segment *call_producer_of(const Call *call, Tensor tensor);

/* Gives a tensor a dense copy, unless it has one. */
void call_copy_aside(Call *call, Tensor tensor);

/* For call_end, in this order. The first two come before the lock is let go, the third once the
 * outcome is known, and the last without the lock. */
void call_store_copies(Call *call);
void call_drop_copies(Call *call);
void call_judge_outputs(Call *call);
void call_deliver_outputs(Call *call);

#endif
