#include "acl/session.h"

#include "base/numbers.h"
#include "base/os.h"

#include <polyop/device.h>
#include <polyop/tensor.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With bits 54 and 55 set, an address is outside user space on x86-64 and on AArch64. */
#define FIRST_ADDRESS ((uintptr_t)3 << 54)
/* Left between allocations, so that running off one does not land in the next. */
#define ADDRESS_GAP 65536

static Mutex lock = MUTEX_INITIALIZER;
static PolyopDevice *device;
static int64_t users;
static Handle *handles; /* by rising address */
static size_t handle_count, handle_capacity;
static uintptr_t next_address = FIRST_ADDRESS + ADDRESS_GAP;
static _Thread_local char message[ERROR_TEXT_SIZE + 64];

void session_enter(void)
{
    mutex_lock(&lock);
}

int session_leave(int code)
{
    mutex_unlock(&lock);
    return code;
}

int session_fail(int code, const char *function, const char *format, ...)
{
    Error error;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&error, STATUS_INVALID_ARGUMENT, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, "%s: %s", function, error.text);
    return code;
}

int session_pass_on(int code)
{
    snprintf(message, sizeof message, "%s", polyop_last_error());
    return code;
}

const char *aclGetRecentErrMsg(void)
{
    return message;
}

const AscendInterface *session_library(void)
{
    return polyop_ascend_interface(PRIVATE_INTERFACE_VERSION);
}

PolyopDevice *session_device(const char *function)
{
    if (!session_library())
        session_fail(0, function,
                     "libpolyop is version %s; it must be the one that libpolyop_acl came with",
                     polyop_version());
    else if (!device && polyop_device_open(NULL, &device) != STATUS_SUCCESS)
        session_fail(0, function, "%s", polyop_last_error());
    return device;
}

void session_add_user(void)
{
    users++;
}

void session_remove_user(bool all)
{
    users = all ? 0 : MAX(users - 1, 0);
    if (users > 0)
        return;
    while (handle_count > 0)
        handle_drop(&handles[handle_count - 1]);
    free(handles);
    handles = NULL;
    handle_capacity = 0;
    polyop_device_close(device);
    device = NULL;
}

static void free_contents(const Handle *handle)
{
    polyop_tensor_release(handle->memory);
    free(handle->data);
}

void *handle_add(Handle handle)
{
    if (handle_count == handle_capacity) {
        Handle *more = realloc(handles, (2 * handle_capacity + 16) * sizeof *more);
        if (!more) {
            free_contents(&handle);
            return NULL;
        }
        handles = more;
        handle_capacity = 2 * handle_capacity + 16;
    }
    handle.address = next_address;
    next_address += (uintptr_t)round_up((int64_t)handle.bytes, ADDRESS_GAP) + ADDRESS_GAP;
    handles[handle_count++] = handle;
    return (void *)handle.address; // NOLINT(performance-no-int-to-ptr): it is never dereferenced
}

static int compare_to_handle(const void *key, const void *element)
{
    uintptr_t address = *(const uintptr_t *)key;
    const Handle *handle = element;
    return address < handle->address ? -1 : address - handle->address > handle->bytes;
}

Handle *handle_find(HandleKind kind, const void *address)
{
    uintptr_t key = (uintptr_t)address;
    Handle *handle = handle_count
                         ? bsearch(&key, handles, handle_count, sizeof *handles, compare_to_handle)
                         : NULL;
    return handle && handle->kind == kind ? handle : NULL;
}

void handle_drop(Handle *handle)
{
    free_contents(handle);
    handle_count--;
    memmove(handle, handle + 1, (size_t)(handles + handle_count - handle) * sizeof *handle);
}

bool is_device_address(const void *pointer)
{
    return (uintptr_t)pointer >= FIRST_ADDRESS && (uintptr_t)pointer < next_address;
}

bool resolve_range(const char *function, const char *name, const void *pointer, size_t bytes,
                   Address *address)
{
    const Handle *allocation = handle_find(HANDLE_MEMORY, pointer);
    if (!allocation)
        return session_fail(
            false, function, "%s is %p, which is %s; it must lie in memory from aclrtMalloc", name,
            pointer,
            is_device_address(pointer) ? "freed or outside its allocation" : "a host pointer");
    *address = (Address){allocation->memory, (uintptr_t)pointer - allocation->address};
    if (bytes > allocation->bytes - address->offset)
        return session_fail(
            false, function,
            "%s covers %zu bytes from byte %zu, past the end of its allocation of %zu", name, bytes,
            address->offset, allocation->bytes);
    return true;
}

bool check_stream(const char *function, aclrtStream stream)
{
    return !stream || handle_find(HANDLE_STREAM, stream) ||
           session_fail(false, function,
                        "stream is %p; it must be NULL or a live one from aclrtCreateStream",
                        stream);
}
