#include "onnx/values/value.h"

#include "base/numbers.h"
#include "onnx/exec/plan.h"
#include "onnx/values/deferred.h"
#include "onnx/values/formula.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TEMPORARIES = 1 << 20
};

Order channels_last_order(int rank)
{
    Order order = NATURAL_ORDER;
    for (int i = 1; i < rank; i++)
        order.axes[i] = i + 1 < rank ? i + 1 : 1;
    return order;
}

Order transposed_order(int rank)
{
    Order order = NATURAL_ORDER;
    order.axes[rank - 2] = rank - 1;
    order.axes[rank - 1] = rank - 2;
    return order;
}

int position_in(Order order, int axis)
{
    int position = 0;
    while (position < POLYOP_MAX_DIMS - 1 && order.axes[position] != axis)
        position++;
    return position;
}

Value *value_retain(Value *value)
{
    if (value)
        value->references++;
    return value;
}

void value_release(Value *value)
{
    if (!value || --value->references > 0)
        return;
    for (int i = 0; i < value->item_count; i++)
        value_release(value->items[i]);
    value_release(value->twin);
    formula_release(value->formula);
    deferred_release(value->deferred);
    polyop_tensor_release(value->tensor);
    free(value->items);
    free(value->numbers);
    free(value->tall);
    free(value);
}

/* A packed copy is float32, which would undo what narrowing a weight has saved. */
static void allow_packing(Context *c, const Value *value)
{
    if (value->is_weight && value->tensor && !is_stored_as_half(value))
        check(c, polyop_tensor_allow_packing(value->tensor));
}

void value_make_weight(Context *c, Value *value)
{
    value->is_weight = value->is_lasting = true;
    deferred_place(c, value, TYPE_FLOAT32);
    allow_packing(c, value);
    for (int i = 0; i < value->item_count; i++)
        value_make_weight(c, value->items[i]);
}

static void *zeroed(Context *c, int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    if (!memory)
        fail(c, STATUS_ALLOC_FAILED, "out of host memory");
    return memory;
}

int64_t checked_count(Context *c, const Shape *shape)
{
    Error error;
    if (shape_validate(shape, &error))
        fail(c, error.status, "%s", error.text);
    return shape_count(shape);
}

void value_give_to_frame(Context *c, Value *value)
{
    value->is_temporary = true;
    value->next_temporary = c->temporaries;
    c->temporaries = value;
    c->temporary_count++;
}

Value *value_hold(Context *c, Value *value)
{
    if (!value->is_temporary)
        value_give_to_frame(c, value_retain(value));
    return value;
}

Value *value_create(Context *c, DataType dtype, Shape shape, Order order)
{
    shape.layout = LAYOUT_CHANNELS_FIRST;
    checked_count(c, &shape);
    if (c->temporary_count == MAX_TEMPORARIES)
        UNSUPPORTED(c, "it takes more than %d operations", MAX_TEMPORARIES);
    Value *value = zeroed(c, 0, sizeof *value);
    *value = (Value){dtype, shape, order, .references = 1};
    value_give_to_frame(c, value);
    return value;
}

void value_set_tall(Context *c, Value *value, const TallShape *shape)
{
    if (shape)
        *(value->tall = zeroed(c, 0, sizeof *shape)) = *shape;
}

Value *value_of(Context *c, Tensor tensor, DataType dtype, Order order)
{
    Shape stored = polyop_tensor_shape(tensor), shape = {.ndim = stored.ndim};
    for (int i = 0; i < stored.ndim; i++)
        shape.dims[order.axes[i]] = stored.dims[i];
    Value *value = value_create(c, dtype, shape, order);
    value->tensor = polyop_tensor_retain(tensor);
    return value;
}

Value *value_like(Context *c, Tensor tensor, const Value *like)
{
    return value_of(c, tensor, like->dtype, like->order);
}

Value *value_on_host(Context *c, DataType dtype, Shape shape)
{
    Value *value = value_create(c, dtype, shape, NATURAL_ORDER);
    value->numbers = zeroed(c, value_count(value), sizeof(Number));
    return value;
}

Value *value_scalar(Context *c, DataType dtype, double real)
{
    Value *value = value_on_host(c, dtype, (Shape){0});
    value->numbers[0] = number_from_real(dtype, real);
    return value;
}

static void load_numbers(Context *c, Value *value, DataType stored, const char *data)
{
    value->numbers = zeroed(c, value_count(value), sizeof(Number));
    for (int64_t i = 0; i < value_count(value); i++)
        value->numbers[i] = number_load(stored, data + (size_t)i * polyop_dtype_size(stored));
}

Value *value_from_data(Context *c, DataType dtype, Shape shape, const void *data)
{
    Value *value = value_create(c, dtype, shape, NATURAL_ORDER);
    if (value_count(value) <= HOST_ELEMENTS) {
        load_numbers(c, value, dtype, data);
        return value;
    }
    Tensor tensor = NULL;
    check(c, polyop_tensor_create(c->device, dtype, value->shape, data, &tensor));
    value->tensor = polyop_tensor_keep(tensor);
    return value;
}

Value *value_sequence(Context *c, Value *const *items, int count)
{
    Value *value = value_create(c, TYPE_FLOAT32, (Shape){0}, NATURAL_ORDER);
    value->items = zeroed(c, count, sizeof(Value *));
    for (; value->item_count < count; value->item_count++)
        value->items[value->item_count] = items ? value_retain(items[value->item_count]) : NULL;
    return value;
}

DataType stored_type(const Context *c, DataType dtype)
{
    return c->float16 && dtype == TYPE_FLOAT32 ? TYPE_FLOAT16 : dtype;
}

bool is_stored_as_half(const Value *value)
{
    DataType stored = value->formula ? value->formula->stored : polyop_tensor_dtype(value->tensor);
    return value->dtype == TYPE_FLOAT32 && stored == TYPE_FLOAT16;
}

static Tensor uploaded(Context *c, const Value *value, DataType stored)
{
    size_t size = polyop_dtype_size(stored);
    char *data = SCRATCH(c, char, (size_t)value_count(value) * size);
    for (int64_t i = 0; i < value_count(value); i++)
        number_store(stored, value->numbers[i], data + (size_t)i * size);
    Tensor tensor = NULL;
    check(c, polyop_tensor_create(c->device, stored, value->shape, data, &tensor));
    return tensor;
}

static void put_on_device(Context *c, Value *value)
{
    value_compute(c, value);
    if (value->tensor)
        return;
    bool was_paused = context_pause(c, c->is_paused || value->is_lasting);
    value->tensor =
        polyop_tensor_keep(value->deferred ? deferred_upload(c, value->deferred, TYPE_FLOAT32)
                                           : uploaded(c, value, stored_type(c, value->dtype)));
    context_pause(c, was_paused);
}

Value *value_view(Context *c, Value *value, Shape shape, Order order)
{
    if (!value->deferred)
        put_on_device(c, value);
    Value *view = value_create(c, value->dtype, shape, order);
    view->tensor = polyop_tensor_retain(value->tensor);
    view->deferred = deferred_retain(value->deferred);
    view->is_slice = value->is_slice;
    return view;
}

/* Axes of length 1 can be anywhere. */
bool value_lies_in(const Value *value, Order order)
{
    int previous = -1;
    for (int i = 0; i < value->shape.ndim; i++) {
        if (value->shape.dims[order.axes[i]] == 1)
            continue;
        int position = position_in(value->order, order.axes[i]);
        if (position < previous)
            return value_count(value) == 0;
        previous = position;
    }
    return true;
}

Order order_with_natural_end(const Value *value, int first)
{
    for (int i = first; i < value->shape.ndim; i++)
        if (value->order.axes[i] != i)
            return NATURAL_ORDER;
    return value->order;
}

static void close_gaps(Context *c, Value *value)
{
    Tensor dense = NULL;
    if (value->is_slice) {
        check(c, polyop_tensor_to_device(value->tensor, c->device, &dense));
        polyop_tensor_replace(&value->tensor, dense);
    }
    value->is_slice = false;
}

static Tensor view_in_order(Context *c, Value *value, int rank, Order order, Layout layout)
{
    close_gaps(c, value);
    Shape shape = {.ndim = rank, .layout = layout};
    for (int i = 0; i < rank; i++) {
        int own = order.axes[i] - (rank - value->shape.ndim);
        shape.dims[i] = own < 0 ? 1 : value->shape.dims[own];
    }
    Tensor view = NULL;
    check(c, polyop_tensor_reshape(value->tensor, shape, &view));
    return view;
}

/* A copy in that order. The view goes at once, so that the old memory can too. */
static Tensor permuted(Context *c, Value *value, Order order)
{
    int rank = value->shape.ndim, from[POLYOP_MAX_DIMS];
    for (int i = 0; i < rank; i++)
        from[i] = position_in(value->order, order.axes[i]);
    Tensor old = tensor_as_it_lies(c, value), moved = NULL;
    check(c, polyop_permute(old, from, rank, LAYOUT_CHANNELS_FIRST, &moved));
    polyop_tensor_release(old);
    return moved;
}

static void rearrange(Context *c, Value *value, Order order)
{
    put_on_device(c, value);
    if (value_lies_in(value, order))
        return;
    bool was_paused = context_pause(c, c->is_paused || value->is_lasting);
    polyop_tensor_replace(&value->tensor, permuted(c, value, order));
    value->order = order;
    deferred_release(value->deferred);
    value->deferred = NULL;
    allow_packing(c, value);
    context_pause(c, was_paused);
}

Tensor tensor_in_order(Context *c, Value *value, int rank, Order order)
{
    if (!value)
        return NULL;
    Order own = NATURAL_ORDER;
    for (int i = 0, added = rank - value->shape.ndim, kept = 0; i < rank; i++)
        if (order.axes[i] >= added)
            own.axes[kept++] = order.axes[i] - added;
    rearrange(c, value, own);
    return view_in_order(c, value, rank, order, LAYOUT_CHANNELS_FIRST);
}

Tensor tensor_with_gaps(Context *c, Value *value, Order order)
{
    Shape shape = {.ndim = value->shape.ndim};
    for (int i = 0; i < shape.ndim; i++)
        shape.dims[i] = value->shape.dims[order.axes[i]];
    Tensor view = NULL;
    if (value->is_slice && value_lies_in(value, order) &&
        polyop_tensor_reshape(value->tensor, shape, &view) == STATUS_SUCCESS)
        return view;
    return tensor_in_order(c, value, shape.ndim, order);
}

Tensor tensor_natural(Context *c, Value *value)
{
    return value ? tensor_in_order(c, value, value->shape.ndim, NATURAL_ORDER) : NULL;
}

Tensor tensor_flat(Context *c, Value *value)
{
    Tensor flat = NULL;
    if (value)
        check(c, polyop_tensor_reshape(tensor_natural(c, value), shape_vector(value_count(value)),
                                       &flat));
    return flat;
}

Tensor tensor_as_it_lies(Context *c, Value *value)
{
    put_on_device(c, value);
    return view_in_order(c, value, value->shape.ndim, value->order, LAYOUT_CHANNELS_FIRST);
}

Tensor tensor_channels_last(Context *c, Value *value)
{
    if (!value)
        return NULL;
    Order order = channels_last_order(value->shape.ndim);
    rearrange(c, value, order);
    return view_in_order(c, value, value->shape.ndim, order, LAYOUT_CHANNELS_LAST);
}

Tensor tensor_copy(Context *c, Value *value)
{
    if (value->numbers)
        return uploaded(c, value, value->dtype);
    if (!is_stored_as_half(value) && c->is_recorded && value_lies_in(value, NATURAL_ORDER)) {
        Tensor own = tensor_natural(c, value);
        if (c->library->plans->claim(own))
            return own;
    }
    if (!is_stored_as_half(value))
        return permuted(c, value, NATURAL_ORDER);
    Tensor copy = NULL;
    check(c, polyop_cast(tensor_natural(c, value), value->dtype, &copy));
    return copy;
}

Tensor tensor_for_layout(Context *c, Value *value)
{
    return value_lies_in(value, NATURAL_ORDER) ? tensor_natural(c, value)
                                               : tensor_channels_last(c, value);
}

Value *value_of_layout(Context *c, Tensor tensor, DataType dtype)
{
    Shape shape = polyop_tensor_shape(tensor);
    return value_of(c, tensor, dtype,
                    shape.layout == LAYOUT_CHANNELS_LAST ? channels_last_order(shape.ndim)
                                                         : NATURAL_ORDER);
}

const void *value_read(Context *c, Value *value)
{
    bool was_paused = context_pause(c, c->is_paused || value->is_lasting);
    Tensor tensor = tensor_natural(c, value);
    if (!c->is_paused && c->recording) {
        plan_cut(c);
        context_pause(c, true);
    }
    char *data = SCRATCH(c, char, polyop_tensor_bytes(tensor));
    check(c, polyop_tensor_read(tensor, data, polyop_tensor_bytes(tensor)));
    context_pause(c, was_paused);
    return data;
}

const Number *value_numbers(Context *c, Value *value)
{
    if (value->numbers)
        return value->numbers;
    REQUIRE(c, value_count(value) <= READABLE_ELEMENTS,
            "a setting has shape %s; it may have at most %d elements",
            shape_text(&value->shape).text, READABLE_ELEMENTS);
    const char *data = value_read(c, value);
    load_numbers(c, value, polyop_tensor_dtype(value->tensor), data);
    return value->numbers;
}

static Number only_number(Context *c, Value *value)
{
    REQUIRE(c, value_count(value) == 1, "an input has shape %s; it must be a single number",
            shape_text(&value->shape).text);
    return value_numbers(c, value)[0];
}

double value_real(Context *c, Value *value)
{
    return number_to_real(value->dtype, only_number(c, value));
}

int64_t value_whole(Context *c, Value *value)
{
    return number_cast(value->dtype, only_number(c, value), TYPE_INT64).whole;
}
