#include "reference.h"

static Array *single(Arena *arena, PolyopDataType dtype, double value)
{
    Array *array = array_new(arena, dtype, shape_parse("1"));
    array->values[0] = value;
    return array;
}

static bool beats(const double *row, int64_t rival, int64_t label)
{
    if (isnan(row[rival]) != isnan(row[label]))
        return isnan(row[rival]);
    return row[rival] > row[label] || (!(row[rival] < row[label]) && rival < label);
}

Accuracy reference_accuracy(const Array *scores, const Array *labels, int k)
{
    int64_t classes = scores->shape.dims[scores->shape.ndim - 1];
    double hits = 0, total = (double)labels->count;
    for (int64_t i = 0; i < labels->count; i++) {
        int64_t rank = 0;
        for (int64_t rival = 0; rival < classes; rival++)
            rank += beats(scores->values + i * classes, rival, (int64_t)labels->values[i]);
        hits += rank < k;
    }
    Arena *arena = scores->arena;
    Array *rate = single(arena, TYPE_FLOAT32, dtype_round(TYPE_FLOAT32, hits / total));
    rate->exact = true;
    return (Accuracy){single(arena, TYPE_INT64, hits), single(arena, TYPE_INT64, total), rate};
}

Array *reference_auc(Array *const *scores, Array *const *labels, int steps, int thresholds,
                     bool is_precision_recall)
{
    Arena *arena = scores[0]->arena;
    PolyopShape bins = shape_append((PolyopShape){0}, thresholds + 1);
    double *counts[2] = {array_new(arena, TYPE_FLOAT64, bins)->values,
                         array_new(arena, TYPE_FLOAT64, bins)->values};
    double totals[2] = {0, 0};
    for (int step = 0; step < steps; step++) {
        int64_t columns = scores[step]->shape.dims[scores[step]->shape.ndim - 1];
        for (int64_t i = 0; i < labels[step]->count; i++) {
            double p = fmin(fmax(scores[step]->values[i * columns + columns - 1], 0), 1);
            counts[(int)labels[step]->values[i]][(int)floor(p * thresholds)]++;
            totals[(int)labels[step]->values[i]]++;
        }
    }
    Array *area = single(arena, scores[0]->dtype == TYPE_FLOAT64 ? TYPE_FLOAT64 : TYPE_FLOAT32, 0);
    area->terms = thresholds + 1;
    double wrong = 0, right = 0, x = 0, y = is_precision_recall;
    for (int bin = thresholds; bin >= 0 && totals[0] * totals[1] > 0; bin--) {
        wrong += counts[0][bin];
        right += counts[1][bin];
        if (wrong + right == 0)
            continue;
        double next_x = is_precision_recall ? right / totals[1] : wrong / totals[0];
        double next_y = is_precision_recall ? right / (right + wrong) : right / totals[1];
        array_accumulate(area, 0, (next_x - x) * (y + next_y) / 2);
        x = next_x;
        y = next_y;
    }
    return area;
}
