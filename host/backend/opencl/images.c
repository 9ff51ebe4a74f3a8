/* Buffers seen as images of quads, which Adreno reads through its texture cache. Nothing is copied.
 */
#include "backend/opencl/device.h"

#include "base/numbers.h"

#include <stdlib.h>

typedef struct BufferImage {
    struct BufferImage *next;
    cl_mem buffer, image;
} BufferImage;

static BufferImage **link_to(OpenclDevice *device, cl_mem buffer)
{
    BufferImage **link = &device->images;
    while (*link && (*link)->buffer != buffer)
        link = &(*link)->next;
    return link;
}

cl_int opencl_image_of(OpenclDevice *device, cl_mem buffer, cl_mem *image)
{
    BufferImage **link = link_to(device, buffer);
    if (*link) {
        *image = (*link)->image;
        return CL_SUCCESS;
    }
    size_t bytes;
    cl_int code = opencl.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    if (code)
        return code;
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
    const cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER,
                                       .image_width = MIN(bytes / 16, device->info.image_quads),
                                       .buffer = buffer};
    *image =
        opencl.clCreateImage(device->context, CL_MEM_READ_ONLY, &format, &description, NULL, &code);
    if (code)
        return code;
    if (!(*link = malloc(sizeof **link))) {
        opencl.clReleaseMemObject(*image);
        return CL_OUT_OF_HOST_MEMORY;
    }
    **link = (BufferImage){.buffer = buffer, .image = *image};
    return CL_SUCCESS;
}

void opencl_drop_image(OpenclDevice *device, cl_mem buffer)
{
    BufferImage **link = link_to(device, buffer), *found = *link;
    if (!found)
        return;
    *link = found->next;
    opencl.clReleaseMemObject(found->image);
    free(found);
}
