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

/* Unique's input, on the host. A tensor's limit keeps its indices within 32 bits. */
typedef struct {
    const char *data;
    DataType dtype;
    int64_t length, width, element_bytes;
} Table;

/* The rows that are equal. */
typedef struct {
    const Table *table;
    int32_t first, count;
} Group;

/* Ordered as the elements are. All NaNs are equal, and last; so are both zeros, in their place. */
static uint64_t key_of(const Table *table, int64_t row, int64_t column)
{
    const uint64_t sign = (uint64_t)1 << 63;
    Number number = number_load(table->dtype,
                                table->data + (row * table->width + column) * table->element_bytes);
    uint64_t bits = (uint64_t)number.whole;
    if (!is_floating(table->dtype))
        return table->dtype == TYPE_UINT64 ? bits : bits ^ sign;
    return isnan(number.real) ? UINT64_MAX : number.real < 0 ? ~bits : bits | sign;
}

static int compare_rows(const Table *table, int64_t first, int64_t second)
{
    for (int64_t i = 0; i < table->width; i++) {
        uint64_t a = key_of(table, first, i), b = key_of(table, second, i);
        if (a != b)
            return a < b ? -1 : 1;
    }
    return 0;
}

static int compare_groups(const void *first, const void *second)
{
    const Group *a = first, *b = second;
    return compare_rows(a->table, a->first, b->first);
}

static uint32_t hash_row(const Table *table, int64_t row)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = 0;
    for (int64_t i = 0; i < table->width; i++) {
        hash = (hash ^ key_of(table, row, i)) * golden_ratio;
        hash = (hash ^ hash >> 32) * golden_ratio;
    }
    return (uint32_t)(hash >> 32);
}

/* In the order of their first rows. `numbers`, which may be NULL, gets each row's group. */
static Group *find_groups(Context *c, Value *rows, Table *table, int32_t *numbers, int32_t *count)
{
    int64_t row_bits = 8 * table->element_bytes * table->width;
    int64_t most = MIN(table->length, (int64_t)1 << MIN(row_bits, 32)), room = 2 * most + 1;
    Group *groups = SCRATCH(c, Group, most + 1); /* from 1, so that an empty place holds 0 */
    int32_t *places = SCRATCH(c, int32_t, room);
    table->data = value_read(c, rows); /* last, so that too many are refused at once */
    for (int32_t row = 0; row < table->length; row++) {
        int64_t at = (int64_t)(hash_row(table, row) * (uint64_t)room >> 32);
        while (places[at] && compare_rows(table, groups[places[at]].first, row) != 0)
            at = (at + 1) % room;
        if (!places[at])
            groups[places[at] = ++*count] = (Group){table, row, 0};
        groups[places[at]].count++;
        if (numbers)
            numbers[row] = places[at] - 1;
        if (row % 65536 == 0)
            check(c, STATUS_SUCCESS); /* where the caller can stop it */
    }
    return groups + 1;
}

static Value *indices_of(Context *c, const int32_t *indices, int64_t count)
{
    return value_cast(c, value_from_data(c, TYPE_INT32, SHAPE(count), indices), TYPE_INT64);
}

static void unique(Context *c)
{
    Value *x = input(c, 0);
    int axis = axis_or_flat(c, &x);
    int64_t length = x->shape.dims[axis];
    if (length > 0 && value_count(x) == 0) { /* empty rows are all alike, however many */
        give(c, 0, value_narrow(c, x, axis, 0, 1));
        give(c, 1, value_range(c, 1));
        give(c, 2, value_filled(c, TYPE_INT64, SHAPE(is_wanted(c, 2) ? length : 0), 0));
        give(c, 3, value_filled(c, TYPE_INT64, SHAPE(1), (double)length));
        return;
    }
    Table table = {NULL, x->dtype, length, value_count(x) / MAX(length, 1),
                   (int64_t)polyop_dtype_size(x->dtype)};
    int32_t *numbers = is_wanted(c, 2) ? SCRATCH(c, int32_t, length) : NULL, count = 0;
    Group *groups = find_groups(c, value_move_axis(c, x, axis, 0), &table, numbers, &count);
    if (int_attribute(c, "sorted", 1))
        qsort(groups, (size_t)count, sizeof *groups, compare_groups);
    int32_t *column = SCRATCH(c, int32_t, count);
    for (int32_t i = 0; i < count; i++)
        column[i] = groups[i].first;
    Value *firsts = indices_of(c, column, count);
    give(c, 0, value_gather(c, x, firsts, axis));
    give(c, 1, firsts);
    for (int32_t i = 0; i < count; i++)
        column[i] = groups[i].count;
    give(c, 3, indices_of(c, column, count));
    if (!numbers)
        return;
    for (int32_t i = 0; i < count; i++) /* where sorting has put each group */
        column[numbers[groups[i].first]] = i;
    for (int64_t row = 0; row < length; row++)
        numbers[row] = column[numbers[row]];
    give(c, 2, indices_of(c, numbers, length));
}

const Handler selection_handlers[] = {
    {"Compress", compress, "axis", .variant = 0},
    {"NonZero", non_zero, "", .variant = 0},
    {"Unique", unique, "axis, sorted", .variant = 0},
    {0},
};
