/* The public names of the library's version, statuses and element types. */
#include "base/numbers.h"
#include "core/tensor/dtype.h"

#define SPELL(number) #number
#define SPELL_VERSION(major, minor, patch) SPELL(major) "." SPELL(minor) "." SPELL(patch)

const char *polyop_version(void)
{
    return SPELL_VERSION(POLYOP_VERSION_MAJOR, POLYOP_VERSION_MINOR, POLYOP_VERSION_PATCH);
}

const char *polyop_status_name(PolyopStatus status)
{
    static const char *const names[] = {
        "STATUS_SUCCESS",          "STATUS_TYPE_MISMATCH",  "STATUS_DIMENSIONS_MISMATCH",
        "STATUS_INVALID_ARGUMENT", "STATUS_NOT_SUPPORTED",  "STATUS_ALLOC_FAILED",
        "STATUS_OUT_OF_RANGE",     "STATUS_INTERNAL_ERROR", "STATUS_UNINITIALIZED_OBJECT",
        "STATUS_DEVICE_LOST",      "STATUS_STOPPED",
    };
    return (unsigned)status < COUNT_OF(names) ? names[status] : "STATUS_UNKNOWN";
}

const char *polyop_dtype_name(PolyopDataType dtype)
{
    return dtype_exists(dtype) ? dtype_traits(dtype)->name : "unknown";
}

size_t polyop_dtype_size(PolyopDataType dtype)
{
    return dtype_in(dtype, TYPES_ALL) ? (size_t)dtype_traits(dtype)->block_bytes : 0;
}
