/* The public questions about an open device. */
#include "core/exec/derived.h"

PolyopStatus polyop_device_properties(PolyopDevice *device, PolyopDeviceProperties *properties)
{
    Call call = call_begin(__func__);
    if (call_on_device(&call, device))
        versioned_write("properties", properties, &call.device->info.properties, sizeof *properties,
                        &call.error);
    return call_end(&call);
}

PolyopStatus polyop_memory_stats(PolyopDevice *device, PolyopMemoryStats *stats)
{
    Call call = call_begin(__func__);
    if (call_on_device(&call, device)) {
        const Pool *pool = &call.device->pool;
        PolyopMemoryStats now = {.bytes_in_use = pool->in_use,
                                 .peak_bytes_in_use = pool->reported_peak,
                                 .bytes_reserved = pool->reserved,
                                 .driver_allocations =
                                     pool->backend->allocation_count(pool->device)};
        versioned_write("stats", stats, &now, sizeof now, &call.error);
    }
    return call_end(&call);
}

PolyopStatus polyop_memory_reset_peak(PolyopDevice *device)
{
    Call call = call_begin(__func__);
    if (call_on_device(&call, device))
        call.device->pool.reported_peak = call.device->pool.in_use;
    return call_end(&call);
}

PolyopStatus polyop_kernel_stats(PolyopDevice *device, PolyopKernelStats *stats)
{
    Call call = call_begin(__func__);
    if (call_on_device(&call, device)) {
        PolyopKernelStats now = {.launches = call.device->launches,
                                 .compiled = call.device->kernels.compiled,
                                 .loaded = call.device->kernels.loaded,
                                 .multiply_adds = call.device->multiply_adds,
                                 .operand_bytes = call.device->operand_bytes};
        if (!call.device->settings.options.timers ||
            !call.device->backend->kernel_seconds(call.device->driver, &now.kernel_seconds,
                                                  &call.error))
            versioned_write("stats", stats, &now, sizeof now, &call.error);
    }
    return call_end(&call);
}

PolyopStatus polyop_memory_trim(PolyopDevice *device)
{
    Call call = call_begin(__func__);
    if (call_on_device(&call, device)) {
        device_make_room(call.device);
        pool_trim(&call.device->pool);
        call.device->backend->trim(call.device->driver);
    }
    return call_end(&call);
}
