#include "core/device/thread_exit.h"

#include "base/os.h"

static _Thread_local ThreadCleanup *cleanups;

static void clean_up(void)
{
    for (; cleanups; cleanups = cleanups->next)
        cleanups->run();
}

void run_at_thread_exit(ThreadCleanup *cleanup)
{
    for (const ThreadCleanup *known = cleanups; known; known = known->next)
        if (known == cleanup)
            return;
    cleanup->next = cleanups;
    cleanups = cleanup;
    os_at_thread_exit(clean_up);
}
