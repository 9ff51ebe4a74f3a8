/* A device's options, with the environment and the defaults filled in. */
#ifndef POLYOP_CORE_DEVICE_SETTINGS_H
#define POLYOP_CORE_DEVICE_SETTINGS_H

#include "base/versioned.h"

#include <polyop/device.h>

enum {
    MAX_PATH_BYTES = 4096
};

typedef struct {
    char selector[256];               /* empty: the best device */
    char cache_dir[MAX_PATH_BYTES];   /* empty: no cache on disk */
    char tuning_file[MAX_PATH_BYTES]; /* empty: the usual one, unless tuning is off */
    bool tuning_is_off;
    char force[512];
    PolyopDeviceOptions options; /* its strings are NULL, and its log level is settled */
} Settings;

/* options may be NULL. */
Status settings_resolve(const PolyopDeviceOptions *options, Settings *settings, Error *error);

bool settings_equal(const Settings *a, const Settings *b);

#endif
