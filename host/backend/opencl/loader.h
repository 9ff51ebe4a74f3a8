/* The OpenCL ICD loader, opened at run time, and the devices that it finds. */
#ifndef POLYOP_OPENCL_LOADER_H
#define POLYOP_OPENCL_LOADER_H

#include "backend/backend.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

typedef struct {
    cl_platform_id platform;
    cl_device_id id;
    BackendInfo info;
} OpenclAdapter;

/* Holds the functions that loader.c names, once opencl_adapter has returned one. */
extern cl_icd_dispatch opencl;

int opencl_list(BackendInfo devices[BACKEND_MAX_DEVICES], Error *why_none);
/* NULL if there is no such device. */
const OpenclAdapter *opencl_adapter(int index);
/* The device of an application's queue, which may be a sub-device. */
Status opencl_adapter_of(cl_command_queue queue, bool timers, OpenclAdapter *adapter, Error *error);

#endif
