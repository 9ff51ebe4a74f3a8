#include "case.h"
#include "reference.h"

typedef struct {
    const char *shape;
    LossReduction reduction;
    bool weighted;
    int specials_one_in;
} Row;

static const Row rows[] = {
    {"1", MEAN, false, 0},      {"7", NONE, true, 0},       {"0x5", MEAN, true, 0},
    {"0x5", NONE, false, 0},    {"2x5x0", SUM, false, 0},   {"1031x10", MEAN, true, 0},
    {"1031x10", NONE, true, 0}, {"37x259", MEAN, false, 0}, {"3x21x9x11", NONE, true, 0},
    {"20011x3", MEAN, true, 0}, /* the sum overflows float16, though the mean does not */
    {"2x17011", NONE, true, 0}, {"2x1031x5", SUM, true, 0}, {"259x3", NONE, true, 5},
    {"5x3x67", NONE, false, 5}, {"259x3", SUM, false, 50},
};

typedef struct {
    ClassLoss loss;
    Array *grad_loss;
} Problem;

/* Half of a soft target is zeros, whose terms must vanish whatever the probability. */
static Array *draw_distribution(Case *c, PolyopShape shape)
{
    Array *target = draw_uniform(c, shape, 0.25, 1);
    for (int64_t i = 0; i < target->count; i++)
        target->values[i] *= draw_bool(c);
    return target;
}

static Array *draw_labels(Case *c, ClassLoss *loss, PolyopShape samples, int classes)
{
    Array *labels = draw_integers(c, TYPE_INT64, samples, 0, classes - 1);
    loss->ignore_index = classes > 2 && draw_bool(c) ? 1 : -100;
    for (int64_t i = 0; loss->kind == NLL_LOSS && i < labels->count; i++)
        if (draw_int(c, 1, 5) == 1)
            labels->values[i] = loss->ignore_index;
    if (labels->count > 0)
        labels->values[labels->count - 1] = classes - 1;
    return labels;
}

static Problem draw_problem(Case *c)
{
    const Row *row = CASE_ROW(c, rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 4), 7);
    PolyopShape samples = reference_sample_shape(shape);
    int classes = (int)shape.dims[reference_class_axis(shape)];
    ClassLoss loss = {.kind = (ClassLossKind)c->variant,
                      .reduction = row ? row->reduction : (LossReduction)(c->index % 3)};
    bool dense = loss.kind == CROSS_ENTROPY;
    loss.input = dense || loss.kind == SPARSE_CROSS_ENTROPY ? draw_uniform(c, shape, 0.01, 1)
                 : loss.kind == NLL_LOSS                    ? draw_uniform(c, shape, -8, 0)
                                                            : draw_uniform(c, shape, 96, 104);
    if (row && row->specials_one_in)
        draw_specials(c, loss.input, row->specials_one_in);
    loss.target = dense ? draw_distribution(c, shape) : draw_labels(c, &loss, samples, classes);
    if (row ? row->weighted : draw_bool(c)) {
        loss.weight_is_by_class =
            loss.kind == NLL_LOSS || ((dense || shape.ndim == 1) && draw_bool(c));
        PolyopShape per_class = shape_append(shape_parse(""), classes);
        loss.weight =
            draw_uniform(c, loss.weight_is_by_class ? per_class : loss.target->shape, 0.5, 8);
    }
    Array *grad_loss = draw_signed(c, loss.reduction == NONE ? samples : shape_parse(""));
    return (Problem){loss, grad_loss};
}

static void forward_case(Case *c)
{
    ClassLoss p = draw_problem(c).loss;
    Tensor input = case_upload(c, p.input), target = case_upload(c, p.target);
    Tensor weight = case_upload(c, p.weight), loss = NULL;
    const char *reduction = reduction_name(p.reduction);
    if (p.kind == CROSS_ENTROPY)
        case_call(c, op_cross_entropy_forward(input, target, &weight, reduction, &loss));
    else if (p.kind == SPARSE_CROSS_ENTROPY)
        case_call(c, op_sparse_cross_entropy_forward(input, target, &weight, reduction, &loss));
    else if (p.kind == SOFTMAX_CROSS_ENTROPY)
        case_call(c, polyop_softmax_cross_entropy_forward(input, target, weight, reduction, &loss));
    else
        case_call(c, op_nll_loss_forward(input, target, &weight, p.ignore_index, reduction, &loss));
    case_expect(c, "loss", loss, reference_class_loss(&p));
}

static void backward_case(Case *c)
{
    Problem problem = draw_problem(c);
    ClassLoss p = problem.loss;
    Tensor input = case_upload(c, p.input), target = case_upload(c, p.target);
    Tensor weight = case_upload(c, p.weight), g = case_upload(c, problem.grad_loss), grad_in = NULL;
    const char *reduction = reduction_name(p.reduction);
    if (p.kind == CROSS_ENTROPY)
        case_call(c, op_cross_entropy_backward(g, input, target, &weight, reduction, &grad_in));
    else if (p.kind == SPARSE_CROSS_ENTROPY)
        case_call(c,
                  op_sparse_cross_entropy_backward(g, input, target, &weight, reduction, &grad_in));
    else if (p.kind == SOFTMAX_CROSS_ENTROPY)
        case_call(c, polyop_softmax_cross_entropy_backward(g, input, target, weight, reduction,
                                                           &grad_in));
    else
        case_call(c, op_nll_loss_backward(g, input, target, &weight, p.ignore_index, reduction,
                                          &grad_in));
    case_expect(c, "grad_in", grad_in, reference_class_loss_backward(&p, problem.grad_loss));
}

static Array *forward(const void *loss)
{
    return reference_class_loss(loss);
}

static void gradient_check(Case *c)
{
    Problem p = draw_problem(c);
    case_check_gradient(c, "grad_in", forward, &p.loss, p.loss.input, p.grad_loss,
                        reference_class_loss_backward(&p.loss, p.grad_loss));
}

static const Operator operators[] = {
    {"cross_entropy_forward", forward_case, CASE_COUNT(rows), CROSS_ENTROPY, 0},
    {"cross_entropy_backward", backward_case, CASE_COUNT(rows), CROSS_ENTROPY, 0},
    {"sparse_cross_entropy_forward", forward_case, CASE_COUNT(rows), SPARSE_CROSS_ENTROPY, 0},
    {"sparse_cross_entropy_backward", backward_case, CASE_COUNT(rows), SPARSE_CROSS_ENTROPY, 0},
    {"softmax_cross_entropy_forward", forward_case, CASE_COUNT(rows), SOFTMAX_CROSS_ENTROPY, 0},
    {"softmax_cross_entropy_backward", backward_case, CASE_COUNT(rows), SOFTMAX_CROSS_ENTROPY, 0},
    {"nll_loss_forward", forward_case, CASE_COUNT(rows), NLL_LOSS, 0},
    {"nll_loss_backward", backward_case, CASE_COUNT(rows), NLL_LOSS, 0},
};

static const Operator gradient_checks[] = {
    {"cross_entropy", gradient_check, RANDOM_CASES, CROSS_ENTROPY, 0},
    {"sparse_cross_entropy", gradient_check, RANDOM_CASES, SPARSE_CROSS_ENTROPY, 0},
    {"softmax_cross_entropy", gradient_check, RANDOM_CASES, SOFTMAX_CROSS_ENTROPY, 0},
    {"nll_loss", gradient_check, RANDOM_CASES, NLL_LOSS, 0},
};

DEFINE_FAMILY(class_loss, operators, gradient_checks);
