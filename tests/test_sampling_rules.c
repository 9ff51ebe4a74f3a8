/* Grid sampling and affine grids: the standard's examples, PyTorch's edge cases, and the errors. */
#include "support.h"

START_TEST(annex_a_grid_sample)
{
    Tensor y = NULL;
    assert_ok(op_grid_sample(tensor_of("1x2x1x1", 0.5218, 0.4147),
                             tensor_of("1x1x1x2", 0.2646, 0.7742), "bilinear", &y));
    assert_near(y, 1e-7, "1x2x1x1", 0.5218, 0.4147);
}
END_TEST

START_TEST(annex_a_affine_grid)
{
    Tensor theta = tensor_of("1x2x3", 0.4615, 0.7805, 0.1183, 0.6399, 0.1434, 0.9447), grid = NULL;
    assert_ok(op_affine_grid(theta, shape_parse("1x3x2x2"), &grid));
    assert_near(grid, 2e-4, "1x2x2x2", -1.1237, 0.1614, -0.2008, 1.4412, 0.4373, 0.4481, 1.3603,
                1.7279);
}
END_TEST

START_TEST(the_identity_map_keeps_an_image)
{
    const char *const modes[] = {NULL, "Bilinear", "BICUBIC"};
    Tensor x = tensor_of("1x1x2x4", 1, 2, 3, 4, 5, 6, 7, 8), grid = NULL, y = NULL;
    assert_ok(op_affine_grid(tensor_of("1x2x3", 1, 0, 0, 0, 1, 0), polyop_tensor_shape(x), &grid));
    for (int i = 0; i < LENGTH(modes); i++) {
        assert_ok(op_grid_sample(x, grid, modes[i], &y));
        assert_near(y, 1e-5, "1x1x2x4", 1, 2, 3, 4, 5, 6, 7, 8);
    }
}
END_TEST

START_TEST(the_default_is_nearest_with_ties_to_even)
{
    Tensor y = NULL;
    assert_ok(op_grid_sample(tensor_of("1x1x1x3", 1, 2, 3), tensor_of("1x1x2x2", -0.5, 0, 0.5, 0),
                             NULL, &y));
    assert_values(y, "1x1x1x2", 1, 3);
}
END_TEST

START_TEST(wild_coordinates_give_what_pytorch_gives)
{
    Tensor x = tensor_of("1x1x3x3", 1), g = tensor_of("1x1x1x3", 1), out = NULL;
    Tensor grid = tensor_of("1x1x3x2", NAN, 0.2, -INFINITY, 0.2, 1e30, 0.2);
    assert_ok(op_grid_sample(x, grid, "nearest", &out));
    assert_values(out, "1x1x1x3", 0);
    assert_ok(op_grid_sample(x, grid, "bicubic", &out));
    assert_values(out, "1x1x1x3", NAN, NAN, 0);
    assert_ok(polyop_grid_sample_backward(g, x, grid, "bilinear", &out, NULL));
    assert_values(out, "1x1x3x3", 0);
    assert_ok(polyop_grid_sample_backward(g, x, grid, "bilinear", NULL, &out));
    assert_values(out, "1x1x3x2", 0, NAN, 0, NAN, 0, 0);
}
END_TEST

START_TEST(grid_sample_errors)
{
    Tensor x = tensor_of("1x2x3x3", 1), grid = tensor_of("1x1x1x2", 0), out = NULL;
    const Status invalid = STATUS_INVALID_ARGUMENT;
    assert_fails(op_grid_sample(x, NULL, NULL, &out), STATUS_UNINITIALIZED_OBJECT, "grid");
    assert_fails(op_grid_sample(x, typed_tensor(TYPE_FLOAT16, "1x1x1x2", 0), NULL, &out),
                 STATUS_TYPE_MISMATCH, "grid is float16");
    assert_fails(op_grid_sample(tensor_of("1x3x3", 1), grid, NULL, &out), invalid, "rank");
    assert_fails(op_grid_sample(x, x, NULL, &out), invalid, "[N,H,W,2]");
    assert_fails(op_grid_sample(x, tensor_of("2x1x1x2", 0), NULL, &out), invalid, "[2,1,1,2]");
    assert_fails(op_grid_sample(tensor_of("1x2x0x3", 1), grid, NULL, &out), invalid, "height");
    assert_fails(op_grid_sample(x, grid, "area", &out), invalid, "nearest, bilinear, bicubic");
    assert_fails(op_grid_sample(x, grid, NULL, NULL), invalid, "y is NULL");
    assert_fails(polyop_grid_sample_backward(x, x, grid, NULL, &out, &out), invalid,
                 "grad_out is [1,2,3,3]");
    assert_fails(polyop_grid_sample_backward(channels_last(tensor_of("1x2x1x1", 1)), x, grid, NULL,
                                             &out, &out),
                 invalid, "layout");
    ck_assert_ptr_null(out);
}
END_TEST

START_TEST(affine_grid_errors)
{
    Tensor theta = tensor_of("1x2x3", 1), out = NULL;
    Shape image = shape_parse("1x1x2x2");
    const Status mismatch = STATUS_DIMENSIONS_MISMATCH;
    assert_fails(op_affine_grid(NULL, image, &out), STATUS_UNINITIALIZED_OBJECT, "theta");
    assert_fails(op_affine_grid(typed_tensor(TYPE_INT32, "1x2x3", 1), image, &out),
                 STATUS_TYPE_MISMATCH, "theta is int32");
    assert_fails(op_affine_grid(tensor_of("1x3x2", 1), image, &out), mismatch, "theta is [1,3,2]");
    assert_fails(op_affine_grid(theta, shape_parse("2x1x2x2"), &out), mismatch, "[2,2,3]");
    assert_fails(op_affine_grid(theta, (Shape){.ndim = 99}, &out), mismatch, "rank 99");
    image.dims[2] = -2;
    assert_fails(op_affine_grid(theta, image, &out), STATUS_INVALID_ARGUMENT, "negative");
    assert_fails(polyop_affine_grid_backward(theta, &out), mismatch, "rank");
    assert_fails(polyop_affine_grid_backward(tensor_of("1x2x2x3", 1), &out), mismatch, "[N,H,W,2]");
    ck_assert_ptr_null(out);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, annex_a_grid_sample);
    tcase_add_test(tests, annex_a_affine_grid);
    tcase_add_test(tests, the_identity_map_keeps_an_image);
    tcase_add_test(tests, the_default_is_nearest_with_ties_to_even);
    tcase_add_test(tests, wild_coordinates_give_what_pytorch_gives);
    tcase_add_test(tests, grid_sample_errors);
    tcase_add_test(tests, affine_grid_errors);
}
