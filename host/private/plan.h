/* A model's plans: recordings whose inputs and outputs are other tensors at each run. They begin
 * and are released as any recording is. */
#ifndef POLYOP_PRIVATE_PLAN_H
#define POLYOP_PRIVATE_PLAN_H

#include "base/observer.h"
#include "base/plan_ends.h"

#include <polyop/recording.h>

typedef struct {
    /* Tells the thread's recording on the device that a model's run begins or ends; false if there
     * is none. */
    bool (*note_run)(PolyopDevice *device, bool begins);
    /* Has calls do their work at once, for what outlasts the recording; or no longer. */
    void (*pause)(PolyopDevice *device, bool is_paused);
    /* Whether the tensor can be an output as it is: all of a recorded call's result, and no other
     * output. */
    bool (*claim)(Tensor tensor);
    /* Whether a plan can be given it as it is. */
    bool (*is_bindable)(Tensor tensor);
    /* Whether a plan that is recorded with these would take them for one. */
    bool (*share_memory)(Tensor a, Tensor b);
    Status (*end)(const char *function, PolyopRecording *plan, const PlanEnds *ends,
                  Observer *observer);
    Status (*play)(const char *function, PolyopRecording *plan, Tensor const *inputs,
                   Tensor *outputs, Observer *observer);

    /* For a recording that is made only to learn its kernels. The first keeps its calls out of the
     * log, the second notes the kernels, and the third compiles all that are noted. It fails only
     * if it is stopped, as they may never be needed. */
    void (*rehearse)(PolyopRecording *plan);
    void (*foresee)(PolyopRecording *plan);
    Status (*compile_foreseen)(PolyopDevice *device, Observer *observer);
} PlanInterface;

extern const PlanInterface plan_interface;

#endif
