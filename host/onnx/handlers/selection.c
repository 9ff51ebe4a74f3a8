/* Operators whose result's shape depends on the elements, which the host must then wait for. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

/* The positions of the elements that are not 0, with all axes taken as one. */
static Value *positions_of(Context *c, Value *x)
{
    int64_t length = value_count(x);
    if (length == 0)
        return value_range(c, 0);
    Value *is_set = value_reshape(c, value_cast(c, x, TYPE_BOOL), SHAPE(length));
    Value *counts = value_running_sum(c, value_cast(c, is_set, TYPE_INT32), 0);
    int64_t count = value_whole(c, value_narrow(c, counts, 0, length - 1, 1));
    /* The others all go to a spare place at the start. */
    Value *places = value_where(c, is_set, counts, value_scalar(c, TYPE_INT32, 0));
    Value *found = value_scatter_elements(c, value_filled(c, TYPE_INT64, SHAPE(count + 1), 0),
                                          places, value_range(c, length), 0);
    return value_narrow(c, found, 0, 1, count);
}

static void non_zero(Context *c)
{
    Value *x = input(c, 0), *flat = value_unsqueeze(c, positions_of(c, x), 0);
    Shape shape = x->shape.ndim ? x->shape : SHAPE(1);
    if (shape.ndim == 1 || value_count(flat) == 0) {
        give(c, 0, value_broadcast(c, flat, SHAPE(shape.ndim, value_count(flat))));
        return;
    }
    int64_t strides[POLYOP_MAX_DIMS];
    shape_strides(&shape, strides);
    Value *quotients =
        value_div(c, flat, value_from_data(c, TYPE_INT64, SHAPE(shape.ndim, 1), strides));
    give(c, 0,
         value_binary(c, POLYOP_BINARY_FMOD, quotients,
                      value_from_data(c, TYPE_INT64, SHAPE(shape.ndim, 1), shape.dims)));
}

/* Without the attribute, x becomes a vector. */
static int axis_or_flat(Context *c, Value **x)
{
    if (!find_attribute(c->node, "axis"))
        *x = value_reshape(c, *x, SHAPE(value_count(*x)));
    return axis_attribute(c, 0, (*x)->shape.ndim);
}

static void compress(Context *c)
{
    Value *x = input(c, 0);
    int axis = axis_or_flat(c, &x);
    give(c, 0, value_gather(c, x, positions_of(c, input_of_rank(c, 1, 1, 1)), axis));
}

typedef struct {
    const char *data;
    DataType dtype;
    int64_t width;
} Table;

typedef struct {
    const Table *table;
    int64_t index;
} Row;

/* All NaNs are equal, and last. */
static int compare_rows(const Row *a, const Row *b)
{
    const Table *table = a->table;
    size_t size = polyop_dtype_size(table->dtype);
    for (int64_t i = 0; i < table->width; i++) {
        Number x =
            number_load(table->dtype, table->data + (size_t)(a->index * table->width + i) * size);
        Number y =
            number_load(table->dtype, table->data + (size_t)(b->index * table->width + i) * size);
        int order = is_floating(table->dtype)
                        ? (x.real > y.real) - (x.real < y.real) + !!isnan(x.real) - !!isnan(y.real)
                    : table->dtype == TYPE_UINT64 ? ((uint64_t)x.whole > (uint64_t)y.whole) -
                                                        ((uint64_t)x.whole < (uint64_t)y.whole)
                                                  : (x.whole > y.whole) - (x.whole < y.whole);
        if (order)
            return order;
    }
    return 0;
}

static int compare_stably(const void *first, const void *second)
{
    const Row *a = first, *b = second;
    int order = compare_rows(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void unique(Context *c)
{
    Value *x = input(c, 0);
    int axis = axis_or_flat(c, &x);
    int64_t length = x->shape.dims[axis], count = 0;
    Table table = {value_read(c, value_move_axis(c, x, axis, 0)), x->dtype,
                   value_count(x) / MAX(length, 1)};
    Row *rows = SCRATCH(c, Row, length);
    int64_t *leaders = SCRATCH(c, int64_t, length), *numbers = SCRATCH(c, int64_t, length);
    int64_t *firsts = SCRATCH(c, int64_t, length), *counts = SCRATCH(c, int64_t, length);
    for (int64_t i = 0; i < length; i++)
        rows[i] = (Row){&table, i};
    qsort(rows, (size_t)length, sizeof *rows, compare_stably);
    for (int64_t i = 0; i < length; i++)
        leaders[rows[i].index] = i > 0 && compare_rows(&rows[i - 1], &rows[i]) == 0
                                     ? leaders[rows[i - 1].index]
                                     : rows[i].index;
    bool is_sorted = int_attribute(c, "sorted", 1);
    for (int64_t i = 0; i < length; i++) {
        int64_t index = is_sorted ? rows[i].index : i;
        if (leaders[index] == index)
            firsts[count++] = index;
        numbers[index] = leaders[index] == index ? count - 1 : numbers[leaders[index]];
        counts[numbers[index]]++;
    }
    Value *indices = value_from_data(c, TYPE_INT64, SHAPE(count), firsts);
    give(c, 0, value_gather(c, x, indices, axis));
    give(c, 1, indices);
    give(c, 2, value_from_data(c, TYPE_INT64, SHAPE(length), numbers));
    give(c, 3, value_from_data(c, TYPE_INT64, SHAPE(count), counts));
}

const Handler selection_handlers[] = {
    {"Compress", compress, "axis", .variant = 0},
    {"NonZero", non_zero, "", .variant = 0},
    {"Unique", unique, "axis, sorted", .variant = 0},
    {0},
};
