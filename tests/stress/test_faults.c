/* Each allocation and each submission fails in turn, on a real driver; and the device is lost. */
#include "faults.h"
#include "scenario.h"

#include <aclnnop/aclnn_convolution.h>
#include <stdio.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const Extents small = {.batch = 2, .channels = 4, .height = 3, .width = 5, .outputs = 3};

/* Failed calls are the point here; only the validation layer's messages are complaints. */
static void watch_validation(void *unused, PolyopLogLevel level, const char *message)
{
    if (strstr(message, "alidation"))
        watch_log(unused, level, message);
}

static PolyopDeviceOptions faulty_options(void)
{
    PolyopDeviceOptions options = test_options();
    options.log_callback = watch_validation;
    return options;
}

static uint64_t digest(const Tensor *tensors, int count)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        size_t bytes = polyop_tensor_bytes(tensors[i]);
        void *data = malloc(bytes);
        assert_ok(polyop_tensor_read(tensors[i], data, bytes));
        hash = XXH3_64bits_withSeed(data, bytes, hash);
        free(data);
    }
    return hash;
}

static long live_things(void)
{
    return live_host_blocks() + live_opencl_objects();
}

typedef struct {
    const Step *step;
    uint64_t operands, result; /* digests from a run without faults */
} Expected;

static Expected run_cleanly(PolyopDevice *device, const Step *step)
{
    assert_ok(polyop_scope_begin());
    Operands operands = operands_create(device, small, true);
    Expected expected = {step, digest(operands.tensors, OPERAND_COUNT), 0};
    Tensor result = NULL;
    assert_ok(step->run(&operands, &result));
    expected.result = digest(&result, 1);
    assert_ok(polyop_scope_end());
    return expected;
}

#define assert_survived(condition)                                                                 \
    ck_assert_msg(condition, "%s, with call %d (%s) failing: not so that %s; %s",                  \
                  expected->step->name, fault.position, struck, #condition, polyop_last_error())

/* False once the fault's position is past the step's end. */
static bool survives(PolyopDevice *device, const Expected *expected, Fault fault, int *refusals)
{
    assert_ok(polyop_scope_begin());
    Operands operands = operands_create(device, small, true);
    Tensor result = NULL;
    fault_arm(fault);
    Status status = expected->step->run(&operands, &result);
    const char *struck = fault_disarm();
    if (status) {
        ++*refusals;
        assert_survived(struck && status == STATUS_ALLOC_FAILED);
        assert_survived(digest(operands.tensors, OPERAND_COUNT) == expected->operands);
        assert_survived(expected->step->run(&operands, &result) == STATUS_SUCCESS);
    }
    assert_survived(digest(&result, 1) == expected->result);
    assert_ok(polyop_scope_end());
    assert_survived(memory_of(device).bytes_in_use == 0);
    assert_ok(polyop_memory_trim(device));
    return struck;
}

/* How many of the step's runs failed. */
static int sweep(PolyopDevice *device, const Expected *expected, Fault fault)
{
    int refusals = 0;
    while (survives(device, expected, fault, &refusals))
        fault.position++;
    ck_assert_int_gt(fault.position, 0);
    return refusals;
}

static void sweep_steps(PolyopDeviceOptions options, const Step *first, const Step *end)
{
    long before = live_things();
    PolyopDevice *device = open_device(options);
    for (const Step *step = first; step->name && step != end; step++) {
        Expected expected = run_cleanly(device, step);
        Fault memory = {.sites = SITE_HOST | SITE_DRIVER};
        ck_assert_int_gt(sweep(device, &expected, memory), 0);
        memory.lasting = true; /* cleaning up must need no memory */
        ck_assert_int_gt(sweep(device, &expected, memory), 0);
        ck_assert_int_eq(sweep(device, &expected, (Fault){.sites = SITE_SUBMISSION}), 0);
    }
    polyop_device_close(device);
    ck_assert_int_eq(live_things(), before);
}

START_TEST(each_allocation_and_submission_fails_in_turn)
{
    sweep_steps(faulty_options(), scenario, NULL);
}
END_TEST

START_TEST(transfers_survive_when_memory_is_reached_the_other_way)
{
    char restrictions[256];
    const char *given = getenv("POLYOP_RESTRICT");
    snprintf(restrictions, sizeof restrictions, "%s", given ? given : "");
    setenv("POLYOP_RESTRICT", *restrictions ? "" : "staging", 1);
    const Step *step = step_named("transfers");
    sweep_steps(faulty_options(), step, step + 1);
    setenv("POLYOP_RESTRICT", restrictions, 1);
}
END_TEST

static Status double_a_value(PolyopDevice *device, float *value)
{
    Tensor x = NULL, sum = NULL;
    Status status = polyop_tensor_create(device, TYPE_FLOAT32, (Shape){0}, &(float){3}, &x);
    if (!status)
        status = polyop_add(x, x, &sum);
    if (!status)
        status = polyop_tensor_read(sum, value, sizeof *value);
    polyop_tensor_release(x);
    polyop_tensor_release(sum);
    return status;
}

/* Once to fill the cache on disk, and from then on with a kernel to load from it. */
START_TEST(opening_and_building_a_kernel_fail_at_each_allocation)
{
    PolyopDeviceOptions options = faulty_options();
    Path folder = scratch_folder();
    options.cache_dir = folder.text;
    long before = live_things();
    Fault fault = {.sites = SITE_HOST | SITE_DRIVER};
    for (const char *struck = ""; struck; fault.position++) {
        PolyopDevice *device = NULL;
        float value = 0;
        fault_arm(fault);
        Status status = polyop_device_open_with(&options, &device);
        if (!status)
            status = double_a_value(device, &value);
        struck = fault_disarm();
        ck_assert_msg(!status || (struck && status == STATUS_ALLOC_FAILED), "%s: %s", struck,
                      polyop_last_error());
        if (status && device)
            assert_ok(double_a_value(device, &value));
        ck_assert(!device || value == 6);
        polyop_device_close(device);
        ck_assert_msg(live_things() == before, "a leak after call %d, %s", fault.position, struck);
    }
    ck_assert_int_gt(fault.position, 20);
}
END_TEST

/* The pool first asks for a roomy buffer, and then for just enough. */
START_TEST(the_pool_gives_memory_back_before_it_reports_none)
{
    PolyopDevice *device = open_device(faulty_options());
    Tensor small_one = tensor_on(device, TYPE_FLOAT32, "1", 1), large = NULL;
    polyop_tensor_release(small_one);
    ck_assert_uint_gt(memory_of(device).bytes_reserved, 0);
    const Shape shape = {.ndim = 1, .dims = {9 << 20}};
    fault_arm((Fault){.sites = SITE_DRIVER, .lasting = true});
    Status status = polyop_tensor_create(device, TYPE_UINT8, shape, NULL, &large);
    fault_disarm();
    assert_fails(status, STATUS_ALLOC_FAILED, "polyop_tensor_create");
    ck_assert_uint_eq(memory_of(device).bytes_reserved, 0);

    polyop_tensor_release(tensor_on(device, TYPE_FLOAT32, "1", 1));
    fault_arm((Fault){.sites = SITE_DRIVER});
    status = polyop_tensor_create(device, TYPE_UINT8, shape, NULL, &large);
    ck_assert_ptr_nonnull(fault_disarm());
    assert_ok(status);
    ck_assert_uint_lt(memory_of(device).bytes_reserved, 10 << 20);
    polyop_device_close(device);
}
END_TEST

static const Fault device_loss = {.sites = SITE_SUBMISSION, .lasting = true, .loss = true};

/* The driver is working again by now, but what it dropped cannot be known. */
static void assert_stays_lost(const Operands *operands)
{
    for (const Step *step = scenario; step->name; step++) {
        Tensor result = NULL;
        assert_fails(step->run(operands, &result), STATUS_DEVICE_LOST, "the device is lost");
    }
    float values[4];
    Tensor scale = operands->tensors[SCALE], copy = NULL;
    assert_fails(polyop_tensor_read(scale, values, sizeof values), STATUS_DEVICE_LOST, "is lost");
    assert_fails(polyop_tensor_write(scale, values, sizeof values), STATUS_DEVICE_LOST, "is lost");
    assert_fails(polyop_tensor_to_device(scale, test_device(), &copy), STATUS_DEVICE_LOST, "lost");
    assert_ok(polyop_batch_begin(operands->device));
    assert_fails(polyop_batch_end(operands->device), STATUS_DEVICE_LOST, "is lost");
    properties_of(operands->device);
}

/* False if the step ended before the fault's turn; then its result is the right one. */
static bool is_lost_in(const Step *step, Fault fault, uint64_t right_result)
{
    long before = live_things();
    PolyopDevice *device = open_device(faulty_options());
    assert_ok(polyop_scope_begin());
    Operands operands = operands_create(device, small, true);
    Tensor result = NULL;
    fault_arm(fault);
    Status status = step->run(&operands, &result);
    const char *struck = fault_disarm();
    if (struck) {
        assert_fails(status, STATUS_DEVICE_LOST, "the device is lost", struck);
        assert_stays_lost(&operands);
    } else {
        assert_ok(status);
        ck_assert(digest(&result, 1) == right_result);
    }
    polyop_device_close(device);
    assert_ok(polyop_scope_end());
    ck_assert_int_eq(live_things(), before);
    return struck;
}

START_TEST(the_device_is_lost_at_each_submission_and_opens_again)
{
    static const char *const names[] = {"transfers", "loss", "batch", "event", "stream", "replay"};
    const Step *step = step_named(names[_i]);
    uint64_t right_result = run_cleanly(test_device(), step).result;
    Fault fault = device_loss;
    while (is_lost_in(step, fault, right_result))
        fault.position++;
    ck_assert_int_gt(fault.position, 1);
}
END_TEST

START_TEST(a_submission_that_never_gets_memory_loses_the_device)
{
    const Step *step = step_named("transfers");
    bool is_vulkan = properties_of(test_device()).backend == POLYOP_BACKEND_VULKAN;
    ck_assert(is_lost_in(step, (Fault){.sites = SITE_SUBMISSION, .lasting = true}, 0));
    if (is_vulkan)
        ck_assert(is_lost_in(step, (Fault){.sites = SITE_RECORDING}, 0));
}
END_TEST

START_TEST(an_event_learns_of_a_loss_while_its_batch_runs)
{
    PolyopDevice *device = open_device(faulty_options());
    Tensor x = tensor_on(device, TYPE_FLOAT32, "2", 1), copy = NULL;
    PolyopEvent *event = NULL;
    assert_ok(polyop_batch_begin(device));
    assert_ok(polyop_tensor_to_device(x, device, &copy));
    assert_ok(polyop_batch_submit(device, &event));
    fault_arm(device_loss);
    bool done = false;
    Status status = polyop_event_wait(event, 60, &done);
    fault_disarm();
    assert_fails(status, STATUS_DEVICE_LOST, "polyop_event_wait");
    ck_assert(done);
    assert_fails(polyop_event_wait(event, 0, &done), STATUS_DEVICE_LOST, "polyop_event_wait");
    polyop_event_release(event);
    polyop_device_close(device);
}
END_TEST

static aclError convolve_ones(float *result)
{
    const int64_t dims[] = {1, 1, 1}, strides[] = {1, 1, 1};
    void *memory = NULL;
    aclTensor *tensors[4] = {0};
    aclError code = aclrtMalloc(&memory, 512, ACL_MEM_MALLOC_HUGE_FIRST);
    if (!code)
        code = aclrtMemcpy(memory, 4, &(float){1}, 4, ACL_MEMCPY_HOST_TO_DEVICE);
    for (int i = 0; i < 4 && !code; i++) {
        uint64_t rank = i == 2 ? 1 : 3;
        tensors[i] = aclCreateTensor(dims, rank, ACL_FLOAT, strides, i == 3 ? 64 : 0, ACL_FORMAT_ND,
                                     dims, rank, memory);
        code = tensors[i] ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
    }
    uint64_t bytes = 0;
    aclOpExecutor *executor = NULL;
    void *workspace = NULL;
    if (!code)
        code = aclnnConvTbcGetWorkspaceSize(tensors[0], tensors[1], tensors[2], 0, tensors[3], 0,
                                            &bytes, &executor);
    if (!code && bytes)
        code = aclrtMalloc(&workspace, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    if (!code)
        code = aclnnConvTbc(workspace, bytes, executor, NULL);
    if (!code)
        code = aclrtSynchronizeStream(NULL);
    if (!code)
        code = aclrtMemcpy(result, 4, (char *)memory + 256, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    for (int i = 0; i < 4 && tensors[i]; i++)
        aclDestroyTensor(tensors[i]);
    return code;
}

static void assert_ascend_works(void)
{
    float result = 0;
    ck_assert_msg(convolve_ones(&result) == ACL_SUCCESS, "%s", aclGetRecentErrMsg());
    ck_assert(result == 2);
}

START_TEST(the_ascend_layer_survives_each_host_allocation)
{
    PolyopDevice *device = NULL; /* held, to keep its kernels from one session to the next */
    assert_ok(polyop_device_open(NULL, &device));
    assert_ascend_works();
    ck_assert_int_eq(aclFinalize(), ACL_SUCCESS);
    long before = live_host_blocks();
    Fault fault = {.sites = SITE_HOST};
    for (const char *struck = ""; struck; fault.position++) {
        float result = 0;
        fault_arm(fault);
        aclError code = convolve_ones(&result);
        struck = fault_disarm();
        if (code)
            assert_contains(aclGetRecentErrMsg(), "out of host memory");
        ck_assert(code ? struck != NULL : result == 2);
        assert_ascend_works();
        ck_assert_int_eq(aclFinalize(), ACL_SUCCESS);
        ck_assert_int_eq(live_host_blocks(), before);
    }
    polyop_device_close(device);
}
END_TEST

START_TEST(the_ascend_layer_reports_a_loss_until_it_is_reset)
{
    void *memory = NULL, *more = NULL;
    float value = 1;
    ck_assert_int_eq(aclrtSetDevice(0), ACL_SUCCESS);
    ck_assert_int_eq(aclrtMalloc(&memory, 4, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
    fault_arm(device_loss);
    aclError code = aclrtMemcpy(memory, 4, &value, 4, ACL_MEMCPY_HOST_TO_DEVICE);
    fault_disarm();
    const aclError codes[] = {code, aclrtMalloc(&more, 4, ACL_MEM_MALLOC_HUGE_FIRST),
                              aclrtMemcpy(&value, 4, memory, 4, ACL_MEMCPY_DEVICE_TO_HOST),
                              aclrtSynchronizeDevice()};
    for (int i = 0; i < LENGTH(codes); i++)
        ck_assert_int_eq(codes[i], ACL_ERROR_RT_INTERNAL_ERROR);
    assert_contains(aclGetRecentErrMsg(), "the device is lost");
    ck_assert_int_eq(aclrtResetDevice(0), ACL_SUCCESS);
    ck_assert_int_eq(aclrtSetDevice(0), ACL_SUCCESS);
    assert_ascend_works();
    ck_assert_int_eq(aclFinalize(), ACL_SUCCESS);
}
END_TEST

START_TEST(a_lost_default_device_is_replaced)
{
    Tensor old = tensor_on(NULL, TYPE_FLOAT32, "1", 1), copy = NULL;
    float value = 0;
    assert_ok(polyop_batch_begin(NULL));
    assert_ok(polyop_tensor_to_device(old, polyop_tensor_device(old), &copy));
    fault_arm(device_loss);
    Status status = polyop_tensor_read(copy, &value, sizeof value);
    fault_disarm();
    assert_fails(status, STATUS_DEVICE_LOST, "polyop_tensor_read");
    assert_fails(polyop_batch_end(NULL), STATUS_DEVICE_LOST, "polyop_batch_end");

    assert_ok(double_a_value(NULL, &value));
    ck_assert(value == 6);
    Tensor fresh = tensor_on(NULL, TYPE_FLOAT32, "1", 1);
    assert_fails(polyop_add(old, old, &copy), STATUS_DEVICE_LOST, "polyop_add");
    assert_fails(polyop_add(old, fresh, &copy), STATUS_DEVICE_LOST, "polyop_add");
    assert_fails(polyop_add(fresh, old, &copy), STATUS_DEVICE_LOST, "b is on a device that is");
    assert_ok(polyop_add(fresh, tensor_on(NULL, TYPE_FLOAT32, "1", 1), &copy));
}
END_TEST

/* It runs first: the drivers are searched only until that has gone well. */
START_TEST(a_search_that_lacks_memory_fails_and_hides_no_device)
{
    int count = 0, refusals = 0;
    Status status;
    do {
        fault_arm((Fault){.sites = SITE_HOST, .position = refusals});
        status = polyop_device_count(&count);
        ck_assert_int_eq(status, fault_disarm() ? STATUS_ALLOC_FAILED : STATUS_SUCCESS);
        refusals += status != STATUS_SUCCESS;
    } while (status);
    ck_assert_int_ge(refusals, 3);
    ck_assert_int_ge(count, 2);
    make_opencl_faulty();
    test_device();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_search_that_lacks_memory_fails_and_hides_no_device);
    tcase_add_test(tests, each_allocation_and_submission_fails_in_turn);
    tcase_add_test(tests, transfers_survive_when_memory_is_reached_the_other_way);
    tcase_add_test(tests, opening_and_building_a_kernel_fail_at_each_allocation);
    tcase_add_test(tests, the_pool_gives_memory_back_before_it_reports_none);
    tcase_add_loop_test(tests, the_device_is_lost_at_each_submission_and_opens_again, 0, 6);
    tcase_add_test(tests, a_submission_that_never_gets_memory_loses_the_device);
    tcase_add_test(tests, an_event_learns_of_a_loss_while_its_batch_runs);
    tcase_add_test(tests, the_ascend_layer_survives_each_host_allocation);
    tcase_add_test(tests, the_ascend_layer_reports_a_loss_until_it_is_reset);
    tcase_add_test(tests, a_lost_default_device_is_replaced);
}
