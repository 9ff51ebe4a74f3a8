#include "devices.h"

#include <pthread.h>

typedef struct OpenDevice OpenDevice;
struct OpenDevice {
    PolyopDevice *device;
    PolyopDeviceProperties properties;
    char *cache_dir;
    uint64_t memory_budget;
    size_t uses;
    bool is_lost;
    OpenDevice *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static OpenDevice *open_devices;

static bool suits(const OpenDevice *open, const char *selector, const Options *options)
{
    bool has_same_cache = open->cache_dir && options->cache_dir
                              ? !strcmp(open->cache_dir, options->cache_dir)
                              : open->cache_dir == options->cache_dir;
    return !open->is_lost && has_same_cache && open->memory_budget == options->memory_budget &&
           !strcmp(open->properties.selector, selector);
}

static OpenDevice *find_suitable(const char *selector, const Options *options)
{
    OpenDevice *open = open_devices;
    while (open && !suits(open, selector, options))
        open = open->next;
    return open;
}

static OpenDevice **link_to(const PolyopDevice *device)
{
    OpenDevice **link = &open_devices;
    while ((*link)->device != device)
        link = &(*link)->next;
    return link;
}

static void close_first(OpenDevice **link)
{
    OpenDevice *open = *link;
    *link = open->next;
    polyop_device_close(open->device);
    free(open->cache_dir);
    free(open);
}

static void unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

static void close_list(void *list)
{
    if (*(OpenDevice **)list)
        close_first(list);
}

typedef struct {
    const Options *options;
    PolyopDevice *device;
} Request;

/* Only an open device tells which one a selector such as "radeon" means. */
static OpenDevice *open_unless_shared(Job *job, const Options *options)
{
    OpenDevice **own = job_own(job, NEW(job, OpenDevice *, 1), close_list);
    OpenDevice *open = *own = allocated(job, calloc(1, sizeof *open));
    open->memory_budget = options->memory_budget;
    open->cache_dir = options->cache_dir ? allocated(job, strdup(options->cache_dir)) : NULL;
    open->properties.struct_size = sizeof open->properties;
    PolyopDeviceOptions wanted = {sizeof wanted, options->device, options->cache_dir,
                                  .memory_budget = options->memory_budget};
    check_polyop(job, polyop_device_open_with(&wanted, &open->device));
    check_polyop(job, polyop_device_properties(open->device, &open->properties));
    OpenDevice *same = find_suitable(open->properties.selector, options);
    if (same)
        return same;
    *own = NULL;
    open->next = open_devices;
    return open_devices = open;
}

static void acquire(Job *job, void *argument)
{
    Request *request = argument;
    pthread_mutex_lock(&lock);
    job_own(job, &lock, unlock);
    OpenDevice *open = find_suitable(request->options->device, request->options);
    open = open ? open : open_unless_shared(job, request->options);
    open->uses++;
    request->device = open->device;
}

PolyopDevice *device_acquire(Job *job, const Options *options)
{
    Request request = {options, NULL};
    check(job, job_run(acquire, &request));
    return request.device;
}

PolyopDevice *device_retain(PolyopDevice *device)
{
    pthread_mutex_lock(&lock);
    (*link_to(device))->uses++;
    pthread_mutex_unlock(&lock);
    return device;
}

void device_release(PolyopDevice *device)
{
    if (!device)
        return;
    pthread_mutex_lock(&lock);
    OpenDevice **link = link_to(device), *open = *link;
    if (--open->uses == 0 &&
        (open->is_lost || open->cache_dir || open->memory_budget || polyop_memory_trim(device)))
        close_first(link);
    pthread_mutex_unlock(&lock);
}

void check_on(Job *job, PolyopDevice *device, PolyopStatus status)
{
    if (status == STATUS_DEVICE_LOST) {
        pthread_mutex_lock(&lock);
        for (OpenDevice *open = open_devices; open; open = open->next)
            open->is_lost |= open->device == device;
        pthread_mutex_unlock(&lock);
    }
    check_polyop(job, status);
}

void devices_close_idle(void)
{
    pthread_mutex_lock(&lock);
    for (OpenDevice **link = &open_devices; *link;)
        if ((*link)->uses == 0)
            close_first(link);
        else
            link = &(*link)->next;
    pthread_mutex_unlock(&lock);
}
