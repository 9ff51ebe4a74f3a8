/* Team reductions give the same bits with subgroup shuffles as through shared memory. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 11
};

static long logged_subgroup;

static void watch_kernels(void *unused, PolyopLogLevel level, const char *message)
{
    const char *constant = strstr(message, " SUBGROUP=");
    if (constant && strstr(message, " TEAM=1 ") == NULL)
        logged_subgroup = strtol(constant + strlen(" SUBGROUP="), NULL, 10);
    if (level == POLYOP_LOG_ERROR)
        watch_log(unused, level, message);
}

typedef struct {
    double sums[ROWS], maxima[ROWS]; /* or floats, at the start */
    long subgroup;
} Results;

/* Row 0 has zeros of both signs, and rows 1 to 3 a NaN at the start, inside and at the end. */
static Results reduce_rows(uint32_t restrictions, DataType dtype, int length)
{
    PolyopDeviceOptions options = test_options();
    options.restrictions = restrictions;
    options.log_callback = watch_kernels;
    options.log_level = POLYOP_LOG_INFO;
    PolyopDevice *device = open_device(options);
    static double values[ROWS * 1500];
    for (int i = 0; i < ROWS * length; i++)
        values[i] = i < length ? copysign(0, sin(i)) : sin(i) * exp(5 * cos(3.0 * i));
    values[length] = values[2 * length + length / 3] = values[4 * length - 1] = NAN;

    Results results = {0};
    size_t bytes = ROWS * polyop_dtype_size(dtype);
    logged_subgroup = -1;
    assert_ok(polyop_scope_begin());
    Shape shape = {.ndim = 2, .dims = {ROWS, length}};
    Tensor x = make_tensor(device, dtype, shape, values, ROWS * length), y = NULL;
    assert_ok(polyop_sum(x, (int[]){1}, 1, false, &y));
    assert_ok(polyop_tensor_read(y, results.sums, bytes));
    assert_ok(polyop_max(x, (int[]){1}, 1, false, &y));
    assert_ok(polyop_tensor_read(y, results.maxima, bytes));
    assert_ok(polyop_scope_end());
    polyop_device_close(device);
    results.subgroup = logged_subgroup;
    return results;
}

START_TEST(shuffles_change_no_bit)
{
    DataType dtype = _i < 2 ? TYPE_FLOAT32 : TYPE_FLOAT64;
    int length = _i % 2 ? 1500 : 100; /* for teams of 128 and of 16 */
    Results with = reduce_rows(0, dtype, length);
    Results without = reduce_rows(POLYOP_RESTRICT_NO_SUBGROUPS, dtype, length);
    ck_assert_int_ge(with.subgroup, 4);
    ck_assert_int_eq(without.subgroup, 0);
    ck_assert_mem_eq(with.sums, without.sums, sizeof with.sums);
    ck_assert_mem_eq(with.maxima, without.maxima, sizeof with.maxima);
    for (int row = 0; row < ROWS; row++)
        ck_assert((bool)isnan(dtype_load(dtype, with.maxima, row)) == (row >= 1 && row <= 3));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, shuffles_change_no_bit, 0, 4);
}
