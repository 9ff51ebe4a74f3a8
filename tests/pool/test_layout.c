/* Buffers that are in use together never share memory, and a layout is near the least possible. */
#include "core/replay/layout.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST = 6000 /* more than are fitted one by one */
};

static Lifetime lifetimes[MOST];
static uint64_t region_bytes[MOST + 1], state = 1;

static int draw(int limit)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)(state >> 33) % limit;
}

static int count_faults(const MemoryLayout *layout)
{
    int faults = 0;
    for (const Lifetime *a = lifetimes; a < lifetimes + layout->count; a++) {
        faults += a->offset % 256 != 0 || a->offset + a->bytes > region_bytes[a->region];
        faults += a->region < layout->loan_count &&
                  (a->last >= layout->loans->until || a->offset + a->bytes > layout->loans->bytes);
        for (const Lifetime *b = lifetimes; b < a; b++)
            faults += a->region == b->region && a->first <= b->last && b->first <= a->last &&
                      a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
    }
    return faults;
}

static bool lays_out_well(int count, uint64_t max_region_bytes, int loan_count)
{
    static uint64_t alive[MOST + 64];
    uint64_t peak = 0, total = 0;
    for (int time = 0; time < MOST + 64; time++)
        alive[time] = 0;
    for (int i = 0; i < count; i++) {
        lifetimes[i] =
            (Lifetime){256u << draw(8), i, i + 1 + (draw(5) ? draw(2) : draw(60)), .owner = i};
        for (int time = i; time <= lifetimes[i].last; time++)
            peak = (alive[time] += lifetimes[i].bytes) > peak ? alive[time] : peak;
    }
    MemoryLayout layout = {
        lifetimes, count, &(Loan){20000, count / 2}, loan_count, max_region_bytes, region_bytes, 0};
    Error error;
    if (lay_out(&layout, &total, &error))
        return false;
    int faults = count_faults(&layout);
    printf("%d buffers: %d faults, %.2f of the peak\n", count, faults,
           (double)total / (double)peak);
    return faults == 0 && (double)total <= 1.15 * (double)peak;
}

int main(void)
{
    bool passed = lays_out_well(MOST, UINT64_MAX, 0);
    for (int round = 0; round < 30; round++)
        passed &= lays_out_well(1 + draw(400), round % 3 ? UINT64_MAX : 64 << 10, round % 2);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
