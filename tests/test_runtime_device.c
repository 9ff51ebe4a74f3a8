/* Listing, opening, options and the log. */
#include "support.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static PolyopDeviceProperties describe(int index)
{
    PolyopDeviceProperties properties = {.struct_size = sizeof properties};
    assert_ok(polyop_device_describe(index, &properties));
    return properties;
}

static PolyopDeviceProperties properties_with(PolyopDeviceOptions options)
{
    PolyopDevice *device = open_device(options);
    PolyopDeviceProperties properties = properties_of(device);
    polyop_device_close(device);
    return properties;
}

/* The header does not place POLYOP_DEVICE_OTHER. */
static int place_in_order(const PolyopDeviceProperties *device)
{
    if (device->kind == POLYOP_DEVICE_CPU)
        return device->backend == POLYOP_BACKEND_OPENCL ? 2 : 3;
    return device->kind == POLYOP_DEVICE_INTEGRATED_GPU;
}

START_TEST(listing_has_both_apis_best_first)
{
    int count = 0, place = 0, seen[2] = {0};
    assert_ok(polyop_device_count(&count));
    for (int i = 0; i < count; i++) {
        PolyopDeviceProperties device = describe(i);
        char selector[32];
        snprintf(selector, sizeof selector, "%s:%d",
                 device.backend == POLYOP_BACKEND_VULKAN ? "vulkan" : "opencl",
                 seen[device.backend]++);
        ck_assert_str_eq(device.selector, selector);
        ck_assert(*device.name && *device.driver);
        ck_assert(device.max_group_size && device.memory_bytes && device.max_tensor_bytes);
        ck_assert(device.kernels == POLYOP_KERNELS_AUTO && device.gemm == POLYOP_GEMM_AUTO);
        if (device.kind != POLYOP_DEVICE_OTHER) {
            ck_assert_int_ge(place_in_order(&device), place);
            place = place_in_order(&device);
        }
    }
    ck_assert(seen[POLYOP_BACKEND_VULKAN] && seen[POLYOP_BACKEND_OPENCL]);

    PolyopDeviceProperties unused = {.struct_size = sizeof unused};
    assert_fails(polyop_device_describe(count, &unused), STATUS_OUT_OF_RANGE, "device_describe");
    assert_fails(polyop_device_describe(-7, &unused), STATUS_OUT_OF_RANGE, "-7");
}
END_TEST

START_TEST(selectors_find_a_device_by_index_or_name)
{
    PolyopDeviceProperties wanted = properties_of(test_device());
    PolyopDeviceOptions options = test_options();
    options.selector = wanted.selector;
    PolyopDeviceProperties found = properties_with(options);
    ck_assert_str_eq(found.selector, wanted.selector);

    char part[sizeof wanted.name] = "";
    for (int i = 1; wanted.name[i]; i++)
        part[i - 1] = (char)toupper((unsigned char)wanted.name[i]);
    options.selector = part;
    found = properties_with(options);
    ck_assert_str_eq(found.name, wanted.name);
}
END_TEST

START_TEST(a_selector_that_finds_nothing_is_quoted)
{
    static const char *const selectors[] = {"vulkan:99", "opencl:99", "abacus"};
    for (int i = 0; i < LENGTH(selectors); i++) {
        PolyopDevice *device = NULL;
        ck_assert_int_ne(polyop_device_open(selectors[i], &device), STATUS_SUCCESS);
        assert_contains(polyop_last_error(), "polyop_device_open");
        assert_contains(polyop_last_error(), selectors[i]);
        ck_assert_ptr_null(device);
    }
}
END_TEST

START_TEST(the_default_device_is_shared_and_others_are_not)
{
    PolyopDevice *device = NULL;
    assert_ok(polyop_device_open(_i ? "" : NULL, &device));
    if (getenv("POLYOP_DEVICE"))
        ck_assert_int_eq(properties_of(device).backend, properties_of(test_device()).backend);
    Tensor implicit = tensor_on(NULL, TYPE_FLOAT32, "2", 1, 2), sum = NULL;
    assert_ok(polyop_add(implicit, tensor_on(device, TYPE_FLOAT32, "2", 10), &sum));
    assert_values(sum, "2", 11, 12);
    assert_fails(polyop_add(implicit, tensor_of("2", 0), &sum), STATUS_INVALID_ARGUMENT,
                 "polyop_add", "device");
    polyop_device_close(device);
    polyop_device_close(NULL);
}
END_TEST

/* Were a variable ignored, a configuration would quietly repeat another. */
START_TEST(the_environment_chooses_the_configuration)
{
    PolyopDeviceProperties device = properties_of(test_device());
    const char *kernels = getenv("POLYOP_KERNELS"), *restrictions = getenv("POLYOP_RESTRICT");
    ck_assert_int_ne(device.kernels, POLYOP_KERNELS_AUTO);
    ck_assert_int_ne(device.gemm, POLYOP_GEMM_AUTO);
    if (kernels)
        ck_assert_str_eq(device.kernels == POLYOP_KERNELS_GPU ? "gpu" : "cpu", kernels);
    if (restrictions && strstr(restrictions, "small-groups"))
        ck_assert_uint_le(device.max_group_size, 128);
    if (strcmp(test_options().selector, "vulkan") == 0)
        ck_assert_int_eq(device.backend, POLYOP_BACKEND_VULKAN);
    if (strcmp(test_options().selector, "opencl") == 0)
        ck_assert_int_eq(device.backend, POLYOP_BACKEND_OPENCL);
}
END_TEST

START_TEST(options_override_the_environment)
{
    PolyopDeviceOptions options = test_options();
    bool gpu = properties_of(test_device()).kernels == POLYOP_KERNELS_GPU;
    options.kernels = gpu ? POLYOP_KERNELS_CPU : POLYOP_KERNELS_GPU;
    options.restrictions = POLYOP_RESTRICT_SMALL_GROUPS | POLYOP_RESTRICT_NO_FLOAT64;
    PolyopDevice *device = open_device(options);
    PolyopDeviceProperties properties = properties_of(device);
    ck_assert_int_eq(properties.kernels, options.kernels);
    ck_assert_uint_le(properties.max_group_size, 128);
    ck_assert_uint_le(properties.shared_memory_bytes, 16384);
    ck_assert(!properties.float64);

    Tensor x = NULL, sum = NULL;
    Status status = polyop_tensor_create(device, TYPE_FLOAT64, shape_parse("2"), NULL, &x);
    assert_fails(status ? status : polyop_add(x, x, &sum), STATUS_NOT_SUPPORTED, "float64");
    polyop_device_close(device);
}
END_TEST

START_TEST(struct_size_bounds_what_is_read_and_written)
{
    PolyopDeviceOptions options = test_options();
    PolyopDevice *device = NULL;
    options.struct_size = 0;
    assert_fails(polyop_device_open_with(&options, &device), STATUS_INVALID_ARGUMENT,
                 "polyop_device_open_with", "struct_size");
    options.struct_size = offsetof(PolyopDeviceOptions, selector) + 1; /* half a pointer */
    assert_fails(polyop_device_open_with(&options, &device), STATUS_INVALID_ARGUMENT,
                 "struct_size");

    /* As from a program built when the structs were shorter. */
    options.struct_size = offsetof(PolyopDeviceOptions, gemm);
    options.restrictions = POLYOP_RESTRICT_NO_FLOAT64;
    ck_assert(properties_with(options).float64 == properties_of(test_device()).float64);
    PolyopMemoryStats stats = {offsetof(PolyopMemoryStats, driver_allocations), 77, 77, 77, 77};
    assert_ok(polyop_memory_stats(test_device(), &stats));
    ck_assert_uint_eq(stats.bytes_in_use, memory_of(test_device()).bytes_in_use);
    ck_assert_uint_eq(stats.driver_allocations, 77);
}
END_TEST

START_TEST(null_outputs_are_refused)
{
    assert_fails(polyop_device_count(NULL), STATUS_INVALID_ARGUMENT, "polyop_device_count");
    assert_fails(polyop_device_describe(0, NULL), STATUS_INVALID_ARGUMENT, "device_describe");
    assert_fails(polyop_device_open("opencl", NULL), STATUS_INVALID_ARGUMENT, "device_open");
    assert_fails(polyop_device_properties(test_device(), NULL), STATUS_INVALID_ARGUMENT,
                 "polyop_device_properties");
    assert_fails(polyop_memory_stats(test_device(), NULL), STATUS_INVALID_ARGUMENT, "memory_stats");
    assert_fails(polyop_kernel_stats(test_device(), NULL), STATUS_INVALID_ARGUMENT, "kernel_stats");
}
END_TEST

typedef struct {
    char newest[POLYOP_LOG_TRACE + 1][1024];
} Log;

static void record(void *user_data, PolyopLogLevel level, const char *message)
{
    Log *lines = user_data;
    snprintf(lines->newest[level], sizeof lines->newest[level], "%s", message);
    watch_log(NULL, level, message);
}

static bool has_duration(const char *line)
{
    for (; *line; line++) {
        if (!isdigit((unsigned char)*line))
            continue;
        const char *unit = line + 1 + (line[1] == ' ');
        if (!strncmp(unit, "ms", 2) || !strncmp(unit, "us", 2))
            return true;
    }
    return false;
}

START_TEST(the_log_holds_what_its_level_asks_for)
{
    static Log lines; /* outlives the test, as the device does */
    lines = (Log){0};
    PolyopDeviceOptions options = test_options();
    options.log_callback = record;
    options.log_user_data = &lines;
    options.log_level = (PolyopLogLevel)_i;
    PolyopDevice *device = open_device(options);
    Tensor a = tensor_on(device, TYPE_FLOAT32, "13x17", 1), product = NULL;
    assert_fails(polyop_matmul(a, a, false, false, &product), STATUS_DIMENSIONS_MISMATCH, "17");
    assert_ok(polyop_matmul(a, tensor_on(device, TYPE_FLOAT32, "17x19", 1), 0, 0, &product));
    polyop_device_close(device);

    for (int level = POLYOP_LOG_ERROR; level <= POLYOP_LOG_TRACE; level++)
        ck_assert_int_eq(*lines.newest[level] != '\0', level <= _i);
    if (_i >= POLYOP_LOG_ERROR)
        assert_contains(lines.newest[POLYOP_LOG_ERROR], "polyop_matmul");
    if (_i == POLYOP_LOG_TRACE) {
        static const char *const words[] = {"polyop_matmul", "13", "17", "19", "gemm"};
        const char *trace = lines.newest[POLYOP_LOG_TRACE];
        for (int i = 0; i < LENGTH(words); i++)
            assert_contains(trace, words[i]);
        ck_assert_msg(has_duration(trace) && !strchr(trace, '\n'), "%s", trace);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, listing_has_both_apis_best_first);
    tcase_add_test(tests, selectors_find_a_device_by_index_or_name);
    tcase_add_test(tests, a_selector_that_finds_nothing_is_quoted);
    tcase_add_loop_test(tests, the_default_device_is_shared_and_others_are_not, 0, 2);
    tcase_add_test(tests, the_environment_chooses_the_configuration);
    tcase_add_test(tests, options_override_the_environment);
    tcase_add_test(tests, struct_size_bounds_what_is_read_and_written);
    tcase_add_test(tests, null_outputs_are_refused);
    tcase_add_loop_test(tests, the_log_holds_what_its_level_asks_for, POLYOP_LOG_OFF,
                        POLYOP_LOG_TRACE + 1);
}
