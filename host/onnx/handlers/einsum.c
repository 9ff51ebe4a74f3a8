/* Einsum, as batched matrix products taken from the left. */
#include "onnx/handlers/handlers.h"

#include "base/numbers.h"

#include <string.h>

enum {
    MAX_TERMS = 64
};

/* Letters stand for themselves, and an ellipsis's axes are 1 and up, counted from its end. */
typedef struct {
    char at[POLYOP_MAX_DIMS + 1];
} Labels;

typedef struct {
    Value *value;
    Labels labels;
} Term;

static void append(Context *c, Labels *labels, char label)
{
    size_t length = strlen(labels->at);
    if (length == POLYOP_MAX_DIMS)
        UNSUPPORTED(c, "a tensor would have more than %d dimensions", POLYOP_MAX_DIMS);
    labels->at[length] = label;
}

static bool has(const Labels *labels, char label)
{
    return strchr(labels->at, label);
}

static int axis_of(const Labels *labels, char label)
{
    return (int)(strchr(labels->at, label) - labels->at);
}

static bool is_letter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

static int count_letters(const char *text)
{
    int count = 0;
    for (; *text && *text != ',' && *text != '-'; text++)
        count += is_letter(*text);
    return count;
}

/* Reads up to the next comma or arrow. */
static Labels parse_labels(Context *c, const char **text, int ellipsis_axes)
{
    Labels labels = {""};
    for (; **text && **text != ',' && **text != '-'; ++*text) {
        if (!strncmp(*text, "...", 3)) {
            for (int i = ellipsis_axes; i > 0; i--)
                append(c, &labels, (char)i);
            *text += 2;
        } else if (**text != ' ') {
            REQUIRE(c, is_letter(**text), "the equation has '%c'; it must not", **text);
            append(c, &labels, **text);
        }
    }
    for (int i = 0; labels.at[i]; i++)
        if (axis_of(&labels, labels.at[i]) != i)
            UNSUPPORTED(c, "a label repeats within a term, which is not supported");
    return labels;
}

static int count_users(const Term *terms, int count, char label)
{
    int users = 0;
    for (int i = 0; i < count; i++)
        users += has(&terms[i].labels, label);
    return users;
}

/* Its axes in the order of those labels, with length 1 for each that it lacks; others are summed.
 */
static Value *arranged(Context *c, const Term *term, const Labels *wanted)
{
    const Labels *own = &term->labels;
    Order order = NATURAL_ORDER;
    Shape shape = {0};
    AxisSet summed = axes_from(0, term->value->shape.ndim);
    int placed = 0;
    for (const char *label = wanted->at; *label; label++) {
        shape.dims[shape.ndim++] =
            has(own, *label) ? term->value->shape.dims[axis_of(own, *label)] : 1;
        if (has(own, *label)) {
            order.axes[placed++] = axis_of(own, *label);
            summed &= ~(1u << axis_of(own, *label));
        }
    }
    for (int axis = 0; summed >> axis; axis++)
        if (summed >> axis & 1)
            order.axes[placed++] = axis;
    Value *x = summed ? value_reduce(c, POLYOP_BINARY_ADD, term->value, summed) : term->value;
    return value_reshape(c, value_transpose(c, x, order), shape);
}

static Labels joined(Context *c, Labels first, const Labels *second, const Labels *third)
{
    for (const char *label = second->at; *label; label++)
        append(c, &first, *label);
    for (const char *label = third->at; *label; label++)
        append(c, &first, *label);
    return first;
}

/* As [batch axes..., the axes up to `split`, the others]. */
static Value *as_matrices(Context *c, Value *x, int batch, int split)
{
    Shape shape = shape_without(x->shape, axes_from(batch, x->shape.ndim));
    shape = shape_with(c, shape, batch, shape_product(&x->shape, batch, split));
    return value_reshape(
        c, x, shape_with(c, shape, batch + 1, shape_product(&x->shape, split, x->shape.ndim)));
}

/* The product of the first two terms. The later ones, the result among them, say what must stay. */
static Term contract(Context *c, const Term *terms, int count)
{
    Labels batch = {""}, rows = {""}, depth = {""}, columns = {""};
    for (const char *label = terms[0].labels.at; *label; label++) {
        bool stays = count_users(terms + 2, count - 2, *label) > 0;
        if (has(&terms[1].labels, *label))
            append(c, stays ? &batch : &depth, *label);
        else if (stays)
            append(c, &rows, *label);
    }
    for (const char *label = terms[1].labels.at; *label; label++)
        if (!has(&terms[0].labels, *label) && count_users(terms + 2, count - 2, *label) > 0)
            append(c, &columns, *label);
    Labels left = joined(c, batch, &rows, &depth), right = joined(c, batch, &depth, &columns);
    Value *a = arranged(c, &terms[0], &left), *b = arranged(c, &terms[1], &right);
    int outer = (int)strlen(batch.at), a_split = outer + (int)strlen(rows.at),
        b_split = outer + (int)strlen(depth.at);
    Value *y =
        value_matmul(c, as_matrices(c, a, outer, a_split), as_matrices(c, b, outer, b_split));
    Shape shape = shape_without(y->shape, axes_from(outer, y->shape.ndim));
    for (int axis = outer; axis < a_split; axis++)
        shape = shape_with(c, shape, shape.ndim, a->shape.dims[axis]);
    for (int axis = b_split; axis < b->shape.ndim; axis++)
        shape = shape_with(c, shape, shape.ndim, b->shape.dims[axis]);
    return (Term){value_reshape(c, y, shape), joined(c, batch, &rows, &columns)};
}

static Labels implied_result(Context *c, const Term *terms, int count, int ellipsis_axes)
{
    Labels labels = {""};
    for (int i = ellipsis_axes; i > 0; i--)
        append(c, &labels, (char)i);
    for (int letter = 'A'; letter <= 'z'; letter++)
        if (count_users(terms, count, (char)letter) == 1)
            append(c, &labels, (char)letter);
    return labels;
}

static void check_einsum(Context *c)
{
    if (c->node->input_count > MAX_TERMS)
        UNSUPPORTED(c, "it has %d inputs; the limit is %d", c->node->input_count, MAX_TERMS);
    for (const char *text = text_attribute(c, "equation", ""); *text; text += strspn(text, ",->"))
        parse_labels(c, &text, 0);
}

static void einsum(Context *c)
{
    const char *equation = text_attribute(c, "equation", ""), *text = equation;
    Value **operands = all_inputs(c);
    int count = c->node->input_count, ellipsis_axes = 0;

    Term *terms = SCRATCH(c, Term, count + 1);
    for (int i = 0; i < count; i++) {
        text += i > 0 && *text == ',';
        int unnamed = operands[i]->shape.ndim - count_letters(text);
        terms[i] = (Term){operands[i], parse_labels(c, &text, unnamed)};
        REQUIRE(c, (int)strlen(terms[i].labels.at) == operands[i]->shape.ndim,
                "the equation \"%s\" does not suit input %d, which is %s", equation, i,
                shape_text(&operands[i]->shape).text);
        ellipsis_axes = MAX(ellipsis_axes, unnamed);
    }
    bool has_arrow = !strncmp(text, "->", 2);
    text += has_arrow ? 2 : 0;
    Labels *result = &terms[count].labels;
    *result = has_arrow ? parse_labels(c, &text, ellipsis_axes)
                        : implied_result(c, terms, count, ellipsis_axes);
    bool is_sound = !*text;
    for (const char *label = result->at; *label; label++)
        is_sound &= count_users(terms, count, *label) > 0;
    REQUIRE(c, is_sound, "the equation \"%s\" does not suit %d inputs", equation, count);
    for (int i = 0; i + 1 < count; i++)
        terms[i + 1] = contract(c, terms + i, count + 1 - i);
    give(c, 0, arranged(c, &terms[count - 1], result));
}

const Handler einsum_handlers[] = {
    {"Einsum", einsum, "equation", .check = check_einsum},
    {0},
};
