/* A recording, and how calls add to it. core/replay ends it and replays it.
 *
 * A recorded call checks and plans as any other does, but its tasks are kept instead of run, and
 * the memory that it asks for is only stood in for (see is_stand_in). So operators know nothing of
 * it, and kernels and memory are found later, when all that is needed is known. The device's lock
 * guards it all. */
#ifndef POLYOP_CORE_EXEC_RECORDING_H
#define POLYOP_CORE_EXEC_RECORDING_H

#include "core/exec/command.h"

/* A storage that the recording reads or writes. */
struct Hold {
    Recording *recording;
    Storage *storage; /* NULL once the recording has no more to do with it */
    Hold *next, *next_of_storage;
    bool is_born; /* of a recorded call; then no reference is held until the recording ends */
    bool is_read; /* what it holds before a replay matters */
    bool is_written, is_replaced; /* the second if all of it is, before any is read */
    bool is_at_risk;              /* it comes from a call that checks data */
    bool is_state;                /* it outlives a failure; see call_modify */
    bool is_claimed;              /* as a plan's output */
    bool may_go;                  /* releasing it while recording is no mistake */
    StoredNote *notes;            /* that each replay leaves on it */

    /* Of a successor; see call_successor. All but `ancestor` are for ending the recording. */
    Hold *parent, *ancestor;   /* whose it is, and the first of that line */
    int64_t ancestor_offset;   /* of the view that the line began with */
    bool is_changed;           /* and not just copied along the line */
    bool is_unlike_ancestor;   /* in size or type, so that it cannot take its place */
    Hold *heir;                /* of an ancestor: the successor that stands for it in the end */
    bool restarts;             /* the ancestor stayed, so each replay begins there again */
    uint64_t ancestor_version; /* then: at the last replay */
};

/* What a stand-in is for. */
typedef struct {
    uint64_t bytes;
    Hold *source; /* if it is derived from a tensor; see derived.h */
    uint64_t key;

    /* Once the recording has ended: */
    int first, last;                 /* the tasks that use it; first is -1 if none does */
    bool is_constant;                /* the same at every replay */
    bool was_read, is_worth_keeping; /* on the way to finding that out */
    bool is_port;                    /* an input or output of a plan */
    int port;                        /* the one that it is, or lies in; or -1 */
    uint64_t port_offset;
    BufferRange place; /* for now */
    Block *block;      /* of its own, if it has one */
    bool needs_filling;
} Buffer;

typedef struct {
    Task task; /* with a copy of its data */
    int fills; /* the buffer that it only fills, if that is constant or derived; or -1 */
} RecordedTask;

/* What a replay changes. */
typedef struct {
    double steps; /* since those that were recorded */
    int64_t seed_offset;
    double rate_scale;
} Variation;

enum {
    VARYING_STATE_BYTES = 64,
    VARYING_BYTES = 32
};
/* Writes up to VARYING_BYTES of a kernel's values for one replay. */
typedef void (*Vary)(const void *state, const Variation *variation, void *values);

typedef struct {
    Vary vary;
    const Hold *stepped; /* these two tell whose steps an optimizer counts; or NULL */
    int64_t stepped_offset;
    int steps_per_replay; /* on it, once the recording has ended */
    _Alignas(double) unsigned char state[VARYING_STATE_BYTES];
} Varying;

struct PolyopRecording {
    PolyopDevice *device;
    bool is_open, is_paused, is_ending;
    bool is_rehearsal;
    bool is_released;   /* by another thread, while it was open */
    int models_running; /* in it */
    Recording *next_open;
    Error failure;    /* of a call that had begun its work */
    Segment *segment; /* for its rules and its fault record; it is never settled */
    RecordedTask *tasks;
    Buffer *buffers;
    Varying *varying;
    int task_count, buffer_count, varying_count;
    int varying_buffer;
    Hold *holds;
    uint64_t multiply_adds, operand_bytes;
    struct Replay *replay; /* core/replay's */
};

/* The calling thread's on this device, paused or not; or NULL. */
Recording *recording_of_thread(const PolyopDevice *device);
/* Makes it the calling thread's, or no longer so. `abandon` is for one that is open when its thread
 * ends. */
void recording_enter(Recording *recording, void (*abandon)(Recording *recording));
void recording_leave(Recording *recording);

Status recording_add_task(Recording *recording, const Task *task, Error *error);
/* The buffer's number, or -1 and an error. */
int recording_add_buffer(Recording *recording, uint64_t bytes, Error *error);

Hold *hold_find(const Recording *recording, const Storage *storage);
void hold_drop(Hold *hold);

/* These do nothing in a call that is not recorded, and give NULL there or on failure. */
Hold *call_hold(Call *call, Tensor tensor);
Hold *call_hold_new(Call *call, Tensor tensor);

/* For a value that a kernel is otherwise given as a parameter. In a recording, it reads it at
 * `offset` bytes into `range` instead. stepped is the tensor whose optimizer steps count, or NULL.
 */
typedef struct {
    BufferRange range; /* empty outside a recording */
    uint32_t offset;
} VaryingPlace;
VaryingPlace call_vary(Call *call, Vary vary, const void *state, size_t state_bytes,
                       Tensor stepped);

#endif
