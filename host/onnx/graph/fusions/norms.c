/* Layer norm as it is written before opset 17, and RMS norm before 23. */
#include "onnx/graph/fusions/fusions.h"

#include "onnx/handlers/handlers.h"

#include <math.h>

/* Its nodes, of which the last two may be missing. */
enum {
    MEAN,
    CENTRE,
    SQUARE,
    VARIANCE,
    ADD_EPSILON,
    ROOT,
    DIVIDE,
    SCALE,
    SHIFT
};

/* The first of the axes that it averages if they are the last ones, or else -1. */
static int first_averaged_axis(Context *c, const Node *mean, int rank)
{
    c->node = mean;
    AxisSet axes = axes_of_ints(c, ints_setting(c, "axes", 1), rank);
    for (int first = 0; first < rank && int_attribute(c, "keepdims", 1); first++)
        if (axes == axes_from(first, rank))
            return first;
    return -1;
}

/* The constant that a node of the step applies, if it has the shape of a row; or NULL. */
static Value *row_parameter(Context *c, const Step *step, int index, const Value *x, int axis)
{
    if (index >= step->node_count)
        return NULL;
    Value *parameter = other_value(c, step->nodes[index], step->nodes[index - 1]->outputs[0]);
    Shape row = shape_without(x->shape, axes_from(0, axis));
    return parameter && parameter->dtype == x->dtype && shape_same_dims(&parameter->shape, &row)
               ? parameter
               : NULL;
}

/* What a node adds to a mean, if it is a number that a norm can take; or else NaN. */
static double epsilon_between(Context *c, const Node *mean, const Node *sum, const Value *x)
{
    Value *given = other_value(c, sum, mean->outputs[0]);
    double epsilon =
        is_host_scalar(given, x->shape.ndim) && is_floating(x->dtype) ? value_real(c, given) : NAN;
    return epsilon >= 0 && isfinite(epsilon) ? epsilon : NAN;
}

static int run_layer_norm(Context *c, const Step *step)
{
    Value *x = input(c, 0);
    int rank = x->shape.ndim, axis = first_averaged_axis(c, step->nodes[MEAN], rank);
    double epsilon = epsilon_between(c, step->nodes[VARIANCE], step->nodes[ADD_EPSILON], x);
    if (axis < 0 || axis != first_averaged_axis(c, step->nodes[VARIANCE], rank) || isnan(epsilon))
        return 0;
    Value *scale = row_parameter(c, step, SCALE, x, axis);
    Value *bias = scale ? row_parameter(c, step, SHIFT, x, axis) : NULL;
    int last = bias ? SHIFT : scale ? SCALE : DIVIDE;
    Slot *result = step->nodes[last]->outputs[0];
    slot_set(result, value_row_norm(c, &(NormOfRows){x, scale, bias, epsilon, axis, true}, result));
    return last + 1;
}

/* Adds the only reader of the step's last node, if it is that operation and takes it first or, with
 * `either_side`, as one of two inputs. */
static bool follow(Step *step, const char *operation, bool either_side)
{
    const Node *last = step->nodes[step->node_count - 1];
    Node *next = only_reader(last);
    return node_is(next, operation) &&
           (either_side ? other_input(next, last->outputs[0]) != NULL
                        : node_input(next, 0) == last->outputs[0]) &&
           step_add(step, next);
}

bool match_layer_norm(Node *first, Step *step)
{
    if (!node_is(first, "ReduceMean") || !step_add(step, first) || !follow(step, "Sub", true) ||
        step->nodes[CENTRE]->inputs[0] != node_input(first, 0))
        return false;
    const Slot *centred = step->nodes[CENTRE]->outputs[0];
    Node *square = centred && centred->uses == 2 ? centred->reader : NULL;
    if (!node_is(square, "Pow") || node_input(square, 0) != centred ||
        !is_scalar_constant(node_input(square, 1), 2) || !step_add(step, square) ||
        !follow(step, "ReduceMean", false) || !follow(step, "Add", true) ||
        !follow(step, "Sqrt", false) || !follow(step, "Div", true) ||
        step->nodes[DIVIDE]->inputs[0] != centred)
        return false;
    if (follow(step, "Mul", true))
        follow(step, "Add", true);
    step->fused = run_layer_norm;
    step->is_one_operator = true;
    step->operation = "LayerNormalization";
    return true;
}

/* Pow, ReduceMean, Add, Sqrt; then Div, or a reciprocal and Mul; and perhaps a Mul by the scale. */
static int run_rms_norm(Context *c, const Step *step)
{
    Value *x = input(c, 0);
    int axis = first_averaged_axis(c, step->nodes[1], x->shape.ndim);
    double epsilon = epsilon_between(c, step->nodes[1], step->nodes[2], x);
    if (axis < 0 || isnan(epsilon))
        return 0;
    int done = step->nodes[4]->inputs[0] == node_input(step->nodes[0], 0) ? 5 : 6;
    Value *scale = row_parameter(c, step, done, x, axis);
    done += scale != NULL;
    Slot *result = step->nodes[done - 1]->outputs[0];
    slot_set(result,
             value_row_norm(c, &(NormOfRows){x, scale, .epsilon = epsilon, .axis = axis}, result));
    return done;
}

/* Any other factor is better left to a chain. */
static bool follow_scale(Step *step)
{
    const Node *last = step->nodes[step->node_count - 1], *next = only_reader(last);
    const Slot *factor = node_is(next, "Mul") ? other_input(next, last->outputs[0]) : NULL;
    if (factor && factor->is_constant)
        follow(step, "Mul", true);
    return true;
}

bool match_rms_norm(Node *first, Step *step)
{
    const Slot *x = node_input(first, 0);
    if (!node_is(first, "Pow") || !x || !is_scalar_constant(node_input(first, 1), 2) ||
        !step_add(step, first) || !follow(step, "ReduceMean", false) ||
        !follow(step, "Add", true) || !follow(step, "Sqrt", false))
        return false;
    step->fused = run_rms_norm;
    step->is_one_operator = true;
    step->operation = "RMSNormalization";
    if (follow(step, "Div", true)) {
        const Slot *dividend = step->nodes[4]->inputs[0];
        if (dividend == x || !is_scalar_constant(dividend, 1))
            return dividend == x && follow_scale(step);
    } else if (!follow(step, "Reciprocal", false)) {
        return false;
    }
    return follow(step, "Mul", true) &&
           other_input(step->nodes[5], step->nodes[4]->outputs[0]) == x && follow_scale(step);
}
