/* CLBlast as a GEMM provider, opened at run time through its C API. */
#include "backend/opencl/device.h"

#include "base/numbers.h"

#include <limits.h>

enum {
    ROW_MAJOR = 101,
    AS_STORED = 111,
    TRANSPOSED = 112,
    LARGEST_TILE = 128,
    MAX_BATCHES_PER_CALL = 65535 /* a batch is a workgroup in the third dimension */
};

typedef int ScratchSize(int layout, int a_transpose, int b_transpose, size_t m, size_t n, size_t k,
                        size_t a_offset, size_t a_leading, size_t b_offset, size_t b_leading,
                        size_t c_offset, size_t c_leading, cl_command_queue *queue, size_t *bytes);

#define DECLARE_PRODUCTS(Single, Batched, Real)                                                    \
    typedef int Single(int layout, int a_transpose, int b_transpose, size_t m, size_t n, size_t k, \
                       Real alpha, cl_mem a, size_t a_offset, size_t a_leading, cl_mem b,          \
                       size_t b_offset, size_t b_leading, Real beta, cl_mem c, size_t c_offset,    \
                       size_t c_leading, cl_command_queue *queue, cl_event *event,                 \
                       cl_mem scratch);                                                            \
    typedef int Batched(int layout, int a_transpose, int b_transpose, size_t m, size_t n,          \
                        size_t k, Real alpha, cl_mem a, size_t a_offset, size_t a_leading,         \
                        size_t a_stride, cl_mem b, size_t b_offset, size_t b_leading,              \
                        size_t b_stride, Real beta, cl_mem c, size_t c_offset, size_t c_leading,   \
                        size_t c_stride, size_t batches, cl_command_queue *queue, cl_event *event)

DECLARE_PRODUCTS(SingleFloat, BatchedFloat, float);
DECLARE_PRODUCTS(SingleDouble, BatchedDouble, double);

/* The lock also covers every call: all devices share CLBlast's caches, which it checks and fills
 * in separate steps. */
static struct {
    Mutex lock;
    bool searched, loaded;
    ScratchSize *scratch_size_float, *scratch_size_double;
    SingleFloat *single_float;
    SingleDouble *single_double;
    BatchedFloat *batched_float;
    BatchedDouble *batched_double;
    int (*clear_cache)(void);
} clblast = {.lock = MUTEX_INITIALIZER};

static OsFunction require(void *library, const char *name)
{
    OsFunction function = os_library_function(library, name);
    if (!function)
        clblast.loaded = false;
    return function;
}

static void load(void)
{
    static const char *const names[] = {"libclblast.so.1", "libclblast.so", "libclblast.dylib",
                                        "clblast.dll", NULL};
    void *library = os_library_open(names);
    if (!library)
        return;
    clblast.loaded = true;
    clblast.scratch_size_float = (ScratchSize *)require(library, "CLBlastSGemmTempBufferSize");
    clblast.scratch_size_double = (ScratchSize *)require(library, "CLBlastDGemmTempBufferSize");
    clblast.single_float = (SingleFloat *)require(library, "CLBlastSgemmWithTempBuffer");
    clblast.single_double = (SingleDouble *)require(library, "CLBlastDgemmWithTempBuffer");
    clblast.batched_float = (BatchedFloat *)require(library, "CLBlastSgemmStridedBatched");
    clblast.batched_double = (BatchedDouble *)require(library, "CLBlastDgemmStridedBatched");
    clblast.clear_cache = (int (*)(void))require(library, "CLBlastClearCache");
}

bool opencl_has_library_gemm(void)
{
    mutex_lock(&clblast.lock);
    if (!clblast.searched)
        load();
    clblast.searched = true;
    mutex_unlock(&clblast.lock);
    return clblast.loaded;
}

Status opencl_choose_gemm(OpenclDevice *device, Error *error)
{
    PolyopDeviceProperties *properties = &device->info.properties;
    bool wanted = device->options.gemm == POLYOP_GEMM_CLBLAST;
    properties->gemm = wanted ? POLYOP_GEMM_CLBLAST : POLYOP_GEMM_BUILTIN;
    if (wanted && !opencl_has_library_gemm())
        return error_set(error, STATUS_NOT_SUPPORTED,
                         "CLBlast was asked for, but version 1.4 or later does not load (install "
                         "libclblast1)");
    return STATUS_SUCCESS;
}

static void release_scratch(OpenclDevice *device)
{
    if (device->gemm_scratch)
        opencl.clReleaseMemObject(device->gemm_scratch);
    device->gemm_scratch = NULL;
    device->gemm_scratch_bytes = 0;
}

void opencl_release_gemm(OpenclDevice *device)
{
    release_scratch(device);
    if (!device->used_clblast)
        return;
    /* Cached programs would keep the context alive for good, and they can only go all at once. */
    mutex_lock(&clblast.lock);
    clblast.clear_cache();
    mutex_unlock(&clblast.lock);
}

static int transpose_of(const LibraryMatrix *matrix)
{
    return matrix->transposed ? TRANSPOSED : AS_STORED;
}

/* The scratch that is enough at any offsets. An offset other than 0 makes CLBlast copy that matrix
 * into scratch, so the answer is 0 just if it picks its direct kernel, which works in place. */
static Status measure_scratch(OpenclDevice *device, const LibraryGemm *gemm, size_t *bytes,
                              Error *error)
{
    ScratchSize *measure =
        gemm->dtype == TYPE_FLOAT64 ? clblast.scratch_size_double : clblast.scratch_size_float;
    int code = measure(ROW_MAJOR, transpose_of(&gemm->a), transpose_of(&gemm->b), gemm->m, gemm->n,
                       gemm->k, 1, gemm->a.leading, 1, gemm->b.leading, 1, gemm->c.leading,
                       &device->queue, bytes);
    return code ? opencl_fail(device, "CLBlastGemmTempBufferSize", code, error) : STATUS_SUCCESS;
}

/* Up to 1.6.2, CLBlast's tiled kernel mixes up its two sizes when it pads them to whole tiles, and
 * then gives wrong products and writes out of bounds. No function tells its version. So it gets
 * only products that need no padding, or that go to its direct kernel. */
bool opencl_library_is_sound(BackendDevice *handle, const LibraryGemm *gemm)
{
    if (gemm->m % LARGEST_TILE == 0 && gemm->n % LARGEST_TILE == 0)
        return true;
    LibraryGemm dense = *gemm;
    dense.c.leading = gemm->n;
    size_t scratch_bytes = 0;
    Error ignored;
    mutex_lock(&clblast.lock);
    Status status = measure_scratch((OpenclDevice *)handle, &dense, &scratch_bytes, &ignored);
    mutex_unlock(&clblast.lock);
    return !status && scratch_bytes == 0;
}

static Status reserve_scratch(OpenclDevice *device, size_t bytes, Error *error)
{
    if (bytes <= device->gemm_scratch_bytes)
        return STATUS_SUCCESS;
    release_scratch(device);
    BackendBuffer *scratch;
    Status status = opencl_buffer_create((BackendDevice *)device, bytes, &scratch, error);
    if (!status) {
        device->gemm_scratch = (cl_mem)scratch;
        device->gemm_scratch_bytes = bytes;
    }
    return status;
}

static LibraryMatrix from_batch(LibraryMatrix matrix, size_t batch)
{
    matrix.offset += batch * matrix.batch_stride;
    return matrix;
}

/* Enqueues `count` products, starting with batch `first`. */
static int multiply(OpenclDevice *device, const LibraryGemm *gemm, size_t first, size_t count)
{
    LibraryMatrix a = from_batch(gemm->a, first);
    LibraryMatrix b = from_batch(gemm->b, first);
    LibraryMatrix c = from_batch(gemm->c, first);
    bool is_double = gemm->dtype == TYPE_FLOAT64;

#define SHAPE ROW_MAJOR, transpose_of(&a), transpose_of(&b), gemm->m, gemm->n, gemm->k
#define ONE(matrix) (cl_mem)(matrix).buffer, (matrix).offset, (matrix).leading
#define MANY(matrix) ONE(matrix), (matrix).batch_stride
#define SINGLE SHAPE, 1, ONE(a), ONE(b), 0, ONE(c), &device->queue, NULL, device->gemm_scratch
#define BATCHED SHAPE, 1, MANY(a), MANY(b), 0, MANY(c), count, &device->queue, NULL
    if (count == 1)
        return is_double ? clblast.single_double(SINGLE) : clblast.single_float(SINGLE);
    return is_double ? clblast.batched_double(BATCHED) : clblast.batched_float(BATCHED);
}

static Status multiply_all(OpenclDevice *device, const LibraryGemm *gemm, Error *error)
{
    size_t scratch_bytes = 0;
    Status status = measure_scratch(device, gemm, &scratch_bytes, error);
    if (!status)
        status = reserve_scratch(device, scratch_bytes, error);
    /* The batched routine would allocate its own scratch in every call. Products that need any are
     * large enough to fill the device one at a time. */
    size_t step = scratch_bytes ? 1 : MAX_BATCHES_PER_CALL;
    for (size_t first = 0; !status && first < gemm->batches; first += step) {
        status = timeline_begin_command(&device->timeline, error);
        if (status)
            break;
        int code = multiply(device, gemm, first, MIN(step, gemm->batches - first));
        status = opencl_end_command(device, "CLBlastGemm", code, NULL, scratch_bytes, error);
    }
    return status;
}

/* CLBlast's kernels index with int. */
static bool is_addressable(const LibraryGemm *gemm, const LibraryMatrix *matrix, size_t rows,
                           size_t columns)
{
    uint64_t stored_rows = matrix->transposed ? columns : rows;
    return from_batch(*matrix, gemm->batches - 1).offset + stored_rows * matrix->leading <= INT_MAX;
}

Status opencl_library_gemm(BackendDevice *handle, const LibraryGemm *gemm, Error *error)
{
    OpenclDevice *device = (OpenclDevice *)handle;
    if (gemm->c.transposed) { /* c' = op(b)' op(a)' */
        LibraryGemm swapped = {gemm->dtype,   gemm->n, gemm->m, gemm->k,
                               gemm->batches, gemm->b, gemm->a, gemm->c};
        swapped.a.transposed = !gemm->b.transposed;
        swapped.b.transposed = !gemm->a.transposed;
        swapped.c.transposed = false;
        return opencl_library_gemm(handle, &swapped, error);
    }
    Status status = timeline_check(&device->timeline, error);
    if (status)
        return status;
    if (!is_addressable(gemm, &gemm->a, gemm->m, gemm->k) ||
        !is_addressable(gemm, &gemm->b, gemm->k, gemm->n) ||
        !is_addressable(gemm, &gemm->c, gemm->m, gemm->n))
        return error_set(error, STATUS_NOT_SUPPORTED,
                         "CLBlast cannot reach past element 2^31 of a buffer");
    mutex_lock(&clblast.lock);
    device->used_clblast = true;
    status = multiply_all(device, gemm, error);
    mutex_unlock(&clblast.lock);
    return status;
}
