/* Finite differences, which tie each reference's backward pass to its forward pass. */
#include "case.h"

#include <inttypes.h>

enum {
    MAX_PROBES = 32
};

static const double step = 1e-6, relative_tolerance = 1e-6;

static Array *forward_with(Forward forward, const void *problem, double *element, double change)
{
    double original = *element;
    *element += change;
    Array *output = forward(problem);
    *element = original;
    return output;
}

void case_check_gradient(Case *c, const char *name, Forward forward, const void *problem,
                         Array *operand, const Array *grad_out, const Array *gradient)
{
    if (!shape_same_dims(gradient->shape, operand->shape) ||
        forward(problem)->count != grad_out->count) {
        case_fail(c, "%s: a gradient does not have its primal's shape", name);
        return;
    }
    const Array *keep = c->arena.newest;
    for (int probe = 0; probe < MAX_PROBES && probe < operand->count; probe++) {
        int64_t index =
            operand->count <= MAX_PROBES ? probe : draw_int(c, 0, (int)operand->count - 1);
        Array *above = forward_with(forward, problem, &operand->values[index], step);
        Array *below = forward_with(forward, problem, &operand->values[index], -step);
        double slope = 0;
        for (int64_t i = 0; i < grad_out->count; i++)
            slope += (above->values[i] - below->values[i]) / (2 * step) * grad_out->values[i];
        arena_release(&c->arena, keep);

        double tolerance = relative_tolerance * (1 + fabs(slope));
        c->outcome.checks++;
        if (!(fabs(gradient->values[index] - slope) <= tolerance))
            case_fail(c, "%s: element %" PRId64 ": got %.9g, differences give %.9g, tolerance %.3g",
                      name, index, gradient->values[index], slope, tolerance);
    }
}
