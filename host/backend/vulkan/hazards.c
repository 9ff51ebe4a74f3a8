#include "backend/vulkan/device.h"

/* An application may wrap one VkBuffer several times. */
static bool conflict(const Access *a, const Access *b)
{
    return (a->written || b->written) && vulkan_handle_of(a->range) == vulkan_handle_of(b->range) &&
           a->range.offset < b->range.offset + b->range.bytes &&
           b->range.offset < a->range.offset + a->range.bytes;
}

bool hazards_add(Hazards *hazards, const Access *accesses, int count)
{
    bool needs_barrier = hazards->count + count > HAZARDS_CAPACITY;
    for (int earlier = 0; !needs_barrier && earlier < hazards->count; earlier++)
        for (int i = 0; !needs_barrier && i < count; i++)
            needs_barrier = conflict(&hazards->accesses[earlier], &accesses[i]);
    if (needs_barrier)
        hazards->count = 0;
    for (int i = 0; i < count; i++)
        hazards->accesses[hazards->count++] = accesses[i];
    return needs_barrier;
}

/* A full list makes the next command wait. */
bool hazards_add_anything(Hazards *hazards)
{
    bool needs_barrier = hazards->count > 0;
    hazards->count = HAZARDS_CAPACITY;
    return needs_barrier;
}
