/* The harness can fail: its rounding is exact, and planted faults are caught. */
#include "compare.h"
#include "support.h"

static const DataType floating[] = {TYPE_FLOAT16, TYPE_BFLOAT16, TYPE_FLOAT32, TYPE_FLOAT64};

START_TEST(sixteen_bit_patterns_survive_and_ties_round_to_even)
{
    DataType dtype = floating[_i];
    for (unsigned pattern = 0; pattern < 0xffff; pattern++) {
        uint16_t bits[] = {(uint16_t)pattern, (uint16_t)(pattern + 1)}, stored = 0;
        double value = dtype_load(dtype, bits, 0), next = dtype_load(dtype, bits, 1);
        dtype_store(dtype, &stored, 0, value);
        if (!isnan(value) && stored != pattern)
            ck_abort_msg("%#x came back as %#x", pattern, stored);
        if (isfinite(value + next) &&
            dtype_round(dtype, (value + next) / 2) != (pattern % 2 ? next : value))
            ck_abort_msg("the tie above %#x went to the odd side", pattern);
    }
}
END_TEST

START_TEST(rounding_gives_known_values)
{
    ck_assert_double_eq(dtype_load(TYPE_FLOAT16, &(uint16_t){0xc100}, 0), -2.5);
    ck_assert_double_eq(dtype_load(TYPE_FLOAT16, &(uint16_t){1}, 0), 0x1p-24);
    ck_assert_double_eq(dtype_load(TYPE_BFLOAT16, &(uint16_t){0x3fc0}, 0), 1.5);
    ck_assert_double_eq(dtype_round(TYPE_FLOAT16, 65519), 65504);
    ck_assert_double_infinite(dtype_round(TYPE_FLOAT16, 65520));
    ck_assert_double_eq(dtype_round(TYPE_FLOAT32, 0.1), 0.1f);
    ck_assert_double_eq(dtype_round(TYPE_INT8, -200), -128);
    ck_assert_double_eq(dtype_round(TYPE_UINT8, 2.5), 2);
}
END_TEST

/* Sums each row as a kernel would, with an accumulator of the given type. */
static Array *row_sums(const Array *rows, DataType accumulator, int dropped_terms)
{
    int64_t length = rows->shape.dims[1];
    Array *sums = array_result(rows, (Shape){.ndim = 1, .dims = {rows->shape.dims[0]}});
    for (int64_t row = 0; row < sums->count; row++) {
        double sum = 0;
        for (int64_t i = dropped_terms; i < length; i++)
            sum = dtype_round(accumulator, sum + rows->values[row * length + i]);
        sums->values[row] = dtype_round(rows->dtype, sum);
    }
    return sums;
}

static Array *reference_row_sums(const Array *rows)
{
    Array *sums = array_result(rows, (Shape){.ndim = 1, .dims = {rows->shape.dims[0]}});
    sums->terms = rows->shape.dims[1];
    for (int64_t i = 0; i < rows->count; i++)
        array_accumulate(sums, i / sums->terms, rows->values[i]);
    return sums;
}

START_TEST(honest_sums_pass_and_faulty_ones_fail)
{
    static const char *const shapes[] = {"64x67", "64x1031", "8x70001"};
    Case c = {.dtype = floating[_i]};
    DataType honest = c.dtype == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32;
    DataType narrow = c.dtype == TYPE_FLOAT64 ? TYPE_FLOAT32 : TYPE_FLOAT16;
    for (int i = 0; i < LENGTH(shapes); i++) {
        Array *mixed = draw_signed(&c, shape_parse(shapes[i]));
        Array *positive = draw_uniform(&c, mixed->shape, 0, 1);
        Array *expected = reference_row_sums(mixed);
        ck_assert(compare_arrays(row_sums(mixed, honest, 0), expected).equal);
        ck_assert(
            compare_arrays(row_sums(positive, honest, 0), reference_row_sums(positive)).equal);
        ck_assert(!compare_arrays(row_sums(mixed, honest, 1), expected).equal);
        ck_assert(!compare_arrays(row_sums(mixed, narrow, 0), expected).equal);
    }
    arena_release(&c.arena, NULL);
}
END_TEST

static bool accepts(DataType dtype, double got, double expected)
{
    Arena arena = {0};
    Array *device = array_new(&arena, dtype, shape_parse("2x3"));
    Array *reference = array_result(device, device->shape);
    device->values[5] = got;
    reference->values[5] = expected;
    Comparison comparison = compare_arrays(device, reference);
    arena_release(&arena, NULL);
    if (!comparison.equal)
        assert_contains(comparison.message, "element [1,2]");
    return comparison.equal;
}

START_TEST(one_wrong_element_is_caught)
{
    DataType dtype = floating[_i];
    double epsilon = dtype_epsilon(dtype), smallest = dtype_smallest_normal(dtype);
    ck_assert(accepts(dtype, 1 + epsilon, 1));
    ck_assert(!accepts(dtype, 1 + 16 * epsilon, 1));
    ck_assert(accepts(dtype, NAN, NAN));
    ck_assert(!accepts(dtype, NAN, 1));
    ck_assert(!accepts(dtype, 1, NAN));
    ck_assert(accepts(dtype, INFINITY, INFINITY));
    ck_assert(!accepts(dtype, -INFINITY, INFINITY));
    ck_assert(!accepts(dtype, 1, INFINITY));
    ck_assert(accepts(dtype, 0, smallest / 2));
    ck_assert(!accepts(dtype, 0, smallest * 4));
    ck_assert(!accepts(TYPE_INT32, 1000001, 1000000));
}
END_TEST

START_TEST(wrong_type_shape_or_layout_is_caught)
{
    Arena arena = {0};
    Array *expected = array_new(&arena, TYPE_FLOAT32, shape_parse("1x2x3"));
    Array *got = array_result(expected, expected->shape);
    ck_assert(compare_arrays(got, expected).equal);
    got->shape.layout = LAYOUT_CHANNELS_LAST;
    ck_assert(!compare_arrays(got, expected).equal);
    ck_assert(!compare_arrays(array_result(expected, shape_parse("1x3x2")), expected).equal);
    ck_assert(!compare_arrays(array_new(&arena, TYPE_FLOAT16, expected->shape), expected).equal);
    arena_release(&arena, NULL);
}
END_TEST

static Array *square(const void *problem)
{
    const Array *x = problem;
    Array *y = array_result(x, x->shape);
    y->values[0] = x->values[0] * x->values[0];
    return y;
}

START_TEST(a_wrong_gradient_is_caught)
{
    Case c = {.id = "square", .dtype = TYPE_FLOAT64};
    Array *x = draw_signed(&c, shape_parse("")), *grad_out = draw_signed(&c, x->shape);
    Array *gradient = array_result(x, x->shape);
    gradient->values[0] = 2 * x->values[0] * grad_out->values[0];
    case_check_gradient(&c, "grad_in", square, x, x, grad_out, gradient);
    ck_assert_int_eq(c.outcome.verdict, VERDICT_PASS);
    gradient->values[0] *= 1.001;
    case_check_gradient(&c, "grad_in", square, x, x, grad_out, gradient);
    ck_assert_int_eq(c.outcome.verdict, VERDICT_FAIL);
    arena_release(&c.arena, NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sixteen_bit_patterns_survive_and_ties_round_to_even, 0, 2);
    tcase_add_test(tests, rounding_gives_known_values);
    tcase_add_loop_test(tests, honest_sums_pass_and_faulty_ones_fail, 0, LENGTH(floating));
    tcase_add_loop_test(tests, one_wrong_element_is_caught, 0, LENGTH(floating));
    tcase_add_test(tests, wrong_type_shape_or_layout_is_caught);
    tcase_add_test(tests, a_wrong_gradient_is_caught);
}
