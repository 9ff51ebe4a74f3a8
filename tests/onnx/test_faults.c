/* On the mock: each host allocation, and each command, of a load and three runs fails in turn.
 * The runs make a plan, load it and replay it. */
#include "support.h"

#include "faults.h"
#include "mock_backend.h"

#include <polyop/onnx.h>

static const char *const models[] = {
    TEST_DATA "/pytorch-converted/test_Conv2d/model.onnx",
    TEST_DATA "/node/test_lstm_with_initial_bias/model.onnx",
    TEST_DATA "/node/test_if/model.onnx",
    TEST_DATA "/node/test_scan9_sum/model.onnx",
    TEST_DATA "/node/test_convinteger_with_padding/model.onnx",
    TEST_DATA "/node/test_unique_sorted_with_axis/model.onnx",
};

static PolyopDevice *device;

/* A run that fails is tried again, so a model must also survive one. */
static Status load_and_run(const char *path, Fault fault, uint64_t command_limit, bool *has_struck)
{
    PolyopModelOptions options = {.struct_size = sizeof options, .device = device};
    PolyopModel *model = NULL;
    Tensor inputs[4], outputs[4];
    assert_ok(polyop_scope_begin());
    assert_ok(polyop_model_load(path, &options, &model));
    int count = polyop_model_input_count(model), output_count = polyop_model_output_count(model);
    ck_assert_int_le(count, LENGTH(inputs));
    ck_assert_int_le(output_count, LENGTH(outputs));
    for (int i = 0; i < count; i++) {
        PolyopModelPort port = {.struct_size = sizeof port};
        assert_ok(polyop_model_describe_input(model, i, &port));
        assert_ok(polyop_tensor_create(device, port.dtype, port.shape, NULL, &inputs[i]));
    }
    polyop_model_release(model);

    model = NULL;
    mock_queue = (MockQueue){.command_limit = command_limit};
    fault_arm(fault);
    Status status = polyop_model_load(path, &options, &model);
    for (int run = 0; run < 3 && !status; run++)
        status = polyop_model_run(model, inputs, count, outputs, output_count);
    *has_struck = fault_disarm() || (command_limit && mock_queue.commands >= command_limit);
    mock_queue = (MockQueue){0};
    if (status)
        assert_contains(polyop_last_error(), "polyop_model_");
    if (model)
        assert_ok(polyop_model_run(model, inputs, count, outputs, output_count));
    polyop_model_release(model);
    assert_ok(polyop_scope_end());
    return status;
}

START_TEST(each_failure_is_survived)
{
    const char *path = models[_i / 2];
    bool is_host = _i % 2, has_struck;
    device = open_device(
        (PolyopDeviceOptions){.struct_size = sizeof(PolyopDeviceOptions), .selector = MOCK_CARD});
    assert_ok(load_and_run(path, (Fault){0}, 0, &has_struck));
    assert_ok(polyop_memory_trim(device));
    long blocks = live_host_blocks();
    int failures = 0, position = 0;
    do {
        Fault fault = {.sites = is_host ? SITE_HOST : 0, .position = position++};
        Status status = load_and_run(path, fault, is_host ? 0 : (uint64_t)position, &has_struck);
        ck_assert_msg(!status || status == STATUS_ALLOC_FAILED, "%s", polyop_last_error());
        failures += status != STATUS_SUCCESS;
        assert_ok(polyop_memory_trim(device));
        ck_assert_int_eq(live_host_blocks(), blocks);
    } while (has_struck);
    ck_assert_int_gt(failures, 0);
    ck_assert_uint_eq(memory_of(device).bytes_in_use, 0);
    polyop_device_close(device);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_failure_is_survived, 0, 2 * LENGTH(models));
}
