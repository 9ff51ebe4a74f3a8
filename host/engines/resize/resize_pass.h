/* One launch of polyop_resize: resamples one axis, or two that are neighbours. */
#ifndef POLYOP_ENGINES_RESIZE_RESIZE_PASS_H
#define POLYOP_ENGINES_RESIZE_RESIZE_PASS_H

#include "engines/resize/resize_taps.h"

enum {
    MAX_PASS_TAPS = 128 /* the rows' times the columns' */
};

/* The source is (planes, rows, columns, inner). The target has the taps' positions for its rows and
 * columns. */
typedef struct {
    Span source, target;
    int64_t planes, rows, columns, inner;
    const Taps *row_taps; /* NULL if there is one row, which stays */
    const Taps *column_taps;
    bool nearest;
} ResizePass;

void resize_pass(Call *call, const ResizePass *pass);

#endif
