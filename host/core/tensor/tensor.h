/* Tensor handles and the storage behind them. */
#ifndef POLYOP_CORE_TENSOR_TENSOR_H
#define POLYOP_CORE_TENSOR_TENSOR_H

#include "core/device/segment.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

#include <polyop/tensor.h>

typedef struct StoredNote StoredNote;
typedef struct Scope Scope;

/* What a tensor shares with its views. The device's lock guards it. */
typedef struct Storage {
    int references;
    uint64_t id;       /* never used twice, unlike an address */
    uint64_t version;  /* counts writes, for whatever is derived from the contents */
    Block *block;      /* NULL if empty. Snapshots share it, until a write moves to a new one */
    Segment *producer; /* the batch whose data checks it depends on */
    StoredNote *notes;
    Derived *derived;
    /* Whoever hangs those two on it says how they go. */
    void (*destroy_notes)(StoredNote *notes);
    void (*drop_derived)(PolyopDevice *device, struct Storage *storage);
    unsigned dropped_note_kinds;
    bool met_given_statistics; /* it was an operand of a norm that did not take its own */
    bool shared; /* the application knows the block and may write to it, so no snapshot shares it */
    bool read_only;
    bool allows_packing; /* see derived.h */
} Storage;

struct PolyopTensor {
    DataType dtype;
    Shape shape;
    int64_t count;
    PolyopDevice *device;
    Storage *storage;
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
Tensor tensor_allocate(PolyopDevice *device, DataType dtype, const Shape *shape, Error *error);
/* Takes over the reference to block, which is NULL for an empty tensor. */
Tensor tensor_in_block(PolyopDevice *device, Block *block, DataType dtype, const Shape *shape,
                       Error *error);
Tensor tensor_view(Tensor tensor, const Shape *shape, Error *error);
/* The contents as they are now, whatever is written to the tensor later. Nothing is copied. */
Tensor tensor_snapshot(Tensor tensor, Error *error);

/* Drops a reference without regard to scopes. */
void tensor_unreference(Tensor tensor);

/* tensor may be NULL. */
Span span_of(Tensor tensor);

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
    return pointer ? *pointer : NULL;
}

#endif
