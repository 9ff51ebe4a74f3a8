/* Outputs so long that a CPU writes them past its caches; see shaders/lib/stream.inc. Rows are of
 * odd length, so aligned, unaligned and partial vectors alternate. */
#include "support.h"

#define ROWS "3100x1029"

START_TEST(element_wise_results_arrive_whole)
{
    Tensor x = tensor_of(ROWS, -3, -2, -1, 0, 1, 2, 3), ramp = NULL, sum = NULL, next = NULL;
    assert_ok(op_relu_forward(x, &ramp));
    assert_values(ramp, ROWS, 0, 0, 0, 0, 1, 2, 3);
    assert_ok(polyop_add(x, tensor_of("1029", 10, 20, 30, 40, 50, 60, 70), &sum));
    assert_values(sum, ROWS, 7, 18, 29, 40, 51, 62, 73);
    assert_ok(op_sgd(x, ramp, 2, &next));
    assert_values(next, ROWS, -3, -2, -1, 0, -1, -2, -3);
}
END_TEST

START_TEST(normalised_rows_arrive_whole)
{
    Tensor x = tensor_of(ROWS, -3, -2, -1, 0, 1, 2, 3), y = NULL;
    assert_ok(op_layer_norm_forward(x, NULL, NULL, 0, 1, &y, NULL, NULL));
    assert_near(y, 1e-6, ROWS, -1.5, -1, -0.5, 0, 0.5, 1, 1.5);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, element_wise_results_arrive_whole);
    tcase_add_test(tests, normalised_rows_arrive_whole);
}
