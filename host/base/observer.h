/* How long work tells its caller how far it is, and lets itself be stopped. */
#ifndef POLYOP_BASE_OBSERVER_H
#define POLYOP_BASE_OBSERVER_H

#include "base/error.h"
#include "base/os.h"

/* Either function may be NULL. Both are called on the caller's thread, with no lock held. */
typedef struct {
    bool (*should_stop)(void *user_data);
    void *stop_user_data;
    void (*on_progress)(void *user_data, int done, int total);
    void *progress_user_data;
    double asked_at;
} Observer;

/* STOPPED if the caller wants that. It is asked at most 20 times a second. */
static inline Status observer_check(Observer *observer, Error *error)
{
    if (!observer->should_stop || os_seconds() - observer->asked_at < 0.05)
        return STATUS_SUCCESS;
    observer->asked_at = os_seconds();
    return observer->should_stop(observer->stop_user_data)
               ? error_set(error, STATUS_STOPPED, "should_stop asked it to stop")
               : STATUS_SUCCESS;
}

#endif
