#include "core/device/device.h"

#include "core/device/device_list.h"
#include "core/device/last_error.h"
#include "core/device/segment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The default device lives as long as anyone refers to it. Once a NULL device has stood for it, the
 * library does so itself, for good: nobody else could close it. */
static Mutex default_lock = MUTEX_INITIALIZER;
static PolyopDevice *default_device;
static bool default_is_held;

bool device_logs(const PolyopDevice *device, PolyopLogLevel level)
{
    return level <= device->settings.options.log_level;
}

void device_log(const PolyopDevice *device, PolyopLogLevel level, const char *format, ...)
{
    if (!device_logs(device, level))
        return;
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    const PolyopDeviceOptions *options = &device->settings.options;
    if (options->log_callback)
        options->log_callback(options->log_user_data, level, line);
    else
        fprintf(stderr, "polyop: %s\n", line);
}

void device_note_loss(PolyopDevice *device, const Error *error)
{
    Error own;
    bool done;
    if (error->status == STATUS_DEVICE_LOST &&
        device->backend->poll(device->driver, 0, &done, &own) == STATUS_DEVICE_LOST)
        atomic_store(&device->lost, true);
}

void device_note_batch_failure(PolyopDevice *device, const Error *error)
{
    device_note_loss(device, error);
    if (error->status)
        device_log(device, POLYOP_LOG_ERROR, "a batch failed: %s", error->text);
}

static void log_from_backend(void *device, PolyopLogLevel level, const char *message)
{
    device_log(device, level, "%s", message);
}

void device_make_room(void *device)
{
    PolyopDevice *own = device;
    if (own->unload_plans)
        own->unload_plans(own);
    if (own->drop_derived)
        own->drop_derived(own);
}

static PolyopKernelShape choose_kernel_shape(const PolyopDevice *device)
{
    const PolyopDeviceProperties *properties = &device->info.properties;
    if (device->settings.options.kernels != POLYOP_KERNELS_AUTO)
        return device->settings.options.kernels;
    /* Software Vulkan vectorises across invocations, as a GPU does. */
    bool native_cpu =
        properties->kind == POLYOP_DEVICE_CPU && properties->backend == POLYOP_BACKEND_OPENCL;
    return native_cpu ? POLYOP_KERNELS_CPU : POLYOP_KERNELS_GPU;
}

/* An index of -1 stands for the application's handles. */
static PolyopDevice *connect_device(const Candidate *chosen, void *handles,
                                    const Settings *settings, Error *error)
{
    PolyopDevice *device = calloc(1, sizeof *device);
    if (!device) {
        error_out_of_host_memory(error);
        return NULL;
    }
    if (tuning_force(&device->tuning, settings->force, error)) {
        free(device);
        return NULL;
    }
    device->settings = *settings;
    device->backend = chosen->backend;
    device->adopted = chosen->index < 0;
    const PolyopDeviceOptions *options = &settings->options;
    BackendOptions backend_options = {options->restrictions, options->validation, options->timers,
                                      options->gemm,         log_from_backend,    device};
    const Backend *backend = device->backend;
    if (device->adopted
            ? backend->adopt(handles, &backend_options, &device->driver, &device->info, error)
            : backend->open(chosen->index, &backend_options, &device->driver, &device->info,
                            error)) {
        free(device);
        return NULL;
    }
    PolyopDeviceProperties *properties = &device->info.properties;
    memcpy(properties->selector, chosen->properties.selector, sizeof properties->selector);
    properties->kernels = choose_kernel_shape(device);
    atomic_init(&device->references, 1);
    mutex_init(&device->lock);
    device->pool = (Pool){.backend = device->backend,
                          .device = device->driver,
                          .budget = options->memory_budget,
                          .make_room = device_make_room,
                          .owner = device,
                          .unpooled = options->restrictions & POLYOP_RESTRICT_NO_POOL,
                          .max_chunk_bytes = properties->max_tensor_bytes};
    /* Guards would hide a stray access from the memory checker that no-pool is for. */
    device->pool.guards.enabled = options->guards && !device->pool.unpooled;
    device_log(device, POLYOP_LOG_INFO, "opened %s, %s (%s), with %s-shaped kernels",
               properties->selector, properties->name, properties->driver,
               properties->kernels == POLYOP_KERNELS_CPU ? "CPU" : "GPU");
    tuning_load(device);
    return device;
}

static PolyopDevice *open_device(const Settings *settings, Error *error)
{
    Candidate chosen;
    if (device_select(settings->selector, &chosen, error))
        return NULL;
    return connect_device(&chosen, NULL, settings, error);
}

PolyopDevice *device_adopt(const Backend *backend, void *handles,
                           const PolyopDeviceOptions *options, Error *error)
{
    Settings settings;
    if (settings_resolve(options, &settings, error))
        return NULL;
    Candidate chosen = {.backend = backend, .index = -1};
    snprintf(chosen.properties.selector, sizeof chosen.properties.selector, "%s:application",
             backend->name);
    return connect_device(&chosen, handles, &settings, error);
}

PolyopDevice *device_retain(PolyopDevice *device)
{
    atomic_fetch_add(&device->references, 1);
    return device;
}

void device_release(PolyopDevice *device)
{
    if (!device || atomic_fetch_sub(&device->references, 1) > 1)
        return;
    mutex_lock(&default_lock);
    if (default_device == device)
        default_device = NULL;
    mutex_unlock(&default_lock);
    tuning_clear(&device->tuning);
    kernel_cache_clear(device);
    pool_trim(&device->pool);
    device->backend->close(device->driver);
    segments_forget_reporting(device);
    mutex_destroy(&device->lock);
    free(device);
}

/* Fails on a device whose last reference is just being dropped. */
static bool retain_if_alive(PolyopDevice *device)
{
    int count = atomic_load(&device->references);
    while (count > 0 && !atomic_compare_exchange_weak(&device->references, &count, count + 1))
        continue;
    return count > 0;
}

/* The default device, or with `settings` one that has them: they differ from the default's only if
 * the environment has changed since it was opened. */
static PolyopDevice *acquire_default(const Settings *settings, Error *error)
{
    PolyopDevice *device = NULL, *replaced = NULL;
    mutex_lock(&default_lock);
    bool usable = default_device && !atomic_load(&default_device->lost);
    bool suits = usable && (!settings || settings_equal(settings, &default_device->settings));
    if (suits && retain_if_alive(default_device)) {
        device = default_device;
    } else {
        Settings current;
        if (settings || !settings_resolve(NULL, &current, error))
            device = open_device(settings ? settings : &current, error);
        if (device && (suits || !usable)) {
            replaced = default_is_held ? default_device : NULL;
            default_device = device;
            default_is_held = false;
        }
    }
    if (device && !settings && !default_is_held) {
        device_retain(device);
        default_is_held = true;
    }
    mutex_unlock(&default_lock);
    device_release(replaced);
    return device;
}

PolyopDevice *device_acquire(PolyopDevice *device, Error *error)
{
    return device ? device_retain(device) : acquire_default(NULL, error);
}

Status device_finish(PolyopDevice *device, Error *error)
{
    Ticket ticket;
    Status status = device->backend->submit(device->driver, &ticket, error);
    if (status == STATUS_SUCCESS) {
        mutex_unlock(&device->lock);
        status = device->backend->wait(device->driver, ticket, error);
        mutex_lock(&device->lock);
    }
    return status;
}

static Status open_for_caller(const char *function, const PolyopDeviceOptions *options,
                              PolyopDevice **device)
{
    if (!device)
        return report_failure(function, STATUS_INVALID_ARGUMENT, "device is NULL; it is required");
    Error error = {0};
    Settings settings;
    if (settings_resolve(options, &settings, &error))
        return report(function, &error);
    PolyopDevice *opened =
        options ? open_device(&settings, &error) : acquire_default(&settings, &error);
    if (!opened)
        return report(function, &error);
    *device = opened;
    return STATUS_SUCCESS;
}

PolyopStatus polyop_device_open(const char *selector, PolyopDevice **device)
{
    PolyopDeviceOptions options = {.struct_size = sizeof options, .selector = selector};
    return open_for_caller(__func__, selector && selector[0] ? &options : NULL, device);
}

PolyopStatus polyop_device_open_with(const PolyopDeviceOptions *options, PolyopDevice **device)
{
    return open_for_caller(__func__, options, device);
}

void polyop_device_close(PolyopDevice *device)
{
    device_release(device);
}
