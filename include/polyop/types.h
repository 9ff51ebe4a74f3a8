/* The types that every polyop function shares, and error reporting.
 *
 * The Polyop-prefixed names are the real ones. The standard's bare names (Status, Tensor,
 * STATUS_SUCCESS, ...) are aliases; define POLYOP_NO_STANDARD_NAMES to leave them out. */
#ifndef POLYOP_TYPES_H
#define POLYOP_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define POLYOP_VERSION_MAJOR 0
#define POLYOP_VERSION_MINOR 1
#define POLYOP_VERSION_PATCH 0

#ifdef __cplusplus
#define POLYOP_LINKAGE extern "C"
#else
#define POLYOP_LINKAGE extern
#endif

#if defined(_WIN32) && defined(POLYOP_BUILDING)
#define POLYOP_API POLYOP_LINKAGE __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define POLYOP_API POLYOP_LINKAGE __attribute__((visibility("default")))
#else
#define POLYOP_API POLYOP_LINKAGE
#endif

typedef enum {
    POLYOP_STATUS_SUCCESS = 0,
    POLYOP_STATUS_TYPE_MISMATCH,        /* element types differ or are not allowed */
    POLYOP_STATUS_DIMENSIONS_MISMATCH,  /* shapes disagree */
    POLYOP_STATUS_INVALID_ARGUMENT,     /* a bad scalar, label or mode; mixed devices */
    POLYOP_STATUS_NOT_SUPPORTED,        /* valid, but this device or machine cannot do it */
    POLYOP_STATUS_ALLOC_FAILED,         /* out of host or device memory, or over the budget */
    POLYOP_STATUS_OUT_OF_RANGE,         /* a softmax axis or device index that does not exist */
    POLYOP_STATUS_INTERNAL_ERROR,       /* a fault in polyop or the driver */
    POLYOP_STATUS_UNINITIALIZED_OBJECT, /* a required tensor is NULL */
    POLYOP_STATUS_DEVICE_LOST,          /* close the device and open it again */
    POLYOP_STATUS_STOPPED               /* the caller's should_stop asked for it */
} PolyopStatus;

typedef enum {
    POLYOP_TYPE_INT8 = 0,
    POLYOP_TYPE_UINT8,
    POLYOP_TYPE_INT16,
    POLYOP_TYPE_UINT16,
    POLYOP_TYPE_INT32,
    POLYOP_TYPE_UINT32,
    POLYOP_TYPE_INT64,
    POLYOP_TYPE_UINT64,
    POLYOP_TYPE_FLOAT32,
    POLYOP_TYPE_FLOAT64,
    POLYOP_TYPE_FLOAT16,
    POLYOP_TYPE_BFLOAT16,
    POLYOP_TYPE_BOOL /* one byte, 0 or 1 */
} PolyopDataType;

typedef enum {
    POLYOP_LAYOUT_CHANNELS_FIRST = 0,
    POLYOP_LAYOUT_CHANNELS_LAST
} PolyopLayout;

#define POLYOP_MAX_DIMS 8

/* dims are in memory order, outermost first: [N,C,H,W] or [N,H,W,C]. ndim 0 is a scalar. */
typedef struct {
    int ndim;
    int64_t dims[POLYOP_MAX_DIMS];
    PolyopLayout layout;
} PolyopShape;

typedef struct PolyopTensor PolyopTensor;
typedef struct PolyopDevice PolyopDevice;

/* The library's version, as "major.minor.patch". */
POLYOP_API const char *polyop_version(void);

/* Why the calling thread's most recent failed call failed; "" if none has. The text lasts until
 * that thread's next failure. */
POLYOP_API const char *polyop_last_error(void);

/* "STATUS_SUCCESS" and so on; "STATUS_UNKNOWN" for a value that is no status. */
POLYOP_API const char *polyop_status_name(PolyopStatus status);

/* "float32" and so on; "unknown" for a value that is no type. */
POLYOP_API const char *polyop_dtype_name(PolyopDataType dtype);

/* Bytes per element; 0 for a value that is no type. */
POLYOP_API size_t polyop_dtype_size(PolyopDataType dtype);

#ifndef POLYOP_NO_STANDARD_NAMES
#ifndef Status /* Xlib defines it as int, which holds a PolyopStatus just as well */
typedef PolyopStatus Status;
#endif
typedef PolyopDataType DataType;
typedef PolyopLayout Layout;
typedef PolyopShape Shape;
typedef PolyopTensor *Tensor;

#define STATUS_SUCCESS POLYOP_STATUS_SUCCESS
#define STATUS_TYPE_MISMATCH POLYOP_STATUS_TYPE_MISMATCH
#define STATUS_DIMENSIONS_MISMATCH POLYOP_STATUS_DIMENSIONS_MISMATCH
#define STATUS_INVALID_ARGUMENT POLYOP_STATUS_INVALID_ARGUMENT
#define STATUS_NOT_SUPPORTED POLYOP_STATUS_NOT_SUPPORTED
#define STATUS_ALLOC_FAILED POLYOP_STATUS_ALLOC_FAILED
#define STATUS_OUT_OF_RANGE POLYOP_STATUS_OUT_OF_RANGE
#define STATUS_INTERNAL_ERROR POLYOP_STATUS_INTERNAL_ERROR
#define STATUS_UNINITIALIZED_OBJECT POLYOP_STATUS_UNINITIALIZED_OBJECT
#define STATUS_DEVICE_LOST POLYOP_STATUS_DEVICE_LOST
#define STATUS_STOPPED POLYOP_STATUS_STOPPED
#define STATUS_INVALID_ARGRUMENT POLYOP_STATUS_INVALID_ARGUMENT /* as Annex A often spells it */

#define TYPE_INT8 POLYOP_TYPE_INT8
#define TYPE_UINT8 POLYOP_TYPE_UINT8
#define TYPE_INT16 POLYOP_TYPE_INT16
#define TYPE_UINT16 POLYOP_TYPE_UINT16
#define TYPE_INT32 POLYOP_TYPE_INT32
#define TYPE_UINT32 POLYOP_TYPE_UINT32
#define TYPE_INT64 POLYOP_TYPE_INT64
#define TYPE_UINT64 POLYOP_TYPE_UINT64
#define TYPE_FLOAT32 POLYOP_TYPE_FLOAT32
#define TYPE_FLOAT64 POLYOP_TYPE_FLOAT64
#define TYPE_FLOAT16 POLYOP_TYPE_FLOAT16
#define TYPE_BFLOAT16 POLYOP_TYPE_BFLOAT16
#define TYPE_BOOL POLYOP_TYPE_BOOL

#define LAYOUT_CHANNELS_FIRST POLYOP_LAYOUT_CHANNELS_FIRST
#define LAYOUT_CHANNELS_LAST POLYOP_LAYOUT_CHANNELS_LAST
#endif

#endif
