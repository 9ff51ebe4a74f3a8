#include "backend/vulkan/quirks.h"

/* No Vulkan property names a GPU's generation, so each is told by something that came with it. */
Quirks vulkan_quirks(DriverIdentity identity)
{
    /* AMD's own drivers offer matrices on GPUs before RDNA3, which have no units for them. */
    bool is_emulated = (identity.driver == VK_DRIVER_ID_AMD_PROPRIETARY ||
                        identity.driver == VK_DRIVER_ID_AMD_OPEN_SOURCE) &&
                       !identity.has_mixed_sign_dot_product;
    /* Before Xe2, as on the Arc A770, they are slower than plain multiply-adds. */
    bool is_before_xe2 = identity.vendor == VENDOR_INTEL && identity.min_subgroup_size < 16;
    return (Quirks){
        .shuns_matrix_units = is_emulated || is_before_xe2,
        .shuns_shuffles = identity.vendor == VENDOR_AMD && identity.driver == VK_DRIVER_ID_MOLTENVK,
        .needs_loop_exits = identity.driver == VK_DRIVER_ID_MESA_PANVK,
    };
}
