#include "case.h"
#include "reference.h"

#include <stdio.h>

typedef struct {
    const char *a, *b, *condition;
} Row;

static const Row rows[] = {
    {"", "", ""},
    {"2x0x3", "1x3", "3"},
    {"1031", "", "1031"},
    {"", "3x5x7", "5x1"},
    {"20001", "20001", "20001"},
    {"7x259", "259", "7x1"},
    {"7x1", "7x259", ""},
    {"31x1", "1x67", "2x1x67"},
    {"3", "2301x3", "2301x1"},
    {"2x1x3x1x2x1x3x1", "1x3x1x2x1x3x1x2", "2x3x3x2"},
};

static void draw_shapes(Case *c, PolyopShape shapes[3])
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape whole = draw_shape(c, draw_int(c, 1, 5), 6);
    for (int i = 0; i < 3; i++)
        shapes[i] = row ? shape_parse(i == 0   ? row->a
                                      : i == 1 ? row->b
                                               : row->condition)
                        : draw_broadcastable(c, whole);
}

/* Quarters, or whole numbers in an integer type: they tie, and divide each other. */
static Array *draw_few_values(Case *c, PolyopShape shape, int most)
{
    bool floating = dtype_is_floating(c->dtype);
    Array *array = draw_integers(c, c->dtype, shape, -most, most);
    for (int64_t i = 0; floating && i < array->count; i++)
        array->values[i] /= 4;
    if (floating)
        draw_specials(c, array, 8);
    return array;
}

/* A double rounds a long integer, perhaps up to a value that its type does not have. */
static void check(Case *c, PolyopBinary function, const Array *a, const Array *b)
{
    Tensor result = NULL;
    Array *got = NULL;
    case_call(c, polyop_binary(case_upload(c, a), case_upload(c, b), function, &result));
    case_call(c, array_download(&c->arena, result, &got));
    for (int64_t i = 0; got && i < got->count; i++)
        got->values[i] = dtype_round(got->dtype, got->values[i]);
    char name[32];
    snprintf(name, sizeof name, "function %d", (int)function);
    case_expect_array(c, name, got, reference_binary(function, a, b));
}

static void check_each(Case *c, PolyopBinary first, PolyopBinary last, const Array *a,
                       const Array *b)
{
    for (int function = (int)first; function <= (int)last; function++)
        check(c, (PolyopBinary)function, a, b);
}

/* Integers also take the functions that only they have. */
static void binary_case(Case *c)
{
    PolyopShape shapes[3];
    draw_shapes(c, shapes);
    Array *a = draw_few_values(c, shapes[0], 70);
    Array *b = draw_few_values(c, shapes[1], 70);
    check_each(c, POLYOP_BINARY_ADD, POLYOP_BINARY_MAX, a, b);
    if (dtype_is_floating(c->dtype))
        return;
    a = draw_any_size(c, shapes[0]);
    check_each(c, POLYOP_BINARY_AND, POLYOP_BINARY_SHIFT_RIGHT, a, b);
    check_each(c, POLYOP_BINARY_ADD, POLYOP_BINARY_MAX, a, draw_any_size(c, shapes[1]));
}

static void power_case(Case *c)
{
    PolyopShape shapes[3];
    draw_shapes(c, shapes);
    Array *a = draw_few_values(c, shapes[0], 12);
    check(c, POLYOP_BINARY_POW, a, draw_few_values(c, shapes[1], 20));
    a = draw_uniform(c, shapes[0], -1.4, 1.4);
    check(c, POLYOP_BINARY_POW, a,
          draw_integers(c, c->dtype, shapes[1], 0, c->index % 2 ? 31 : 40));
}

static void remainder_case(Case *c)
{
    PolyopShape shapes[3];
    draw_shapes(c, shapes);
    Array *a = draw_few_values(c, shapes[0], 100);
    check_each(c, POLYOP_BINARY_MOD, POLYOP_BINARY_FMOD, a, draw_few_values(c, shapes[1], 12));
    a = draw_any_size(c, shapes[0]);
    Array *b =
        dtype_is_floating(c->dtype) ? draw_signed(c, shapes[1]) : draw_any_size(c, shapes[1]);
    check_each(c, POLYOP_BINARY_MOD, POLYOP_BINARY_FMOD, a, b);
}

/* With the functions of bool, which take what comparisons give. */
static void comparison_case(Case *c)
{
    PolyopShape shapes[3];
    draw_shapes(c, shapes);
    Array *a = draw_few_values(c, shapes[0], 3);
    check_each(c, POLYOP_BINARY_EQUAL, POLYOP_BINARY_GREATER_OR_EQUAL, a,
               draw_few_values(c, shapes[1], 3));
    a = draw_any_size(c, shapes[0]);
    check(c, POLYOP_BINARY_LESS, a, draw_any_size(c, shapes[1]));
    a = draw_integers(c, TYPE_BOOL, shapes[0], 0, 1);
    Array *b = draw_integers(c, TYPE_BOOL, shapes[1], 0, 1);
    check(c, POLYOP_BINARY_EQUAL, a, b);
    check_each(c, POLYOP_BINARY_AND, POLYOP_BINARY_XOR, a, b);
}

static void where_case(Case *c)
{
    PolyopShape shapes[3];
    draw_shapes(c, shapes);
    Array *a = draw_any_size(c, shapes[0]);
    Array *b = draw_any_size(c, shapes[1]);
    Array *condition = draw_integers(c, TYPE_BOOL, shapes[2], 0, 1);
    draw_specials(c, a, 9);
    Tensor result = NULL;
    case_call(
        c, polyop_where(case_upload(c, condition), case_upload(c, a), case_upload(c, b), &result));
    case_expect(c, "result", result, reference_where(condition, a, b));
}

static const Operator operators[] = {
    {"binary", binary_case, CASE_COUNT(rows), 0, INTEGERS_TOO},
    {"binary_power", power_case, CASE_COUNT(rows), 0, INTEGERS_TOO},
    {"binary_remainder", remainder_case, CASE_COUNT(rows), 0, INTEGERS_TOO},
    {"binary_comparison", comparison_case, CASE_COUNT(rows), 0, INTEGERS_TOO},
    {"where", where_case, CASE_COUNT(rows), 0, INTEGERS_TOO},
};

DEFINE_FAMILY_WITHOUT_GRADIENTS(binary, operators);
