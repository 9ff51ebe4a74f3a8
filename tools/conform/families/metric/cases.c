#include "case.h"
#include "reference.h"

static Array *draw_labels(Case *c, PolyopShape scores, int classes)
{
    scores.dims[scores.ndim - 1] = 1;
    scores.ndim -= draw_bool(c);
    return draw_integers(c, c->index % 2 ? TYPE_INT32 : TYPE_INT64, scores, 0, classes - 1);
}

typedef struct {
    const char *shape;
    int k;
    bool ties;
} AccuracyRow;

static const AccuracyRow accuracy_rows[] = {
    {"1", 1, false},           {"0x5", 1, false},   {"7x3", 9, false},       {"70001x3", 1, false},
    {"9x70001", 35000, false}, {"301x10", 3, true}, {"5x7x1031", 500, true},
};

static void accuracy_case(Case *c)
{
    const AccuracyRow *row = CASE_ROW(c, accuracy_rows);
    PolyopShape shape = row ? shape_parse(row->shape) : draw_shape(c, draw_int(c, 1, 3), 9);
    int k = row ? row->k : draw_int(c, 1, 3);
    Array *scores = draw_signed(c, shape);
    if (row && row->ties) {
        scores = draw_integers(c, c->dtype, shape, -2, 2);
        draw_specials(c, scores, 2);
    }
    Array *labels = draw_labels(c, shape, (int)shape.dims[shape.ndim - 1]);
    Tensor correct = NULL, total = NULL, rate = NULL;
    case_call(
        c, op_accuracy(case_upload(c, scores), case_upload(c, labels), k, &correct, &total, &rate));
    Accuracy expected = reference_accuracy(scores, labels, k);
    case_expect(c, "correct", correct, expected.correct);
    case_expect(c, "total", total, expected.total);
    case_expect(c, "output", rate, expected.rate);
}

enum {
    MAX_STEPS = 9
};

typedef struct {
    const char *shape;
    int thresholds, slide_steps, steps;
    bool specials;
} AucRow;

static const AucRow auc_rows[] = {
    {"2", 1, 0, 5, false},          {"0x2", 10, 2, 3, false},     {"70001x2", 4095, 1, 1, false},
    {"301x1", 200001, 2, 3, false}, {"3x17x2", 200, 7, 9, false}, {"99x2", 10, INT32_MAX, 4, true},
};

static void auc_case(Case *c)
{
    const AucRow *row = CASE_ROW(c, auc_rows);
    AucRow p = row ? *row : (AucRow){"", draw_int(c, 1, 40), c->index, 6, false};
    const char *curve = c->variant ? "pr" : "ROC";
    Array *scores[MAX_STEPS], *labels[MAX_STEPS];
    for (int step = 0; step < p.steps; step++) {
        PolyopShape shape = row ? shape_parse(p.shape) : shape_append(draw_shape(c, 2, 6), 2);
        scores[step] = draw_uniform(c, shape, -0.1, 1.1);
        if (p.specials)
            draw_specials(c, scores[step], 3);
        labels[step] = draw_labels(c, shape, 2);
        Tensor area = NULL;
        case_call(c, op_auc(case_upload(c, scores[step]), case_upload(c, labels[step]), curve,
                            p.thresholds, p.slide_steps, &area));
        int first = p.slide_steps > 0 && step >= p.slide_steps ? step + 1 - p.slide_steps : 0;
        case_expect(c, "output", area,
                    reference_auc(scores + first, labels + first, step + 1 - first, p.thresholds,
                                  c->variant));
    }
    polyop_auc_reset();
}

static const Operator operators[] = {
    {"accuracy", accuracy_case, CASE_COUNT(accuracy_rows), 0, 0},
    {"auc_roc", auc_case, CASE_COUNT(auc_rows), false, 0},
    {"auc_pr", auc_case, CASE_COUNT(auc_rows), true, 0},
};

DEFINE_FAMILY_WITHOUT_GRADIENTS(metric, operators);
