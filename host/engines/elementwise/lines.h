/* The host's side of lib/lines.inc. */
#ifndef POLYOP_ENGINES_ELEMENTWISE_LINES_H
#define POLYOP_ENGINES_ELEMENTWISE_LINES_H

#include "core/exec/launch.h"

typedef struct {
    int64_t width, vectors;
} Lines;

static inline Lines lines_of_width(const Call *call, DataType dtype, int64_t width)
{
    return (Lines){width, work_vectors(call, dtype, width).items};
}

/* One item for each vector of `count` lines. */
static inline Work work_lines(Lines lines, int64_t count)
{
    return work_items(count * lines.vectors);
}

#define LINE_ARGUMENTS(lines) .line_width = (lines).width, .line_vectors = (lines).vectors

#endif
