#include "core/thread_exit.h"

#include "core/batch.h"
#include "core/scope.h"

static _Thread_local ThreadCleanup *cleanups;

static void clean_up(void)
{
    batch_end_all();
    scope_end_all();
    for (; cleanups; cleanups = cleanups->next)
        cleanups->run();
}

void clean_up_at_thread_exit(void)
{
    os_at_thread_exit(clean_up);
}

void run_at_thread_exit(ThreadCleanup *cleanup)
{
    for (const ThreadCleanup *known = cleanups; known; known = known->next)
        if (known == cleanup)
            return;
    cleanup->next = cleanups;
    cleanups = cleanup;
    clean_up_at_thread_exit();
}
