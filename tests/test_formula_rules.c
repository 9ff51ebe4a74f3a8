/* Formulas. The tests of the PyTorch device take every kind of step through op_db. */
#include "support.h"

#include <math.h>

#define NUMBER(type) ((PolyopFormulaStep){POLYOP_STEP_NUMBER, .dtype = (type)})
#define CAST(x, type) ((PolyopFormulaStep){POLYOP_STEP_CAST, .operands = {x}, .dtype = (type)})
#define BINARY(name, a, b)                                                                         \
    ((PolyopFormulaStep){POLYOP_STEP_BINARY, POLYOP_BINARY_##name, .operands = {a, b}})
#define TYPES(...) (const DataType[]){__VA_ARGS__}, LENGTH(((const DataType[]){__VA_ARGS__}))

static PolyopFormula *create(const DataType *types, int type_count, const PolyopFormulaStep *steps,
                             int count)
{
    PolyopFormula *formula = NULL;
    assert_ok(polyop_formula_create(types, type_count, steps, count, &formula));
    return formula;
}

/* index > threshold ? relu(x) * scale : x^2, whose values are 0: x, 1: index. */
static PolyopFormula *create_mixed(void)
{
    const PolyopFormulaStep steps[] = {
        NUMBER(TYPE_INT64),
        BINARY(GREATER, 1, 2),
        {POLYOP_STEP_ACTIVATION, POLYOP_ACTIVATION_RELU, .operands = {0}},
        NUMBER(TYPE_FLOAT32),
        BINARY(MUL, 4, 5),
        {POLYOP_STEP_POWER, .operands = {0}, .alpha = 2},
        {POLYOP_STEP_WHERE, .operands = {3, 6, 7}},
    };
    return create(TYPES(TYPE_FLOAT32, TYPE_INT64), steps, LENGTH(steps));
}

START_TEST(it_is_one_launch_whatever_the_numbers_are)
{
    PolyopFormula *formula = create_mixed();
    Tensor inputs[] = {tensor_of("3", -1, 2, 3), typed_tensor(TYPE_INT64, "2x1", 5, 0x1p40)}, y;
    assert_ok(polyop_formula_run(formula, inputs, 2, (double[]){10}, 1, (int64_t[]){5}, 1, &y));
    assert_values(y, "2x3", 1, 4, 9, 0, 20, 30);
    PolyopKernelStats before = kernels_of(test_device());
    assert_ok(polyop_formula_run(formula, inputs, 2, (double[]){-1}, 1, (int64_t[]){-9}, 1, &y));
    assert_values(y, "2x3", 0, -2, -3);
    PolyopKernelStats after = kernels_of(test_device());
    ck_assert_uint_eq(after.launches, before.launches + 1);
    ck_assert_uint_eq(after.compiled + after.loaded, before.compiled + before.loaded);
    polyop_formula_release(formula);
}
END_TEST

START_TEST(the_result_may_be_an_input_or_a_view)
{
    PolyopFormula *formula = create_mixed();
    Tensor x = tensor_of("2x2", 1, 2, 3, 4), index = typed_tensor(TYPE_INT64, "1", 1), turned;
    double scale = 2;
    int64_t threshold = 0;
    uint64_t launches = kernels_of(test_device()).launches;
    assert_ok(polyop_formula_run(formula, (Tensor[]){x, index}, 2, &scale, 1, &threshold, 1,
                                 polyop_into(x)));
    ck_assert_uint_eq(kernels_of(test_device()).launches, launches + 1);
    assert_ok(polyop_view_permute(x, (int[]){1, 0}, 2, LAYOUT_CHANNELS_FIRST, &turned));
    assert_ok(polyop_formula_run(formula, (Tensor[]){x, index}, 2, &scale, 1, &threshold, 1,
                                 polyop_into(turned)));
    assert_values(x, "2x2", 4, 12, 8, 16);
    polyop_formula_release(formula);
}
END_TEST

START_TEST(a_number_is_rounded_to_its_type)
{
    const PolyopFormulaStep steps[] = {NUMBER(TYPE_FLOAT16), CAST(1, TYPE_FLOAT32),
                                       BINARY(ADD, 0, 2)};
    PolyopFormula *formula = create(TYPES(TYPE_FLOAT32), steps, LENGTH(steps));
    const double given[] = {2049, 1e6, -INFINITY}, rounded[] = {2048, INFINITY, -INFINITY};
    Tensor zero = tensor_of("1", 0), y;
    for (int i = 0; i < (int)LENGTH(given); i++) {
        assert_ok(polyop_formula_run(formula, &zero, 1, &given[i], 1, NULL, 0, &y));
        assert_values(y, "1", rounded[i]);
    }
    polyop_formula_release(formula);
}
END_TEST

static Status try_step(DataType dtype, PolyopFormulaStep step)
{
    PolyopFormula *formula = NULL;
    Status status = polyop_formula_create(TYPES(dtype, TYPE_BOOL), &step, 1, &formula);
    polyop_formula_release(formula);
    return status;
}

START_TEST(bad_formulas_are_refused)
{
    assert_invalid(try_step(TYPE_FLOAT32, BINARY(ADD, 0, 2)), "steps[0]'s operand is 2");
    assert_invalid(try_step(TYPE_FLOAT32, (PolyopFormulaStep){.kind = (PolyopStepKind)9}),
                   "steps[0].kind");
    assert_invalid(try_step(TYPE_FLOAT32, (PolyopFormulaStep){POLYOP_STEP_UNARY, .function = 99}),
                   "steps[0].function");
    assert_invalid(try_step(TYPE_FLOAT32, (PolyopFormulaStep){POLYOP_STEP_POWER, .alpha = NAN}),
                   "steps[0].alpha");
    assert_fails(try_step(TYPE_FLOAT32, BINARY(ADD, 0, 1)), STATUS_TYPE_MISMATCH, "last operand");
    assert_fails(try_step(TYPE_FLOAT32, BINARY(XOR, 0, 0)), STATUS_TYPE_MISMATCH, "float32");
    assert_fails(try_step(TYPE_INT32, (PolyopFormulaStep){.kind = POLYOP_STEP_ERF}),
                 STATUS_TYPE_MISMATCH, "int32");
    assert_fails(try_step(TYPE_INT32, CAST(0, (DataType)77)), STATUS_INVALID_ARGUMENT, "77");
    assert_fails(try_step(TYPE_FLOAT64, CAST(0, TYPE_INT32)), STATUS_NOT_SUPPORTED, "float64");

    PolyopFormulaStep steps[POLYOP_FORMULA_MAX_STEPS];
    PolyopFormula *formula = NULL;
    for (int i = 0; i < POLYOP_FORMULA_MAX_STEPS; i++)
        steps[i] = i < 33 ? NUMBER(TYPE_FLOAT32) : BINARY(ADD, i, i - 32);
    assert_fails(polyop_formula_create(TYPES(TYPE_FLOAT32), steps, LENGTH(steps), &formula),
                 STATUS_NOT_SUPPORTED, "at once");
    assert_invalid(polyop_formula_create(TYPES(TYPE_FLOAT32), steps, 0, &formula), "steps_len");
}
END_TEST

START_TEST(bad_runs_are_refused)
{
    PolyopFormula *formula = create_mixed();
    Tensor x = tensor_of("3", 1), pair = typed_tensor(TYPE_INT64, "2", 1), y;
    double real = 0;
    int64_t integer = 0;
    assert_fails(polyop_formula_run(NULL, &x, 1, NULL, 0, NULL, 0, &y), STATUS_UNINITIALIZED_OBJECT,
                 "formula is NULL");
    assert_invalid(polyop_formula_run(formula, &x, 1, &real, 1, &integer, 1, &y),
                   "inputs_len is 1");
    assert_invalid(polyop_formula_run(formula, (Tensor[]){x, pair}, 2, NULL, 1, &integer, 1, &y),
                   "reals");
    assert_fails(polyop_formula_run(formula, (Tensor[]){x, x}, 2, &real, 1, &integer, 1, &y),
                 STATUS_TYPE_MISMATCH, "inputs[1]");
    assert_fails(polyop_formula_run(formula, (Tensor[]){NULL, pair}, 2, &real, 1, &integer, 1, &y),
                 STATUS_UNINITIALIZED_OBJECT, "inputs[0]");
    assert_fails(polyop_formula_run(formula, (Tensor[]){x, pair}, 2, &real, 1, &integer, 1, &y),
                 STATUS_DIMENSIONS_MISMATCH, "inputs[1]");
    polyop_formula_release(formula);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, it_is_one_launch_whatever_the_numbers_are);
    tcase_add_test(tests, the_result_may_be_an_input_or_a_view);
    tcase_add_test(tests, a_number_is_rounded_to_its_type);
    tcase_add_test(tests, bad_formulas_are_refused);
    tcase_add_test(tests, bad_runs_are_refused);
}
