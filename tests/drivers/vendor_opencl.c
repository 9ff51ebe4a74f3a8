/* An OpenCL library under a Pixel phone's name and with its ways. Its one platform is a Rusticl
 * that has not been told which GPU to show. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (*Function)(void);

void enableOpenCL(void);
Function loadOpenCLPointer(const char *name);

static bool is_enabled;

void enableOpenCL(void)
{
    is_enabled = true;
}

static int32_t get_platforms(uint32_t room, void **platforms, uint32_t *count)
{
    if (room > 0)
        *platforms = &is_enabled;
    *count = 1;
    return 0;
}

static int32_t get_platform_text(void *platform, uint32_t what, size_t room, char *text)
{
    (void)platform, (void)what;
    snprintf(text, room, "rusticl");
    return 0;
}

static int32_t get_no_devices(void)
{
    return -1;
}

Function loadOpenCLPointer(const char *name)
{
    return !is_enabled                          ? NULL
           : !strcmp(name, "clGetPlatformIDs")  ? (Function)get_platforms
           : !strcmp(name, "clGetPlatformInfo") ? (Function)get_platform_text
           : !strcmp(name, "clGetDeviceIDs")    ? (Function)get_no_devices
                                                : abort;
}
