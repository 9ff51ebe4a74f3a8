#include "core/exec/derived.h"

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

void derived_drop_all(void *device)
{
    PolyopDevice *own = device;
    for (Derived *derived = own->derived, *next; derived; derived = next) {
        next = derived->next;
        derived_drop(own, derived->owner);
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
        device->pool.make_room = derived_drop_all;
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

static bool is_affordable(const Call *call, Span source, const Entry *entry)
{
    return call->device->derived_demand <= MAX_DEMAND || entry->bytes <= SMALL_BYTES ||
           call_allows_packing(call, source);
}

/* The entry, if this is not the first time that it is asked for. */
static Entry *ask(Call *call, Span source, uint64_t key, DataType dtype, int64_t count)
{
    Storage *storage =
        call_ok(call) && count > 0 && !call->workspace ? storage_of(call, source) : NULL;
    key = key_with(key_with(key, dtype), count);
    Entry *entry = storage ? find(storage, key) : NULL;
    if (storage && !entry)
        add(call->device, storage, key, (uint64_t)count * polyop_dtype_size(dtype));
    return entry;
}

bool call_would_keep(Call *call, Span source, uint64_t key, DataType dtype, int64_t count)
{
    const Entry *entry = ask(call, source, key, dtype, count);
    return entry && (entry->block || is_affordable(call, source, entry));
}

Span call_derived(Call *call, Span source, uint64_t key, DataType dtype, int64_t count,
                  bool *is_filled)
{
    Entry *entry = ask(call, source, key, dtype, count);
    /* A block can be in the call's list of scratch memory only once. */
    *is_filled = entry && entry->block && entry->block->references == 1;
    if (*is_filled) {
        entry->block->references++;
        entry->block->next_scratch = call->scratch;
        call->scratch = entry->block;
        return span_in_block(entry->block, dtype, (size_t)entry->bytes);
    }
    bool keeps = entry && !entry->block && is_affordable(call, source, entry);
    Span span = call_scratch(call, dtype, count); /* which may drop the entry */
    if (keeps && (entry = ask(call, source, key, dtype, count)) != NULL) {
        entry->block = call->scratch;
        entry->block->references++;
        call->has_derived = true;
    }
    return span;
}
