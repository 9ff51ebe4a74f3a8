/* The command's .npy reader gives a reason, or a tensor that survives conversion and being written
 * and read again. An input is a whole file. */
#include "fuzzer.h"
#include "run/npy.h"
#include "shape.h"

#include <stdlib.h>
#include <string.h>

static bool read_memory(const void *data, size_t size, HostTensor *tensor)
{
    FILE *stream = fmemopen((void *)data, size, "rb");
    Explanation why_not = {""};
    bool read = stream && npy_read(stream, tensor, &why_not);
    if (!stream || fclose(stream) != 0 || read == (*why_not.text != '\0'))
        abort();
    return read;
}

static void check_round_trip(const HostTensor *tensor)
{
    char *file;
    size_t size;
    FILE *stream = open_memstream(&file, &size);
    if (!stream)
        abort();
    npy_write(stream, tensor);
    HostTensor copy;
    if (fclose(stream) != 0 || !read_memory(file, size, &copy) || copy.dtype != tensor->dtype ||
        !shape_same_dims(copy.shape, tensor->shape) ||
        memcmp(copy.data, tensor->data, host_tensor_bytes(tensor)) != 0)
        abort();
    free(copy.data);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HostTensor tensor;
    if (size == 0 || !read_memory(data, size, &tensor))
        return 0;
    check_round_trip(&tensor);
    Explanation why_not;
    DataType dtype = (DataType)(data[size - 1] % (TYPE_BOOL + 1));
    if (host_tensor_convert(&tensor, dtype, &why_not) && dtype != TYPE_BFLOAT16)
        check_round_trip(&tensor);
    free(tensor.data);
    return 0;
}
