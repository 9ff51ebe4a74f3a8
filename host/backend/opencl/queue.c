/* The in-order queue. A submission is known by the event of its last command. */
#include "backend/opencl/device.h"

static void replace_event(cl_event *place, cl_event event)
{
    if (*place)
        opencl.clReleaseEvent(*place);
    *place = event;
}

static Status start_slot(BackendDevice *handle, int slot, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    /* A marker is the fallback only: it is one more command between the work and its waiter. */
    if (!device->last_event) {
        cl_event marker;
        cl_int code = opencl.clEnqueueMarkerWithWaitList(device->queue, 0, NULL, &marker);
        if (code)
            return opencl_fail(device, "clEnqueueMarkerWithWaitList", code, error);
        device->last_event = marker;
    }
    cl_int code = opencl.clFlush(device->queue);
    if (code)
        return opencl_fail(device, "clFlush", code, error);
    device->slot_events[slot] = device->last_event;
    device->last_event = NULL;
    return STATUS_SUCCESS;
}

static Status finish_slot(BackendDevice *handle, int slot, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    cl_int code = opencl.clWaitForEvents(1, &device->slot_events[slot]);
    if (code)
        return opencl_fail(device, "clWaitForEvents", code, error);
    replace_event(&device->slot_events[slot], NULL);
    return STATUS_SUCCESS;
}

static bool slot_is_pending(BackendDevice *handle, int slot)
{
    cl_int state;
    return !opencl.clGetEventInfo(((OpenclDevice *)handle)->slot_events[slot],
                                  CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL) &&
           state > CL_COMPLETE;
}

void opencl_timeline_init(OpenclDevice *device)
{
    timeline_init(&device->timeline, (BackendDevice *)device, device->info.properties.kind,
                  (SlotFunctions){start_slot, finish_slot, slot_is_pending});
}

Status opencl_queue_create(OpenclDevice *device, Error *error)
{
    cl_int code;
    device->queue = opencl.clCreateCommandQueue(
        device->context, device->id, device->options.timers ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    return code ? opencl_fail(device, "clCreateCommandQueue", code, error) : STATUS_SUCCESS;
}

void opencl_queue_destroy(OpenclDevice *device)
{
    replace_event(&device->last_event, NULL);
    for (int i = 0; i < TIMELINE_SLOTS; i++)
        replace_event(&device->slot_events[i], NULL);
    if (device->queue)
        opencl.clReleaseCommandQueue(device->queue);
    timeline_destroy(&device->timeline);
}

Status opencl_end_command(OpenclDevice *device, const char *call, cl_int code, cl_event event,
                          uint64_t bytes_touched, Error *error)
{
    if (code)
        return opencl_fail(device, call, code, error);
    replace_event(&device->last_event, event);
    return timeline_end_command(&device->timeline, bytes_touched, error);
}

Status opencl_submit(BackendDevice *handle, Ticket *ticket, Error *error)
{
    return timeline_submit(&((OpenclDevice *)handle)->timeline, ticket, error);
}

Status opencl_submit_and_report(BackendDevice *handle, BufferRange from, void *report,
                                Ticket *ticket, Error *error)
{
    Status status = opencl_enqueue_read((OpenclDevice *)handle, from, report, error);
    return status ? status : opencl_submit(handle, ticket, error);
}

Status opencl_wait(BackendDevice *handle, Ticket ticket, Error *error)
{
    return timeline_wait(&((OpenclDevice *)handle)->timeline, ticket, error);
}

Status opencl_poll(BackendDevice *handle, Ticket ticket, bool *done, Error *error)
{
    return timeline_poll(&((OpenclDevice *)handle)->timeline, ticket, done, error);
}
