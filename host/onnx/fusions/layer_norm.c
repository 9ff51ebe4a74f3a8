/* Layer norm as it is written before opset 17. */
#include "onnx/fusions/fusions.h"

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
static Value *row_parameter(const Step *step, int index, const Value *x, int axis)
{
    if (index >= step->node_count)
        return NULL;
    Value *parameter = other_value(step->nodes[index], step->nodes[index - 1]->outputs[0]);
    Shape row = shape_without(x->shape, axes_from(0, axis));
    return parameter && parameter->dtype == x->dtype && shape_same_dims(&parameter->shape, &row)
               ? parameter
               : NULL;
}

static int run_layer_norm(Context *c, const Step *step)
{
    Value *x = input(c, 0);
    int rank = x->shape.ndim, axis = first_averaged_axis(c, step->nodes[MEAN], rank);
    Value *epsilon = other_value(step->nodes[ADD_EPSILON], step->nodes[VARIANCE]->outputs[0]);
    if (axis < 0 || axis != first_averaged_axis(c, step->nodes[VARIANCE], rank) ||
        !is_floating(x->dtype) || !is_host_scalar(epsilon, rank) ||
        !(value_real(c, epsilon) >= 0 && isfinite(value_real(c, epsilon))))
        return 0;
    Value *scale = row_parameter(step, SCALE, x, axis);
    Value *bias = scale ? row_parameter(step, SHIFT, x, axis) : NULL;
    int last = bias ? SHIFT : scale ? SCALE : DIVIDE;
    slot_set(step->nodes[last]->outputs[0],
             value_layer_norm(c, x, scale, bias, value_real(c, epsilon), axis));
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
    step->operation = "LayerNormalization";
    return true;
}
