#include "ops/conv/window.h"

static int64_t checked(Call *call, const char *name, const int *values, int index, int lowest)
{
    if (values[index] >= lowest)
        return values[index];
    call_fail(call, STATUS_INVALID_ARGUMENT, "%s[%d] is %d; it must be %d or more", name, index,
              values[index], lowest);
    return lowest;
}

void window_axes(Call *call, const char *name, const int *values, int length, int rank,
                 int fallback, int lowest, int64_t out[3])
{
    if (length == 0 && lowest == 0) /* where 0 means "none", so does an empty array */
        values = NULL;
    bool repeats_single_axis = values && rank == 1 && length == 2 && values[0] == values[1];
    if (values && length != 1 && length != rank && !repeats_single_axis) {
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "%s has %d values; it must have one, or one for each of the %d spatial axes",
                  name, length, rank);
        values = NULL;
    }
    for (int i = 0; i < rank; i++)
        out[i] = values ? checked(call, name, values, length == 1 ? 0 : i, lowest) : fallback;
}

void window_padding(Call *call, const int *values, int length, int rank, int64_t begin[3],
                    int64_t end[3])
{
    bool pairs = values && length == 2 * rank;
    if (values && !pairs && length != 0 && length != 1 && length != rank)
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "padding has %d values; it must have one, or one or two for each of the %d "
                  "spatial axes",
                  length, rank);
    window_axes(call, "padding", pairs || !call_ok(call) ? NULL : values, length, rank, 0, 0,
                begin);
    for (int i = 0; i < rank; i++) {
        if (pairs)
            begin[i] = checked(call, "padding", values, 2 * i, 0);
        end[i] = pairs ? checked(call, "padding", values, 2 * i + 1, 0) : begin[i];
    }
}
