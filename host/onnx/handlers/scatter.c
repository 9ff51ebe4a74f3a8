/* Writing or combining updates at given positions, in an order that is the same on every run. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"
#include "onnx/handlers/window.h"

/* Of several for one row, the last stands. */
static Value *overwritten(Context *c, Value *x, Value *rows, Value *updates)
{
    return value_scatter_elements(
        c, x, value_broadcast(c, value_unsqueeze(c, rows, 1), updates->shape), updates, 0);
}

/* Once the updates are sorted by row, each round doubles how far back within its row one reaches.
 */
Value *value_scatter_rows(Context *c, Value *x, Value *rows, Value *updates, PolyopBinary function)
{
    require_same_type(c, x, updates);
    if (value_count(updates) == 0)
        return x;
    if (function == POLYOP_BINARY_ADD && is_floating(x->dtype)) {
        Tensor terms = tensor_natural(c, updates), table = tensor_natural(c, x), sums = NULL;
        check(c, polyop_embedding_backward(terms, tensor_natural(c, rows), table, &sums));
        return value_add(c, x, value_of(c, sums, x->dtype, NATURAL_ORDER));
    }
    DataType dtype = x->dtype, wide = dtype == TYPE_BOOL ? TYPE_INT32 : dtype;
    int64_t count = value_count(rows);
    Value *origins;
    value_sort(c, rows, 0, count, true, &rows, &origins);
    updates = value_cast(c, value_gather(c, updates, origins, 0), wide);
    Frame frame = frame_begin(c);
    for (int64_t reach = 1; reach < count; reach *= 2) {
        Value *later = value_narrow(c, updates, 0, reach, count - reach);
        Value *is_same =
            value_binary(c, POLYOP_BINARY_EQUAL, value_narrow(c, rows, 0, 0, count - reach),
                         value_narrow(c, rows, 0, reach, count - reach));
        later = value_where(
            c, value_unsqueeze(c, is_same, 1),
            value_binary(c, function, value_narrow(c, updates, 0, 0, count - reach), later), later);
        updates = value_concat(c, (Value *[]){value_narrow(c, updates, 0, 0, reach), later}, 2, 0);
        frame_restart(c, frame, &updates, 1);
    }
    frame_end_keeping(c, frame, &updates, 1);
    updates = value_binary(c, function, value_cast(c, value_gather(c, x, rows, 0), wide), updates);
    return overwritten(c, x, rows, value_cast(c, updates, dtype));
}

static int read_reduction(Context *c)
{
    return choice_attribute(c, "reduction", "none, add, mul, max, min");
}

static void check_scatter(Context *c)
{
    read_reduction(c);
}

static void give_scattered(Context *c, Value *x, Value *flat, int end, Value *updates)
{
    static const PolyopBinary functions[] = {POLYOP_BINARY_ADD, POLYOP_BINARY_MUL,
                                             POLYOP_BINARY_MAX, POLYOP_BINARY_MIN};
    int64_t count = value_count(flat), width = shape_product(&x->shape, end, x->shape.ndim);
    int reduction = read_reduction(c);
    Value *table = value_reshape(c, x, SHAPE(shape_product(&x->shape, 0, end), width)),
          *rows = value_reshape(c, flat, SHAPE(count));
    updates = value_reshape(c, updates, SHAPE(count, width));
    table = reduction ? value_scatter_rows(c, table, rows, updates, functions[reduction - 1])
                      : overwritten(c, table, rows, updates);
    give(c, 0, value_reshape(c, table, x->shape));
}

static void scatter_elements(Context *c)
{
    Value *x = input(c, 0), *indices = input(c, 1), *updates = input(c, 2);
    int axis = axis_attribute(c, 0, x->shape.ndim);
    if (!read_reduction(c)) {
        give(c, 0, value_scatter_elements(c, x, indices, updates, axis));
        return;
    }
    if (!shape_same_dims(&indices->shape, &updates->shape))
        fail(c, STATUS_DIMENSIONS_MISMATCH,
             "the indices are %s and the updates %s; they must have one shape",
             shape_text(&indices->shape).text, shape_text(&updates->shape).text);
    Value *all = value_reshape(c, value_range(c, value_count(x)), x->shape);
    give_scattered(c, x, value_gather_elements(c, all, indices, axis), x->shape.ndim, updates);
}

static void scatter_nd(Context *c)
{
    Value *x = input(c, 0);
    int end;
    Value *flat = flat_positions(c, x, input_of_rank(c, 1, 1, POLYOP_MAX_DIMS), 0, &end);
    Shape expected = shape_without(input(c, 1)->shape, 1u << (input(c, 1)->shape.ndim - 1));
    for (int axis = end; axis < x->shape.ndim; axis++)
        expected = shape_with(c, expected, expected.ndim, x->shape.dims[axis]);
    const Shape *given = &input(c, 2)->shape;
    if (!shape_same_dims(given, &expected) &&
        (shape_count(given) != 1 || shape_count(&expected) != 1))
        fail(c, STATUS_DIMENSIONS_MISMATCH, "the updates are %s; they must be %s",
             shape_text(given).text, shape_text(&expected).text);
    give_scattered(c, x, flat, end, input(c, 2));
}

static void update_cache(Context *c)
{
    Value *cache = input_of_rank(c, 0, 2, POLYOP_MAX_DIMS), *starts = optional_input(c, 2);
    int rank = cache->shape.ndim, axis = axis_attribute(c, -2, rank);
    Value *update = input_of_rank(c, 1, rank, rank),
          *at = value_along(c, value_range(c, update->shape.dims[axis]), axis, rank);
    REQUIRE(c, axis > 0, "axis is 0; it must not be the batch's");
    if (starts)
        at = value_add(c, at, value_along(c, starts, 0, rank));
    if (choice_attribute(c, "mode", "linear, circular"))
        at = value_binary_with(c, POLYOP_BINARY_MOD, at, (double)MAX(cache->shape.dims[axis], 1));
    give(c, 0,
         value_scatter_elements(c, cache, value_broadcast(c, at, update->shape), update, axis));
}

/* Each of the columns' elements knows its pixel of the padded image. */
static void columns_to_image(Context *c)
{
    Value *x = input_of_rank(c, 0, 3, 3);
    Shape image = shape_of_ints(c, required_ints(c, NULL, 1)),
          block = shape_of_ints(c, required_ints(c, NULL, 2)), padded = image;
    int rank = image.ndim, pads[2 * MAX_SPATIAL] = {0}, strides[] = {1, 1, 1},
        dilations[] = {1, 1, 1};
    if (rank < 1 || rank > MAX_SPATIAL || block.ndim != rank)
        UNSUPPORTED(c,
                    "the image is %s and a block %s; supported are 1 to %d axes, the same in both",
                    shape_text(&image).text, shape_text(&block).text, MAX_SPATIAL);
    int64_t taps = checked_count(c, &block);
    checked_count(c, &image);
    read_per_axis(c, "pads", 2 * rank, 0, pads);
    read_per_axis(c, "strides", rank, 1, strides);
    read_per_axis(c, "dilations", rank, 1, dilations);
    Value *pixel = value_scalar(c, TYPE_INT64, 0);
    Padding crop = {0};
    for (int i = 0; i < rank; i++) {
        padded.dims[i] += pads[i] + pads[rank + i];
        int64_t room = padded.dims[i] - (block.dims[i] - 1) * dilations[i] - 1;
        REQUIRE(c, room >= 0 && taps > 0, "a block of %s does not fit the image, %s",
                shape_text(&block).text, shape_text(&image).text);
        Value *within = value_along(c, value_times(c, value_range(c, block.dims[i]), dilations[i]),
                                    i, 2 * rank);
        Value *start =
            value_along(c, value_times(c, value_range(c, room / strides[i] + 1), strides[i]),
                        rank + i, 2 * rank);
        pixel = value_add(c, value_times(c, pixel, (double)padded.dims[i]),
                          value_add(c, within, start));
        crop.before[2 + i] = -pads[i];
        crop.after[2 + i] = -pads[rank + i];
    }
    int64_t channels = x->shape.dims[1] / taps, planes = x->shape.dims[0] * channels;
    Value *terms = value_move_axis(c, value_reshape(c, x, SHAPE(planes, value_count(pixel))), 0, 1);
    Value *y = value_filled(c, x->dtype, SHAPE(checked_count(c, &padded), planes), 0);
    y = value_scatter_rows(c, y, value_reshape(c, pixel, SHAPE(value_count(pixel))), terms,
                           POLYOP_BINARY_ADD);
    y = value_reshape(c, value_move_axis(c, y, 0, 1),
                      shape_with(c, shape_with(c, padded, 0, channels), 0, x->shape.dims[0]));
    give(c, 0, value_pad(c, y, &crop, "constant", 0));
}

const Handler scatter_handlers[] = {
    {"Col2Im", columns_to_image, "dilations, pads, strides", .variant = 0},
    {"Scatter", scatter_elements, "axis", .variant = 0},
    {"ScatterElements", scatter_elements, "axis, reduction", .check = check_scatter},
    {"ScatterND", scatter_nd, "reduction", .check = check_scatter},
    {"TensorScatter", update_cache, "axis, mode", .variant = 0},
    {0},
};
