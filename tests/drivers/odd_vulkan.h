/* lavapipe behind stand-ins in volk's tables. It always has a phone's 12 storage buffers here, and
 * says that it is PanVK. */
#ifndef TESTS_ODD_VULKAN_H
#define TESTS_ODD_VULKAN_H

#include <stdbool.h>

typedef struct {
    bool drops_barriers, spoils_local_ids;
    int spoiled_modules, loops_tested_in_header, other_unrolled_loops;
} Oddities;

Oddities *oddities(void);

#endif
