/* The Ascend layer, against the float64 reference. */
#include "compare.h"
#include "families/conv_tbc/reference.h"
#include "support.h"

#include <aclnnop/aclnn_convolution.h>
#include <stdlib.h>

#define assert_acl(call) ck_assert_msg((call) == ACL_SUCCESS, "%s", aclGetRecentErrMsg())
#define assert_refused(call, code, words)                                                          \
    do {                                                                                           \
        ck_assert_int_eq(call, code);                                                              \
        assert_contains(aclGetRecentErrMsg(), words);                                              \
    } while (0)

enum {
    SELF,
    WEIGHT,
    BIAS,
    OUTPUT,
    ROLES
};
enum {
    PAD = 2,
    GUARD = 0x5a,
    MAX_BYTES = 1 << 16
};

/* A view into an allocation whose other bytes are guards. */
typedef struct {
    Array *values;
    int64_t strides[3], offset;
    size_t shift; /* of the data pointer, in bytes */
    char *memory;
    aclTensor *tensor;
} Operand;

static Case state;
static Operand operands[ROLES];
static aclrtStream stream;

static int64_t place_of(const Operand *operand, int64_t index)
{
    int64_t place = operand->offset;
    for (int axis = operand->values->shape.ndim - 1; axis >= 0; axis--) {
        place += index % operand->values->shape.dims[axis] * operand->strides[axis];
        index /= operand->values->shape.dims[axis];
    }
    return place;
}

static aclTensor *describe(const Operand *operand, int dtype, int format, void *data)
{
    const Shape *shape = &operand->values->shape;
    return aclCreateTensor(shape->dims, (uint64_t)shape->ndim, (aclDataType)dtype, operand->strides,
                           operand->offset, (aclFormat)format, shape->dims, (uint64_t)shape->ndim,
                           data);
}

static void upload(const Operand *operand)
{
    static _Alignas(8) char bytes[MAX_BYTES];
    memset(bytes, GUARD, sizeof bytes);
    for (int64_t i = 0; i < operand->values->count; i++)
        dtype_store(operand->values->dtype, bytes + operand->shift, place_of(operand, i),
                    operand->values->values[i]);
    assert_acl(
        aclrtMemcpy(operand->memory, MAX_BYTES, bytes, MAX_BYTES, ACL_MEMCPY_HOST_TO_DEVICE));
}

/* Strided views have their axes reversed, every second element, one axis backwards and odd offsets.
 */
static void make_operand(int role, DataType dtype, const char *shape, bool strided)
{
    state.dtype = dtype;
    Operand *operand = &operands[role];
    *operand = (Operand){.values = draw_signed(&state, shape_parse(shape))};
    int rank = operand->values->shape.ndim;
    const int64_t *dims = operand->values->shape.dims;
    for (int64_t i = 0, stride = strided ? 2 : 1; i < rank; i++) {
        int64_t axis = strided ? i : rank - 1 - i;
        operand->strides[axis] = stride;
        stride *= dims[axis];
    }
    if (strided) {
        operand->offset = 3 + (dims[0] - 1) * operand->strides[0];
        operand->strides[0] *= -1;
        operand->shift = 77 * dtype_bytes(dtype);
    }
    assert_acl(aclrtMalloc((void **)&operand->memory, MAX_BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    upload(operand);
    operand->tensor =
        describe(operand, dtype == TYPE_FLOAT32 ? ACL_FLOAT : ACL_FLOAT16,
                 rank == 3 ? ACL_FORMAT_NCL : ACL_FORMAT_ND, operand->memory + operand->shift);
}

static void set_up(DataType dtype, DataType bias_dtype, bool strided)
{
    assert_acl(aclInit(NULL));
    assert_acl(aclrtSetDevice(0));
    assert_acl(aclrtCreateStream(&stream));
    make_operand(SELF, dtype, "21x3x9", strided);
    make_operand(WEIGHT, dtype, "4x9x19", strided);
    make_operand(BIAS, bias_dtype, "19", strided);
    make_operand(OUTPUT, dtype, "22x3x19", strided);
}

static void tear_down(void)
{
    for (int role = 0; role < ROLES; role++)
        assert_acl(aclDestroyTensor(operands[role].tensor));
    arena_release(&state.arena, NULL);
    assert_acl(aclrtDestroyStream(stream));
    assert_acl(aclrtResetDevice(0));
    assert_acl(aclFinalize());
}

/* Also checks that every byte outside the view is still a guard. */
static Array *download_output(void)
{
    static _Alignas(8) char bytes[MAX_BYTES];
    const Operand *output = &operands[OUTPUT];
    assert_acl(aclrtSynchronizeStream(stream));
    assert_acl(aclrtMemcpy(bytes, MAX_BYTES, output->memory, MAX_BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
    Array *got = array_result(output->values, output->values->shape);
    size_t size = dtype_bytes(got->dtype);
    for (int64_t i = 0; i < got->count; i++) {
        got->values[i] = dtype_load(got->dtype, bytes + output->shift, place_of(output, i));
        memset(bytes + output->shift + (size_t)place_of(output, i) * size, GUARD, size);
    }
    ck_assert(bytes[0] == GUARD && memcmp(bytes, bytes + 1, MAX_BYTES - 1) == 0);
    return got;
}

static Array *rounded(const Array *array, int math_type)
{
    Array *result = array_result(array, array->shape);
    for (int64_t i = 0; i < array->count; i++) {
        int exponent;
        double value = array->values[i], fraction = frexp(value, &exponent);
        result->values[i] = math_type == 0   ? value
                            : math_type == 2 ? dtype_round(TYPE_FLOAT16, value)
                                             : ldexp(nearbyint(ldexp(fraction, 12)), exponent - 12);
    }
    return result;
}

static Comparison compare_output(int math_type)
{
    return compare_arrays(download_output(),
                          reference_conv_tbc(rounded(operands[SELF].values, math_type),
                                             rounded(operands[WEIGHT].values, math_type),
                                             operands[BIAS].values, PAD));
}

static void assert_output(int math_type)
{
    Comparison comparison = compare_output(math_type);
    ck_assert_msg(comparison.equal, "%s", comparison.message);
}

typedef struct {
    aclOpExecutor *executor;
    char *workspace;
    uint64_t bytes;
} Planned;

static aclnnStatus plan_with(int role, aclTensor *replacement, int64_t pad, int math_type,
                             Planned *planned)
{
    aclTensor *tensors[ROLES];
    for (int i = 0; i < ROLES; i++)
        tensors[i] = i == role ? replacement : operands[i].tensor;
    aclnnStatus code = aclnnConvTbcGetWorkspaceSize(tensors[SELF], tensors[WEIGHT], tensors[BIAS],
                                                    pad, tensors[OUTPUT], (int8_t)math_type,
                                                    &planned->bytes, &planned->executor);
    aclDestroyTensor(replacement);
    return code;
}

/* The workspace starts at an odd byte, and ends where its allocation does. */
static Planned plan(int math_type)
{
    Planned planned;
    assert_acl(plan_with(-1, NULL, PAD, math_type, &planned));
    assert_acl(
        aclrtMalloc((void **)&planned.workspace, planned.bytes + 1, ACL_MEM_MALLOC_NORMAL_ONLY));
    planned.workspace++;
    return planned;
}

static aclnnStatus run(Planned planned)
{
    return aclnnConvTbc(planned.workspace, planned.bytes, planned.executor, stream);
}

START_TEST(every_type_and_view_matches_the_reference)
{
    set_up(_i & 1 ? TYPE_FLOAT16 : TYPE_FLOAT32, _i & 2 ? TYPE_FLOAT16 : TYPE_FLOAT32, _i & 4);
    assert_acl(run(plan(_i & 1 ? _i / 2 : 0))); /* the math type means nothing to FLOAT16 */
    assert_output(0);
    tear_down();
}
END_TEST

START_TEST(the_math_types_round_differently)
{
    set_up(TYPE_FLOAT32, TYPE_FLOAT32, false);
    for (int math_type = 0; math_type < 4; math_type++) {
        assert_acl(run(plan(math_type)));
        assert_output(math_type);
        for (int other = 0; other < 4; other++)
            ck_assert(compare_output(other).equal ==
                      (other == math_type || other * math_type == 3));
    }
    tear_down();
}
END_TEST

START_TEST(a_repeatable_executor_sees_new_data_and_uses_only_its_workspace)
{
    set_up(TYPE_FLOAT32, TYPE_FLOAT32, true);
    Planned once = plan(0), often = plan(3);
    assert_acl(aclSetAclOpExecutorRepeatable(often.executor));
    assert_acl(run(once));
    assert_refused(run(once), ACLNN_ERR_PARAM_INVALID, "repeatable");
    PolyopDevice *device = NULL;
    assert_ok(polyop_device_open(NULL, &device));
    for (int round = 0; round < 3; round++) {
        operands[WEIGHT].values = draw_signed(&state, operands[WEIGHT].values->shape);
        upload(&operands[WEIGHT]);
        assert_acl(run(often));
        assert_output(3);
    }
    ck_assert_uint_gt(memory_of(device).bytes_in_use, often.bytes);
    ck_assert_uint_eq(memory_of(device).peak_bytes_in_use, memory_of(device).bytes_in_use);
    assert_acl(aclDestroyAclOpExecutor(often.executor));
    assert_refused(run(often), ACLNN_ERR_PARAM_INVALID, "executor");
    tear_down();
    ck_assert_uint_eq(memory_of(device).bytes_in_use, 0);
    polyop_device_close(device);
}
END_TEST

START_TEST(addresses_behave_like_pointers)
{
    char *memory = NULL, text[9] = "";
    assert_acl(aclrtMalloc((void **)&memory, 11, ACL_MEM_MALLOC_HUGE_ONLY));
    assert_acl(aclrtMemcpy(memory + 3, 8, "abcdefgh", 8, ACL_MEMCPY_HOST_TO_DEVICE));
    assert_acl(aclrtMemcpy(memory + 5, 6, memory + 3, 5, ACL_MEMCPY_DEVICE_TO_DEVICE));
    assert_acl(aclrtMemcpy(text, 8, memory + 3, 8, ACL_MEMCPY_DEVICE_TO_HOST));
    ck_assert_str_eq(text, "ababcdeh");

    assert_refused(aclrtMemcpy(memory + 4, 99, text, 8, ACL_MEMCPY_HOST_TO_DEVICE),
                   ACL_ERROR_INVALID_PARAM, "past the end");
    assert_refused(aclrtMemcpy(memory, 7, text, 8, ACL_MEMCPY_HOST_TO_DEVICE),
                   ACL_ERROR_INVALID_PARAM, "destMax");
    assert_refused(aclrtMemcpy(text, 8, text, 8, ACL_MEMCPY_HOST_TO_DEVICE),
                   ACL_ERROR_INVALID_PARAM, "host pointer");
    assert_refused(aclrtMemcpy(text, 8, memory, 8, ACL_MEMCPY_HOST_TO_HOST),
                   ACL_ERROR_INVALID_PARAM, "device address");
    assert_refused(aclrtFree(memory + 1), ACL_ERROR_INVALID_PARAM, "aclrtFree");
    assert_acl(aclrtFree(memory));
    assert_refused(aclrtFree(memory), ACL_ERROR_INVALID_PARAM, "freed");
    assert_refused(aclrtMalloc((void **)&memory, 0, ACL_MEM_MALLOC_HUGE_FIRST),
                   ACL_ERROR_INVALID_PARAM, "size is 0");
    assert_refused(aclrtMalloc((void **)&memory, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST),
                   ACL_ERROR_RT_MEMORY_ALLOCATION, "aclrtMalloc");
    assert_refused(aclrtSetDevice(7), ACL_ERROR_RT_INVALID_DEVICEID, "7");
    assert_refused(aclrtSynchronizeStream(text), ACL_ERROR_INVALID_PARAM, "stream");
    assert_acl(aclFinalize());
}
END_TEST

static aclnnStatus plan_changed(int role, int dtype, int format, void *data)
{
    return plan_with(role, describe(&operands[role], dtype, format, data), PAD, 0, &(Planned){0});
}

static aclnnStatus plan_reshaped(int role, const char *text, const int64_t *strides)
{
    Shape shape = shape_parse(text);
    return plan_with(role,
                     aclCreateTensor(shape.dims, (uint64_t)shape.ndim, ACL_FLOAT, strides, 0,
                                     ACL_FORMAT_ND, NULL, 0, operands[role].memory),
                     PAD, 0, &(Planned){0});
}

START_TEST(mistakes_get_their_code_and_leave_the_output_alone)
{
    enum {
        INVALID = ACLNN_ERR_PARAM_INVALID
    };
    set_up(TYPE_FLOAT32, TYPE_FLOAT32, false);
    Planned planned = plan(0), unused;
    float host[4];
    for (int role = 0; role < ROLES; role++) {
        char *memory = operands[role].memory;
        assert_refused(plan_with(role, NULL, PAD, 0, &unused), ACLNN_ERR_PARAM_NULLPTR,
                       "aclnnConvTbcGetWorkspaceSize");
        assert_refused(plan_changed(role, ACL_FLOAT, ACL_FORMAT_ND, NULL), ACLNN_ERR_PARAM_NULLPTR,
                       "data");
        assert_refused(plan_changed(role, ACL_INT32, ACL_FORMAT_ND, memory), INVALID, "type");
        assert_refused(plan_changed(role, ACL_FLOAT, ACL_FORMAT_NHWC, memory), INVALID, "format");
        assert_refused(plan_changed(role, ACL_FLOAT, ACL_FORMAT_ND, host), INVALID, "host pointer");
        assert_refused(plan_changed(role, ACL_FLOAT, ACL_FORMAT_ND, memory + 2), INVALID,
                       "multiple of 4");
        assert_refused(plan_changed(role, ACL_FLOAT, ACL_FORMAT_ND, memory + MAX_BYTES - 72),
                       INVALID, "past");
        assert_refused(plan_reshaped(role, "5x7", NULL), INVALID, "[5,7]");
    }
    assert_refused(plan_changed(WEIGHT, ACL_FLOAT16, ACL_FORMAT_ND, operands[WEIGHT].memory),
                   INVALID, "that of self");
    assert_refused(plan_reshaped(WEIGHT, "26x9x19", NULL), INVALID, "26");
    assert_refused(plan_reshaped(SELF, "21x3x9", (int64_t[]){INT64_MAX, 1, 1}), INVALID, "past");
    assert_refused(plan_reshaped(OUTPUT, "22x3x19", (int64_t[]){57, 0, 1}), INVALID, "overlap");
    assert_refused(plan_with(-1, NULL, -1, 0, &unused), INVALID, "pad is -1");
    assert_refused(plan_with(-1, NULL, 1 << 30, 0, &unused), INVALID, "output");
    assert_refused(plan_with(-1, NULL, PAD, 4, &unused), INVALID, "cubeMathType is 4");

    assert_refused(run((Planned){NULL, planned.workspace, planned.bytes}), ACLNN_ERR_PARAM_NULLPTR,
                   "executor");
    assert_refused(run((Planned){planned.executor, NULL, planned.bytes}), ACLNN_ERR_PARAM_NULLPTR,
                   "workspace");
    assert_refused(run((Planned){planned.executor, planned.workspace, planned.bytes - 1}), INVALID,
                   "workspaceSize");
    assert_refused(run((Planned){planned.executor, planned.workspace + 1, planned.bytes}), INVALID,
                   "past");
    assert_refused(run((Planned){planned.executor, operands[SELF].memory, planned.bytes}), INVALID,
                   "overlaps self");
    assert_acl(aclrtFree(operands[BIAS].memory));
    assert_refused(run(planned), INVALID, "freed");
    operands[OUTPUT].values->exact = true;
    ck_assert(compare_arrays(download_output(), operands[OUTPUT].values).equal);
    tear_down();
}
END_TEST

START_TEST(the_native_form_checks_its_arguments)
{
    Tensor x = tensor_of("3x1x2", 1), w = tensor_of("2x2x1", 1), out = x;
    assert_fails(polyop_conv_tbc_forward(x, NULL, NULL, 0, &out), STATUS_UNINITIALIZED_OBJECT,
                 "weight");
    assert_fails(polyop_conv_tbc_forward(x, w, NULL, -7, &out), STATUS_INVALID_ARGUMENT,
                 "pad is -7");
    assert_fails(polyop_conv_tbc_forward(x, w, tensor_of("17", 1), 0, &out),
                 STATUS_INVALID_ARGUMENT, "17");
    assert_fails(polyop_conv_tbc_backward(x, x, w, 0, &out, NULL, NULL), STATUS_INVALID_ARGUMENT,
                 "grad_out");
    ck_assert_ptr_eq(out, x);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_type_and_view_matches_the_reference, 0, 8);
    tcase_add_test(tests, the_math_types_round_differently);
    tcase_add_test(tests, a_repeatable_executor_sees_new_data_and_uses_only_its_workspace);
    tcase_add_test(tests, addresses_behave_like_pointers);
    tcase_add_test(tests, mistakes_get_their_code_and_leave_the_output_alone);
    tcase_add_test(tests, the_native_form_checks_its_arguments);
}
