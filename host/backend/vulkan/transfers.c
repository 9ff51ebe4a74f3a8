/* Moving bytes to, from and between buffers. */
#include "backend/vulkan/device.h"

#include "base/numbers.h"

#include <string.h>

static const VulkanBuffer *buffer_of(BufferRange range)
{
    return (const VulkanBuffer *)range.buffer;
}

void vulkan_encode_copy(VulkanDevice *device, VkCommandBuffer commands, BufferRange to,
                        BufferRange from)
{
    const VkBufferCopy region = {
        .srcOffset = from.offset, .dstOffset = to.offset, .size = to.bytes};
    device->vk.vkCmdCopyBuffer(commands, vulkan_handle_of(from), vulkan_handle_of(to), 1, &region);
}

Status vulkan_copy(BackendDevice *handle, BufferRange to, BufferRange from, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    if (vulkan_handle_of(to) == vulkan_handle_of(from) && to.offset == from.offset)
        return timeline_check(&device->timeline, error);
    const Access accesses[] = {{to, true}, {from, false}};
    Status status = vulkan_begin_command(device, accesses, COUNT_OF(accesses), error);
    if (status)
        return status;
    vulkan_encode_copy(device, device->encoder.commands, to, from);
    return timeline_end_command(&device->timeline, to.bytes, error);
}

static Status upload(BackendDevice *handle, BufferRange to, size_t offset, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    BufferRange staged = {(BackendBuffer *)device->staging_buffer, offset, to.bytes};
    Status status = vulkan_flush(device, device->staging_buffer, offset, to.bytes, error);
    return status ? status : vulkan_copy(handle, to, staged, error);
}

static Status download(BackendDevice *handle, BufferRange from, size_t offset, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    BufferRange staged = {(BackendBuffer *)device->staging_buffer, offset, from.bytes};
    return vulkan_copy(handle, staged, from, error);
}

static Status reveal(BackendDevice *handle, BufferRange from, size_t offset, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    return vulkan_invalidate(device, device->staging_buffer, offset, from.bytes, error);
}

Status vulkan_staging_create(VulkanDevice *device, Error *error)
{
    Status status =
        vulkan_allocate(device, STAGING_BYTES, MEMORY_FOR_STAGING, &device->staging_buffer, error);
    if (!status)
        device->staging = (Staging){
            .timeline = &device->timeline,
            .memory = device->staging_buffer->mapped,
            .upload = upload,
            .download = download,
            .reveal = reveal,
        };
    return status;
}

/* Waits for the queue and brings the mapping up to date. */
static Status take_for_host(VulkanDevice *device, BufferRange range, Error *error)
{
    Status status = timeline_drain(&device->timeline, error);
    return status ? status
                  : vulkan_invalidate(device, buffer_of(range), range.offset, range.bytes, error);
}

Status vulkan_write(BackendDevice *handle, BufferRange to, const void *data, Error *error)
{
    VulkanDevice *device = (VulkanDevice *)handle;
    const VulkanBuffer *buffer = buffer_of(to);
    Status status = landing_write(&device->landing, &to, &data, error);
    if (status || to.bytes == 0)
        return status;
    if (!buffer->mapped || staging_spares_a_wait(&device->staging, to.bytes))
        return staging_write(&device->staging, to, data, error);
    /* The flush writes whole atoms back, so the bytes beside the range must be current too. */
    status = take_for_host(device, to, error);
    if (status)
        return status;
    memcpy(buffer->mapped + to.offset, data, to.bytes);
    return vulkan_flush(device, buffer, to.offset, to.bytes, error);
}

Status vulkan_read(BackendDevice *handle, BufferRange from, void *data, Error *error)
{
    /* Uncached memory is so slow to read that only a few values are worth taking from it. */
    enum {
        MAX_UNCACHED_BYTES = 1024
    };
    VulkanDevice *device = (VulkanDevice *)handle;
    const VulkanBuffer *buffer = buffer_of(from);
    bool is_cached = buffer->flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    Status status;
    if (buffer->mapped && (is_cached || from.bytes <= MAX_UNCACHED_BYTES)) {
        status = take_for_host(device, from, error);
        if (!status)
            memcpy(data, buffer->mapped + from.offset, from.bytes);
    } else {
        status = staging_read(&device->staging, from, data, error);
    }
    return vulkan_validation_check(&device->validation, status, error);
}

static Status fill_words(VulkanDevice *device, BufferRange words, Error *error)
{
    Status status = vulkan_begin_command(device, &(Access){words, true}, 1, error);
    if (status)
        return status;
    device->vk.vkCmdFillBuffer(device->encoder.commands, vulkan_handle_of(words), words.offset,
                               words.bytes, 0);
    return timeline_end_command(&device->timeline, words.bytes, error);
}

/* vkCmdFillBuffer takes whole words, so the bytes on either side of them are written instead. */
Status vulkan_zero(BackendDevice *handle, BufferRange range, Error *error)
{
    static const uint32_t zero;
    size_t head = MIN(range.bytes, (sizeof zero - range.offset % sizeof zero) % sizeof zero);
    size_t tail = (range.bytes - head) % sizeof zero;
    BufferRange words = {range.buffer, range.offset + head, range.bytes - head - tail};
    Status status = STATUS_SUCCESS;
    if (head)
        status =
            vulkan_write(handle, (BufferRange){range.buffer, range.offset, head}, &zero, error);
    if (!status && tail)
        status = vulkan_write(handle, (BufferRange){range.buffer, words.offset + words.bytes, tail},
                              &zero, error);
    if (!status && words.bytes)
        status = fill_words((VulkanDevice *)handle, words, error);
    return status;
}
