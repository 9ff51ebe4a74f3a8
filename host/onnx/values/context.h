/* One load or one run of a model.
 *
 * A failure does not return: it jumps out of context_try, which frees whatever was made meanwhile.
 * So code under it takes memory only as values, as tensors and from arenas. */
#ifndef POLYOP_ONNX_CONTEXT_H
#define POLYOP_ONNX_CONTEXT_H

#include "base/error.h"
#include "onnx/values/arena.h"
#include "private/model.h"

#include <setjmp.h>

typedef struct Value Value;
typedef struct Node Node;
typedef struct Slot Slot;
typedef struct Watch Watch;

/* How a load or a run lets its caller stop it. */
typedef struct {
    Observer observer;
    double drained_at;
    int64_t calls, calls_per_drain;
} Stopping;

typedef struct {
    const ModelInterface *library;
    PolyopDevice *device;
    int opset;
    bool float16;               /* the node at work stores float32 as float16 */
    Watch *watch;               /* in a run of a model that has such nodes; see watch.h */
    Arena *buffer;              /* in the load of one: working memory for deferred.h */
    bool fuses;                 /* the step at work leaves its values as formulas; see formula.h */
    bool slices_in_place;       /* the node at work gives its parts as views */
    PolyopRecording *recording; /* of the plan that is being made; see plan.h */
    const void *model;
    bool is_recorded, is_paused; /* in that or the caller's own; see context_pause */
    bool was_cut;
    bool is_rehearsal;       /* see lengths.h */
    bool is_malformed;       /* the node that failed would on any shapes and values */
    int64_t rounds;          /* of all the run's loops */
    const Slot *last_row_of; /* logits of which only the last token's are wanted; or NULL */
    Stopping *stopping;
    const Node *node; /* the one at work, which messages name; may be NULL */
    Arena scratch;    /* lasts until the node at work ends, or else context_try */

    Value *temporaries;
    int temporary_count;
    int open_frames;
    Error error;
    size_t cause_at; /* in its text, after the node's name */
    jmp_buf escape;
} Context;

/* Does the work as one batch, in a frame. */
Status context_try(Context *c, void (*work)(Context *c, void *argument), void *argument);

/* What outlasts a run, such as a weight in a new order, is made at once rather than recorded. Gives
 * what to pass to undo it. */
bool context_pause(Context *c, bool is_paused);

/* Does the work, and gives its failure rather than jumping further. It must begin no frame. */
Status context_catch(Context *c, void (*work)(Context *c), Error *failure);

/* The values and tensors that are made in a frame are released at its end. Frames nest. */
typedef struct {
    const Value *older;
} Frame;
Frame frame_begin(Context *c);
void frame_end(Context *c, Frame frame);
/* These spare a few values, any of which may be NULL. The first gives them to the enclosing frame.
 * The second, for a loop's rounds, gives them to the same frame begun anew. */
void frame_end_keeping(Context *c, Frame frame, Value *const *kept, int count);
void frame_restart(Context *c, Frame frame, Value *const *kept, int count);

_Noreturn void fail(Context *c, Status status, const char *format, ...) PRINTF_LIKE(3, 4);
#define REQUIRE(c, holds, ...) ((holds) ? (void)0 : fail(c, STATUS_INVALID_ARGUMENT, __VA_ARGS__))
#define REQUIRE_FORM(c, holds, ...)                                                                \
    ((holds) ? (void)0 : ((c)->is_malformed = true, fail(c, STATUS_INVALID_ARGUMENT, __VA_ARGS__)))
#define UNSUPPORTED(c, ...) fail(c, STATUS_NOT_SUPPORTED, __VA_ARGS__)

/* Passes on the failure of one of polyop's functions. It is also where a caller can stop us. */
void check(Context *c, Status status);

_Noreturn void fail_to_allocate(Context *c, const Arena *arena);
void *allocate(Context *c, Arena *arena, size_t count, size_t size);
#define ALLOCATE(c, arena, Type, count) ((Type *)allocate(c, arena, (size_t)(count), sizeof(Type)))
#define SCRATCH(c, Type, count) ALLOCATE(c, &(c)->scratch, Type, count)
const char *copy_text(Context *c, Arena *arena, const char *text);

#endif
