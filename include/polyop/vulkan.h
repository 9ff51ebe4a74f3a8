/* polyop inside an application that owns a VkDevice. This header needs none of Vulkan's: its
 * handles are the same types as theirs.
 *
 * polyop submits to the application's queue, with a full memory barrier before and after its own
 * commands, so submission order is all the synchronisation that a shared buffer needs. Work has
 * been submitted when a call returns, or in a batch when polyop_batch_submit or _end does. */
#ifndef POLYOP_VULKAN_H
#define POLYOP_VULKAN_H

#include <polyop/device.h>

#if UINTPTR_MAX > UINT32_MAX
typedef struct VkBuffer_T *PolyopVkBuffer;
#else
typedef uint64_t PolyopVkBuffer;
#endif

/* The handles must outlive the polyop device, which lasts until its last tensor and event go. */
typedef struct {
    size_t struct_size;
    struct VkInstance_T *instance; /* made for Vulkan 1.1 or later */
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    struct VkQueue_T *queue;
    uint32_t queue_family; /* the queue's; it must be able to compute */

    /* What the device was created with. Vulkan cannot be asked, and polyop can do without. */
    bool shader_float64;
    bool storage_buffer_16bit_access;
    bool push_descriptor; /* VK_KHR_push_descriptor */

    /* vkGetInstanceProcAddr, cast to this type; NULL: that of the system's loader. */
    void (*get_instance_proc_addr)(void);

    /* Called round each use of the queue, if other threads use it too. Both or neither. They must
     * not call polyop, and polyop must not be called with the lock held. */
    void (*lock_queue)(void *user_data);
    void (*unlock_queue)(void *user_data);
    void *queue_user_data;

    /* More of what the device was created with. Without the first, the driver is free to mistreat
     * NaN, infinities and the sign of zero; without the second, reductions are slower. */
    bool shader_float_controls; /* VK_KHR_shader_float_controls, or Vulkan 1.2 */
    bool subgroup_size_control; /* the features subgroupSizeControl and computeFullSubgroups */
} PolyopVulkanContext;

/* options may be NULL. Its selector and validation are ignored: the application chose both. */
POLYOP_API PolyopStatus polyop_device_from_vulkan(const PolyopVulkanContext *context,
                                                  const PolyopDeviceOptions *options,
                                                  PolyopDevice **device);

/* A tensor whose elements are in the application's buffer, from `offset` on; nothing is copied.
 *
 * The buffer has the usages STORAGE_BUFFER, TRANSFER_SRC and TRANSFER_DST, and buffer_bytes is its
 * size. offset is a multiple of 256, and the buffer reaches on to the next multiple of 16 bytes
 * after the tensor's end. Releasing the last view of the tensor waits for the queue, after which
 * the buffer may be destroyed; so wrap a buffer once, not for each frame. */
POLYOP_API PolyopStatus polyop_tensor_wrap_vulkan(PolyopDevice *device, PolyopVkBuffer buffer,
                                                  uint64_t buffer_bytes, uint64_t offset,
                                                  PolyopDataType dtype, PolyopShape shape,
                                                  PolyopTensor **tensor);

/* Where a tensor's elements are, and stay until it is released. Its device came from
 * polyop_device_from_vulkan. The buffer has the three usages above, and holds other tensors too.
 * An empty tensor gives VK_NULL_HANDLE. */
POLYOP_API PolyopStatus polyop_tensor_vulkan_buffer(PolyopTensor *tensor, PolyopVkBuffer *buffer,
                                                    uint64_t *offset);

#endif
