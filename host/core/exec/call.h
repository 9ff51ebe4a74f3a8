/* One public call, from its first argument check to the handing over of its results.
 *
 * The first failure sticks, and everything here does nothing after it, so an operator is straight
 * code with no clean-up: it checks, tests call_ok before it relies on what it checked, allocates,
 * launches and returns call_end. That waits unless a batch is open, frees the scratch memory, and
 * either gives the caller every output or releases them all. */
#ifndef POLYOP_CORE_EXEC_CALL_H
#define POLYOP_CORE_EXEC_CALL_H

#include "core/exec/trace.h"
#include "core/tensor/tensor.h"

/* Memory of the caller's own that scratch is taken from, in place of the pool. A call that is only
 * measuring enqueues nothing, and finds how much a real one needs. */
typedef struct {
    BufferRange range;
    bool measuring;
    size_t used, peak;
} Workspace;

enum {
    CALL_REMEMBERED_INPUTS = 4
};

typedef struct {
    const char *function;
    Error error;
    PolyopDevice *device; /* locked from the first input to call_end */
    bool batched;
    Recording *recording; /* if the call is recorded; it then counts as batched */
    Segment *segment;     /* the batch's; outside one, made only for data rules */
    bool is_at_risk;      /* it checks data, or takes a result of an unfinished call that does */
    uint64_t serial;      /* among its device's */
    int64_t enqueued;     /* how often call_will_enqueue has agreed */
    bool has_launched;
    bool reads_shared; /* a buffer that the application may have wrapped twice */
    uint64_t operand_bytes;
    Tensor inputs[CALL_REMEMBERED_INPUTS];
    int input_count;
    bool keeps_state; /* its successors are mere copies */
    bool has_derived; /* data that is kept with an input */
    Tensor outputs;
    struct Target *targets; /* these two are operands.h's */
    struct DenseCopy *copies;
    Block *scratch;
    Workspace *workspace; /* usually NULL */
    bool detached;        /* call_end starts the work without waiting for it */
    StoredNote *notes;
    bool is_quiet; /* it is part of a rehearsal, and is not logged */
    Trace *trace;  /* NULL unless calls are logged */
} Call;

static inline Call call_begin(const char *function)
{
    return (Call){.function = function};
}

Status call_end(Call *call);

/* For a call that has let the lock go, during which another thread may have settled its segment. */
void call_join_segment(Call *call);

/* A whole call that only waits for the device, even in a batch. */
Status finish_as(const char *function, PolyopDevice *device);

static inline bool call_ok(const Call *call)
{
    return call->error.status == STATUS_SUCCESS;
}

/* The message names the value and the rule; the function's name is added. Returns false. */
bool call_fail(Call *call, Status status, const char *format, ...) PRINTF_LIKE(3, 4);

/* These return call_ok. The first one puts the call on its device, where all others must be. */
bool call_on_device(Call *call, PolyopDevice *device);
bool call_input(Call *call, const char *name, Tensor tensor, TypeSet allowed);
bool call_optional_input(Call *call, const char *name, Tensor tensor, TypeSet allowed);
/* For an operator that reads views where they lie: it must use operand_in_place, not span_of, or
 * else have call_make_dense do what call_input would have. */
bool call_view_input(Call *call, const char *name, Tensor tensor, TypeSet allowed);
void call_make_dense(Call *call, Tensor tensor);
bool check_dtype(Call *call, const char *name, DataType dtype, TypeSet allowed);
/* For the argument `dtype` of a function that makes a tensor of any type. */
bool check_is_dtype(Call *call, DataType dtype);

/* A new tensor for *destination, or what stands for the one that polyop_into gave. If it is NULL,
 * the first fails and the others give nothing. */
Span call_output(Call *call, const char *name, Tensor *destination, DataType dtype, Shape shape);
Span call_optional_output(Call *call, Tensor *destination, DataType dtype, Shape shape);
Tensor call_output_tensor(Call *call, Tensor *destination, DataType dtype, Shape shape);

/* A bad output must harm no other, so all are taken before the first is written. Or else they are
 * reserved by then, which checks a given one, and taken later; but not as a successor. */
void call_reserve_output(Call *call, Tensor *destination, DataType dtype, Shape shape);

/* For an operator that writes some views where they lie. It keeps the pointer to the shape. */
typedef struct {
    bool (*takes)(Tensor view); /* NULL: any */
    /* Each element is written after all that is in its place is read, by an operator of at most
     * CALL_REMEMBERED_INPUTS inputs. */
    bool is_elementwise;
} ViewWriter;
Operand call_view_output(Call *call, const char *name, Tensor *destination, DataType dtype,
                         const Shape *shape, ViewWriter writer);

/* The tensor that the caller will find at destination, or NULL. */
Tensor call_output_at(const Call *call, const Tensor *destination);

/* Makes a tensor that the call already has, such as a view, an output. It takes the reference. */
void call_hand_over(Call *call, Tensor *destination, Tensor tensor);

bool call_needs_output(Call *call, const char *name, const void *destination);

/* Lasting state, such as a weight, outlives a batch that fails. So these two results are not
 * poisoned with it, and their kernel includes lib/spared.inc and is given call_fault_record.
 *
 * The first prepares an input to be changed in place. Spans taken from it earlier are no longer its
 * own. The second is an optional output that takes the place of `old`, which may be NULL. */
Span call_modify(Call *call, Tensor tensor);
Span call_successor(Call *call, Tensor *destination, Tensor old, DataType dtype, Shape shape);
Span call_fault_record(Call *call);

/* As in w -= rate * gradient: what the batch has read of an earlier one's is replaced by what bad
 * data may have spoiled. Then it must keep its last good values, as under an optimizer. */
bool call_updates_state(const Call *call, Tensor tensor);

/* Prepares a view to be overwritten where it lies. The caller sees to it that what it reads is
 * elsewhere, and then calls call_share_fate. */
Operand call_overwrite(Call *call, const char *name, Tensor tensor);

/* Fixes where a tensor is, for an application that will use its buffer. */
Span call_share(Call *call, Tensor tensor);

/* The contents as they are now, whatever is written later; one reference, or NULL. */
Tensor call_snapshot(Call *call, Tensor tensor);

/* Has a tensor be poisoned if `source` is; part of a storage stays so if it was. NULL never is. */
void call_share_fate(Call *call, Tensor tensor, Tensor source);

/* A tensor or a block of the call's own making, with one reference; or NULL. */
Tensor call_new_tensor(Call *call, DataType dtype, const Shape *shape);
Block *call_new_block(Call *call, uint64_t bytes);
/* Leaves a tensor's block to the snapshots that share it. */
void call_take_own_block(Call *call, Tensor tensor, bool keep_contents);

/* Fails a call that is being recorded; `reason` follows "it cannot be recorded, as". Returns
 * call_ok. */
bool call_outside_recording(Call *call, const char *reason);

/* Uninitialised memory until the call ends, or until it is rewound to an earlier mark. */
typedef struct {
    const Block *block;
    size_t workspace_used;
} ScratchMark;
Span call_scratch(Call *call, DataType dtype, int64_t count);
void call_rewind_scratch(Call *call, ScratchMark mark);
/* Has a reference to a block last as scratch memory does. */
void call_keep_as_scratch(Call *call, Block *block);

static inline ScratchMark call_mark_scratch(const Call *call)
{
    return (ScratchMark){call->scratch, call->workspace ? call->workspace->used : 0};
}

/* For polyop_kernel_stats. */
void call_count_multiply_adds(Call *call, double count);
uint64_t *call_multiply_adds(const Call *call);

/* Whether work may go to the device now; if so, call_end will see it through. */
bool call_will_enqueue(Call *call);

/* The driver's own transfers. Host data has been copied when call_upload returns. */
void call_upload(Call *call, Span to, const void *data);
void call_copy(Call *call, Span to, Span from);
void call_zero(Call *call, Span span);

/* What a kernel that includes lib/fault.inc needs to report a value of `operand` that breaks a
 * rule: pass FAULT_ARGUMENTS(check) among its arguments. The call, or its batch, then fails with
 * INVALID_ARGUMENT. */
typedef struct {
    Span record;
    uint32_t rule;
} DataCheck;
#define FAULT_ARGUMENTS(check) .fault = (check).record, .fault_rule = (check).rule
DataCheck call_check_data(Call *call, const char *operand, DataType dtype, const char *rule, ...)
    PRINTF_LIKE(4, 5);

#endif
