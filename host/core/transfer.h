/* What the transfers share with the private interface. */
#ifndef POLYOP_CORE_TRANSFER_H
#define POLYOP_CORE_TRANSFER_H

#include "core/call.h"

/* Waits for one of the call's inputs, even in a batch, and fails if it turns out poisoned. */
void call_await(Call *call, Tensor tensor);

#endif
