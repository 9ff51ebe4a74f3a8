/* Part of a file in memory. Whatever is asked for beyond its end is empty, or zero. */
#ifndef POLYOP_CLI_RUN_VIEW_H
#define POLYOP_CLI_RUN_VIEW_H

#include "base/numbers.h"
#include "bytes.h"

#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} View;

static inline View view_part(View view, size_t start, size_t most)
{
    start = MIN(start, view.size);
    return (View){view.data + start, MIN(most, view.size - start)};
}

static inline View view_after(View view, size_t start)
{
    return view_part(view, start, SIZE_MAX);
}

static inline uint32_t view_number(View view, size_t start, int size, bool big_endian)
{
    bool is_inside = view_after(view, start).size >= (size_t)size;
    return is_inside ? number_at(view.data + start, size, big_endian) : 0;
}

static inline uint32_t view_byte(View view, size_t place)
{
    return view_number(view, place, 1, false);
}

static inline bool view_has_text(View view, size_t start, const char *text)
{
    return view_after(view, start).size >= strlen(text) &&
           memcmp(view.data + start, text, strlen(text)) == 0;
}

#endif
