/* ONNX's own backend tests, from Debian's libonnx-testdata. Each must pass, within ONNX's
 * tolerance, unless refused.txt names it; then it must be refused as unsupported.
 * $POLYOP_TEST_FILTER chooses some by name, and tells of each. */
#include "support.h"

#include "base/os.h"

#include <fnmatch.h>
#include <glob.h>
#include <onnx.pb-c.h>
#include <polyop/onnx.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PORTS = 16
};

static char fault[1024];

/* The type is the model's: these files hold bfloat16 as uint16. */
static Tensor read_tensor_file(const char *folder, const char *kind, int index, DataType dtype)
{
    char path[1024];
    size_t size;
    snprintf(path, sizeof path, "%s/test_data_set_0/%s_%d.pb", folder, kind, index);
    uint8_t *bytes = os_file_read(path, INT32_MAX, &size);
    ck_assert_msg(bytes, "%s cannot be read", path);
    Pb__Tensor *message = pb__tensor__unpack(NULL, size, bytes);
    ck_assert_ptr_nonnull(message);
    Shape shape = {.ndim = (int)message->n_dims};
    int64_t count = 1;
    for (int i = 0; i < shape.ndim; i++)
        count *= shape.dims[i] = message->dims[i];
    ck_assert_msg(message->raw_data.len == (size_t)count * polyop_dtype_size(dtype),
                  "%s is not raw %s", path, polyop_dtype_name(dtype));
    Tensor tensor = NULL;
    assert_ok(polyop_tensor_create(test_device(), dtype, shape, message->raw_data.data, &tensor));
    pb__tensor__free_unpacked(message, NULL);
    free(bytes);
    return tensor;
}

static bool is_close(DataType dtype, double got, double expected)
{
    if (got == expected || (isnan(got) && isnan(expected)))
        return true;
    if (dtype < TYPE_FLOAT32 || dtype == TYPE_BOOL || isinf(expected))
        return false;
    /* ONNX's runner allows bfloat16 two of its last places. */
    return fabs(got - expected) <= 1e-7 + (dtype == TYPE_BFLOAT16 ? 0x1p-6 : 1e-3) * fabs(expected);
}

static bool matches(int index, Tensor result, Tensor expectation)
{
    Arena arena = {0};
    Array *got = NULL, *expected = NULL;
    assert_ok(array_download(&arena, result, &got));
    assert_ok(array_download(&arena, expectation, &expected));
    bool same =
        got->dtype == expected->dtype && got->shape.ndim == expected->shape.ndim &&
        !memcmp(got->shape.dims, expected->shape.dims, (size_t)got->shape.ndim * sizeof(int64_t));
    snprintf(fault, sizeof fault, "output %d has another type or shape", index);
    for (int64_t i = 0; same && i < got->count; i++)
        if (!(same = is_close(got->dtype, got->values[i], expected->values[i])))
            snprintf(fault, sizeof fault, "output %d has %.9g at %lld, not %.9g", index,
                     got->values[i], (long long)i, expected->values[i]);
    arena_release(&arena, NULL);
    return same;
}

static Status run_case(const char *folder, PolyopModel *model)
{
    int input_count = polyop_model_input_count(model),
        output_count = polyop_model_output_count(model);
    ck_assert(input_count <= MAX_PORTS && output_count <= MAX_PORTS);
    Tensor inputs[MAX_PORTS], outputs[MAX_PORTS];
    PolyopModelPort port = {.struct_size = sizeof port};
    for (int i = 0; i < input_count; i++) {
        assert_ok(polyop_model_describe_input(model, i, &port));
        inputs[i] = read_tensor_file(folder, "input", i, port.dtype);
    }
    Status status = polyop_model_run(model, inputs, input_count, outputs, output_count);
    snprintf(fault, sizeof fault, "%s", polyop_last_error());
    for (int i = 0; !status && i < output_count; i++) {
        assert_ok(polyop_model_describe_output(model, i, &port));
        if (!matches(i, outputs[i], read_tensor_file(folder, "output", i, port.dtype)))
            status = STATUS_INTERNAL_ERROR;
    }
    return status;
}

/* The first run makes a plan, and the second loads it. */
static Status try_case(const char *folder)
{
    PolyopModelOptions options = {.struct_size = sizeof options, .device = test_device()};
    PolyopModel *model = NULL;
    char path[1024];
    snprintf(path, sizeof path, "%s/model.onnx", folder);
    assert_ok(polyop_scope_begin());
    Status status = polyop_model_load(path, &options, &model);
    snprintf(fault, sizeof fault, "%s", polyop_last_error());
    for (int run = 0; run < 2 && !status; run++)
        status = run_case(folder, model);
    polyop_model_release(model);
    assert_ok(polyop_scope_end());
    return status;
}

static bool is_listed_as_refused(const char *name)
{
    FILE *list = fopen(REFUSED_LIST, "r");
    ck_assert_ptr_nonnull(list);
    bool is_listed = false;
    for (char line[256]; !is_listed && fscanf(list, "%255s", line) == 1;)
        is_listed = strcmp(line, name) == 0;
    fclose(list);
    return is_listed;
}

START_TEST(backend_tests_pass_or_are_refused)
{
    const char *filter = getenv("POLYOP_TEST_FILTER");
    glob_t found;
    ck_assert_msg(!glob(TEST_DATA "/node/*", 0, NULL, &found) &&
                      !glob(TEST_DATA "/pytorch-converted/*", GLOB_APPEND, NULL, &found),
                  "no tests are in " TEST_DATA "; install libonnx-testdata");
    int passed = 0, refused = 0, wrong = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        if (filter && fnmatch(filter, name, 0))
            continue;
        Status status = try_case(found.gl_pathv[i]);
        bool is_wrong =
            status != (is_listed_as_refused(name) ? STATUS_NOT_SUPPORTED : STATUS_SUCCESS);
        *(is_wrong ? &wrong : status ? &refused : &passed) += 1;
        if (is_wrong || (filter && status))
            printf("%s %s: %s\n", is_wrong ? "FAILED" : "refused", name,
                   status ? fault : "it passes; take it off refused.txt");
    }
    globfree(&found);
    printf("%d pass, %d are refused as unsupported, and %d fail\n", passed, refused, wrong);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_gt(passed + refused, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, backend_tests_pass_or_are_refused);
}
