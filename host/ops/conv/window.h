/* The standard's arrays of window sizes, strides, dilations and padding. */
#ifndef POLYOP_OPS_CONV_WINDOW_H
#define POLYOP_OPS_CONV_WINDOW_H

#include "core/exec/call.h"

/* Reads one value, or one for each of `rank` axes (at rank 1, two equal values too), into
 * out[0, rank). NULL gives `fallback`, as does an empty array where `lowest` is 0. A value below
 * `lowest` is INVALID_ARGUMENT. */
void window_axes(Call *call, const char *name, const int *values, int length, int rank,
                 int fallback, int lowest, int64_t out[3]);

/* The same for padding, which may also hold a (begin, end) pair for each axis. */
void window_padding(Call *call, const int *values, int length, int rank, int64_t begin[3],
                    int64_t end[3]);

#endif
