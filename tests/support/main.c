#include "support.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_UNWIND = 16
};

static PolyopDevice *shared_device;
static atomic_int complaints;
static int complaints_before;
static uint64_t bytes_before;
static bool test_unfinished;

/* Failed calls are errors too, and tests make many on purpose; those name their function. */
static bool is_driver_complaint(const char *message)
{
    return strstr(message, "alidation") || strstr(message, "VUID-") || !strstr(message, "op_");
}

void watch_log(void *unused, PolyopLogLevel level, const char *message)
{
    (void)unused;
    bool complaint = level == POLYOP_LOG_ERROR && is_driver_complaint(message);
    complaints += complaint;
    if (complaint || getenv("POLYOP_LOG"))
        fprintf(stderr, "%s\n", message);
}

int driver_complaints(void)
{
    return complaints;
}

PolyopDeviceOptions test_options(void)
{
    const char *selector = getenv("POLYOP_DEVICE");
    return (PolyopDeviceOptions){
        .struct_size = sizeof(PolyopDeviceOptions),
        .selector = selector ? selector : "opencl",
        .log_callback = watch_log,
        .log_level = getenv("POLYOP_LOG") ? POLYOP_LOG_DEFAULT : POLYOP_LOG_ERROR,
    };
}

PolyopDevice *open_device(PolyopDeviceOptions options)
{
    PolyopDevice *device = NULL;
    assert_ok(polyop_device_open_with(&options, &device));
    return device;
}

PolyopDevice *test_device(void)
{
    if (!shared_device)
        shared_device = open_device(test_options());
    return shared_device;
}

static uint64_t bytes_in_use(void)
{
    return shared_device ? memory_of(shared_device).bytes_in_use : 0;
}

/* A failed test jumps past its teardown; what it left open must not fail the next one. */
static void unwind(void)
{
    for (int depth = 0; depth < MAX_UNWIND; depth++) {
        if (shared_device)
            (void)polyop_batch_end(shared_device);
        (void)polyop_scope_end();
    }
}

static void before_test(void)
{
    if (test_unfinished)
        unwind();
    test_unfinished = true;
    complaints_before = complaints;
    bytes_before = bytes_in_use();
    assert_ok(polyop_scope_begin());
}

static void after_test(void)
{
    assert_ok(polyop_scope_end());
    ck_assert_uint_eq(bytes_in_use(), bytes_before);
    ck_assert_msg(complaints == complaints_before, "the driver complained; see standard error");
    test_unfinished = false;
}

int main(int argc, char **argv)
{
    (void)argc;
    Suite *suite = suite_create(argv[0]);
    TCase *tests = tcase_create("tests");
    tcase_add_checked_fixture(tests, before_test, after_test);
    add_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK); /* drivers do not survive fork */
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);

    /* The validation layer reports leaked objects only now. */
    polyop_device_close(shared_device);
    remove_scratch_folders();
    return passed && complaints == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
