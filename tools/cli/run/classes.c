#include "classes.h"

#include "allocate.h"
#include "base/numbers.h"
#include "complain.h"
#include "dtype.h"
#include "emit.h"

#include <math.h>
#include <stdlib.h>

enum {
    SHOWN_CLASSES = 5
};

/* Wide enough for probabilities that were rounded to bfloat16. */
static const double sum_tolerance = 0.01;

typedef struct {
    int index;
    double score;
} Class;

int64_t classes_count(const HostTensor *output, int64_t batch)
{
    const Shape *shape = &output->shape;
    int64_t count = 1;
    for (int axis = shape->ndim > 1 && shape->dims[0] == batch; axis < shape->ndim; axis++) {
        if (count != 1 && shape->dims[axis] != 1)
            return 0;
        count *= shape->dims[axis];
    }
    return dtype_is_floating(output->dtype) && count > 1 ? count : 0;
}

static int likeliest_first(const void *left, const void *right)
{
    const Class *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score ? 1 : -1) : a->index - b->index;
}

/* Applies softmax, unless the model has. The classes are sorted. */
static void make_probabilities(Class *classes, int64_t count)
{
    double sum = 0, highest = classes[0].score;
    for (int64_t i = 0; i < count; i++)
        sum += classes[i].score;
    if (classes[count - 1].score >= 0 && fabs(sum - 1) <= sum_tolerance)
        return;
    sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += classes[i].score = exp(classes[i].score - highest);
    for (int64_t i = 0; i < count; i++)
        classes[i].score /= sum;
}

bool classes_print(const HostTensor *scores, int64_t count, const Labels *labels)
{
    Class *classes = must_allocate(count, sizeof *classes);
    bool has_order = true;
    for (int i = 0; i < count; i++) {
        classes[i] = (Class){i, dtype_load(scores->dtype, scores->data, i)};
        has_order = has_order && !isnan(classes[i].score);
    }
    if (has_order)
        qsort(classes, (size_t)count, sizeof *classes, likeliest_first);
    if (!has_order || isinf(classes[0].score)) {
        free(classes);
        return COMPLAIN("the model's scores are not finite");
    }

    if (labels->is_given && !labels->is_numbered && labels->count != count)
        complain("warning: there are %d labels for %d classes", labels->count, (int)count);
    make_probabilities(classes, count);
    for (const Class *shown = classes; shown < classes + MIN(count, SHOWN_CLASSES); shown++) {
        const char *label = label_of(labels, shown->index);
        emit(stdout, AS_TERMINAL, "%.4f  %4d%s%s\n", shown->score, shown->index, *label ? "  " : "",
             label);
    }
    free(classes);
    return true;
}
