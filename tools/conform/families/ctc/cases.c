#include "case.h"
#include "reference.h"

enum {
    ON_PROBABILITIES,
    ON_LOGITS
};

typedef struct {
    int frames, samples, classes, labels;
    LossReduction reduction;
    int zeros_one_in; /* probabilities of 0 */
} Row;

static const Row rows[] = {
    {1, 1, 1, 0, MEAN, 0},      {0, 3, 4, 1, NONE, 0},    {5, 0, 4, 2, MEAN, 0},
    {9, 5, 3, 0, SUM, 0},       {6, 67, 2, 5, NONE, 0}, /* all repeats, and many impossible */
    {12, 37, 4, 4, NONE, 6},    {50, 7, 29, 20, MEAN, 0}, {7, 2, 4099, 3, SUM, 0},
    {2100, 1, 5, 2, NONE, 0},   /* several launches */
    {300, 1, 40, 270, NONE, 0}, /* several tiles of a team, and blanks in blocks */
    {3, 1, 9, 8200, NONE, 0},   /* several tiles of a lone invocation */
};

/* The last rows try the recursion, which is the same for logits. */
enum {
    LONG_ROWS = 3
};

static Array *draw_target(Case *c, const Row *row, const Ctc *ctc)
{
    Array *target = draw_integers(c, TYPE_INT64, (PolyopShape){2, {row->samples, row->labels}, 0},
                                  0, row->classes > 1 ? row->classes - 2 : 0);
    for (int64_t i = 0; i < target->count; i++) {
        bool padding = (double)(i % row->labels) >= ctc->target_lengths->values[i / row->labels];
        target->values[i] = padding ? -1 : target->values[i] + (target->values[i] >= ctc->blank);
    }
    return target;
}

/* In the random cases every alignment is possible. In the others the first sample is the longest.
 */
static Ctc draw_ctc(Case *c)
{
    const Row *given = CASE_ROW(c, rows);
    Row row = given ? *given : (Row){.reduction = (LossReduction)(c->index % 3)};
    if (!given) {
        row.labels = draw_int(c, 1, 5);
        row.frames = 2 * row.labels + draw_int(c, 0, 6);
        row.samples = draw_int(c, 1, 4);
        row.classes = draw_int(c, 2, 9);
    }
    Ctc ctc = {.from_logits = c->variant == ON_LOGITS, .reduction = row.reduction};
    ctc.blank = ctc.from_logits ? draw_int(c, 0, row.classes - 1) : 0;
    PolyopShape shape = {3, {row.frames, row.samples, row.classes}, 0};
    ctc.input =
        ctc.from_logits ? draw_uniform(c, shape, 98, 102) : draw_uniform(c, shape, 0.02, 0.5);
    for (int64_t i = 0; row.zeros_one_in && i < ctc.input->count; i++)
        if (draw_int(c, 1, row.zeros_one_in) == 1 && (!ctc.from_logits || i % row.classes))
            ctc.input->values[i] = ctc.from_logits ? -INFINITY : 0;

    PolyopShape samples = {1, {row.samples}, 0};
    ctc.input_lengths =
        draw_integers(c, TYPE_INT64, samples, given ? row.frames / 2 : 2 * row.labels, row.frames);
    ctc.target_lengths = draw_integers(c, TYPE_INT64, samples, 0, row.labels);
    if (given && row.samples > 0) {
        ctc.input_lengths->values[0] = row.frames;
        ctc.target_lengths->values[0] = row.labels;
    }
    ctc.target = draw_target(c, &row, &ctc);
    return ctc;
}

static Array *draw_grad_loss(Case *c, const Ctc *ctc)
{
    return draw_signed(c, ctc->reduction == NONE ? ctc->input_lengths->shape : shape_parse(""));
}

static void ctc_case(Case *c)
{
    Ctc ctc = draw_ctc(c);
    Array *grad_loss = draw_grad_loss(c, &ctc);
    Tensor x = case_upload(c, ctc.input), target = case_upload(c, ctc.target);
    Tensor frames = case_upload(c, ctc.input_lengths), labels = case_upload(c, ctc.target_lengths);
    Tensor g = case_upload(c, grad_loss), loss = NULL, alphas = NULL, grad_in = NULL;
    const char *reduction = reduction_name(ctc.reduction);
    if (ctc.from_logits) {
        case_call(c, polyop_softmax_ctc_loss_forward(x, target, frames, labels, ctc.blank,
                                                     reduction, &loss, &alphas));
        case_call(c, polyop_softmax_ctc_loss_backward(g, x, target, frames, labels, ctc.blank,
                                                      reduction, alphas, &grad_in));
    } else {
        case_call(c,
                  op_ctc_loss_forward(x, target, frames, labels, reduction, true, &loss, &alphas));
        case_call(c,
                  op_ctc_loss_backward(g, x, target, frames, labels, reduction, &alphas, &grad_in));
    }
    case_expect(c, "log_alphas", alphas, reference_ctc_log_alphas(&ctc));
    case_expect(c, "loss", loss, reference_ctc_loss(&ctc));
    case_expect(c, "grad_in", grad_in, reference_ctc_backward(&ctc, grad_loss));
}

static Array *forward(const void *ctc)
{
    return reference_ctc_loss(ctc);
}

static void gradient_check(Case *c)
{
    Ctc ctc = draw_ctc(c);
    Array *grad_loss = draw_grad_loss(c, &ctc);
    case_check_gradient(c, "grad_in", forward, &ctc, ctc.input, grad_loss,
                        reference_ctc_backward(&ctc, grad_loss));
}

/* Backward needs what forward gives, so a case under its name checks both. */
static const Operator operators[] = {
    {"ctc_loss_forward", ctc_case, RANDOM_CASES, ON_PROBABILITIES, 0},
    {"ctc_loss_backward", ctc_case, CASE_COUNT(rows), ON_PROBABILITIES, 0},
    {"softmax_ctc_loss_forward", ctc_case, RANDOM_CASES, ON_LOGITS, 0},
    {"softmax_ctc_loss_backward", ctc_case, CASE_COUNT(rows) - LONG_ROWS, ON_LOGITS, 0},
};

static const Operator gradient_checks[] = {
    {"ctc_loss", gradient_check, RANDOM_CASES, ON_PROBABILITIES, 0},
    {"softmax_ctc_loss", gradient_check, RANDOM_CASES, ON_LOGITS, 0},
};

DEFINE_FAMILY(ctc, operators, gradient_checks);
