/* What becomes of a recording once it has ended.
 *
 * It can be played in two ways. Loose, each buffer is taken from the pool for just the tasks that
 * use it, as eager calls would do. Loaded, all have their places in an arena, and the tasks have
 * been handed to the backend as sequences. A model's plan is a recording with ports, which are
 * other tensors at each run; it is loose at first, and again when memory runs short.
 *
 * All here needs the device's lock. */
#ifndef POLYOP_CORE_REPLAY_REPLAY_H
#define POLYOP_CORE_REPLAY_REPLAY_H

#include "base/observer.h"
#include "base/plan_ends.h"
#include "core/exec/recording.h"

typedef struct {
    int buffer; /* -1 if it is empty or absent */
    DataType dtype;
    Shape shape;
    BufferRange place; /* in this run */
} Port;

/* A sequence, or else one task that is enqueued by itself. */
typedef struct {
    BackendSequence *sequence;
    int task;
    int launches;
    double cost;
} Piece;

typedef struct Replay {
    const void *model; /* whose plan it is; or NULL. Its plans take turns, and share an arena */
    Port *ports;       /* the inputs, then the outputs */
    int input_count, port_count;
    int *fillers; /* the tasks that fill constant and derived buffers */
    int filler_count;
    Block *varying;
    unsigned char *varying_values;

    bool is_loaded, is_playing;
    int64_t plays, loose_until;
    Block **arena; /* a block for each region of the layout */
    int region_count;
    Block *constants; /* and long parameters */
    Piece *pieces;
    int piece_count;
    Recording *next_plan; /* among the device's loaded ones */

    int64_t step_offset, plays_at_offset, seed_offset;
    double rate_scale;
} Replay;

/* end.c. The first may let the lock go; ends is NULL but for a plan. The second is for a recording
 * that will not be played. */
Status recording_end(Recording *recording, const PlanEnds *ends, Observer *observer, Error *error);
void recording_give_up(Recording *recording);
/* Takes the lock. */
void recording_destroy(Recording *recording);

/* results.c. The first gives memory to those that the caller still has. */
Status place_results(Recording *recording, Error *error);
/* If it will not be played, successors get the old contents, and the others none. */
void revert_successors(Recording *recording);
void orphan_results(Recording *recording);
/* Fails a replay that would silently make no progress. */
void check_restarts(Call *call, const Recording *recording);

/* load.c. A device that checks every block by itself never loads. */
bool replay_may_load(const Recording *recording);
Status replay_load(Recording *recording, Error *error);
void replay_unload(Recording *recording);
/* The most that one piece costs. */
double piece_budget(const PolyopDevice *device);

/* play.c. The arrays are a plan's, and the observer may be NULL. */
void replay_play(Call *call, Recording *recording, Tensor const *inputs, Tensor *outputs,
                 Observer *observer);

/* ports.c. The first is as `claim` in private/plan.h. The second is a call, and takes the lock. */
bool output_claim(Tensor tensor);
Status plan_play(const char *function, Recording *plan, Tensor const *inputs, Tensor *outputs,
                 Observer *observer);

/* A task with its stand-ins replaced by where the buffers are now. */
Task task_in_place(const Recording *recording, const Task *task);

/* NULL if the range is real. */
static inline Buffer *buffer_of(const Recording *recording, BufferRange range)
{
    return is_stand_in(range) ? &recording->buffers[stand_in_number(range)] : NULL;
}

#define FOR_EACH_RANGE(range, task)                                                                \
    for (BufferRange *range = (task).command.ranges; /* NOLINT(bugprone-macro-parentheses) */      \
         (range) < (task).command.ranges + (task).command.range_count; (range)++)

#endif
