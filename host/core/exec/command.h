/* The one way by which a call's work reaches the device, or the recording that is being made. */
#ifndef POLYOP_CORE_EXEC_COMMAND_H
#define POLYOP_CORE_EXEC_COMMAND_H

#include "core/exec/call.h"

/* A backend's command, with what the core knows of it. */
typedef struct {
    Command command;
    CachedKernel *kernel;
    uint32_t used, written; /* bit i stands for range i */
    double cost;            /* in bytes moved; multiply-adds are reckoned as such */
} Task;

/* Only once call_will_enqueue has agreed. */
void call_enqueue(Call *call, const Task *task);
/* The same past any recording. */
Status task_run(PolyopDevice *device, const Task *task, Error *error);
Task task_copy(BufferRange to, BufferRange from);

/* What a submission may cost before a watchdog takes it for a hang. */
double submission_budget(const PolyopDevice *device);
/* Comes before work of that cost, and submits what is enqueued if both would be too much. */
Status submission_make_room(PolyopDevice *device, double cost, Error *error);

#endif
