/* polyop_resize at ties, with rounded scales, on integers and infinities, and its errors. */
#include "support.h"

#define OPTIONS(...)                                                                               \
    &(PolyopResizeOptions)                                                                         \
    {                                                                                              \
        .struct_size = sizeof(PolyopResizeOptions), __VA_ARGS__                                    \
    }

static Tensor to_size(Tensor x, int64_t size, const PolyopResizeOptions *options)
{
    Tensor y = NULL;
    assert_ok(polyop_resize(x, &size, 1, NULL, 0, options, &y));
    return y;
}

static Tensor by_scale(Tensor x, double scale, const PolyopResizeOptions *options)
{
    Tensor y = NULL;
    assert_ok(polyop_resize(x, NULL, 0, &scale, 1, options, &y));
    return y;
}

/* 20 to 6 puts the second and fifth samples at 4.5 and 14.5, though 6 / 20 is no binary fraction.
 */
START_TEST(ties_go_where_the_rounding_says)
{
    Tensor x = tensor_of("20", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    assert_values(to_size(x, 6, NULL), "6", 1, 4, 8, 1, 4, 8);
    assert_values(to_size(x, 6, OPTIONS(.rounding = POLYOP_ROUNDING_HALF_UP)), "6", 1, 5, 8);
    assert_values(to_size(x, 6, OPTIONS(.rounding = POLYOP_ROUNDING_DOWN)), "6", 1, 4, 7);
    assert_values(to_size(x, 6, OPTIONS(.rounding = POLYOP_ROUNDING_UP)), "6", 2, 5, 8);
}
END_TEST

START_TEST(a_float32_scale_means_what_was_rounded_to_it)
{
    Tensor x = tensor_of("10", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    const PolyopResizeOptions *options =
        OPTIONS(.coordinates = POLYOP_COORDINATES_ASYMMETRIC, .rounding = POLYOP_ROUNDING_DOWN);
    assert_values(by_scale(x, (double)0.7f, options), "7", 0, 1, 2, 4, 5, 7, 8);
    assert_values(by_scale(x, (double)0.6f, options), "6", 0, 1, 3, 5, 6, 8);
    options =
        OPTIONS(.coordinates = POLYOP_COORDINATES_ASYMMETRIC, .rounding = POLYOP_ROUNDING_HALF_UP);
    assert_values(by_scale(x, (double)1.2f, options), "12", 0, 1, 2, 3, 3, 4, 5, 6, 7, 8, 8, 9);
}
END_TEST

START_TEST(aligned_corners_go_by_the_unrounded_length)
{
    Tensor x = tensor_of("4", 0, 7, 14, 21);
    const PolyopResizeOptions *options =
        OPTIONS(.mode = POLYOP_RESIZE_LINEAR, .coordinates = POLYOP_COORDINATES_ALIGN_CORNERS);
    assert_near(by_scale(x, 0.6, options), 1e-5, "2", 0, 15);
    assert_values(to_size(x, 2, options), "2", 0, 21);
}
END_TEST

START_TEST(a_nan_spreads_only_where_it_has_weight)
{
    const PolyopResizeOptions *options =
        OPTIONS(.mode = POLYOP_RESIZE_LINEAR, .coordinates = POLYOP_COORDINATES_ASYMMETRIC);
    assert_values(to_size(tensor_of("3", 1, 3, NAN), 6, options), "6", 1, 2, 3, NAN, NAN, NAN);
}
END_TEST

START_TEST(integers_are_rounded_and_held_to_their_range)
{
    const PolyopResizeOptions *cubic = OPTIONS(.mode = POLYOP_RESIZE_CUBIC);
    /* Unheld: 0, -8.96, -26.89, 57.77, 197.23, 281.89, 263.96 and 255. */
    assert_values(to_size(typed_tensor(TYPE_UINT8, "4", 0, 0, 255, 255), 8, cubic), "8", 0, 0, 0,
                  58, 197, 255, 255, 255);
    assert_values(to_size(typed_tensor(TYPE_INT8, "4", -128, -128, 127, 127), 8, cubic), "8", -128,
                  -128, -128, -70, 69, 127, 127, 127);
}
END_TEST

START_TEST(errors)
{
    const Status invalid = STATUS_INVALID_ARGUMENT;
    Tensor x = tensor_of("2", 1), y = NULL;
    const int64_t size = 3, negative = -1, long_axis = (1 << 24) + 1;
    const double scale = 2, huge = 1e300;
    assert_fails(polyop_resize(NULL, &size, 1, NULL, 0, NULL, &y), STATUS_UNINITIALIZED_OBJECT,
                 "input");
    assert_fails(polyop_resize(x, NULL, 0, NULL, 0, NULL, &y), invalid, "one must be 1");
    assert_fails(polyop_resize(x, &size, 1, &scale, 2, NULL, &y), invalid, "the other that or 0");
    assert_fails(polyop_resize(x, NULL, 1, NULL, 0, NULL, &y), invalid, "sizes is NULL");
    assert_fails(polyop_resize(x, NULL, 0, NULL, 1, NULL, &y), invalid, "scales is NULL");
    assert_fails(polyop_resize(x, &negative, 1, NULL, 0, NULL, &y), invalid, "sizes[0] is -1");
    assert_fails(polyop_resize(tensor_of("0", 0), &size, 1, NULL, 0, NULL, &y), invalid,
                 "no elements");
    assert_fails(polyop_resize(x, (int64_t[]){99}, 1, (double[]){1.5}, 1, NULL, &y), invalid,
                 "sizes[0] is 99", "beside scales");
    const double scales[] = {0, -1, NAN, INFINITY};
    for (int i = 0; i < LENGTH(scales); i++)
        assert_fails(polyop_resize(x, NULL, 0, &scales[i], 1, NULL, &y), invalid, "scales[0]");
    assert_fails(polyop_resize(x, NULL, 0, &huge, 1, NULL, &y), STATUS_NOT_SUPPORTED, "too large");
    assert_fails(polyop_resize(typed_tensor(TYPE_UINT8, "2", 1), &long_axis, 1, NULL, 0, NULL, &y),
                 STATUS_NOT_SUPPORTED, "16777216");
    assert_fails(polyop_resize(x, &size, 1, NULL, 0, &(PolyopResizeOptions){0}, &y), invalid,
                 "struct_size");
    assert_fails(polyop_resize(x, &size, 1, NULL, 0, OPTIONS(.mode = 3), &y), invalid, "mode is 3");
    assert_fails(polyop_resize(x, &size, 1, NULL, 0, OPTIONS(.coordinates = 6), &y), invalid,
                 "coordinates is 6");
    assert_fails(polyop_resize(x, &size, 1, NULL, 0, OPTIONS(.rounding = 4), &y), invalid,
                 "rounding is 4");
    assert_fails(polyop_resize(x, &size, 1, NULL, 0, OPTIONS(.cubic_coefficient = NAN), &y),
                 invalid, "cubic_coefficient");
    assert_fails(polyop_resize(typed_tensor(TYPE_INT32, "2", 1), &size, 1, NULL, 0,
                               OPTIONS(.mode = POLYOP_RESIZE_LINEAR), &y),
                 STATUS_TYPE_MISMATCH, "int32");
    ck_assert_ptr_null(y);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, ties_go_where_the_rounding_says);
    tcase_add_test(tests, a_float32_scale_means_what_was_rounded_to_it);
    tcase_add_test(tests, aligned_corners_go_by_the_unrounded_length);
    tcase_add_test(tests, a_nan_spreads_only_where_it_has_weight);
    tcase_add_test(tests, integers_are_rounded_and_held_to_their_range);
    tcase_add_test(tests, errors);
}
