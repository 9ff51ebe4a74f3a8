#include "engines/gemm/quantization.h"

#include "base/numbers.h"
#include "core/exec/derived.h"
#include "core/exec/move.h"

#include <math.h>

double quantized_lowest(const Quantization *integers, DataType result)
{
    if (integers->rectifies)
        return integers->c_zero;
    return result == TYPE_INT8 ? INT8_MIN : result == TYPE_UINT8 ? 0 : -INFINITY;
}

double quantized_highest(DataType result)
{
    return result == TYPE_INT8 ? INT8_MAX : result == TYPE_UINT8 ? UINT8_MAX : INFINITY;
}

static bool lies_in_words(const Placement *place, const Shape *shape)
{
    int last = shape->ndim - 1;
    bool is_aligned =
        place->offset % 4 == 0 && shape->dims[last] % 4 == 0 && place->strides[last] == 1;
    for (int i = 0; i < last; i++)
        is_aligned &= shape->dims[i] == 1 || (place->strides[i] >= 0 && place->strides[i] % 4 == 0);
    return is_aligned;
}

static Span padded_copy(Call *call, Operand bytes, const Shape *padded, Span padding,
                        bool is_weight)
{
    Placement place = operand_placement(&bytes);
    uint64_t key = key_with('W', place.offset);
    for (int i = 0; i < padded->ndim; i++)
        key = key_with(key_with(key, bytes.shape->dims[i]), place.strides[i]);
    bool is_filled = false;
    DataType dtype = bytes.span.dtype;
    Span copy = is_weight
                    ? call_derived(call, bytes.span, key, dtype, shape_count(padded), &is_filled)
                    : call_scratch(call, dtype, shape_count(padded));
    if (is_filled || !span_present(copy))
        return copy;
    if (!shape_same_dims(padded, bytes.shape) && span_present(padding))
        move_operand(call, (Operand){copy, .shape = padded},
                     (Operand){padding, .shape = &(Shape){0}});
    else if (!shape_same_dims(padded, bytes.shape))
        call_zero(call, copy);
    move_operand(call, operand_in_span(copy, bytes.shape, placement_dense(padded)), bytes);
    return copy;
}

Words words_of(Call *call, Operand bytes, Span padding, bool is_weight)
{
    Words words = {bytes.span, operand_placement(&bytes)};
    int last = bytes.shape->ndim - 1;
    if (!lies_in_words(&words.place, bytes.shape)) {
        Shape padded = *bytes.shape;
        padded.dims[last] = round_up(padded.dims[last], 4);
        if (!call_ok(call) || shape_validate(&padded, &call->error))
            return words;
        words = (Words){padded_copy(call, bytes, &padded, padding, is_weight),
                        placement_dense(&padded)};
    }
    words.span = (Span){span_as_words(words.span).range, TYPE_FLOAT32};
    words.place.offset /= 4;
    for (int i = 0; i < last; i++)
        words.place.strides[i] /= 4;
    return words;
}
