#include "kernels/cast.h"
#include "core/exec/move.h"

#include <polyop/rearrange.h>

/* The common pairs that a device's own vector conversion rounds just once. Each is a kernel more.
 */
static bool converts_natively(const Call *call, DataType from, DataType to)
{
    TypeSet floating = TYPES_FLOATING;
    if (!call->device->info.properties.float64)
        floating &= ~TYPE_BIT(TYPE_FLOAT64);
    if (to == TYPE_FLOAT32)
        return dtype_in(from, floating | TYPE_BIT(TYPE_UINT8) | TYPE_BIT(TYPE_BOOL));
    return from == TYPE_FLOAT32 && dtype_in(to, floating);
}

static void cast_exactly(Call *call, Span target, Span source)
{
    DataType from = source.dtype, to = target.dtype;
    Span words = span_as_words(target);
    int64_t count = span_count(target);
    launch_cast_exactly(call, TYPE_FLOAT32,
                        work_items(dtype_width(to) == 64 ? count : span_count(words)),
                        &(CastExactlyArgs){.source = span_as_bits(source),
                                           .target = words,
                                           .target_bytes = {target.range, TYPE_UINT8},
                                           .count = count,
                                           .source_width = dtype_width(from),
                                           .source_fraction = dtype_fraction_bits(from),
                                           .source_is_signed = dtype_in(from, TYPES_SIGNED_INTEGER),
                                           .target_width = dtype_width(to),
                                           .target_fraction = dtype_fraction_bits(to),
                                           .target_is_signed = dtype_in(to, TYPES_SIGNED_INTEGER),
                                           .target_is_bool = to == TYPE_BOOL});
}

Status polyop_cast(Tensor input, DataType dtype, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!call_view_input(&call, "input", input, TYPES_ALL) ||
        !check_dtype(&call, "dtype", dtype, TYPES_ALL))
        return call_end(&call);
    if (dtype != input->dtype && !converts_natively(&call, input->dtype, dtype)) {
        call_make_dense(&call, input);
        Span result = call_output(&call, "output", output, dtype, input->shape);
        cast_exactly(&call, result, span_of(input));
        return call_end(&call);
    }
    Operand result =
                call_view_output(&call, "output", output, dtype, &input->shape, (ViewWriter){0}),
            source = operand_in_place(input);
    Walk walk = {.shape = input->shape};
    walk_follow(&walk, 0, &result);
    walk_follow(&walk, 1, &source);
    if (dtype == input->dtype)
        move_operand(&call, result, source);
    else
        walk_copy(&call, &walk, result.span, source.span, 1);
    return call_end(&call);
}
