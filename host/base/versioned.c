#include "base/versioned.h"

#include "base/numbers.h"

#include <string.h>

static Status read_struct_size(const char *name, const void *theirs, size_t *size, Error *error)
{
    enum {
        MAX_STRUCT_BYTES = 4096
    };
    if (!theirs)
        return error_set(error, STATUS_INVALID_ARGUMENT, "%s is NULL; it is required", name);
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > MAX_STRUCT_BYTES)
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "%s->struct_size is %zu; set it to the size of the struct", name, *size);
    return STATUS_SUCCESS;
}

Status versioned_read(const char *name, const void *theirs, void *ours, size_t size, Error *error)
{
    size_t their_size = 0;
    if (read_struct_size(name, theirs, &their_size, error))
        return error->status;
    if (their_size % _Alignof(size_t) != 0) /* no struct ends so, and it could halve a pointer */
        return error_set(error, STATUS_INVALID_ARGUMENT,
                         "%s->struct_size is %zu; set it to the size of the struct", name,
                         their_size);
    for (size_t i = size; i < their_size; i++)
        if (((const char *)theirs)[i] != 0)
            return error_set(error, STATUS_NOT_SUPPORTED,
                             "%s sets a field at byte %zu, which polyop %s does not know", name, i,
                             polyop_version());
    memset(ours, 0, size);
    memcpy(ours, theirs, MIN(size, their_size));
    return STATUS_SUCCESS;
}

Status versioned_write(const char *name, void *theirs, const void *ours, size_t size, Error *error)
{
    size_t their_size = 0;
    if (read_struct_size(name, theirs, &their_size, error))
        return error->status;
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, MIN(size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
    return STATUS_SUCCESS;
}
