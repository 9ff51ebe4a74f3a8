#include "kernels/rotary.h"

#include "base/numbers.h"
#include "core/exec/checks.h"

#include <inttypes.h>
#include <polyop/rotary.h>

/* Whether the shape's first `rank` axes are [batches, length], [1, length] or just [length]. */
static bool has_one_for_each_token(const Shape *shape, int rank, int64_t batches, int64_t length)
{
    return (rank == 1 || (rank == 2 && (shape->dims[0] == batches || shape->dims[0] == 1))) &&
           shape->dims[rank - 1] == length;
}

static bool take_inputs(Call *call, Tensor input, Tensor cosines, Tensor sines, Tensor positions,
                        bool heads_last)
{
    if (!call_view_input(call, "input", input, TYPES_FLOATING) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "input", input, 4, 4) ||
        !call_input(call, "cosines", cosines, TYPES_FLOATING) ||
        !check_same_or_wider_type(call, "cosines", cosines, "input", input) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "cosines", cosines, 2, positions ? 2 : 3) ||
        !call_input_like(call, STATUS_DIMENSIONS_MISMATCH, "sines", sines, "cosines", cosines) ||
        !call_optional_input(call, "positions", positions, TYPES_INTEGER) ||
        !check_rank(call, STATUS_DIMENSIONS_MISMATCH, "positions", positions, 2, 2))
        return false;
    const Shape *shape = &input->shape, *table = &cosines->shape;
    const Shape *tokens = positions ? &positions->shape : table;
    if (2 * table->dims[table->ndim - 1] > shape->dims[3])
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "input is %s and cosines is %s; a row must have two elements for each angle",
                  shape_text(shape).text, shape_text(table).text);
    if (!has_one_for_each_token(tokens, tokens->ndim - !positions, shape->dims[0],
                                shape->dims[2 - heads_last]))
        call_fail(call, STATUS_DIMENSIONS_MISMATCH,
                  "input is %s and %s is %s; that must have the input's length, on axis %d, and "
                  "its batch or 1",
                  shape_text(shape).text, positions ? "positions" : "cosines",
                  shape_text(tokens).text, 2 - heads_last);
    if (!input->is_dense && input->place.strides[3] != 1)
        call_make_dense(call, input);
    return call_ok(call);
}

Status polyop_rotary_embedding(Tensor input, Tensor cosines, Tensor sines, Tensor positions,
                               const PolyopRotaryOptions *options, Tensor *output)
{
    Call call = call_begin(__func__);
    PolyopRotaryOptions own = {0};
    if (options)
        versioned_read("options", options, &own, sizeof own, &call.error);
    if (!take_inputs(&call, input, cosines, sines, positions, own.heads_last))
        return call_end(&call);
    const int64_t *dims = input->shape.dims;
    const Shape *tokens = positions ? &positions->shape : &cosines->shape;
    bool has_batches = (positions || tokens->ndim == 3) && tokens->dims[0] > 1;
    int64_t pairs = cosines->shape.dims[cosines->shape.ndim - 1], rows = cosines->shape.dims[0];
    int lanes = device_lanes(&call, input->dtype);
    int64_t vectors = ceil_div(pairs, lanes) + ceil_div(dims[3] - 2 * pairs, lanes);
    Span result = call_output(&call, "output", output, input->dtype, input->shape);
    DataCheck check = {0};
    if (positions)
        check = call_check_data(&call, "positions", positions->dtype,
                                "it must be %" PRId64 " or more and below %" PRId64, -rows, rows);
    Operand x = operand_in_place(input);
    Placement place = operand_placement(&x);
    if (span_present(result))
        launch_rotary(
            &call, input->dtype, work_items(dims[0] * dims[1] * dims[2] * vectors),
            &(RotaryArgs){FAULT_ARGUMENTS(check), .x = x.span, .cosines = span_of(cosines),
                          .sines = span_of(sines), .positions = span_of(positions), .y = result,
                          .vectors = vectors, .third_axis = dims[2], .second_axis = dims[1],
                          .x_offset = place.offset,
                          .x_strides = {place.strides[0], place.strides[1], place.strides[2]},
                          .width = dims[3], .pairs = pairs, .heads_last = own.heads_last,
                          .interleaved = own.interleaved,
                          .batch_stride = has_batches ? tokens->dims[1] : 0, .table_rows = rows,
                          .direction = own.inverse ? -1 : 1});
    return call_end(&call);
}
