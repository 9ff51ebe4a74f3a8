/* A long run leaves memory flat: a million calls with $POLYOP_TEST_ALL, else 10,000. */
#include "faults.h"
#include "scenario.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    CALLS_PER_ROUND = 10 /* that enqueue work; batches, events and releases are not counted */
};

/* Waited for, in a batch, and submitted with an event; with notes, fault records and a refusal. */
static bool run_rounds(const Operands *operands, int rounds)
{
    const Step *steps[] = {step_named("element-wise"), step_named("embedding"), step_named("batch"),
                           step_named("event"),        step_named("optimizer"), step_named("loss")};
    bool sound = true;
    for (int round = 0; sound && round < rounds; round++) {
        Tensor result = NULL;
        sound = !polyop_scope_begin() && polyop_add(operands->tensors[ROWS], NULL, &result);
        for (int i = 0; sound && i < LENGTH(steps); i++)
            sound = !steps[i]->run(operands, &result);
        sound &= !polyop_scope_end();
    }
    return sound;
}

/* The drivers' included. */
static int64_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

START_TEST(many_calls_leave_host_and_device_memory_flat)
{
    int calls = getenv("POLYOP_TEST_ALL") ? 1000000 : 10000;
    PolyopDevice *device = test_device();
    Operands operands = operands_create(device, (Extents){2, 4, 3, 5, 3}, true);
    ck_assert_msg(run_rounds(&operands, 50), "%s", polyop_last_error());
    PolyopMemoryStats warm = memory_of(device);
    long blocks = live_host_blocks();
    int64_t heap = heap_bytes();

    ck_assert_msg(run_rounds(&operands, calls / CALLS_PER_ROUND), "%s", polyop_last_error());
    PolyopMemoryStats after = memory_of(device);
    ck_assert_uint_eq(after.bytes_in_use, warm.bytes_in_use);
    ck_assert_uint_eq(after.peak_bytes_in_use, warm.peak_bytes_in_use);
    ck_assert_uint_eq(after.bytes_reserved, warm.bytes_reserved);
    ck_assert_uint_eq(after.driver_allocations, warm.driver_allocations);
    ck_assert_int_eq(live_host_blocks(), blocks);
    /* A driver's threads free a little late. The least leak in each round would pass this. */
    ck_assert_int_lt(heap_bytes() - heap, 30000);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, many_calls_leave_host_and_device_memory_flat);
}
