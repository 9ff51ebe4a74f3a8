#include "core/device/family.h"

#include "base/numbers.h"
#include "core/device/device.h"

#include <string.h>

/* Phones' OpenCL drivers do not give the PCI number. */
DeviceFamily device_family(const PolyopDevice *opened)
{
    const PolyopDeviceProperties *device = &opened->info.properties;
    static const struct {
        uint32_t vendor_id;
        const char *name;
        DeviceFamily family;
    } vendors[] = {{0x1002, "Radeon", FAMILY_AMD},    {0x8086, "Intel", FAMILY_INTEL},
                   {0x10de, "NVIDIA", FAMILY_NVIDIA}, {0x5143, "Adreno", FAMILY_ADRENO},
                   {0x13b5, "Mali", FAMILY_MALI},     {0x13b5, "Immortalis", FAMILY_MALI}};
    bool plays_phone = opened->settings.options.restrictions & POLYOP_RESTRICT_SMALL_GROUPS;
    if (device->kind == POLYOP_DEVICE_CPU)
        return device->backend == POLYOP_BACKEND_VULKAN && !plays_phone ? FAMILY_SOFTWARE
                                                                        : FAMILY_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (device->vendor_id == vendors[i].vendor_id || strstr(device->name, vendors[i].name))
            return vendors[i].family;
    return FAMILY_UNKNOWN;
}
