/* Small integer helpers. */
#ifndef POLYOP_BASE_NUMBERS_H
#define POLYOP_BASE_NUMBERS_H

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* These take values of 0 or more and a step of 1 or more. */
static inline int64_t ceil_div(int64_t value, int64_t step)
{
    return (value + step - 1) / step;
}

static inline int64_t round_up(int64_t value, int64_t step)
{
    return ceil_div(value, step) * step;
}

static inline int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return MAX(low, MIN(value, high));
}

#endif
