/* Recordings with ports: a model's plans, and the caller's functions. */
#include "core/replay/replay.h"

bool output_claim(Tensor tensor)
{
    Hold *hold = tensor->storage->holds;
    bool is_free = hold && hold->is_born && !hold->is_claimed && tensor->is_whole &&
                   tensor->storage->block->references == 1;
    if (is_free)
        hold->is_claimed = true;
    return is_free;
}

/* Shapes that come only once, as in a decoding loop, are not worth loading. Where memory is too
 * short for that, the next try is put off ever longer. */
Status plan_play(const char *function, Recording *plan, Tensor const *inputs, Tensor *outputs,
                 Observer *observer)
{
    Call call = call_begin(function);
    if (!call_on_device(&call, plan->device))
        return call_end(&call);
    Replay *replay = plan->replay;
    Error failure;
    if (!replay->is_loaded && replay->plays > replay->loose_until && replay_may_load(plan)) {
        if (replay_load(plan, &failure) && failure.status != STATUS_ALLOC_FAILED)
            call.error = failure;
        else if (!replay->is_loaded)
            replay->loose_until = 2 * replay->plays;
    }
    bool was_loaded = replay->is_loaded;
    if (call_ok(&call))
        replay_play(&call, plan, inputs, outputs, observer);
    bool lacks_room = was_loaded && call.error.status == STATUS_ALLOC_FAILED && call.enqueued == 0;
    if (lacks_room) { /* for the outputs; loose, it needs less */
        replay_unload(plan);
        replay->loose_until = 2 * replay->plays;
    }
    Status status = call_end(&call);
    return lacks_room ? plan_play(function, plan, inputs, outputs, observer) : status;
}
