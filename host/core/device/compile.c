#include "core/device/compile.h"

#include "base/numbers.h"

#include <stdlib.h>

enum {
    MAX_HELPERS = 15 /* each may take some hundred MiB in the driver's compiler */
};

typedef struct {
    PolyopDevice *device;
    CachedKernel **kernels;
    int count;
    atomic_int taken, done, working;
    atomic_bool has_failed;
    Error failure; /* the first */
} Job;

static void give_up(Job *job, const Error *error)
{
    if (!atomic_exchange(&job->has_failed, true))
        job->failure = *error;
}

/* False if there was none left. */
static bool build_next(Job *job)
{
    int index = job->has_failed ? job->count : job->taken++;
    if (index >= job->count)
        return false;
    BuiltKernel built;
    Error error;
    if (kernel_build(job->device, job->kernels[index], &built, &error)) {
        give_up(job, &error);
        return false;
    }
    mutex_lock(&job->device->lock);
    kernel_cache_store(job->device, job->kernels[index], built);
    mutex_unlock(&job->device->lock);
    job->done++;
    return true;
}

static void help(void *argument)
{
    Job *job = argument;
    while (build_next(job))
        continue;
    job->working--;
}

static void tell(Job *job, Observer *observer, int *told)
{
    Error stop;
    int done = job->done;
    if (observer->on_progress && done != *told)
        observer->on_progress(observer->progress_user_data, *told = done, job->count);
    if (!job->has_failed && observer_check(observer, &stop))
        give_up(job, &stop);
}

static void build_with_helpers(Job *job, Observer *observer)
{
    Thread helpers[MAX_HELPERS];
    int wanted = MIN(MIN(os_core_count(), job->count) - 1, MAX_HELPERS), started = 0, told = -1;
    tell(job, observer, &told);
    for (job->working = wanted; started < wanted; started++) {
        helpers[started] = (Thread){.work = help, .argument = job};
        if (!thread_start(&helpers[started]))
            break;
    }
    job->working -= wanted - started;
    for (bool is_busy = true; is_busy; tell(job, observer, &told)) {
        if (build_next(job))
            continue;
        is_busy = job->working > 0;
        if (is_busy)
            os_sleep(1e-3);
    }
    while (started > 0)
        thread_join(&helpers[--started]);
    if (observer->on_progress && told != job->count) /* after a failure, so that a bar can go */
        observer->on_progress(observer->progress_user_data, job->count, job->count);
}

static int by_address(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t) * (CachedKernel *const *)a,
              second = (uintptr_t) * (CachedKernel *const *)b;
    return (first > second) - (first < second);
}

Status kernels_build_all(PolyopDevice *device, CachedKernel **kernels, size_t count,
                         Observer *observer, Error *error)
{
    Job job = {.device = device, .kernels = kernels};
    if (count > 0)
        qsort(kernels, count, sizeof(CachedKernel *), by_address);
    for (size_t i = 0; i < count; i++)
        if (!kernels[i]->built && (job.count == 0 || kernels[job.count - 1] != kernels[i]))
            kernels[job.count++] = kernels[i];
    if (job.count == 0)
        return STATUS_SUCCESS;
    mutex_unlock(&device->lock);
    build_with_helpers(&job, observer);
    mutex_lock(&device->lock);
    if (job.has_failed)
        *error = job.failure;
    return job.has_failed ? error->status : STATUS_SUCCESS;
}

/* With a list, they are no longer foreseen. */
static size_t list_foreseen(PolyopDevice *device, CachedKernel **list)
{
    size_t count = 0;
    for (int i = 0; i < KERNEL_CACHE_BUCKETS; i++)
        for (CachedKernel *entry = device->kernels.buckets[i]; entry; entry = entry->next) {
            if (list && entry->is_foreseen)
                list[count] = entry;
            count += entry->is_foreseen;
            entry->is_foreseen &= !list;
        }
    return count;
}

Status kernels_build_foreseen(PolyopDevice *device, Observer *observer, Error *error)
{
    CachedKernel **kernels = calloc(list_foreseen(device, NULL) + 1, sizeof(CachedKernel *));
    if (!kernels)
        return error_out_of_host_memory(error);
    Status status =
        kernels_build_all(device, kernels, list_foreseen(device, kernels), observer, error);
    free(kernels);
    return status;
}
