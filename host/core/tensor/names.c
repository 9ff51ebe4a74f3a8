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

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    {"int8", 1},    {"uint8", 1},    {"int16", 2},  {"uint16", 2},  {"int32", 4},
    {"uint32", 4},  {"int64", 8},    {"uint64", 8}, {"float32", 4}, {"float64", 8},
    {"float16", 2}, {"bfloat16", 2}, {"bool", 1},
};

const char *polyop_dtype_name(PolyopDataType dtype)
{
    return dtype_in(dtype, TYPES_ALL) ? dtypes[dtype].name : "unknown";
}

size_t polyop_dtype_size(PolyopDataType dtype)
{
    return dtype_in(dtype, TYPES_ALL) ? dtypes[dtype].size : 0;
}
