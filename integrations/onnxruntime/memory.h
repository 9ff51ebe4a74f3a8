/* The device's memory, as ONNX Runtime wants it: addresses, to which it may add offsets.
 *
 * A block is a range of addresses with nothing behind them. Whatever is stored there is a tensor,
 * which the block keeps as it is and nothing writes again. So a run's outputs become ONNX Runtime's
 * values, and those the next run's inputs, without a copy. */
#ifndef POLYOP_PROVIDER_MEMORY_H
#define POLYOP_PROVIDER_MEMORY_H

#include "devices.h"

/* With a device, the block has a use of it. Else `selector`, which must outlast the block, names
 * the one to open once data comes from the host. NULL if the host is out of memory. */
void *block_create(size_t bytes, PolyopDevice *device, const char *selector);
void block_release(void *address);

/* A tensor with no elements is at no address, and is not for these. */

/* Takes a reference of its own to a dense tensor. */
void memory_store(Job *job, void *address, PolyopTensor *tensor);
void memory_upload(Job *job, void *address, DataType dtype, Shape shape, const void *data);

/* Gives the job a tensor, on whichever device the data is. What was never stored is zero. */
PolyopTensor *memory_load(Job *job, const void *address, DataType dtype, Shape shape);

#endif
