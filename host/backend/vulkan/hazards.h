/* The bytes that commands have touched since the last barrier, to tell when the next is due. */
#ifndef POLYOP_VULKAN_HAZARDS_H
#define POLYOP_VULKAN_HAZARDS_H

#include "backend/backend.h"

enum {
    HAZARDS_CAPACITY = 96
};

typedef struct {
    BufferRange range;
    bool written;
} Access;

typedef struct {
    Access accesses[HAZARDS_CAPACITY];
    int count;
} Hazards;

/* Notes one command's accesses, and returns whether a barrier must come before it. */
bool hazards_add(Hazards *hazards, const Access *accesses, int count);
/* The same for a command that may touch anything. */
bool hazards_add_anything(Hazards *hazards);

#endif
