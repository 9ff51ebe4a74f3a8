#include "transfer.h"

#include "memory.h"
#include "values.h"

#include <polyop/tensor.h>

typedef struct {
    OrtAllocator base;
    const OrtMemoryInfo *memory;
    PolyopDevice *device;
    const char *selector;
} Allocator;

static void *ORT_API_CALL allocate(OrtAllocator *base, size_t bytes)
{
    const Allocator *allocator = (Allocator *)base;
    return block_create(bytes, allocator->device, allocator->selector);
}

static void ORT_API_CALL deallocate(OrtAllocator *base, void *address)
{
    (void)base;
    block_release(address);
}

static const OrtMemoryInfo *ORT_API_CALL describe_memory(const OrtAllocator *base)
{
    return ((const Allocator *)base)->memory;
}

OrtStatus *allocator_create(const OrtMemoryInfo *memory, PolyopDevice *device, const char *selector,
                            OrtAllocator **result)
{
    Allocator *allocator = malloc(sizeof *allocator);
    if (!allocator)
        return ort->CreateStatus(ORT_FAIL, "polyop is out of host memory");
    *allocator = (Allocator){
        {OLDEST_API_VERSION, allocate, deallocate, describe_memory, .Reserve = allocate},
        memory,
        device ? device_retain(device) : NULL,
        selector};
    *result = &allocator->base;
    return NULL;
}

void allocator_release(OrtAllocator *allocator)
{
    if (allocator)
        device_release(((Allocator *)allocator)->device);
    free(allocator);
}

static bool is_ours(const OrtMemoryDevice *memory)
{
    return ort_ep->MemoryDevice_GetDeviceType(memory) == OrtMemoryInfoDeviceType_GPU &&
           ort_ep->MemoryDevice_GetVendorId(memory) == MEMORY_VENDOR &&
           ort_ep->MemoryDevice_GetDeviceId(memory) >= FIRST_MEMORY_ID &&
           ort_ep->MemoryDevice_GetMemoryType(memory) == OrtDeviceMemoryType_DEFAULT;
}

static bool is_hosts(const OrtMemoryDevice *memory)
{
    return ort_ep->MemoryDevice_GetDeviceType(memory) == OrtMemoryInfoDeviceType_CPU ||
           ort_ep->MemoryDevice_GetMemoryType(memory) == OrtDeviceMemoryType_HOST_ACCESSIBLE;
}

static bool ORT_API_CALL can_copy(const OrtDataTransferImpl *transfer, const OrtMemoryDevice *from,
                                  const OrtMemoryDevice *to)
{
    (void)transfer;
    return is_ours(from) ? is_ours(to) || is_hosts(to) : is_hosts(from) && is_ours(to);
}

/* What polyop has no tensors of is only ever kept for the user, and so as bytes. */
static Elements stored_elements(Job *job, const OrtValue *value)
{
    Elements elements = elements_of(job, value);
    if (elements.type.code == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
        fail(job, ORT_NOT_IMPLEMENTED, "polyop's devices hold no strings; keep them on the CPU");
    if (!fits_tensor(&elements.type)) {
        elements.type.dtype = TYPE_UINT8;
        elements.type.shape = (Shape){.ndim = 1, .dims = {(int64_t)elements.bytes}};
    }
    return elements;
}

typedef struct {
    const OrtValue *from;
    OrtValue *to;
} Copy;

static void copy_value(Job *job, void *argument)
{
    const Copy *copy = argument;
    Elements from = stored_elements(job, copy->from), to = stored_elements(job, copy->to);
    if (from.bytes != to.bytes)
        fail(job, ORT_INVALID_ARGUMENT,
             "polyop is to copy a tensor of %zu bytes to one of %zu; they must be equal",
             from.bytes, to.bytes);
    if (from.bytes == 0)
        return;
    if (!is_ours(ort_ep->Value_GetMemoryDevice(copy->from))) {
        memory_upload(job, to.data, from.type.dtype, from.type.shape, from.data);
        return;
    }
    PolyopTensor *tensor = memory_load(job, from.data, from.type.dtype, from.type.shape);
    if (is_ours(ort_ep->Value_GetMemoryDevice(copy->to)))
        memory_store(job, to.data, tensor);
    else
        check_on(job, polyop_tensor_device(tensor), polyop_tensor_read(tensor, to.data, to.bytes));
}

static OrtStatus *ORT_API_CALL copy_values(OrtDataTransferImpl *transfer, const OrtValue **from,
                                           OrtValue **to, OrtSyncStream **streams, size_t count)
{
    (void)transfer, (void)streams;
    OrtStatus *status = NULL;
    for (size_t i = 0; i < count && !status; i++)
        status = job_run(copy_value, &(Copy){from[i], to[i]});
    return status;
}

static void ORT_API_CALL release_nothing(OrtDataTransferImpl *transfer)
{
    (void)transfer;
}

OrtDataTransferImpl *data_transfer(void)
{
    static OrtDataTransferImpl transfer = {OLDEST_API_VERSION, release_nothing, can_copy,
                                           copy_values};
    return &transfer;
}

PolyopTensor *value_load(Job *job, const OrtValue *value, PolyopDevice *device)
{
    Elements elements = elements_of(job, value);
    DataType dtype = elements.type.dtype;
    if (!fits_tensor(&elements.type))
        fail(job, ORT_NOT_IMPLEMENTED, "a tensor has %zu dimensions; polyop's limit is %d",
             elements.type.rank, POLYOP_MAX_DIMS);
    PolyopTensor *tensor;
    if (elements.bytes == 0 || !is_ours(ort_ep->Value_GetMemoryDevice(value))) {
        check_on(job, device,
                 polyop_tensor_create(device, dtype, elements.type.shape, elements.data, &tensor));
        return job_own_tensor(job, tensor);
    }
    tensor = memory_load(job, elements.data, dtype, elements.type.shape);
    if (polyop_tensor_device(tensor) == device)
        return tensor;
    check_on(job, device, polyop_tensor_to_device(tensor, device, &tensor));
    memory_store(job, elements.data, job_own_tensor(job, tensor)); /* for the next run */
    return tensor;
}

void value_store(Job *job, OrtValue *value, PolyopTensor *tensor)
{
    Elements elements = elements_of(job, value);
    if (elements.bytes != polyop_tensor_bytes(tensor))
        fail(job, ORT_FAIL, "an output has %zu bytes; the room for it has %zu",
             polyop_tensor_bytes(tensor), elements.bytes);
    if (elements.bytes > 0 && is_ours(ort_ep->Value_GetMemoryDevice(value)))
        memory_store(job, elements.data, tensor);
    else if (elements.bytes > 0)
        check_on(job, polyop_tensor_device(tensor),
                 polyop_tensor_read(tensor, elements.data, elements.bytes));
}
