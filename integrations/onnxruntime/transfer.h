/* How ONNX Runtime allocates on polyop's devices, and copies to and from them. */
#ifndef POLYOP_PROVIDER_TRANSFER_H
#define POLYOP_PROVIDER_TRANSFER_H

#include "devices.h"

enum {
    /* ONNX Runtime's number for no one vendor. Python's bind_output can name no other. */
    MEMORY_VENDOR = 0,
    /* The first device's id. The WebGPU provider has the same vendor, and counts from 0. */
    FIRST_MEMORY_ID = 1000
};

/* With a NULL device, `selector` is as for block_create. */
OrtStatus *allocator_create(const OrtMemoryInfo *memory, PolyopDevice *device, const char *selector,
                            OrtAllocator **allocator);
void allocator_release(OrtAllocator *allocator);

OrtDataTransferImpl *data_transfer(void);

/* For a kernel's input or output, which is on the device. The job owns the tensor. */
PolyopTensor *value_load(Job *job, const OrtValue *value, PolyopDevice *device);
void value_store(Job *job, OrtValue *value, PolyopTensor *tensor);

#endif
