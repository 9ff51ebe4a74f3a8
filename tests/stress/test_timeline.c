/* When a timeline submits, on a device whose work ends only when the test says so. */
#include "backend/shared/timeline.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_busy;

static Status succeed(BackendDevice *device, int slot, Error *error)
{
    (void)device, (void)slot, (void)error;
    return STATUS_SUCCESS;
}

static bool is_pending(BackendDevice *device, int slot)
{
    (void)device, (void)slot;
    return is_busy;
}

static bool submits(PolyopDeviceKind kind, bool busy, uint64_t mebibytes, Ticket expected)
{
    Timeline timeline;
    Error error;
    timeline_init(&timeline, NULL, kind, (SlotFunctions){succeed, succeed, is_pending});
    is_busy = busy;
    bool ok = true;
    for (int i = 0; i < 10; i++)
        ok &= !timeline_begin_command(&timeline, &error) &&
              !timeline_end_command(&timeline, mebibytes << 20, &error);
    Ticket submitted = timeline.submitted;
    ok &= !timeline_drain(&timeline, &error) && timeline_is_idle(&timeline);
    timeline_destroy(&timeline);
    printf("kind %d, busy %d, 10 x %d MiB: %d submissions, of %d expected\n", (int)kind, busy,
           (int)mebibytes, (int)submitted, (int)expected);
    return ok && submitted == expected;
}

int main(void)
{
    bool passed = submits(POLYOP_DEVICE_DISCRETE_GPU, false, 64, 10);
    passed &= submits(POLYOP_DEVICE_DISCRETE_GPU, true, 64, 2);
    passed &= submits(POLYOP_DEVICE_DISCRETE_GPU, false, 0, 0);
    passed &= submits(POLYOP_DEVICE_INTEGRATED_GPU, true, 64, 4);
    passed &= submits(POLYOP_DEVICE_CPU, false, 64, 2);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
