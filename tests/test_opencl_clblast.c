/* CLBlast as the GEMM provider: float32 only, since it compiles for seconds per type. */
#include "support.h"

#include <stdlib.h>

static int clblast_calls;

static void count_calls(void *unused, PolyopLogLevel level, const char *message)
{
    clblast_calls += level == POLYOP_LOG_TRACE && strstr(message, "polyop_matmul") &&
                     (strstr(message, "clblast") || strstr(message, "CLBlast"));
    watch_log(unused, level, message);
}

static const Operator *find_operator(const char *name)
{
    for (const Family *const *family = catalog_families; *family; family++)
        for (int i = 0; i < (*family)->operator_count; i++)
            if (strcmp((*family)->operators[i].name, name) == 0)
                return &(*family)->operators[i];
    ck_abort_msg("no operator is named %s", name);
    return NULL;
}

START_TEST(clblast_matches_the_reference)
{
    PolyopDeviceOptions options = test_options();
    options.gemm = POLYOP_GEMM_CLBLAST;
    options.log_callback = count_calls;
    options.log_level = POLYOP_LOG_TRACE;
    PolyopDevice *device = open_device(options);
    ck_assert_int_eq(properties_of(device).gemm, POLYOP_GEMM_CLBLAST);

    /* The four transposes, then the single element and the empty products. */
    for (int index = 0; index < RANDOM_CASES + 4; index++) {
        CaseKey key =
            catalog_key(find_operator("matmul"), TYPE_FLOAT32, (Layout)(index % 2), index);
        Outcome outcome = catalog_run(&key, 0, device);
        ck_assert_msg(outcome.verdict == VERDICT_PASS, "%s", outcome.message);
    }
    ck_assert_int_gt(clblast_calls, 0);

    Tensor a = tensor_on(device, TYPE_FLOAT32, "2x2", 1, 2, 3, 4), square = NULL, cube = NULL;
    assert_ok(polyop_batch_begin(device));
    assert_ok(polyop_matmul(a, a, false, false, &square));
    assert_ok(polyop_add(square, a, &square));
    assert_ok(polyop_matmul(square, a, false, false, &cube));
    assert_ok(polyop_batch_end(device));
    assert_values(cube, "2x2", 44, 64, 96, 140);
    polyop_device_close(device);
}
END_TEST

START_TEST(the_option_overrules_a_forced_provider)
{
    PolyopDeviceOptions options = test_options();
    options.gemm = _i ? POLYOP_GEMM_BUILTIN : POLYOP_GEMM_AUTO;
    options.force = "gemm.provider=clblast";
    options.log_callback = count_calls;
    options.log_level = POLYOP_LOG_TRACE;
    unsetenv("POLYOP_GEMM");
    PolyopDevice *device = open_device(options);
    clblast_calls = 0;
    Tensor a = tensor_on(device, TYPE_FLOAT32, "2x2", 1, 2, 3, 4), square = NULL;
    assert_ok(polyop_matmul(a, a, false, false, &square));
    assert_values(square, "2x2", 7, 10, 15, 22);
    ck_assert_int_eq(clblast_calls, !_i);
    polyop_device_close(device);
}
END_TEST

START_TEST(vulkan_ignores_the_request)
{
    PolyopDeviceOptions options = test_options();
    options.selector = "vulkan";
    options.gemm = POLYOP_GEMM_CLBLAST;
    PolyopDevice *device = open_device(options);
    ck_assert_int_eq(properties_of(device).gemm, POLYOP_GEMM_BUILTIN);
    polyop_device_close(device);
}
END_TEST

START_TEST(shapes_that_clblast_gets_wrong_stay_built_in)
{
    PolyopDeviceOptions options = test_options();
    options.gemm = POLYOP_GEMM_CLBLAST;
    options.log_callback = count_calls;
    options.log_level = POLYOP_LOG_TRACE;
    PolyopDevice *device = open_device(options);
    clblast_calls = 0;
    Tensor a = tensor_on(device, TYPE_FLOAT32, "1100x900", 1),
           b = tensor_on(device, TYPE_FLOAT32, "900x1030", 2), c = NULL;
    assert_ok(polyop_matmul(a, b, false, false, &c));
    assert_values(c, "1100x1030", 1800);
    ck_assert_int_eq(clblast_calls, 0);
    polyop_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, shapes_that_clblast_gets_wrong_stay_built_in);
    tcase_add_test(tests, clblast_matches_the_reference);
    tcase_add_loop_test(tests, the_option_overrules_a_forced_provider, 0, 2);
    tcase_add_test(tests, vulkan_ignores_the_request);
}
