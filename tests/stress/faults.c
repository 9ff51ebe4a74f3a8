#include "faults.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/types.h>

static Fault armed;
static const char *struck;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* kernels are built on several threads */
static atomic_long live_blocks;

void fault_arm(Fault fault)
{
    armed = fault;
    struck = NULL;
}

const char *fault_disarm(void)
{
    armed.sites = 0;
    return struck;
}

bool fault_strikes(Site site, const char *function)
{
    if (!(armed.sites & site))
        return false;
    pthread_mutex_lock(&lock);
    bool strikes = struck ? armed.lasting : armed.position-- <= 0;
    if (strikes && !struck)
        struck = function;
    pthread_mutex_unlock(&lock);
    return strikes;
}

bool fault_is_loss(void)
{
    return armed.loss;
}

long live_host_blocks(void)
{
    return live_blocks;
}

void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes), *__wrap_realloc(void *block, size_t bytes);
char *__real_strdup(const char *text), *__wrap_strdup(const char *text);
void __real_free(void *block), __wrap_free(void *block);

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *__wrap_malloc(size_t bytes)
{
    return fault_strikes(SITE_HOST, "malloc") ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return fault_strikes(SITE_HOST, "calloc") ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *block, size_t bytes)
{
    if (fault_strikes(SITE_HOST, "realloc"))
        return NULL;
    return block ? __real_realloc(block, bytes) : counted(__real_malloc(bytes));
}

char *__wrap_strdup(const char *text)
{
    return fault_strikes(SITE_HOST, "strdup") ? NULL : counted(__real_strdup(text));
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}

ssize_t __real_write(int file, const void *data, size_t bytes);
ssize_t __wrap_write(int file, const void *data, size_t bytes);

ssize_t __wrap_write(int file, const void *data, size_t bytes)
{
    if (!fault_strikes(SITE_FILE, "write"))
        return __real_write(file, data, bytes);
    __real_write(file, data, bytes / 2);
    return raise(SIGKILL);
}
