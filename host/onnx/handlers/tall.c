/* Values with more axes than a Shape has, as models make them to cut an image into windows. Such a
 * value is a vector that remembers its dimensions. An operator sees it with the neighbouring axes
 * merged that it treats alike. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"
#include "onnx/exec/watch.h"

#include <string.h>

typedef uint32_t TallAxes; /* a bit for each */

static void append(Context *c, TallShape *shape, int64_t length)
{
    if (shape->count == MAX_TALL_DIMS)
        UNSUPPORTED(c, "a tensor would have more than %d dimensions", MAX_TALL_DIMS);
    shape->at[shape->count++] = length;
}

static Value *operand(Context *c, int index)
{
    const Slot *slot = node_input(c->node, index);
    return slot && slot->value->tall
               ? watch_read(c, slot, c->float16 && !is_setting(c->node, index))
               : input(c, index);
}

/* With leading ones up to that rank. */
static TallShape dims_of(Context *c, int index, int rank)
{
    const Value *x = node_input(c->node, index) ? c->node->inputs[index]->value : input(c, index);
    TallShape shape = {0};
    int own = x->tall ? x->tall->count : x->shape.ndim;
    for (int i = MIN(own - rank, 0); i < own; i++)
        append(c, &shape, i < 0 ? 1 : x->tall ? x->tall->at[i] : x->shape.dims[i]);
    return shape;
}

static int64_t product(Context *c, const TallShape *shape, int first, int end)
{
    int64_t count = 1;
    for (int i = first; i < end; i++)
        count = checked_count(c, &SHAPE(count, shape->at[i]));
    return count;
}

static void give_shaped(Context *c, int index, Value *y, const TallShape *shape)
{
    Shape own = shape->count > POLYOP_MAX_DIMS ? SHAPE(product(c, shape, 0, shape->count))
                                               : shape_of_ints(c, (Ints){shape->at, shape->count});
    y = value_reshape(c, y, own);
    y = value_view(c, y, own, y->order);
    value_set_tall(c, y, shape->count > POLYOP_MAX_DIMS ? shape : NULL);
    give(c, index, y);
}

static TallAxes axes_named(Context *c, Ints named, int rank)
{
    TallAxes axes = 0;
    for (int i = 0; i < named.count; i++) {
        TallAxes own = 1u << checked_axis(c, named.at[i], MIN(rank, MAX_TALL_DIMS));
        REQUIRE(c, !(axes & own), "axis %" PRId64 " is named twice", named.at[i]);
        axes |= own;
    }
    return axes;
}

/* `starts` has the axes that begin a merged one. */
static Shape merged(Context *c, const TallShape *shape, TallAxes starts)
{
    Shape result = {0};
    for (int i = 0, end = 1; i < shape->count; i = end++) {
        while (end < shape->count && !(starts >> end & 1))
            end++;
        result = shape_with(c, result, result.ndim, product(c, shape, i, end));
    }
    return result;
}

/* Where the set begins or ends. Axes of length 1 are on neither side. */
static TallAxes edges_of(TallAxes axes, const TallShape *shape)
{
    TallAxes edges = 0;
    for (int i = 0, previous = -1; i < shape->count; i++)
        if (shape->at[i] != 1) {
            edges |= (TallAxes)(previous >= 0 && (axes >> i & 1) != (axes >> previous & 1)) << i;
            previous = i;
        }
    return edges;
}

/* Runs the node's handler on other inputs, with more attributes that hide its own. */
static Value *run_on(Context *c, Value *const *inputs, int count, const Attribute *more,
                     int more_count)
{
    const Node *node = c->node;
    Node *copy = SCRATCH(c, Node, 1);
    *copy = *node;
    copy->inputs = SCRATCH(c, Slot *, count);
    copy->input_count = count;
    for (int i = 0; i < count; i++)
        if (inputs[i])
            *(copy->inputs[i] = SCRATCH(c, Slot, 1)) = (Slot){.value = inputs[i]};
    copy->attributes = SCRATCH(c, Attribute, node->attribute_count + more_count);
    copy->attribute_count += more_count;
    for (int i = 0; i < copy->attribute_count; i++)
        copy->attributes[i] = i < more_count ? more[i] : node->attributes[i - more_count];
    REQUIRE(c, is_wanted(c, 0), "its first output is not used; it must be");
    c->node = copy;
    node->handler->run(c);
    c->node = node;
    return value_hold(c, node->outputs[0]->value);
}

static void relabel(Context *c)
{
    TallShape old = dims_of(c, 0, 0), shape = {0};
    Ints given = ints_setting(c, node_is(c->node, "Reshape") ? "shape" : "axes", 1);
    if (node_is(c->node, "Reshape")) {
        int open = -1;
        for (int i = 0; i < given.count; i++) {
            bool is_copied = given.at[i] == 0 && i < old.count && !int_attribute(c, "allowzero", 0),
                 is_open = given.at[i] == -1 && open < 0;
            append(c, &shape, is_copied ? old.at[i] : is_open ? 1 : given.at[i]);
            open = is_open ? i : open;
        }
        if (open >= 0)
            shape.at[open] =
                value_count(operand(c, 0)) / MAX(product(c, &shape, 0, shape.count), 1);
    } else if (node_is(c->node, "Unsqueeze")) {
        TallAxes axes = axes_named(c, given, old.count + given.count);
        for (int i = 0, next = 0; i < old.count + given.count; i++)
            append(c, &shape, i < MAX_TALL_DIMS && !(axes >> i & 1) ? old.at[next++] : 1);
    } else if (node_is(c->node, "Squeeze")) {
        TallAxes axes = axes_named(c, given, old.count);
        for (int i = 0; i < old.count; i++)
            if (given.count ? !(axes >> i & 1) : old.at[i] != 1)
                append(c, &shape, old.at[i]);
    } else {
        int axis =
            int_attribute(c, "axis", 1) == old.count ? old.count : axis_attribute(c, 1, old.count);
        shape = (TallShape){2, {product(c, &old, 0, axis), product(c, &old, axis, old.count)}};
    }
    give_shaped(c, 0, operand(c, 0), &shape);
}

static void measure(Context *c)
{
    TallShape shape = dims_of(c, 0, 0);
    int64_t ends[] = {int_attribute(c, "start", 0), int_attribute(c, "end", shape.count)};
    for (int i = 0; i < 2; i++)
        ends[i] = clamp(ends[i] < 0 ? ends[i] + shape.count : ends[i], 0, shape.count);
    give(
        c, 0,
        node_is(c->node, "Size")
            ? value_scalar(c, TYPE_INT64, (double)product(c, &shape, 0, shape.count))
            : value_from_data(c, TYPE_INT64, SHAPE(MAX(ends[1] - ends[0], 0)), shape.at + ends[0]));
}

/* Each move brings the next run of neighbours to its place; moves that follow each other in memory
 * cost nothing. */
static void transpose(Context *c)
{
    TallShape shape = dims_of(c, 0, 0);
    Ints perm = ints_setting(c, "perm", NO_INPUT);
    REQUIRE(c, !perm.at || perm.count == shape.count,
            "perm has %d axes; it must name each of the %d", perm.count, shape.count);
    axes_named(c, perm, shape.count);
    int now[MAX_TALL_DIMS] = {0}, wanted[MAX_TALL_DIMS] = {0};
    for (int i = 0; i < shape.count; i++) {
        now[i] = i;
        wanted[i] = perm.at ? checked_axis(c, perm.at[i], shape.count) : shape.count - 1 - i;
    }
    Value *x = operand(c, 0);
    for (int to = 0, run; to < shape.count; to += run) {
        int from = to;
        while (now[from] != wanted[to])
            from++;
        for (run = 1; from + run < shape.count && now[from + run] == wanted[to + run];)
            run++;
        Shape parts = SHAPE(product(c, &shape, 0, to), product(c, &shape, to, from),
                            product(c, &shape, from, from + run),
                            product(c, &shape, from + run, shape.count));
        x = value_move_axis(c, value_reshape(c, x, parts), 2, 1);
        TallShape old = shape;
        memmove(now + to + run, now + to, (size_t)(from - to) * sizeof *now);
        memcpy(now + to, wanted + to, (size_t)run * sizeof *now);
        for (int i = to; i < from + run; i++)
            shape.at[i] = old.at[i < to + run ? from + i - to : i - run];
    }
    give_shaped(c, 0, x, &shape);
}

/* Element-wise operators, and Expand, whose second shape is its input's elements. */
static void broadcast(Context *c)
{
    bool expands = node_is(c->node, "Expand");
    int count = expands ? 2 : node_is(c->node, "CastLike") ? 1 : c->node->input_count, rank = 0;
    Ints target = expands ? required_ints(c, NULL, 1) : (Ints){0};
    for (int i = 0; i < count; i++)
        rank = MAX(rank, expands && i             ? target.count
                         : node_input(c->node, i) ? dims_of(c, i, 0).count
                                                  : 0);
    TallShape *shapes = SCRATCH(c, TallShape, count), whole = {0};
    while (whole.count < rank)
        append(c, &whole, 1);
    for (int i = 0; i < count; i++) {
        shapes[i] = node_input(c->node, i) && !(expands && i) ? dims_of(c, i, rank) : whole;
        for (int axis = 0; axis < rank; axis++) {
            if (expands && i)
                shapes[i].at[axis] =
                    axis < rank - target.count ? 1 : target.at[axis - (rank - target.count)];
            int64_t own = shapes[i].at[axis];
            REQUIRE(c, own == 1 || whole.at[axis] == 1 || own == whole.at[axis],
                    "axis %d has the lengths %" PRId64 " and %" PRId64 "; they must broadcast",
                    axis, own, whole.at[axis]);
            whole.at[axis] = own == 1 ? whole.at[axis] : own;
        }
    }
    TallAxes starts = 0;
    for (int i = 0; i < count; i++) {
        TallAxes repeated = 0;
        for (int axis = 0; axis < rank; axis++)
            repeated |= (TallAxes)(shapes[i].at[axis] == 1) << axis;
        starts |= edges_of(repeated, &whole);
    }
    Value **inputs = SCRATCH(c, Value *, c->node->input_count);
    for (int i = 0; i < c->node->input_count; i++)
        inputs[i] = !node_input(c->node, i) ? NULL
                    : i < count - expands
                        ? value_reshape(c, operand(c, i), merged(c, &shapes[i], starts))
                        : value_scalar(c, operand(c, i)->dtype, 0);
    for (int i = 0; i < count - expands; i++)
        if (inputs[i] && inputs[i]->tall)
            inputs[i] = value_view(c, inputs[i], inputs[i]->shape, NATURAL_ORDER);
    give_shaped(c, 0,
                expands ? value_broadcast(c, inputs[0], merged(c, &whole, starts))
                        : run_on(c, inputs, c->node->input_count, NULL, 0),
                &whole);
}

static void reduce(Context *c)
{
    static const int64_t yes = 1;
    TallShape old = dims_of(c, 0, 0), shape = {0};
    TallAxes axes = axes_named(c, ints_setting(c, "axes", 1), old.count);
    axes = axes || int_attribute(c, "noop_with_empty_axes", 0) ? axes : UINT32_MAX;
    TallAxes starts = edges_of(axes, &old);
    int64_t *named = SCRATCH(c, int64_t, MAX_TALL_DIMS);
    int count = 0;
    for (int i = 0, own = 0; i < old.count; i++) {
        own += (int)(starts >> i & 1);
        if (axes >> i & 1 && old.at[i] != 1 && (count == 0 || named[count - 1] != own))
            named[count++] = own;
        if (!(axes >> i & 1) || int_attribute(c, "keepdims", 1))
            append(c, &shape, axes >> i & 1 ? 1 : old.at[i]);
    }
    Value *x = operand(c, 0);
    x = value_view(c, x, merged(c, &old, starts), NATURAL_ORDER);
    const Attribute more[] = {{"axes", count, .ints = named},
                              {"noop_with_empty_axes", 1, .ints = &yes}};
    give_shaped(c, 0, run_on(c, &x, 1, more, COUNT_OF(more)), &shape);
}

/* These see [before, axis, after]. */
static void along_axis(Context *c)
{
    static const int64_t middle = 1;
    TallShape old = dims_of(c, 0, 0), shape = {0};
    bool gathers = node_is(c->node, "Gather");
    int axis = axis_attribute(c, gathers ? 0 : -1, old.count), count = c->node->input_count;
    Value **inputs = SCRATCH(c, Value *, count);
    for (int i = 0; i < count; i++) {
        TallShape own = dims_of(c, i, 0);
        bool agrees = own.count == old.count;
        for (int j = 0; agrees && j < own.count; j++)
            agrees = j == axis || own.at[j] == old.at[j];
        REQUIRE(c, agrees || (gathers && i), "inputs 0 and %d may differ only along axis %d", i,
                axis);
        inputs[i] = gathers && i ? input(c, i)
                                 : value_view(c, operand(c, i),
                                              SHAPE(product(c, &own, 0, axis), own.at[axis],
                                                    product(c, &own, axis + 1, own.count)),
                                              NATURAL_ORDER);
    }
    Value *y = run_on(c, inputs, count, &(Attribute){"axis", 1, .ints = &middle}, 1);
    for (int i = 0; i < old.count; i++)
        for (int j = 1; j < (i == axis ? y->shape.ndim - 1 : 2); j++)
            append(c, &shape, i == axis ? y->shape.dims[j] : old.at[i]);
    give_shaped(c, 0, y, &shape);
}

static bool is_tall(Context *c)
{
    const Node *node = c->node;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->value->tall)
            return true;
    const Slot *first = node_input(node, 0), *second = node_input(node, 1);
    const Attribute *listed = node->attribute_count ? find_attribute(node, "axes") : NULL;
    int64_t entries = listed                                     ? listed->count
                      : second && second->value->shape.ndim == 1 ? second->value->shape.dims[0]
                                                                 : 0;
    if (!first || entries + first->value->shape.ndim <= POLYOP_MAX_DIMS)
        return false;
    return node_is(node, "Unsqueeze") ||
           (entries > POLYOP_MAX_DIMS && node_is_any(node, "Expand, Reshape"));
}

bool run_if_tall(Context *c)
{
    const Node *node = c->node;
    if (!is_tall(c) || node_is(node, "Identity"))
        return false;
    if (node_is_any(node, "Flatten, Reshape, Squeeze, Unsqueeze"))
        relabel(c);
    else if (node_is_any(node, "Shape, Size"))
        measure(c);
    else if (node_is(node, "Transpose"))
        transpose(c);
    else if (node_is(node, "Expand") || (is_elementwise(node->handler) && node->output_count == 1 &&
                                         !find_attribute(node, "axis") &&
                                         !node_is_any(node, "DequantizeLinear, QuantizeLinear")))
        broadcast(c);
    else if (!strncmp(node->operation, "Reduce", strlen("Reduce")))
        reduce(c);
    else if (node_is_any(node, "Concat, Gather") ||
             (c->opset >= 13 && node_is_any(node, "LogSoftmax, Softmax")))
        along_axis(c);
    else
        return false;
    return true;
}
