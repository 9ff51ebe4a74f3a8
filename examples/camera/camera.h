/* An application's side of the camera example: a device, a queue and a frame buffer of its own.
 * Its functions exit if the driver fails. */
#ifndef EXAMPLES_CAMERA_H
#define EXAMPLES_CAMERA_H

#include <polyop/polyop.h>

enum {
    CAMERA_BYTES = 1 << 16
};

typedef struct {
    /* Sets the API up, and hands its queue to polyop. */
    PolyopStatus (*open)(const PolyopDeviceOptions *options, PolyopDevice **device);
    /* A tensor over the frame buffer. */
    PolyopStatus (*wrap)(PolyopDevice *device, uint64_t offset, PolyopDataType dtype,
                         PolyopShape shape, PolyopTensor **tensor);
    /* Holds the queue up until `deliver`, as a frame that the sensor has yet to send does. */
    void (*await_frame)(void);
    void (*deliver)(void);
    /* Enqueues a fill of part of the frame buffer with one word. */
    void (*paint)(size_t offset, size_t bytes, uint32_t word);
    /* Copies a tensor to the screen with the application's own commands, and waits. */
    PolyopStatus (*show)(PolyopTensor *tensor, void *screen);
    /* After the polyop device and its tensors. */
    void (*close)(void);
} Camera;

/* camera_vulkan.c or camera_opencl.c. */
extern const Camera camera;

#endif
