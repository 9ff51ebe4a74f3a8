#include "core/tensor/scope.h"

#include "core/device/last_error.h"
#include "core/device/thread_exit.h"

#include <stdlib.h>

struct Scope {
    Tensor newest;
    Scope *outer;
};

static _Thread_local Scope *innermost;

/* Guards every scope's list: a tensor may be released on another thread. */
static Mutex lists_lock = MUTEX_INITIALIZER;

void scope_adopt(Tensor tensor)
{
    if (!innermost)
        return;
    mutex_lock(&lists_lock);
    tensor->next_in_scope = innermost->newest;
    if (innermost->newest)
        innermost->newest->previous_in_scope = tensor;
    innermost->newest = tensor;
    atomic_store(&tensor->scope, innermost);
    mutex_unlock(&lists_lock);
}

static void unlink_tensor(Tensor tensor)
{
    Scope *scope = atomic_exchange(&tensor->scope, NULL);
    if (!scope)
        return;
    if (tensor->previous_in_scope)
        tensor->previous_in_scope->next_in_scope = tensor->next_in_scope;
    else
        scope->newest = tensor->next_in_scope;
    if (tensor->next_in_scope)
        tensor->next_in_scope->previous_in_scope = tensor->previous_in_scope;
}

void scope_remove(Tensor tensor)
{
    if (!atomic_load(&tensor->scope))
        return;
    mutex_lock(&lists_lock);
    unlink_tensor(tensor);
    mutex_unlock(&lists_lock);
}

static Tensor take_newest(Scope *scope)
{
    mutex_lock(&lists_lock);
    Tensor tensor = scope->newest;
    if (tensor)
        unlink_tensor(tensor);
    mutex_unlock(&lists_lock);
    return tensor;
}

static void end_innermost(void)
{
    Scope *scope = innermost;
    innermost = scope->outer;
    for (Tensor tensor = take_newest(scope); tensor; tensor = take_newest(scope))
        tensor_unreference(tensor);
    free(scope);
}

static void end_all(void)
{
    while (innermost)
        end_innermost();
}

static _Thread_local ThreadCleanup cleanup = {.run = end_all};

PolyopStatus polyop_scope_begin(void)
{
    Scope *scope = malloc(sizeof *scope);
    if (!scope)
        return report_failure(__func__, STATUS_ALLOC_FAILED, "out of host memory");
    *scope = (Scope){.outer = innermost};
    innermost = scope;
    run_at_thread_exit(&cleanup);
    return STATUS_SUCCESS;
}

PolyopStatus polyop_scope_end(void)
{
    if (!innermost)
        return report_failure(__func__, STATUS_INVALID_ARGUMENT,
                              "this thread has no scope open; each end needs a polyop_scope_begin");
    end_innermost();
    return STATUS_SUCCESS;
}

PolyopTensor *polyop_tensor_keep(PolyopTensor *tensor)
{
    if (tensor)
        scope_remove(tensor);
    return tensor;
}
