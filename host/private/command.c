#include "private/command.h"

#include "core/device/device_list.h"
#include "kernels/gemm_gpu.h"
#include "kernels/gemm_gpu_matrices.h"
#include "private/peak.h"

static bool lacks_matrix_kernels(DataType dtype)
{
    return kernel_is_in_spirv(&gemm_gpu_kernel, dtype) &&
           !kernel_is_in_spirv(&gemm_gpu_matrices_kernel, dtype);
}

const CommandInterface *polyop_command_interface(int version)
{
    static const CommandInterface functions = {
        .peak_arithmetic = peak_arithmetic,
        .peak_copy = peak_copy,
        .device_advice = device_advice,
        .lacks_matrix_kernels = lacks_matrix_kernels,
    };
    return version == PRIVATE_INTERFACE_VERSION ? &functions : NULL;
}
