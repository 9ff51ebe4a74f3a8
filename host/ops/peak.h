/* Work that only loads a device, for private_interface.h. */
#ifndef POLYOP_OPS_PEAK_H
#define POLYOP_OPS_PEAK_H

#include <polyop/types.h>

Status peak_arithmetic(const char *function, PolyopDevice *device, DataType dtype);
Status peak_copy(const char *function, Tensor source, Tensor target);

#endif
