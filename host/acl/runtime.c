/* Devices, contexts and streams. Every stream feeds the device's one queue, which keeps its order.
 */
#include "acl/session.h"

#include <polyop/device.h>
#include <polyop/tensor.h>

aclError aclInit(const char *configPath)
{
    (void)configPath;
    return ACL_SUCCESS;
}

aclError aclFinalize(void)
{
    session_enter();
    session_remove_user(true);
    return session_leave(ACL_SUCCESS);
}

static aclError refuse_null(const char *function, const char *name)
{
    return session_fail(ACL_ERROR_INVALID_PARAM, function, "%s is NULL; it is required", name);
}

aclError aclrtGetDeviceCount(uint32_t *count)
{
    int found = 0;
    if (!count)
        return refuse_null(__func__, "count");
    *count = polyop_device_count(&found) == STATUS_SUCCESS;
    return ACL_SUCCESS;
}

static aclError check_device_id(const char *function, int32_t id)
{
    return id == 0
               ? ACL_SUCCESS
               : session_fail(
                     ACL_ERROR_RT_INVALID_DEVICEID, function,
                     "deviceId is %d; it must be 0, and POLYOP_DEVICE chooses what that is", id);
}

static aclError use_device(const char *function, int32_t id)
{
    if (check_device_id(function, id))
        return ACL_ERROR_RT_INVALID_DEVICEID;
    if (!session_device(function))
        return ACL_ERROR_RT_NO_DEVICE;
    session_add_user();
    return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t deviceId)
{
    session_enter();
    return session_leave(use_device(__func__, deviceId));
}

aclError aclrtResetDevice(int32_t deviceId)
{
    if (check_device_id(__func__, deviceId))
        return ACL_ERROR_RT_INVALID_DEVICEID;
    session_enter();
    session_remove_user(false);
    return session_leave(ACL_SUCCESS);
}

static aclError create_handle(const char *function, HandleKind kind, void **result)
{
    void *handle = handle_add((Handle){.kind = kind});
    if (!handle)
        return session_fail(ACL_ERROR_RT_MEMORY_ALLOCATION, function, "out of host memory");
    *result = handle;
    return ACL_SUCCESS;
}

aclError aclrtCreateContext(aclrtContext *context, int32_t deviceId)
{
    if (!context)
        return refuse_null(__func__, "context");
    session_enter();
    aclError code = use_device(__func__, deviceId);
    if (code)
        return session_leave(code);
    code = create_handle(__func__, HANDLE_CONTEXT, context);
    if (code)
        session_remove_user(false);
    return session_leave(code);
}

static Handle *find_context(const char *function, aclrtContext context)
{
    Handle *handle = handle_find(HANDLE_CONTEXT, context);
    if (!handle)
        session_fail(0, function, "context is %p; it must be a live one from aclrtCreateContext",
                     context);
    return handle;
}

aclError aclrtSetCurrentContext(aclrtContext context)
{
    session_enter();
    return session_leave(find_context(__func__, context) ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM);
}

aclError aclrtDestroyContext(aclrtContext context)
{
    session_enter();
    Handle *handle = find_context(__func__, context);
    if (!handle)
        return session_leave(ACL_ERROR_INVALID_PARAM);
    handle_drop(handle);
    session_remove_user(false);
    return session_leave(ACL_SUCCESS);
}

aclError aclrtCreateStream(aclrtStream *stream)
{
    if (!stream)
        return refuse_null(__func__, "stream");
    session_enter();
    return session_leave(create_handle(__func__, HANDLE_STREAM, stream));
}

aclError aclrtDestroyStream(aclrtStream stream)
{
    if (!stream)
        return refuse_null(__func__, "stream");
    session_enter();
    if (!check_stream(__func__, stream))
        return session_leave(ACL_ERROR_INVALID_PARAM);
    handle_drop(handle_find(HANDLE_STREAM, stream));
    return session_leave(ACL_SUCCESS);
}

/* Waits outside the session, so that other threads can enqueue; an empty tensor holds the device.
 */
static aclError synchronize(const char *function, aclrtStream stream)
{
    session_enter();
    if (!check_stream(function, stream))
        return session_leave(ACL_ERROR_INVALID_PARAM);
    PolyopDevice *device = session_device(function);
    if (!device)
        return session_leave(ACL_ERROR_RT_NO_DEVICE);
    Tensor hold = NULL;
    Status status =
        session_leave(polyop_tensor_create(device, TYPE_UINT8, (Shape){.ndim = 1}, NULL, &hold));
    if (status == STATUS_SUCCESS)
        status = session_library()->finish(function, device);
    polyop_tensor_release(hold);
    return status ? session_pass_on(ACL_ERROR_RT_INTERNAL_ERROR) : ACL_SUCCESS;
}

aclError aclrtSynchronizeStream(aclrtStream stream)
{
    return synchronize(__func__, stream);
}

aclError aclrtSynchronizeDevice(void)
{
    return synchronize(__func__, NULL);
}
