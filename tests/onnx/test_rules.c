/* The C interface's rules, on models from ONNX's tests. python/tests/onnx has those about graphs.
 */
#include "support.h"

#include "base/os.h"

#include <polyop/onnx.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define CASE(name) TEST_DATA "/" name "/model.onnx"
#define ADD CASE("node/test_add_bcast")                    /* x [3,4,5] + y [5] */
#define EMBEDDING CASE("pytorch-converted/test_Embedding") /* of int64 [1,4], in 4 rows */

static PolyopModel *load_with(const char *path, PolyopModelOptions options)
{
    PolyopModel *model = NULL;
    options.struct_size = sizeof options;
    options.device = options.device ? options.device : test_device();
    assert_ok(polyop_model_load(path, &options, &model));
    return model;
}

static PolyopModel *load(const char *path)
{
    return load_with(path, (PolyopModelOptions){0});
}

START_TEST(loading_checks_its_arguments)
{
    PolyopModel *model = NULL;
    PolyopModelOptions options = {.device = test_device()};
    assert_fails(polyop_model_load(ADD, &options, &model), STATUS_INVALID_ARGUMENT,
                 "polyop_model_load", "struct_size is 0");
    options.struct_size = sizeof options;
    assert_fails(polyop_model_load(NULL, &options, &model), STATUS_INVALID_ARGUMENT,
                 "path is NULL");
    assert_fails(polyop_model_load(ADD, &options, NULL), STATUS_INVALID_ARGUMENT, "model is NULL");
    assert_fails(polyop_model_load("absent.onnx", &options, &model), STATUS_INVALID_ARGUMENT,
                 "absent.onnx", "no such file");
    assert_fails(polyop_model_load(TEST_DATA, &options, &model), STATUS_INVALID_ARGUMENT,
                 "it is a folder");
    assert_fails(polyop_model_load_memory(NULL, 5, &options, &model), STATUS_INVALID_ARGUMENT,
                 "polyop_model_load_memory", "data is NULL");
    assert_fails(polyop_model_load_memory("", (size_t)INT32_MAX + 1, &options, &model),
                 STATUS_NOT_SUPPORTED, "the limit is 2147483647");
    ck_assert_ptr_null(model);
    polyop_model_release(NULL);
}
END_TEST

START_TEST(every_truncation_is_refused)
{
    size_t size;
    char *bytes = os_file_read(EMBEDDING, INT32_MAX, &size);
    ck_assert_ptr_nonnull(bytes);
    PolyopModelOptions options = {.struct_size = sizeof options, .device = test_device()};
    PolyopModel *model = NULL;
    for (size_t length = 0; length < size; length++)
        assert_fails(polyop_model_load_memory(bytes, length, &options, &model),
                     STATUS_INVALID_ARGUMENT, "truncated");
    assert_ok(polyop_model_load_memory(bytes, size, &options, &model));
    free(bytes);
    ck_assert_int_eq(polyop_model_input_count(model), 1); /* its weight is listed as an input too */
    polyop_model_release(model);
}
END_TEST

START_TEST(ports_are_described)
{
    PolyopModel *model = load(ADD);
    PolyopModelPort port = {.struct_size = sizeof port};
    ck_assert_int_eq(polyop_model_input_count(model), 2);
    ck_assert_int_eq(polyop_model_output_count(model), 1);
    assert_ok(polyop_model_describe_input(model, 1, &port));
    ck_assert_str_eq(port.name, "y");
    ck_assert(port.dtype == TYPE_FLOAT32 && port.shape.ndim == 1 && port.shape.dims[0] == 5);
    assert_ok(polyop_model_describe_output(model, 0, &port));
    ck_assert_str_eq(port.name, "sum");
    assert_fails(polyop_model_describe_input(model, 2, &port), STATUS_OUT_OF_RANGE, "index is 2");
    assert_fails(polyop_model_describe_output(model, -1, &port), STATUS_OUT_OF_RANGE,
                 "index is -1");
    assert_fails(polyop_model_describe_input(model, 0, NULL), STATUS_INVALID_ARGUMENT,
                 "port is NULL");
    assert_fails(polyop_model_describe_input(NULL, 0, &port), STATUS_UNINITIALIZED_OBJECT,
                 "model is NULL");
    ck_assert_int_eq(polyop_model_input_count(NULL), 0);
    polyop_model_release(model);
}
END_TEST

START_TEST(a_wrong_input_names_what_is_expected)
{
    PolyopModel *model = load(ADD);
    Tensor x = tensor_of("3x4x5", 1), y = tensor_of("5", 2), sum = NULL;
    PolyopDevice *other = open_device(test_options());
    const char *expected = "\"y\", float32 [5]";
    assert_fails(polyop_model_run(model, (Tensor[]){x, tensor_of("4", 2)}, 2, &sum, 1),
                 STATUS_DIMENSIONS_MISMATCH, "polyop_model_run", "float32 [4]", expected);
    assert_fails(
        polyop_model_run(model, (Tensor[]){x, typed_tensor(TYPE_INT32, "5", 2)}, 2, &sum, 1),
        STATUS_TYPE_MISMATCH, "int32 [5]", expected);
    assert_fails(polyop_model_run(model, (Tensor[]){x, NULL}, 2, &sum, 1),
                 STATUS_UNINITIALIZED_OBJECT, expected);
    assert_fails(polyop_model_run(model, &x, 1, &sum, 1), STATUS_INVALID_ARGUMENT, expected);
    assert_fails(polyop_model_run(model, (Tensor[]){x, y, y}, 3, &sum, 1), STATUS_INVALID_ARGUMENT,
                 "3 inputs");
    assert_fails(polyop_model_run(model, (Tensor[]){x, y}, 2, NULL, 1), STATUS_INVALID_ARGUMENT,
                 "0 outputs");
    assert_fails(
        polyop_model_run(model, (Tensor[]){x, tensor_on(other, TYPE_FLOAT32, "5", 2)}, 2, &sum, 1),
        STATUS_INVALID_ARGUMENT, "another device");
    assert_fails(polyop_model_run(NULL, &x, 1, &sum, 1), STATUS_UNINITIALIZED_OBJECT,
                 "model is NULL");
    ck_assert_ptr_null(sum);
    assert_ok(polyop_model_run(model, (Tensor[]){channels_last(x), y}, 2, &sum, 1));
    assert_values(sum, "3x4x5", 3);
    polyop_device_close(other);
    polyop_model_release(model);
}
END_TEST

START_TEST(an_output_is_never_a_view)
{
    PolyopModel *model = load(CASE("node/test_identity"));
    Tensor x = tensor_of("1x1x2x2", 1, 2, 3, 4), y = NULL;
    assert_ok(polyop_model_run(model, &x, 1, &y, 1));
    assert_ok(polyop_tensor_write(x, (float[4]){0}, sizeof(float[4])));
    assert_values(y, "1x1x2x2", 1, 2, 3, 4);
    polyop_model_release(model);
}
END_TEST

START_TEST(a_model_outlives_its_scope_and_its_device)
{
    PolyopDevice *device = open_device(test_options());
    assert_ok(polyop_scope_begin());
    PolyopModel *model = load_with(EMBEDDING, (PolyopModelOptions){.device = device});
    assert_ok(polyop_scope_end());
    polyop_device_close(device);
    for (int run = 0; run < 2; run++) {
        assert_ok(polyop_scope_begin());
        Tensor rows = tensor_on(device, TYPE_INT64, "1x4", 3), y = NULL;
        assert_ok(polyop_model_run(model, &rows, 1, &y, 1));
        ck_assert_int_eq(polyop_tensor_count(y), 12);
        assert_ok(polyop_scope_end());
    }
    polyop_model_release(model);
}
END_TEST

START_TEST(a_bad_index_fails_the_run_or_the_callers_batch)
{
    PolyopModel *model = load(EMBEDDING);
    Tensor bad = typed_tensor(TYPE_INT64, "1x4", 0, 9), good = typed_tensor(TYPE_INT64, "1x4", 1),
           y = NULL;
    assert_fails(polyop_model_run(model, &bad, 1, &y, 1), STATUS_INVALID_ARGUMENT,
                 "polyop_model_run", "is 9");
    ck_assert_ptr_null(y);
    assert_ok(polyop_batch_begin(test_device()));
    assert_ok(polyop_model_run(model, &bad, 1, &y, 1));
    assert_fails(polyop_batch_end(test_device()), STATUS_INVALID_ARGUMENT, "is 9");
    assert_ok(polyop_model_run(model, &good, 1, &y, 1));
    polyop_model_release(model);
}
END_TEST

START_TEST(steps_are_timed_only_when_asked)
{
    PolyopModel *model = load_with(ADD, (PolyopModelOptions){.profile = _i});
    PolyopModelStep step = {.struct_size = sizeof step};
    Tensor sum = NULL;
    assert_ok(
        polyop_model_run(model, (Tensor[]){tensor_of("3x4x5", 1), tensor_of("5", 2)}, 2, &sum, 1));
    ck_assert_int_eq(polyop_model_step_count(model), 1);
    assert_ok(polyop_model_describe_step(model, 0, &step));
    ck_assert_str_eq(step.operation, "Add");
    ck_assert_str_eq(step.name, "sum");
    ck_assert_uint_eq(step.launches, (unsigned)_i);
    ck_assert_int_eq(step.seconds > 0, _i);
    assert_fails(polyop_model_describe_step(model, 1, &step), STATUS_OUT_OF_RANGE, "index is 1");
    polyop_model_release(model);
}
END_TEST

typedef struct {
    PolyopModel *model;
    Tensor inputs[2], sum;
    Status status;
} Caller;

static void *run_repeatedly(void *argument)
{
    Caller *caller = argument;
    for (int i = 0; i < 20 && !caller->status; i++) {
        Tensor sum = NULL;
        caller->status = polyop_model_run(caller->model, caller->inputs, 2, &sum, 1);
        polyop_tensor_replace(&caller->sum, sum);
    }
    return NULL;
}

START_TEST(threads_share_a_model)
{
    PolyopModel *model = load(ADD);
    Caller callers[4];
    pthread_t threads[LENGTH(callers)];
    for (int i = 0; i < LENGTH(callers); i++) {
        callers[i] =
            (Caller){.model = model, .inputs = {tensor_of("3x4x5", i), tensor_of("5", 10)}};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_repeatedly, &callers[i]), 0);
    }
    for (int i = 0; i < LENGTH(callers); i++) {
        pthread_join(threads[i], NULL);
        assert_ok(callers[i].status);
        assert_values(callers[i].sum, "3x4x5", 10 + i);
        polyop_tensor_release(callers[i].sum);
    }
    polyop_model_release(model);
}
END_TEST

START_TEST(structs_may_be_shorter)
{
    PolyopModelOptions options = {offsetof(PolyopModelOptions, data_folder), test_device(),
                                  .float16 = true};
    memset(&options.should_stop, 0xff, sizeof options.should_stop);
    PolyopModel *model = NULL;
    assert_ok(polyop_model_load(ADD, &options, &model));
    PolyopModelPort port = {offsetof(PolyopModelPort, dim_names), .dim_names = {"untouched"}};
    assert_ok(polyop_model_describe_input(model, 1, &port));
    ck_assert_int_eq(port.shape.dims[0], 5);
    ck_assert_str_eq(port.dim_names[0], "untouched");
    PolyopModelStep step = {offsetof(PolyopModelStep, launches), .launches = 77};
    assert_ok(polyop_model_describe_step(model, 0, &step));
    ck_assert_str_eq(step.operation, "Add");
    ck_assert_uint_eq(step.launches, 77);
    polyop_model_release(model);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, structs_may_be_shorter);
    tcase_add_test(tests, loading_checks_its_arguments);
    tcase_add_test(tests, every_truncation_is_refused);
    tcase_add_test(tests, ports_are_described);
    tcase_add_test(tests, a_wrong_input_names_what_is_expected);
    tcase_add_test(tests, an_output_is_never_a_view);
    tcase_add_test(tests, a_model_outlives_its_scope_and_its_device);
    tcase_add_test(tests, a_bad_index_fails_the_run_or_the_callers_batch);
    tcase_add_loop_test(tests, steps_are_timed_only_when_asked, 0, 2);
    tcase_add_test(tests, threads_share_a_model);
}
