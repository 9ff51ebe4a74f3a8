/* For `polyop bench` and `polyop devices`. */
#ifndef POLYOP_PRIVATE_COMMAND_H
#define POLYOP_PRIVATE_COMMAND_H

#include "private/interface.h"

#include <polyop/device.h>

typedef struct {
    /* As fast as the device can: multiply-adds, and a copy between float32 tensors of one shape, of
     * a multiple of 16 elements. */
    Status (*peak_arithmetic)(const char *function, PolyopDevice *device, DataType dtype);
    Status (*peak_copy)(const char *function, Tensor source, Tensor target);

    Error (*device_advice)(PolyopBackend api);
    /* It has Vulkan, but its shader compiler was too old for them. */
    bool (*lacks_matrix_kernels)(DataType dtype);
} CommandInterface;

POLYOP_API const CommandInterface *polyop_command_interface(int version);

#endif
