/* Which way up a photo is. Phones store it as the sensor saw it, and note the rest in Exif. */
#ifndef POLYOP_CLI_RUN_EXIF_H
#define POLYOP_CLI_RUN_EXIF_H

#include "view.h"

/* What makes the stored picture upright, in this order. */
typedef struct {
    bool transposed;
    bool mirrored;    /* left and right change places */
    bool upside_down; /* top and bottom do */
} Orientation;

/* Of a whole JPEG or PNG file. Where Exif is missing or damaged, nothing is to be done. */
Orientation exif_orientation(View file);

#endif
