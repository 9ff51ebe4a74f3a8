/* lavapipe behind stand-ins in volk's tables. It always has a phone's 12 storage buffers here. */
#ifndef TESTS_ODD_VULKAN_H
#define TESTS_ODD_VULKAN_H

#include <stdbool.h>

typedef struct {
    bool drops_barriers, spoils_local_ids;
    int spoiled_modules;
} Oddities;

Oddities *oddities(void);

#endif
