/* Device memory: each allocation is a tensor from polyop's pool. */
#include "acl/session.h"

#include <polyop/tensor.h>
#include <stdlib.h>
#include <string.h>

static aclError check_request(const char *function, void **result, size_t size)
{
    if (!result)
        return session_fail(ACL_ERROR_INVALID_PARAM, function,
                            "the first argument is NULL; it must point to where the address goes");
    return size
               ? ACL_SUCCESS
               : session_fail(ACL_ERROR_INVALID_PARAM, function, "size is 0; it must be 1 or more");
}

aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy policy)
{
    if (check_request(__func__, devPtr, size))
        return ACL_ERROR_INVALID_PARAM;
    if ((unsigned)policy > ACL_MEM_MALLOC_NORMAL_ONLY)
        return session_fail(ACL_ERROR_INVALID_PARAM, __func__, "policy is %d; it must be 0 to 2",
                            (int)policy);
    session_enter();
    PolyopDevice *device = session_device(__func__);
    if (!device)
        return session_leave(ACL_ERROR_RT_NO_DEVICE);
    Tensor memory;
    Shape words = {.ndim = 1, .dims = {(int64_t)((size - 1) / sizeof(uint64_t) + 1)}};
    Status status = polyop_tensor_create(device, TYPE_UINT64, words, NULL, &memory);
    if (status == STATUS_DEVICE_LOST || status == STATUS_INTERNAL_ERROR)
        return session_leave(
            session_fail(ACL_ERROR_RT_INTERNAL_ERROR, __func__, "%s", polyop_last_error()));
    if (status != STATUS_SUCCESS)
        return session_leave(session_fail(ACL_ERROR_RT_MEMORY_ALLOCATION, __func__,
                                          "%zu bytes cannot be had: %s", size,
                                          polyop_last_error()));
    void *address = handle_add(
        (Handle){.kind = HANDLE_MEMORY, .bytes = size, .memory = polyop_tensor_keep(memory)});
    if (!address)
        return session_leave(
            session_fail(ACL_ERROR_RT_MEMORY_ALLOCATION, __func__, "out of host memory"));
    *devPtr = address;
    return session_leave(ACL_SUCCESS);
}

aclError aclrtFree(void *devPtr)
{
    session_enter();
    Handle *allocation = handle_find(HANDLE_MEMORY, devPtr);
    if (!allocation || allocation->address != (uintptr_t)devPtr)
        return session_leave(session_fail(
            ACL_ERROR_INVALID_PARAM, __func__,
            "devPtr is %p; it must be an address that aclrtMalloc gave, and not yet freed",
            devPtr));
    handle_drop(allocation);
    return session_leave(ACL_SUCCESS);
}

aclError aclrtMallocHost(void **hostPtr, size_t size)
{
    if (check_request(__func__, hostPtr, size))
        return ACL_ERROR_INVALID_PARAM;
    void *memory = malloc(size);
    if (!memory)
        return session_fail(ACL_ERROR_RT_MEMORY_ALLOCATION, __func__, "%zu bytes cannot be had",
                            size);
    *hostPtr = memory;
    return ACL_SUCCESS;
}

static bool check_host_pointer(const char *function, const char *name, const void *pointer)
{
    return (pointer && !is_device_address(pointer)) ||
           session_fail(false, function, "%s is %s; it must be a host pointer", name,
                        pointer ? "a device address" : "NULL");
}

aclError aclrtFreeHost(void *hostPtr)
{
    session_enter();
    if (!check_host_pointer(__func__, "hostPtr", hostPtr))
        return session_leave(ACL_ERROR_INVALID_PARAM);
    free(hostPtr);
    return session_leave(ACL_SUCCESS);
}

aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count, aclrtMemcpyKind kind)
{
    if ((unsigned)kind > ACL_MEMCPY_DEVICE_TO_DEVICE)
        return session_fail(ACL_ERROR_INVALID_PARAM, __func__, "kind is %d; it must be 0 to 3",
                            (int)kind);
    if (count > destMax)
        return session_fail(ACL_ERROR_INVALID_PARAM, __func__,
                            "count is %zu; it must be at most destMax, %zu", count, destMax);
    if (count == 0)
        return ACL_SUCCESS;
    bool to_device = kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
    bool from_device = kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
    Address to = {0}, from = {0};
    session_enter();
    if (!(to_device ? resolve_range(__func__, "dst", dst, count, &to)
                    : check_host_pointer(__func__, "dst", dst)) ||
        !(from_device ? resolve_range(__func__, "src", src, count, &from)
                      : check_host_pointer(__func__, "src", src)))
        return session_leave(ACL_ERROR_INVALID_PARAM);
    const AscendInterface *library = session_library();
    Status status = STATUS_SUCCESS;
    if (to_device && from_device)
        status = library->copy(__func__, to, from, count);
    else if (to_device)
        status = library->upload(__func__, to, src, count);
    else if (from_device)
        status = library->download(__func__, dst, from, count);
    else
        memmove(dst, src, count);
    return session_leave(status ? session_pass_on(ACL_ERROR_RT_INTERNAL_ERROR) : ACL_SUCCESS);
}
