/* Tensor handles and the storage behind them. */
#ifndef POLYOP_CORE_TENSOR_TENSOR_H
#define POLYOP_CORE_TENSOR_TENSOR_H

#include "core/device/segment.h"
#include "core/tensor/dtype.h"
#include "core/tensor/given.h"
#include "core/tensor/placement.h"

#include <polyop/tensor.h>

typedef struct StoredNote StoredNote;
typedef struct Scope Scope;
typedef struct Hold Hold;

/* What a tensor shares with its views. The device's lock guards it. */
typedef struct Storage {
    int references;
    uint64_t id;       /* never used twice, unlike an address */
    uint64_t version;  /* counts writes, for whatever is derived from the contents */
    Block *block;      /* NULL if empty. Snapshots share it, until a write moves to a new one */
    Segment *producer; /* the batch whose data checks it depends on */
    int64_t count;
    DataType dtype;  /* of those elements; a view may have another */
    uint64_t origin; /* of a snapshot that is a copy: equal for equal contents, or else 0 */
    uint64_t last_reader, last_writer; /* the serial numbers of calls */
    uint64_t replaced_at;              /* likewise: the last to compute all of it anew */
    StoredNote *notes;
    Derived *derived;
    Hold *holds; /* of the recordings that use it, for which its block stays where it is */
                 /* Whoever hangs those three on it says how they go. */
    void (*destroy_notes)(StoredNote *notes);
    void (*drop_derived)(PolyopDevice *device, struct Storage *storage);
    void (*forget_hold)(Hold *hold);
    unsigned dropped_note_kinds;
    bool met_given_statistics; /* it was an operand of a norm that did not take its own */
    bool shared; /* the application knows the block and may write to it, so no snapshot shares it */
    bool read_only;
    bool is_void;        /* a result of a recording that has not been replayed */
    bool allows_packing; /* see derived.h */
} Storage;

struct PolyopTensor {
    DataType dtype;
    Shape shape;
    int64_t count;
    PolyopDevice *device;
    Storage *storage;
    Placement place;
    bool is_dense; /* see placement_is_dense */
    bool is_whole; /* dense, and all of its storage. An empty tensor always is */
    Block *copy;   /* dense, for the call that holds the lock; see core/exec/operands.h */
    atomic_int references;

    _Atomic(Scope *) scope; /* it holds one of the references */
    Tensor previous_in_scope, next_in_scope;

    Tensor *destination; /* where the call that is making it will put it */
    Tensor next_output;
    bool is_computed; /* by that call, from all of its inputs */
};

/* Typed device memory, as kernels take it. All zeros stands for an absent or empty tensor. */
typedef struct {
    _Alignas(double) BufferRange range; /* so that no padding follows it among kernel arguments */
    DataType dtype;
} Span;

/* These need the device's lock. They give one reference, or NULL and an error. */
/* Takes over the reference to block, which is NULL for an empty tensor. */
Tensor tensor_in_block(PolyopDevice *device, Block *block, DataType dtype, const Shape *shape,
                       Error *error);
/* The placement lies inside the storage. */
Tensor tensor_view(Tensor tensor, const Shape *shape, const Placement *place, Error *error);
Tensor tensor_view_as(Tensor tensor, DataType dtype, const Shape *shape, const Placement *place,
                      Error *error);
/* A whole tensor as it is now, whatever is written to it later. Nothing is copied. */
Tensor tensor_snapshot(Tensor tensor, Error *error);

static inline int64_t storage_bytes(const Storage *storage)
{
    return storage->count * (int64_t)polyop_dtype_size(storage->dtype);
}

static inline int64_t storage_count_as(const Storage *storage, DataType dtype)
{
    return storage_bytes(storage) / (int64_t)polyop_dtype_size(dtype);
}

/* Drops a reference without regard to scopes. */
void tensor_unreference(Tensor tensor);
/* Needs the device's lock. */
void storage_release(PolyopDevice *device, Storage *storage);

/* The elements in order: of a dense tensor, or of the copy that call_input made. NULL is absent. */
Span span_of(Tensor tensor);

/* Whether a kernel can take span_of(tensor) with no copy. */
bool tensor_is_bindable(Tensor tensor);
/* Views of one storage in different types are taken to. */
bool tensors_overlap(Tensor a, Tensor b);
/* Whether they are the same elements, in the same places. */
bool tensors_coincide(Tensor a, Tensor b);

/* Memory and the shape that it has. It is dense unless it has a placement. */
typedef struct {
    Span span;
    const Shape *shape;
    bool is_placed;
    Placement place;
} Operand;

static inline Operand operand_of(Tensor tensor)
{
    return (Operand){span_of(tensor), .shape = &tensor->shape};
}

/* A view where it lies. The span is as little as can be bound, and the offset counts from there. */
Operand operand_in_place(Tensor tensor);
Operand operand_in_span(Span span, const Shape *shape, Placement place);

static inline Placement operand_placement(const Operand *operand)
{
    return operand->is_placed ? operand->place : placement_dense(operand->shape);
}

static inline Span span_in_block(const Block *block, DataType dtype, size_t bytes)
{
    return (Span){{block->range.buffer, block->range.offset, bytes}, dtype};
}

static inline int64_t span_count(Span span)
{
    return (int64_t)(span.range.bytes / polyop_dtype_size(span.dtype));
}

static inline bool span_present(Span span)
{
    return span.range.bytes > 0;
}

/* The tensor behind one of the standard's optional `const Tensor *` arguments. */
static inline Tensor optional_tensor(const Tensor *pointer)
{
    return is_given(pointer) ? given_tensor(pointer) : pointer ? *pointer : NULL;
}

#endif
