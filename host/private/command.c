#include "private/command.h"

#include "core/device/device_list.h"
#include "private/peak.h"

const CommandInterface *polyop_command_interface(int version)
{
    static const CommandInterface functions = {
        .peak_arithmetic = peak_arithmetic,
        .peak_copy = peak_copy,
        .device_advice = device_advice,
#if !defined(POLYOP_NO_VULKAN) && !defined(POLYOP_COOPERATIVE_MATRICES)
        .lacks_matrix_kernels = true,
#endif
    };
    return version == PRIVATE_INTERFACE_VERSION ? &functions : NULL;
}
