#include "core/exec/derived.h"

#include "core/exec/recording.h"

#include <stdlib.h>

enum {
    MAX_PER_TENSOR = 16, /* a strided gradient packs a filter once for each phase */
    MAX_DEMAND = 32 << 20,
    SMALL_BYTES = 64 << 10 /* making so little costs mainly a launch, so it earns most per byte */
};

typedef struct {
    uint64_t key, bytes;
    Block *block; /* NULL if it has only been asked for */
} Entry;

struct Derived {
    Storage *owner;
    Derived *next, **link; /* among the device's */
    Entry entries[MAX_PER_TENSOR];
    unsigned added;
};

static void clear(PolyopDevice *device, Entry *entry)
{
    if (entry->block)
        entry->block->derived_at = 0; /* a recording may still have it */
    pool_release(&device->pool, entry->block);
    device->derived_demand -= entry->bytes;
    *entry = (Entry){0};
}

void derived_drop(PolyopDevice *device, Storage *storage)
{
    Derived *derived = storage->derived;
    if (!derived)
        return;
    for (int i = 0; i < MAX_PER_TENSOR; i++)
        clear(device, &derived->entries[i]);
    *derived->link = derived->next;
    if (derived->next)
        derived->next->link = derived->link;
    storage->derived = NULL;
    free(derived);
}

static void drop_all(PolyopDevice *device)
{
    for (Derived *derived = device->derived, *next; derived; derived = next) {
        next = derived->next;
        derived_drop(device, derived->owner);
    }
}

static Storage *storage_of(const Call *call, Span source)
{
    for (int i = 0; i < call->input_count; i++) {
        BufferRange range = span_of(call->inputs[i]).range;
        if (range.buffer == source.range.buffer && range.offset == source.range.offset &&
            range.bytes == source.range.bytes && call->inputs[i]->is_whole &&
            !call->inputs[i]->storage->shared)
            return call->inputs[i]->storage;
    }
    return NULL;
}

static Entry *find(const Storage *storage, uint64_t key)
{
    Derived *derived = storage->derived;
    for (unsigned i = 0; derived && i < MAX_PER_TENSOR && i < derived->added; i++)
        if (derived->entries[i].key == key)
            return &derived->entries[i];
    return NULL;
}

/* In place of the oldest, if need be. Without host memory, nothing is kept. */
static void add(PolyopDevice *device, Storage *storage, uint64_t key, uint64_t bytes)
{
    Derived *derived = storage->derived;
    if (!derived && (derived = malloc(sizeof *derived)) != NULL) {
        *derived = (Derived){.owner = storage, .next = device->derived, .link = &device->derived};
        if (derived->next)
            derived->next->link = &derived->next;
        device->derived = storage->derived = derived;
        device->drop_derived = drop_all;
        storage->drop_derived = derived_drop;
    }
    if (!derived)
        return;
    Entry *entry = &derived->entries[derived->added++ % MAX_PER_TENSOR];
    clear(device, entry);
    *entry = (Entry){.key = key, .bytes = bytes};
    device->derived_demand += bytes;
}

bool call_allows_packing(const Call *call, Span source)
{
    const Storage *storage = storage_of(call, source);
    return storage && storage->allows_packing;
}

static bool is_affordable(const PolyopDevice *device, const Storage *source, uint64_t bytes)
{
    return device->derived_demand <= MAX_DEMAND || bytes <= SMALL_BYTES || source->allows_packing;
}

/* The entry, if this is not the first time that it is asked for. */
static Entry *ask(PolyopDevice *device, Storage *source, uint64_t key, uint64_t bytes)
{
    Entry *entry = find(source, key);
    if (!entry)
        add(device, source, key, bytes);
    return entry;
}

Block *derived_take(PolyopDevice *device, Storage *source, uint64_t key, uint64_t bytes,
                    Error *error)
{
    Entry *entry = ask(device, source, key, bytes);
    if (!entry || !(entry->block || is_affordable(device, source, bytes)))
        return NULL;
    Block *block = entry->block;
    if (!block) {
        block = pool_allocate(&device->pool, bytes, error);
        entry =
            block ? ask(device, source, key, bytes) : NULL; /* making room may have dropped it */
        if (!entry)
            return block;
        entry->block = block;
    }
    block->references++;
    return block;
}

bool derived_renew(Block *block, const Storage *source)
{
    bool is_stale = block->derived_at != source->version + 1;
    block->derived_at = source->version + 1;
    return is_stale;
}

typedef struct {
    Storage *source; /* NULL if nothing can be kept */
    uint64_t key, bytes;
} Request;

static Request request_for(const Call *call, Span source, uint64_t key, DataType dtype,
                           int64_t count)
{
    bool may_keep = call_ok(call) && count > 0 && count <= MAX_ELEMENTS && !call->workspace;
    return (Request){may_keep ? storage_of(call, source) : NULL,
                     key_with(key_with(key_with(key, source.dtype), dtype), count),
                     (uint64_t)count * polyop_dtype_size(dtype)};
}

bool call_would_keep(Call *call, Span source, uint64_t key, DataType dtype, int64_t count)
{
    Request request = request_for(call, source, key, dtype, count);
    const Hold *hold =
        request.source && call->recording ? hold_find(call->recording, request.source) : NULL;
    if (!request.source || (hold && hold->is_written))
        return false;
    const Entry *entry = ask(call->device, request.source, request.key, request.bytes);
    /* A recording is made to be used again. */
    return (entry && entry->block) ||
           ((entry || hold) && is_affordable(call->device, request.source, request.bytes));
}

/* A recording always has the tasks that fill it, and a replay skips them if it can. */
Span call_derived(Call *call, Span source, uint64_t key, DataType dtype, int64_t count,
                  bool *is_filled)
{
    Request request = request_for(call, source, key, dtype, count);
    Block *block =
        request.source && !call->recording
            ? derived_take(call->device, request.source, request.key, request.bytes, &call->error)
            : NULL;
    *is_filled = block && !derived_renew(block, request.source);
    if (block) {
        call->has_derived |= !*is_filled;
        if (block->is_scratch)
            block->references--; /* the call has it already */
        else
            call_keep_as_scratch(call, block);
        return span_in_block(block, dtype, (size_t)request.bytes);
    }
    Span span = call_scratch(call, dtype, count);
    if (request.source && call->recording && span_present(span)) {
        Buffer *buffer = &call->recording->buffers[stand_in_number(span.range)];
        buffer->source = hold_find(call->recording, request.source);
        buffer->key = request.key;
    }
    return span;
}
