/* The state behind the AscendCL calls: one device, and the handles given out on it. */
#ifndef POLYOP_ACL_SESSION_H
#define POLYOP_ACL_SESSION_H

#include "base/error.h"
#include "private/ascend.h"

#include <aclnn/acl_meta.h>

typedef enum {
    HANDLE_MEMORY,
    HANDLE_STREAM,
    HANDLE_CONTEXT,
    HANDLE_EXECUTOR
} HandleKind;

/* Callers see only `address`. Addresses are never used twice and can be no host pointer, so a stale
 * or foreign one is always found out. Memory has `bytes` of them. */
typedef struct {
    HandleKind kind;
    uintptr_t address;
    size_t bytes;
    Tensor memory;
    void *data; /* from malloc */
} Handle;

/* Everything below is called between these two. leave returns its argument. */
void session_enter(void);
int session_leave(int code);

/* Sets the thread's message, and returns code. */
int session_fail(int code, const char *function, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same with libpolyop's message. */
int session_pass_on(int code);

/* Opens the device if need be; NULL, with a message, if that fails. */
PolyopDevice *session_device(const char *function);
const AscendInterface *session_library(void);
void session_add_user(void);
/* The last user's leaving, or `all`, closes the device and drops every handle. */
void session_remove_user(bool all);

/* Takes over memory and data, even if it fails, which gives NULL. */
void *handle_add(Handle handle);
/* The handle of that kind whose addresses include this one; valid until one is added or dropped. */
Handle *handle_find(HandleKind kind, const void *address);
void handle_drop(Handle *handle);

bool is_device_address(const void *pointer);

/* Where `bytes` bytes at a device address lie. If they are not inside one allocation, sets the
 * message and returns false. */
bool resolve_range(const char *function, const char *name, const void *pointer, size_t bytes,
                   Address *address);

/* NULL is the default stream. Sets the message if it is no stream. */
bool check_stream(const char *function, aclrtStream stream);

#endif
