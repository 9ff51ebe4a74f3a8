#include "core/replay/layout.h"

#include "base/numbers.h"

#include <stdlib.h>

enum {
    MAX_FITTED = 4096, /* fitting takes quadratic time, so only the largest buffers get it */
    NONE = -1
};

static int largest_first(const void *a, const void *b)
{
    const Lifetime *x = a, *y = b;
    if (x->bytes != y->bytes)
        return x->bytes > y->bytes ? -1 : 1;
    return x->first != y->first ? x->first - y->first : x->owner - y->owner;
}

static int earliest_first(const void *a, const void *b)
{
    const Lifetime *x = a, *y = b;
    return x->first != y->first ? x->first - y->first : x->owner - y->owner;
}

/* Each region's buffers are linked in the order of their offsets. */
typedef struct {
    MemoryLayout *layout;
    int *lowest, *next;
} Fitting;

/* The tightest gap between the buffers that are in use with this one, or else the place above them.
 */
static uint64_t find_gap(const Fitting *fitting, const Lifetime *wanted, int region)
{
    uint64_t end = 0, best = 0, best_gap = UINT64_MAX;
    for (int i = fitting->lowest[region]; i != NONE; i = fitting->next[i]) {
        const Lifetime *other = &fitting->layout->lifetimes[i];
        if (other->last < wanted->first || other->first > wanted->last)
            continue;
        if (other->offset >= end + wanted->bytes && other->offset - end < best_gap) {
            best = end;
            best_gap = other->offset - end;
        }
        end = MAX(end, other->offset + other->bytes);
    }
    return best_gap == UINT64_MAX ? end : best;
}

static bool is_allowed(const MemoryLayout *layout, const Lifetime *placed)
{
    uint64_t end = placed->offset + placed->bytes;
    if (placed->region >= layout->loan_count)
        return placed->offset == 0 ||
               end <= MAX(layout->max_region_bytes, layout->region_bytes[placed->region]);
    const Loan *loan = &layout->loans[placed->region];
    return placed->last < loan->until && end <= loan->bytes && placed->bytes >= loan->bytes / 8;
}

static void note_extent(MemoryLayout *layout, const Lifetime *placed)
{
    uint64_t *bytes = &layout->region_bytes[placed->region];
    *bytes = MAX(*bytes, placed->offset + placed->bytes);
    layout->region_count = MAX(layout->region_count, placed->region + 1);
}

static void fit(Fitting *fitting, int index)
{
    Lifetime *all = fitting->layout->lifetimes, *own = &all[index];
    for (own->region = 0;; own->region++) {
        own->offset = find_gap(fitting, own, own->region);
        if (is_allowed(fitting->layout, own))
            break;
    }
    int *link = &fitting->lowest[own->region];
    while (*link != NONE && all[*link].offset < own->offset)
        link = &fitting->next[*link];
    fitting->next[index] = *link;
    *link = index;
    note_extent(fitting->layout, own);
}

static int size_class(uint64_t bytes)
{
    int power = 0;
    while ((uint64_t)1 << power < bytes)
        power++;
    return power;
}

/* The small rest, in the order of time. Each takes the place of one of its size class that has
 * ended. */
static Status recycle(MemoryLayout *layout, Lifetime *rest, int count, int *next, Error *error)
{
    qsort(rest, (size_t)count, sizeof *rest, earliest_first);
    int times = rest[count - 1].first + 1, vacant[64], time = 0;
    int *ending = malloc((size_t)times * sizeof *ending);
    if (!ending)
        return error_out_of_host_memory(error);
    for (int i = 0; i < MAX(times, 64); i++)
        vacant[i % 64] = ending[i % times] = NONE;
    for (int index = 0; index < count; index++) {
        Lifetime *own = &rest[index];
        for (; time < own->first; time++)
            for (int ended; (ended = ending[time]) != NONE;) {
                int *list = &vacant[size_class(rest[ended].bytes)];
                ending[time] = next[ended];
                next[ended] = *list;
                *list = ended;
            }
        int power = size_class(own->bytes), old = vacant[power];
        own->bytes = (uint64_t)1 << power;
        own->region = old == NONE ? layout->region_count - 1 : rest[old].region;
        own->offset = old == NONE ? layout->region_bytes[own->region] : rest[old].offset;
        if (old != NONE) {
            vacant[power] = next[old];
        } else if (own->region < layout->loan_count || !is_allowed(layout, own)) {
            own->region++;
            own->offset = 0;
        }
        note_extent(layout, own);
        if (own->last < times) {
            next[index] = ending[own->last];
            ending[own->last] = index;
        }
    }
    free(ending);
    return STATUS_SUCCESS;
}

Status lay_out(MemoryLayout *layout, uint64_t *total, Error *error)
{
    int regions = layout->loan_count + layout->count, fitted = MIN(layout->count, MAX_FITTED);
    int *links = calloc(2 * (size_t)regions + 1, sizeof *links);
    if (!links)
        return error_out_of_host_memory(error);
    Fitting fitting = {layout, links, links + regions};
    for (int i = 0; i < regions; i++) {
        fitting.lowest[i] = NONE;
        layout->region_bytes[i] = 0;
    }
    layout->region_count = layout->loan_count;
    qsort(layout->lifetimes, (size_t)layout->count, sizeof(Lifetime), largest_first);
    for (int i = 0; i < fitted; i++)
        fit(&fitting, i);
    Status status = fitted < layout->count ? recycle(layout, layout->lifetimes + fitted,
                                                     layout->count - fitted, fitting.next, error)
                                           : STATUS_SUCCESS;
    free(links);
    *total = 0;
    for (int i = layout->loan_count; i < layout->region_count; i++)
        *total += layout->region_bytes[i];
    return status;
}
