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
    PolyopTensor *tensor; /* a dense vector */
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
    Range
        in_the_way; /* a piece that must become bytes first, as only some of an element's change */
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

static Shape vector_of(uintptr_t count)
{
    return (Shape){.ndim = 1, .dims = {(int64_t)count}};
}

/* Puts a view of the piece's whole elements within the range at the head of a list. */
static void add_part(Job *job, Piece **list, const Piece *piece, Range range)
{
    uintptr_t size = polyop_dtype_size(polyop_tensor_dtype(piece->tensor));
    uintptr_t start = piece->range.start, end = piece->range.end;
    if (range.start >= range.end || !overlap(range, piece->range))
        return;
    uintptr_t first = range.start > start ? (range.start - start + size - 1) / size : 0;
    uintptr_t last = ((range.end < end ? range.end : end) - start) / size;
    if (first >= last)
        return;
    PolyopTensor *view;
    check_polyop(job,
                 polyop_view_strided(piece->tensor, vector_of(last - first), &(int64_t){1},
                                     polyop_tensor_offset(piece->tensor) + (int64_t)first, &view));
    job_own_tensor(job, view);
    Piece *part = allocated(job, malloc(sizeof *part));
    *part = (Piece){{start + first * size, start + last * size}, polyop_tensor_retain(view), *list};
    *list = part;
}

static bool cuts_element(const Piece *piece, uintptr_t at)
{
    return at > piece->range.start && at < piece->range.end &&
           (at - piece->range.start) % polyop_dtype_size(polyop_tensor_dtype(piece->tensor)) != 0;
}

static void store(Job *job, void *argument)
{
    Access *access = argument;
    Range range = access->range;
    Block *block = enter_block(job, range);
    access->in_the_way = (Range){0};
    for (const Piece *old = block->pieces; old; old = old->next)
        if (cuts_element(old, range.start) || cuts_element(old, range.end)) {
            access->in_the_way = old->range;
            return;
        }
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
    add_part(job, &block->pieces, &(Piece){range, .tensor = access->tensor}, range);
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
    Access access = {range, .tensor = tensor};
    for (;;) {
        check(job, job_run(store, &access));
        Range old = access.in_the_way;
        if (old.start == old.end)
            return;
        char *start = (char *)address + (intptr_t)(old.start - range.start);
        memory_store(job, start,
                     memory_load(job, start, TYPE_UINT8, vector_of(old.end - old.start)));
    }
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

/* Also those with an element of which only some bytes are in the range. */
static void find_pieces(Job *job, void *argument)
{
    Access *access = argument;
    Range range = access->range;
    for (Piece *piece = enter_block(job, range)->pieces; piece; piece = piece->next) {
        uintptr_t spare = polyop_dtype_size(polyop_tensor_dtype(piece->tensor)) - 1;
        add_part(job, &access->found, piece, (Range){range.start - spare, range.end + spare});
    }
}

static void drop_found(void *access)
{
    while (((Access *)access)->found)
        drop_first(&((Access *)access)->found);
}

/* For data that was stored in several parts, or as another type. */
static const void *gather_on_host(Job *job, const Piece *pieces, Range range)
{
    enum {
        SPARE = sizeof(double)
    };
    char *bytes = NEW(job, char, range.end - range.start + 2 * (size_t)SPARE);
    for (const Piece *piece = pieces; piece; piece = piece->next)
        check_on(job, polyop_tensor_device(piece->tensor),
                 polyop_tensor_read(piece->tensor,
                                    bytes + (piece->range.start + SPARE - range.start),
                                    piece->range.end - piece->range.start));
    return bytes + SPARE;
}

PolyopTensor *memory_load(Job *job, const void *address, DataType dtype, Shape shape)
{
    Access *access = job_own(job, NEW(job, Access, 1), drop_found);
    Range range = access->range = range_of(address, dtype, shape);
    check(job, job_run(find_pieces, access));
    const Piece *piece = access->found;
    if (!piece || piece->range.start != range.start || piece->range.end != range.end ||
        polyop_tensor_dtype(piece->tensor) != dtype)
        return create_for_block(job, range, dtype, shape,
                                piece ? gather_on_host(job, piece, range) : NULL);
    PolyopTensor *view;
    check_polyop(job, polyop_tensor_reshape(piece->tensor, shape, &view));
    return job_own_tensor(job, view);
}
