/* The part of AscendCL's runtime that a program needs around aclnnConvTbc, on polyop's default
 * device. Names and values are Ascend's; docs/ascend.md says what is and is not here. */
#ifndef POLYOP_ASCEND_ACL_H
#define POLYOP_ASCEND_ACL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define POLYOP_ACL_LINKAGE extern "C"
#else
#define POLYOP_ACL_LINKAGE extern
#endif
#if defined(_WIN32) && defined(POLYOP_BUILDING_ACL)
#define POLYOP_ACL_API POLYOP_ACL_LINKAGE __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define POLYOP_ACL_API POLYOP_ACL_LINKAGE __attribute__((visibility("default")))
#else
#define POLYOP_ACL_API POLYOP_ACL_LINKAGE
#endif

typedef int aclError;
typedef void *aclrtStream;
typedef void *aclrtContext;
typedef uint16_t aclFloat16; /* the bits of an IEEE half */

#define ACL_SUCCESS 0
#define ACL_ERROR_NONE 0
#define ACL_ERROR_INVALID_PARAM 100000
#define ACL_ERROR_RT_INVALID_DEVICEID 107001
#define ACL_ERROR_RT_MEMORY_ALLOCATION 207001
#define ACL_ERROR_RT_NO_DEVICE 207004
#define ACL_ERROR_RT_INTERNAL_ERROR 507000

typedef enum {
    ACL_DT_UNDEFINED = -1,
    ACL_FLOAT = 0,
    ACL_FLOAT16 = 1,
    ACL_INT8 = 2,
    ACL_INT32 = 3,
    ACL_UINT8 = 4,
    ACL_INT16 = 6,
    ACL_UINT16 = 7,
    ACL_UINT32 = 8,
    ACL_INT64 = 9,
    ACL_UINT64 = 10,
    ACL_DOUBLE = 11,
    ACL_BOOL = 12,
    ACL_BF16 = 27
} aclDataType;

typedef enum {
    ACL_FORMAT_UNDEFINED = -1,
    ACL_FORMAT_NCHW = 0,
    ACL_FORMAT_NHWC = 1,
    ACL_FORMAT_ND = 2,
    ACL_FORMAT_NCDHW = 30,
    ACL_FORMAT_NCL = 47
} aclFormat;

typedef enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST = 0,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE
} aclrtMemcpyKind;

/* All three allocate alike. */
typedef enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST = 0,
    ACL_MEM_MALLOC_HUGE_ONLY,
    ACL_MEM_MALLOC_NORMAL_ONLY
} aclrtMemMallocPolicy;

/* The configuration file is not read. aclFinalize frees whatever is left. */
POLYOP_ACL_API aclError aclInit(const char *configPath);
POLYOP_ACL_API aclError aclFinalize(void);

/* There is one device, number 0. The reset that matches the first set frees its memory, streams and
 * executors. */
POLYOP_ACL_API aclError aclrtGetDeviceCount(uint32_t *count);
POLYOP_ACL_API aclError aclrtSetDevice(int32_t deviceId);
POLYOP_ACL_API aclError aclrtResetDevice(int32_t deviceId);
POLYOP_ACL_API aclError aclrtSynchronizeDevice(void);

/* A context only keeps the device set; all share its memory and streams. */
POLYOP_ACL_API aclError aclrtCreateContext(aclrtContext *context, int32_t deviceId);
POLYOP_ACL_API aclError aclrtSetCurrentContext(aclrtContext context);
POLYOP_ACL_API aclError aclrtDestroyContext(aclrtContext context);

/* NULL is the default stream. Synchronizing reports errors that the device found. */
POLYOP_ACL_API aclError aclrtCreateStream(aclrtStream *stream);
POLYOP_ACL_API aclError aclrtSynchronizeStream(aclrtStream stream);
POLYOP_ACL_API aclError aclrtDestroyStream(aclrtStream stream);

/* A device address can be offset like any pointer, but the host cannot read through it. */
POLYOP_ACL_API aclError aclrtMalloc(void **devPtr, size_t size, aclrtMemMallocPolicy policy);
POLYOP_ACL_API aclError aclrtFree(void *devPtr);
POLYOP_ACL_API aclError aclrtMallocHost(void **hostPtr, size_t size);
POLYOP_ACL_API aclError aclrtFreeHost(void *hostPtr);

/* Comes after all work enqueued so far, and waits. */
POLYOP_ACL_API aclError aclrtMemcpy(void *dst, size_t destMax, const void *src, size_t count,
                                    aclrtMemcpyKind kind);

/* Why the calling thread's most recent failed call failed; "" if none has. */
POLYOP_ACL_API const char *aclGetRecentErrMsg(void);

#endif
