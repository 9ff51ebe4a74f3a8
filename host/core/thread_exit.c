#include "core/thread_exit.h"

#include "core/batch.h"
#include "core/scope.h"

static void clean_up(void)
{
    batch_end_all();
    scope_end_all();
}

void clean_up_at_thread_exit(void)
{
    os_at_thread_exit(clean_up);
}
