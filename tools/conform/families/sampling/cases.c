#include "case.h"
#include "reference.h"

static const char *const mode_names[] = {"nearest", "bilinear", "bicubic"};

typedef struct {
    const char *x, *points;
    Interpolation mode;
    bool wild; /* some coordinates are huge, infinite or NaN */
} Row;

static const Row rows[] = {
    {"1x1x1x1", "1x1", BICUBIC, false},      {"0x3x4x5", "2x3", BILINEAR, false},
    {"2x0x4x5", "2x3", BILINEAR, false},     {"2x3x4x5", "0x3", BICUBIC, false},
    {"2x3x33x17", "19x21", NEAREST, false},  {"2x19x9x31", "11x13", BILINEAR, false},
    {"3x5x23x14", "9x17", BICUBIC, false},   {"1x1031x3x2", "2x2", BILINEAR, false},
    {"1x2x2x3", "101x103", BILINEAR, false}, /* thousands of points on a pixel */
    {"2x3x5x4", "7x9", NEAREST, true},       {"2x3x5x4", "7x9", BILINEAR, true},
    {"2x3x5x4", "7x9", BICUBIC, true},
};

/* Multiples of 1/64 give exact positions in every type, so that device and reference agree on the
 * side of a kink, and on ties. */
static void snap_to_lattice(Case *c, Array *grid, bool wild)
{
    for (int64_t i = 0; i < grid->count; i++) {
        grid->values[i] = round(grid->values[i] * 64) / 64;
        if (wild && draw_int(c, 1, 9) == 1)
            grid->values[i] = dtype_round(c->dtype, ldexp(grid->values[i], draw_int(c, 10, 100)));
    }
    if (wild)
        draw_specials(c, grid, 9);
}

static Sampling draw_sampling(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape image = row ? shape_parse(row->x) : draw_shape(c, 4, 7);
    PolyopShape points = row ? shape_parse(row->points) : draw_shape(c, 2, 6);
    Sampling sampling = {.mode = row ? row->mode : (Interpolation)(c->index % 3)};
    sampling.x = draw_signed(c, shape_in_layout(image, c->layout));
    PolyopShape grid = {4, {image.dims[0], points.dims[0], points.dims[1], 2}, 0};
    sampling.grid = draw_uniform(c, grid, -1.4, 1.4);
    if (c->device)
        snap_to_lattice(c, sampling.grid, row && row->wild);
    return sampling;
}

static void sample_case(Case *c)
{
    Sampling s = draw_sampling(c);
    Tensor x = case_upload(c, s.x), grid = case_upload(c, s.grid), y = NULL;
    case_call(c, op_grid_sample(x, grid, mode_names[s.mode], &y));
    case_expect(c, "y", y, reference_grid_sample(&s, NULL).y);
}

static Array *sample(const void *sampling)
{
    return reference_grid_sample(sampling, NULL).y;
}

static void sample_backward_case(Case *c)
{
    Sampling s = draw_sampling(c);
    Array *grad_out = draw_signed(c, sample(&s)->shape);
    Tensor x = case_upload(c, s.x), grid = case_upload(c, s.grid), g = case_upload(c, grad_out);
    Tensor grad_x = NULL, grad_grid = NULL;
    case_call(c, polyop_grid_sample_backward(g, x, grid, mode_names[s.mode], &grad_x, &grad_grid));
    Sampled expected = reference_grid_sample(&s, grad_out);
    case_expect(c, "grad_x", grad_x, expected.grad_x);
    case_expect(c, "grad_grid", grad_grid, expected.grad_grid);
}

static void sample_gradient_check(Case *c)
{
    Sampling s = draw_sampling(c);
    Array *grad_out = draw_signed(c, sample(&s)->shape);
    Sampled result = reference_grid_sample(&s, grad_out);
    case_check_gradient(c, "grad_x", sample, &s, s.x, grad_out, result.grad_x);
    case_check_gradient(c, "grad_grid", sample, &s, s.grid, grad_out, result.grad_grid);
}

static const char *const affine_shapes[] = {"1x1x1x1", "0x3x4x5",  "2x3x0x5",
                                            "2x1x1x9", "67x3x2x3", "2x3x259x271"};

typedef struct {
    PolyopShape image; /* channels first */
    Array *theta, *grad_out;
} Affine;

static Affine draw_affine(Case *c)
{
    const char *const *row = CASE_ROW(c, affine_shapes);
    Affine affine = {.image = row ? shape_parse(*row) : draw_shape(c, 4, 4)};
    const int64_t *dims = affine.image.dims;
    affine.theta = draw_signed(c, (PolyopShape){3, {dims[0], 2, 3}, 0});
    affine.grad_out = draw_signed(c, (PolyopShape){4, {dims[0], dims[2], dims[3], 2}, 0});
    return affine;
}

static Array *make_grid(const void *problem)
{
    const Affine *affine = problem;
    return reference_affine_grid(affine->theta, affine->image.dims[2], affine->image.dims[3]);
}

static void affine_case(Case *c)
{
    Affine affine = draw_affine(c);
    Tensor theta = case_upload(c, affine.theta), grid = NULL;
    case_call(c, op_affine_grid(theta, shape_in_layout(affine.image, c->layout), &grid));
    case_expect(c, "output", grid, make_grid(&affine));
}

static void affine_backward_case(Case *c)
{
    Array *grad_out = draw_affine(c).grad_out;
    Tensor gradient = NULL;
    case_call(c, polyop_affine_grid_backward(case_upload(c, grad_out), &gradient));
    case_expect(c, "grad_theta", gradient, reference_affine_grid_backward(grad_out));
}

static void affine_gradient_check(Case *c)
{
    Affine affine = draw_affine(c);
    case_check_gradient(c, "grad_theta", make_grid, &affine, affine.theta, affine.grad_out,
                        reference_affine_grid_backward(affine.grad_out));
}

static const Operator operators[] = {
    {"grid_sample", sample_case, CASE_COUNT(rows), 0, BOTH_LAYOUTS},
    {"grid_sample_backward", sample_backward_case, CASE_COUNT(rows), 0, BOTH_LAYOUTS},
    {"affine_grid", affine_case, CASE_COUNT(affine_shapes), 0, 0},
    {"affine_grid_backward", affine_backward_case, CASE_COUNT(affine_shapes), 0, 0},
};

static const Operator gradient_checks[] = {
    {"grid_sample", sample_gradient_check, RANDOM_CASES, 0, BOTH_LAYOUTS},
    {"affine_grid", affine_gradient_check, RANDOM_CASES, 0, 0},
};

DEFINE_FAMILY(sampling, operators, gradient_checks);
