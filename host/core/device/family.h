/* Which kind of GPU a device is, for the choices that no property tells. */
#ifndef POLYOP_CORE_DEVICE_FAMILY_H
#define POLYOP_CORE_DEVICE_FAMILY_H

#include <polyop/types.h>

typedef enum {
    FAMILY_AMD = 1,
    FAMILY_INTEL = 2,
    FAMILY_NVIDIA = 4,
    FAMILY_ADRENO = 8,
    FAMILY_MALI = 16,
    FAMILY_SOFTWARE = 32, /* Vulkan on a CPU */
    FAMILY_UNKNOWN = 64
} DeviceFamily;

DeviceFamily device_family(const PolyopDevice *opened);

/* Whether an invocation can hold 64 sums without spilling. */
static inline bool device_has_many_registers(const PolyopDevice *device)
{
    return device_family(device) & (FAMILY_AMD | FAMILY_NVIDIA | FAMILY_SOFTWARE);
}

#endif
