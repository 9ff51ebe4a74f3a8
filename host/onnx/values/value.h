/* What flows along a graph's edges: a tensor as ONNX sees it.
 *
 * Its axes may lie in memory in any order. So a Transpose costs nothing, a network of convolutions
 * stays channels-last, and data moves only when an operator needs another order. A small value that
 * is known on the host, such as a shape, has `numbers`, and gets a tensor only if a kernel reads
 * it.
 */
#ifndef POLYOP_ONNX_VALUE_H
#define POLYOP_ONNX_VALUE_H

#include "core/tensor/shape.h"
#include "onnx/values/context.h"
#include "onnx/values/number.h"

enum {
    HOST_ELEMENTS = 64,      /* the most that the host computes with */
    READABLE_ELEMENTS = 4096 /* the most that are read back, as an operator's settings */
};

/* The axis at each position in memory, outermost first. */
typedef struct {
    int axes[POLYOP_MAX_DIMS];
} Order;

#define NATURAL_ORDER ((Order){{0, 1, 2, 3, 4, 5, 6, 7}})
Order channels_last_order(int rank);
Order transposed_order(int rank); /* the last two axes exchanged */
int position_in(Order order, int axis);

typedef struct Deferred Deferred;
typedef struct Formula Formula;

enum {
    MAX_TALL_DIMS = 32
};

/* Dimensions of which there may be more than a Shape holds; see handlers/tall.c. */
typedef struct {
    int count;
    int64_t at[MAX_TALL_DIMS];
} TallShape;

struct Value {
    DataType dtype;
    Shape shape;
    Order order;
    Tensor tensor;   /* or NULL. Only its elements count, not its own shape */
    Number *numbers; /* in natural order; or NULL */
    Value **items;   /* for a sequence, which has none of the above */
    int item_count;
    Deferred *deferred; /* during a load, its elements if they are not on the device yet */
    Formula *formula;   /* if it is yet to be computed; it then has no tensor */
    Value *twin;        /* float32 in its other precision, once a node has needed that */

    TallShape *tall;   /* if it has too many axes for `shape`, which is then a vector's */
    bool is_absent;    /* an optional with no element */
    bool is_cache;     /* attention may write into it */
    bool is_slice;     /* its tensor is a view with gaps, until a reader needs it dense */
    bool is_weight;    /* it is the same in every run */
    bool is_lasting;   /* and is kept for the next */
    bool is_temporary; /* a frame has one of the references */
    int references;
    Value *next_temporary;
};

/* New values belong to the frame, and are kept beyond it by a reference. Both ignore NULL. */
Value *value_retain(Value *value);
void value_release(Value *value);

/* The frame takes over a reference. */
void value_give_to_frame(Context *c, Value *value);
/* Has it last at least as the frame does, and gives it back. */
Value *value_hold(Context *c, Value *value);

/* It has no elements yet. */
Value *value_create(Context *c, DataType dtype, Shape shape, Order order);

/* For a constant, once the load is done with it. */
void value_make_weight(Context *c, Value *value);

/* The tensor's dimensions are taken to be in that order; for value_like, in `like`'s. */
Value *value_of(Context *c, Tensor tensor, DataType dtype, Order order);
Value *value_like(Context *c, Tensor tensor, const Value *like);

/* Its numbers are zero, for the caller to fill. */
Value *value_on_host(Context *c, DataType dtype, Shape shape);
Value *value_scalar(Context *c, DataType dtype, double real);
Value *value_from_data(Context *c, DataType dtype, Shape shape, const void *data);
/* With NULL, the items are for the caller to set, each with a reference. */
Value *value_sequence(Context *c, Value *const *items, int count);

/* The same elements, which are taken to lie in that order. `numbers` is not carried over. */
Value *value_view(Context *c, Value *value, Shape shape, Order order);

/* Gives it a copy of those dimensions; NULL is ignored. */
void value_set_tall(Context *c, Value *value, const TallShape *shape);

/* Fails unless a tensor can have that shape. */
int64_t checked_count(Context *c, const Shape *shape);

static inline int64_t value_count(const Value *value)
{
    return shape_count(&value->shape);
}

static inline bool is_on_host(const Value *value)
{
    return value->numbers && value_count(value) <= HOST_ELEMENTS;
}

static inline bool is_one_host_number(const Value *value)
{
    return value->numbers && value_count(value) == 1;
}

bool value_lies_in(const Value *value, Order order);
/* Its own order if that leaves the axes from `first` on in their places, or else the natural one.
 */
Order order_with_natural_end(const Value *value, int first);
DataType stored_type(const Context *c, DataType dtype);

bool is_stored_as_half(const Value *value);

/* The elements as a tensor, which lasts as the frame does; NULL for NULL. A value that has to be
 * moved stays so, and a weight is therefore moved once. `rank` may be above the value's own, which
 * then gains leading axes of length 1. */
Tensor tensor_in_order(Context *c, Value *value, int rank, Order order);
/* The same at its own rank, for an operator that reads a slice where it lies. */
Tensor tensor_with_gaps(Context *c, Value *value, Order order);
Tensor tensor_natural(Context *c, Value *value);
Tensor tensor_flat(Context *c, Value *value);
Tensor tensor_as_it_lies(Context *c, Value *value);
Tensor tensor_channels_last(Context *c, Value *value);

/* A tensor that shares its memory with no weight, input or other such copy; in natural order, and
 * of the type that the model sees. */
Tensor tensor_copy(Context *c, Value *value);

/* For operators that take either layout, and tell them apart by the tensor's own. */
Tensor tensor_for_layout(Context *c, Value *value);
Value *value_of_layout(Context *c, Tensor tensor, DataType dtype);

/* Unless they are on the host already, these wait for the device. */
const Number *value_numbers(Context *c, Value *value);
/* A copy of the elements in natural order, of any number, until context_try returns. */
const void *value_read(Context *c, Value *value);
double value_real(Context *c, Value *value);
int64_t value_whole(Context *c, Value *value);

#endif
