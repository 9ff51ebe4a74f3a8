#include "case.h"
#include "reference.h"

typedef struct {
    const char *indices, *table;
    float max_norm, norm_type;
    int specials_one_in;
} Row;

static const Row rows[] = {
    {"", "1x1", -1, -1, 0},      {"0x3", "5x4", 1, 2, 0},        {"7", "3x0", 1, 2, 0},
    {"0", "0x4", -1, -1, 0},     {"3x2x67", "259x33", -1, 2, 9}, {"1031", "300x5", 1.5f, 2, 0},
    {"67", "40x7", 4.5f, 1, 0},  {"67", "40x7", 1.3f, 3, 0},     {"259", "90x3", 1, 2, 9},
    {"2", "3x70001", 100, 2, 0}, {"4099", "50000x3", -1, -1, 0},
};

/* One row takes `crowded` of the indices. */
typedef struct {
    const char *indices, *table;
    int crowded;
} GradientRow;

static const GradientRow gradient_rows[] = {
    {"", "1x1", 0},
    {"0x3", "5x4", 0},
    {"7", "3x0", 0},
    {"64", "1x5", 0},
    {"3x2x67", "259x33", 130},
    {"20011", "3x9", 0},
    {"5", "2x4099", 0},
    {"130003", "50000x2", 100000},
    {"300007", "64x1", 290000},
};

typedef struct {
    Array *indices, *weight;
} Problem;

static Problem draw_problem(Case *c, const char *indices, const char *table)
{
    PolyopShape shape = indices ? shape_parse(indices) : draw_shape(c, draw_int(c, 1, 3), 6);
    Array *weight = draw_signed(c, table ? shape_parse(table) : draw_shape(c, 2, 16));
    return (Problem){draw_integers(c, TYPE_INT64, shape, 0, (int)weight->shape.dims[0] - 1),
                     weight};
}

static Array *draw_grad_out(Case *c, const Problem *p)
{
    return draw_signed(c, shape_append(p->indices->shape, p->weight->shape.dims[1]));
}

static void forward_case(Case *c)
{
    const Row *given = CASE_ROW(c, rows);
    Row row = given ? *given : (Row){NULL, NULL, c->index % 2 ? 1.5f : -1, 2, 0};
    Problem p = draw_problem(c, row.indices, row.table);
    if (row.specials_one_in)
        draw_specials(c, p.weight, row.specials_one_in);
    Tensor indices = case_upload(c, p.indices), weight = case_upload(c, p.weight), output = NULL;
    case_call(c,
              op_embedding_forward(indices, &weight, row.max_norm, row.norm_type, false, &output));
    Array *table = reference_renormalize(p.indices, p.weight, row.max_norm, row.norm_type);
    case_expect(c, "weight", weight, table);
    case_expect(c, "output", output, reference_embedding(p.indices, table));
}

static void backward_case(Case *c)
{
    const GradientRow *given = CASE_ROW(c, gradient_rows);
    GradientRow row = given ? *given : (GradientRow){0};
    Problem p = draw_problem(c, row.indices, row.table);
    for (int64_t i = 0; i < p.indices->count; i++)
        if (draw_int(c, 1, (int)p.indices->count) <= row.crowded)
            p.indices->values[i] = 37;
    Array *grad_out = draw_grad_out(c, &p);
    Tensor indices = case_upload(c, p.indices), weight = case_upload(c, p.weight);
    Tensor g = case_upload(c, grad_out), output = NULL, gradient = NULL;
    if (given) {
        case_call(c, polyop_embedding_backward(g, indices, weight, &gradient));
    } else {
        case_call(c, op_embedding_forward(indices, &weight, -1, -1, true, &output));
        case_call(c, op_embedding_backward(g, &weight, &gradient, NULL));
    }
    case_expect(c, "grad_weight", gradient,
                reference_embedding_backward(grad_out, p.indices, p.weight));
}

typedef struct {
    const char *shape;
    int classes;
    PolyopDataType dtype;
} OneHotRow;

static const OneHotRow one_hot_rows[] = {
    {"", 1, TYPE_INT64},       {"0x3", 4, TYPE_INT64},   {"1031", 3, TYPE_UINT8},
    {"3x67", 259, TYPE_INT64}, {"2", 70001, TYPE_INT64},
};

static void one_hot_case(Case *c)
{
    const OneHotRow *row = CASE_ROW(c, one_hot_rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 3), 6);
    int classes = row ? row->classes : draw_int(c, 1, 9);
    Array *indices = draw_integers(c, row ? row->dtype : TYPE_INT64, shape, 0, classes - 1);
    Tensor y = NULL;
    case_call(c, op_one_hot(case_upload(c, indices), classes, &y));
    case_expect(c, "y", y, reference_one_hot(indices, classes));
}

static Array *forward(const void *problem)
{
    const Problem *p = problem;
    return reference_embedding(p->indices, p->weight);
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c, NULL, NULL);
    Array *grad_out = draw_grad_out(c, &p);
    case_check_gradient(c, "grad_weight", forward, &p, p.weight, grad_out,
                        reference_embedding_backward(grad_out, p.indices, p.weight));
}

static const Operator operators[] = {
    {"embedding_forward", forward_case, CASE_COUNT(rows), 0, 0},
    {"embedding_backward", backward_case, CASE_COUNT(gradient_rows), 0, 0},
    {"one_hot", one_hot_case, CASE_COUNT(one_hot_rows), 0, 0},
};

static const Operator gradient_checks[] = {{"embedding", gradient_check, RANDOM_CASES, 0, 0}};

DEFINE_FAMILY(embedding, operators, gradient_checks);
