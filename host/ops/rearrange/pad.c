#include "base/numbers.h"
#include "core/exec/checks.h"
#include "core/exec/move.h"
#include "kernels/move.h"

#include <inttypes.h>
#include <polyop/rearrange.h>

static bool plan_pad(Call *call, const int *padding, int padding_len, PadMode mode, Shape *shape)
{
    if (padding_len != 2 * shape->ndim || (!padding && padding_len > 0))
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "padding has %d values; it must have %d, two for each axis",
                         padding ? padding_len : 0, 2 * shape->ndim);
    const Shape input = *shape;
    for (int i = 0; i < padding_len; i++) {
        int64_t length = input.dims[i / 2], most = INT32_MAX;
        if (mode == PAD_REFLECT || (mode == PAD_EDGE && length == 0))
            most = MAX(length - 1, 0);
        if (padding[i] < 0 || padding[i] > most)
            return call_fail(call, STATUS_INVALID_ARGUMENT,
                             "padding[%d] is %d; in this mode, on an axis of length %" PRId64
                             ", it must be 0 to %" PRId64,
                             i, padding[i], length, most);
        shape->dims[i / 2] += padding[i];
    }
    return call_ok(call);
}

/* An axis joins an unpadded level inside it, unless its padding has to be looked up. */
static void lay_out_levels(MovePaddedArgs *args, const Shape *input, const Shape *padded,
                           const int *padding)
{
    uint32_t level = 0;
    args->extent[0] = args->size[0] = 1;
    for (int axis = input->ndim - 1; axis >= 0; axis--) {
        bool is_plain = args->mode == PAD_CONSTANT || padded->dims[axis] == input->dims[axis];
        if (args->extent[level] != args->size[level] || (!is_plain && args->size[level] != 1)) {
            level++;
            args->extent[level] = args->size[level] = 1;
        }
        args->before[level] = args->size[level] * (uint32_t)padding[(size_t)axis * 2];
        args->size[level] *= (uint32_t)input->dims[axis];
        args->extent[level] *= (uint32_t)padded->dims[axis];
    }
    args->levels = level + 1;
    args->row_length = args->extent[0];
}

Status polyop_pad(Tensor input, const int *padding, int padding_len, const char *mode, double value,
                  Tensor *output)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "input", input, TYPES_ALL))
        return call_end(&call);
    PadMode kind = (PadMode)check_word(&call, "mode", mode, "constant, reflect, edge", "constant");
    Shape shape = input->shape;
    if (!plan_pad(&call, padding, padding_len, kind, &shape))
        return call_end(&call);
    Span result = call_output(&call, "output", output, input->dtype, shape);
    if (!span_present(result))
        return call_end(&call);
    uint64_t filler = dtype_bits(input->dtype, value);
    MovePaddedArgs args = {.source = span_as_bits(span_of(input)),
                           .target = span_as_bits(result),
                           .mode = kind,
                           .filler = {(uint32_t)filler, (uint32_t)(filler >> 32)}};
    lay_out_levels(&args, &input->shape, &shape, padding);
    args.extent[0] = (uint32_t)ceil_div(args.row_length, device_lanes(&call, TYPE_FLOAT32));
    launch_move_padded(&call, TYPE_FLOAT32,
                       work_items(span_count(result) / args.row_length * args.extent[0]), &args);
    return call_end(&call);
}
