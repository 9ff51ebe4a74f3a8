/* Work that only loads a device, for command.h. */
#ifndef POLYOP_PRIVATE_PEAK_H
#define POLYOP_PRIVATE_PEAK_H

#include <polyop/types.h>

Status peak_arithmetic(const char *function, PolyopDevice *device, DataType dtype);
Status peak_copy(const char *function, Tensor source, Tensor target);

#endif
