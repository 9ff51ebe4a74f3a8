#include "engines/attention/matrices.h"

#include "base/numbers.h"

#include <math.h>

enum {
    MAX_DEPTH = 256,
    MAX_COLUMNS = 128,
    MAX_SHARED_BYTES = 32 << 10 /* so that several teams share a compute unit */
};

static bool lies_in_quads(const Operand *operand)
{
    Placement place = operand_placement(operand);
    return (place.offset | place.strides[0] | place.strides[1] | place.strides[2] |
            operand->shape->dims[3]) %
               8 ==
           0;
}

/* Few sizes, as each is a kernel to compile. */
static uint32_t padded_size(int64_t size)
{
    return (uint32_t)round_up(size, size <= 128 ? 32 : 64);
}

bool matrix_tiling(const Call *call, const Attention *problem, const KernelInfo *kernel,
                   int64_t depth, int64_t width, uint32_t line_quads, MatrixTiling *tiling)
{
    DataType dtype = problem->query.span.dtype;
    const MatrixUnits *units = device_matrix_units(call, dtype);
    /* The kernels apply both scales after the product. */
    double scale = fabs(problem->query_scale * problem->scale);
    if (!units || !kernel_is_in_spirv(kernel, dtype) || problem->depth == 0 || depth > MAX_DEPTH ||
        !(scale > 0x1p-64 && scale < 0x1p64) || !lies_in_quads(&problem->query) ||
        !lies_in_quads(&problem->key) || !lies_in_quads(&problem->value))
        return false;
    uint32_t team = MAX(4 * units->subgroup_size, 128u), parts = units->subgroup_size / units->m;
    *tiling = (MatrixTiling){*units,
                             team,
                             team / MAX(parts, 1u),
                             .depth = padded_size(depth),
                             .columns = padded_size(ceil_div(width, ceil_div(width, MAX_COLUMNS))),
                             .terms = dtype == TYPE_FLOAT16 ? 2 : 3};
    uint32_t longest = MAX(tiling->depth, tiling->columns) / 8;
    for (uint32_t keys = longest <= 8 ? 64 : 32; keys >= MAX(MAX(units->n, units->k), 16u);
         keys /= 2) {
        uint32_t quads = keys * (longest + 1) + tiling->rows * (tiling->terms * keys / 8 + 1) +
                         tiling->rows / 4 + MAX(tiling->rows, keys) * line_quads;
        tiling->keys = keys;
        if (16 * quads <= MIN(call->device->info.properties.shared_memory_bytes, MAX_SHARED_BYTES))
            return parts > 0 && 8 * parts <= keys && team <= device_max_team(call);
    }
    return false;
}
