/* A device's options, with the environment and the defaults filled in. */
#ifndef POLYOP_CORE_SETTINGS_H
#define POLYOP_CORE_SETTINGS_H

#include "base/error.h"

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

/* Structs that begin with struct_size may be older, and shorter, than ours, or newer and longer.
 * Reading fills what is missing with zeros and refuses fields that we do not know. */
Status versioned_read(const char *name, const void *theirs, void *ours, size_t size, Error *error);
Status versioned_write(const char *name, void *theirs, const void *ours, size_t size, Error *error);

#endif
