/* What every suite shares. Each test runs in a tensor scope, so it need release nothing; afterwards
 * the device's memory must be back where it was, and the driver must not have complained. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include "catalog.h"

#include <check.h>

/* Each suite defines this, and calls tcase_add_test in it. */
void add_tests(TCase *tests);

/* The device that $POLYOP_DEVICE names, opened on first use. */
PolyopDevice *test_device(void);

/* The options that it is opened with, for a test to change and open one of its own. */
PolyopDeviceOptions test_options(void);
PolyopDevice *open_device(PolyopDeviceOptions options);

/* The log callback in those options, to which a test's own callback should pass errors on. */
void watch_log(void *unused, PolyopLogLevel level, const char *message);
int driver_complaints(void);

PolyopDeviceProperties properties_of(PolyopDevice *device);
PolyopMemoryStats memory_of(PolyopDevice *device);
PolyopKernelStats kernels_of(PolyopDevice *device);

/* An empty folder in the build tree, removed when the suite ends. */
typedef struct {
    char text[1024];
} Path;
Path scratch_folder(void);
Path path_in(Path folder, const char *name);

/* Shapes are text, as "2x3". Fewer values than elements are repeated. */
#define VALUES(...) (const double[]){__VA_ARGS__}, LENGTH(((const double[]){__VA_ARGS__}))
Tensor make_tensor(PolyopDevice *device, DataType dtype, Shape shape, const double *values,
                   int count);
#define tensor_on(device, dtype, shape, ...)                                                       \
    make_tensor(device, dtype, shape_parse(shape), VALUES(__VA_ARGS__))
#define typed_tensor(dtype, shape, ...) tensor_on(test_device(), dtype, shape, __VA_ARGS__)
#define tensor_of(shape, ...) typed_tensor(TYPE_FLOAT32, shape, __VA_ARGS__)

/* A view with the same dimensions, marked channels-last. */
Tensor channels_last(Tensor tensor);

/* Dimensions and values: exactly, or to within an absolute tolerance. */
#define assert_values(tensor, shape, ...) assert_near(tensor, 0, shape, __VA_ARGS__)
#define assert_near(tensor, tolerance, shape, ...)                                                 \
    assert_no_fault(values_fault(tensor, tolerance, shape, VALUES(__VA_ARGS__)))

#define assert_ok(call) assert_no_fault(status_fault(call, STATUS_SUCCESS, (const char *[]){NULL}))

/* The call returns that status, and its message contains each of the words. */
#define assert_fails(call, status, ...)                                                            \
    assert_no_fault(status_fault(call, status, (const char *[]){__VA_ARGS__, NULL}))
#define assert_invalid(call, ...) assert_fails(call, STATUS_INVALID_ARGUMENT, __VA_ARGS__)

/* The macros above report the test's own line; these say what is wrong, or give NULL. */
const char *values_fault(Tensor tensor, double tolerance, const char *shape, const double *values,
                         int count);
const char *status_fault(PolyopStatus got, PolyopStatus expected, const char *const *words);
#define assert_no_fault(expression)                                                                \
    do {                                                                                           \
        const char *fault_found = (expression);                                                    \
        ck_assert_msg(!fault_found, "%s", fault_found);                                            \
    } while (0)

#define assert_contains(text, words)                                                               \
    ck_assert_msg(strstr(text, words), "no \"%s\" in \"%s\"", words, text)

/* For main. */
void remove_scratch_folders(void);

#endif
