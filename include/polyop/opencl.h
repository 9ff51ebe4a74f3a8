/* polyop inside an application that owns an OpenCL context and queue. This header needs none of
 * OpenCL's: its handles are cl_command_queue and cl_mem.
 *
 * polyop enqueues on the application's queue, whose order is all the synchronisation that a shared
 * buffer needs. */
#ifndef POLYOP_OPENCL_H
#define POLYOP_OPENCL_H

#include <polyop/device.h>

struct _cl_command_queue;
struct _cl_mem;

/* A device that works in an in-order queue and its context, and retains both. options may be NULL;
 * its selector is ignored. */
POLYOP_API PolyopStatus polyop_device_from_opencl(struct _cl_command_queue *queue,
                                                  const PolyopDeviceOptions *options,
                                                  PolyopDevice **device);

/* A tensor whose elements are in a buffer of that context, from `offset` on; nothing is copied.
 *
 * offset is a multiple of 256, and a CL_MEM_USE_HOST_PTR buffer's address one of 64. A call that
 * would change a CL_MEM_READ_ONLY buffer is refused. The tensor retains the buffer. Releasing its
 * last view waits for the queue; so wrap a buffer once, not for each frame. */
POLYOP_API PolyopStatus polyop_tensor_wrap_opencl(PolyopDevice *device, struct _cl_mem *buffer,
                                                  uint64_t offset, PolyopDataType dtype,
                                                  PolyopShape shape, PolyopTensor **tensor);

/* Where a tensor's elements are, and stay until it is released. Its device came from
 * polyop_device_from_opencl. The buffer is borrowed, and holds other tensors too. An empty tensor
 * gives NULL. */
POLYOP_API PolyopStatus polyop_tensor_opencl_buffer(PolyopTensor *tensor, struct _cl_mem **buffer,
                                                    uint64_t *offset);

#endif
