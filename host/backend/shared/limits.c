#include "backend/shared/limits.h"

#include "base/numbers.h"

#include <inttypes.h>

void limits_restrict(BackendInfo *info, uint32_t restrictions)
{
    PolyopDeviceProperties *properties = &info->properties;
    if (restrictions & POLYOP_RESTRICT_STAGING)
        properties->unified_memory = false;
    if (restrictions & POLYOP_RESTRICT_NO_STORAGE16)
        info->storage16 = false;
    if (restrictions & POLYOP_RESTRICT_NO_SUBGROUPS)
        info->subgroup = info->block_subgroup = 0;
    if ((restrictions & POLYOP_RESTRICT_NO_MATRIX_UNITS) || !info->subgroup)
        info->matrices = (MatrixSupport){0};
    if (restrictions & POLYOP_RESTRICT_NO_MATRIX_UNITS)
        info->dot_products = info->multiplies_blocks = false;
    if (restrictions & POLYOP_RESTRICT_NO_FLOAT64)
        properties->float64 = false;
    if ((restrictions & POLYOP_RESTRICT_SMALL_RANGE) &&
        properties->backend == POLYOP_BACKEND_VULKAN)
        properties->max_binding_bytes = 1 << 20;
    if (restrictions & POLYOP_RESTRICT_SMALL_GROUPS) {
        properties->max_group_size = MIN(properties->max_group_size, 128u);
        properties->shared_memory_bytes = MIN(properties->shared_memory_bytes, 16384u);
    }
}

Status limits_check_buffer(const BackendInfo *info, size_t bytes, Error *error)
{
    if (bytes <= info->properties.max_tensor_bytes)
        return STATUS_SUCCESS;
    return error_set(error, STATUS_ALLOC_FAILED,
                     "a buffer of %zu bytes is over the device's limit of %" PRIu64, bytes,
                     info->properties.max_tensor_bytes);
}

Status limits_check_foreign(const ForeignBuffer *foreign, uint64_t buffer_bytes, int step,
                            Error *error)
{
    uint64_t needed = (uint64_t)round_up((int64_t)foreign->bytes, step);
    if (foreign->offset <= buffer_bytes && needed <= buffer_bytes - foreign->offset)
        return STATUS_SUCCESS;
    return error_set(error, STATUS_INVALID_ARGUMENT,
                     "buffer has %" PRIu64 " bytes; a tensor of %" PRIu64
                     " bytes at offset %" PRIu64 " needs %" PRIu64,
                     buffer_bytes, foreign->bytes, foreign->offset, foreign->offset + needed);
}

Status limits_check_group(const KernelSpec *spec, size_t max_group_size, Error *error)
{
    if (spec->group_size <= max_group_size)
        return STATUS_SUCCESS;
    return error_set(error, STATUS_NOT_SUPPORTED,
                     "kernel %s needs workgroups of %" PRIu32 ", but the device allows it %zu",
                     spec->name, spec->group_size, max_group_size);
}
