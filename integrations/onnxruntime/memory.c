#include "memory.h"

#include <polyop/tensor.h>
#include <polyop/view.h>
#include <pthread.h>
#include <search.h>

typedef struct {
    uintptr_t start, end;
} Range;

/* What has been stored in a part of a block. */
typedef struct Piece Piece;
struct Piece {
    Range range;
    PolyopTensor *tensor; /* dense */
    uintptr_t origin;     /* where that starts; later stores may have cut the range short */
    Piece *next;
};

typedef struct {
    Range range;
    PolyopDevice *device;
    const char *selector;
    Piece *pieces; /* of which none overlap */
} Block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks; /* a tree of search.h */

static int compare_ranges(const void *left, const void *right)
{
    const Range *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static bool overlap(Range a, Range b)
{
    return compare_ranges(&a, &b) == 0;
}

static Block *find_block(Range range)
{
    Block **found = tfind(&range, &blocks, compare_ranges);
    return found ? *found : NULL;
}

/* The block is the head of an allocation whose rest is never touched, and so takes no pages. Those
 * addresses are then nobody else's. */
void *block_create(size_t bytes, PolyopDevice *device, const char *selector)
{
    enum {
        ALIGNMENT = 256
    };
    size_t extra = sizeof(Block) + ALIGNMENT + 1;
    Block *block = bytes <= SIZE_MAX - extra ? malloc(bytes + extra) : NULL;
    if (!block)
        return NULL;
    char *start = (char *)(block + 1);
    start += ALIGNMENT - (uintptr_t)start % ALIGNMENT;
    *block =
        (Block){{(uintptr_t)start, (uintptr_t)start + (bytes ? bytes : 1)}, .selector = selector};
    pthread_mutex_lock(&lock);
    bool is_listed = tsearch(block, &blocks, compare_ranges) != NULL;
    pthread_mutex_unlock(&lock);
    if (!is_listed) {
        free(block);
        return NULL;
    }
    block->device = device ? device_retain(device) : NULL;
    return start;
}

static void drop_first(Piece **link)
{
    Piece *piece = *link;
    *link = piece->next;
    polyop_tensor_release(piece->tensor);
    free(piece);
}

void block_release(void *address)
{
    pthread_mutex_lock(&lock);
    Block *block = find_block((Range){(uintptr_t)address, (uintptr_t)address + 1});
    if (block)
        tdelete(block, &blocks, compare_ranges);
    pthread_mutex_unlock(&lock);
    if (!block)
        return;
    while (block->pieces)
        drop_first(&block->pieces);
    device_release(block->device);
    free(block);
}

/* One access to a block. */
typedef struct {
    Range range;
    PolyopTensor *tensor; /* to store */
    PolyopDevice *device; /* the block's */
    Piece *found;
} Access;

static void unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

/* The lock is held until the job ends, so such a job moves no data. */
static Block *enter_block(Job *job, Range range)
{
    pthread_mutex_lock(&lock);
    job_own(job, &lock, unlock);
    Block *block = find_block(range);
    if (!block || range.start < block->range.start || range.end > block->range.end)
        fail(job, ORT_INVALID_ARGUMENT,
             "a tensor of %zu bytes is said to be on polyop's device; it must lie within memory "
             "from polyop's allocator",
             (size_t)(range.end - range.start));
    return block;
}

/* Puts what the piece has of the range at the head of a list. */
static void add_part(Job *job, Piece **list, const Piece *piece, Range range)
{
    range.start = range.start > piece->range.start ? range.start : piece->range.start;
    range.end = range.end < piece->range.end ? range.end : piece->range.end;
    if (range.start >= range.end)
        return;
    Piece *part = allocated(job, malloc(sizeof *part));
    *part = (Piece){range, polyop_tensor_retain(piece->tensor), piece->origin, *list};
    *list = part;
}

static void store(Job *job, void *argument)
{
    const Access *access = argument;
    Range range = access->range;
    Block *block = enter_block(job, range);
    for (Piece **link = &block->pieces; *link;) {
        Piece *old = *link;
        if (!overlap(old->range, range)) {
            link = &old->next;
            continue;
        }
        add_part(job, &old->next, old, (Range){old->range.start, range.start});
        add_part(job, &old->next, old, (Range){range.end, old->range.end});
        drop_first(link);
    }
    add_part(job, &block->pieces, &(Piece){range, access->tensor, .origin = range.start}, range);
}

static Range range_of(const void *address, DataType dtype, Shape shape)
{
    size_t bytes = polyop_dtype_size(dtype);
    for (int i = 0; i < shape.ndim; i++)
        bytes *= (size_t)shape.dims[i];
    return (Range){(uintptr_t)address, (uintptr_t)address + bytes};
}

void memory_store(Job *job, void *address, PolyopTensor *tensor)
{
    Range range = range_of(address, polyop_tensor_dtype(tensor), polyop_tensor_shape(tensor));
    check(job, job_run(store, &(Access){range, .tensor = tensor}));
}

static void find_device(Job *job, void *argument)
{
    Access *access = argument;
    Block *block = enter_block(job, access->range);
    if (!block->device)
        block->device = device_acquire(job, &(Options){.device = block->selector});
    access->device = block->device;
}

static PolyopTensor *create_for_block(Job *job, Range range, DataType dtype, Shape shape,
                                      const void *data)
{
    Access access = {.range = range};
    check(job, job_run(find_device, &access));
    PolyopTensor *tensor;
    check_on(job, access.device, polyop_tensor_create(access.device, dtype, shape, data, &tensor));
    return job_own_tensor(job, tensor);
}

void memory_upload(Job *job, void *address, DataType dtype, Shape shape, const void *data)
{
    Range range = range_of(address, dtype, shape);
    memory_store(job, address, create_for_block(job, range, dtype, shape, data));
}

static void find_pieces(Job *job, void *argument)
{
    Access *access = argument;
    for (Piece *piece = enter_block(job, access->range)->pieces; piece; piece = piece->next)
        add_part(job, &access->found, piece, access->range);
}

static void drop_found(void *access)
{
    while (((Access *)access)->found)
        drop_first(&((Access *)access)->found);
}

/* For data that was stored in several parts. */
static const void *gather_on_host(Job *job, const Piece *pieces, Range range)
{
    char *bytes = NEW(job, char, range.end - range.start);
    for (const Piece *piece = pieces; piece; piece = piece->next) {
        size_t size = polyop_tensor_bytes(piece->tensor);
        char *all = NEW(job, char, size);
        check_on(job, polyop_tensor_device(piece->tensor),
                 polyop_tensor_read(piece->tensor, all, size));
        memcpy(bytes + (piece->range.start - range.start),
               all + (piece->range.start - piece->origin), piece->range.end - piece->range.start);
    }
    return bytes;
}

/* NULL unless the piece has all of the range, from a whole element of its storage on. */
static PolyopTensor *view_of_piece(Job *job, const Piece *piece, Range range, DataType dtype,
                                   Shape shape)
{
    int64_t size = (int64_t)polyop_dtype_size(dtype), strides[POLYOP_MAX_DIMS], count = 1;
    int64_t skipped = (int64_t)(range.start - piece->origin) +
                      polyop_tensor_offset(piece->tensor) *
                          (int64_t)polyop_dtype_size(polyop_tensor_dtype(piece->tensor));
    if (piece->range.start != range.start || piece->range.end != range.end || skipped % size)
        return NULL;
    for (int axis = shape.ndim; axis-- > 0; count *= shape.dims[axis])
        strides[axis] = count;
    PolyopTensor *view;
    check_polyop(job,
                 polyop_view_bits(piece->tensor, dtype, shape, strides, skipped / size, &view));
    return job_own_tensor(job, view);
}

PolyopTensor *memory_load(Job *job, const void *address, DataType dtype, Shape shape)
{
    Access *access = job_own(job, NEW(job, Access, 1), drop_found);
    Range range = access->range = range_of(address, dtype, shape);
    check(job, job_run(find_pieces, access));
    const Piece *pieces = access->found;
    PolyopTensor *view = pieces ? view_of_piece(job, pieces, range, dtype, shape) : NULL;
    return view ? view
                : create_for_block(job, range, dtype, shape,
                                   pieces ? gather_on_host(job, pieces, range) : NULL);
}
