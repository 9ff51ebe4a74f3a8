/* Operators that make a tensor out of settings. */
#include "onnx/handlers/handlers.h"

#include <math.h>
#include <string.h>

static void constant(Context *c)
{
    const Attribute *given = c->node->attribute_count == 1 ? c->node->attributes : NULL;
    REQUIRE(c, given && (given->ints || given->reals || (given->tensor && given->tensor->value)),
            "it must have exactly one value");
    if (given->tensor) {
        give(c, 0, given->tensor->value);
        return;
    }
    bool is_list = given->name[strlen(given->name) - 1] == 's' || given->count != 1;
    Value *y = value_on_host(c, given->ints ? TYPE_INT64 : TYPE_FLOAT32,
                             is_list ? SHAPE(given->count) : (Shape){0});
    for (int i = 0; i < given->count; i++)
        y->numbers[i] =
            given->ints ? (Number){.whole = given->ints[i]} : (Number){.real = given->reals[i]};
    give(c, 0, y);
}

static void constant_of_shape(Context *c)
{
    const Attribute *given = find_attribute(c->node, "value");
    REQUIRE(c, !given || (given->tensor && given->tensor->value),
            "value must be a tensor of one element");
    Value *fill = given ? value_reshape(c, given->tensor->value, (Shape){0})
                        : value_scalar(c, TYPE_FLOAT32, 0);
    give(c, 0, value_broadcast(c, fill, shape_of_ints(c, required_ints(c, "shape", 0))));
}

static double count_of_integers(Context *c, int64_t start, int64_t limit, int64_t delta)
{
    REQUIRE(c, delta != 0, "delta is 0; it must not be");
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;
    uint64_t distance =
        delta > 0 ? (uint64_t)limit - (uint64_t)start : (uint64_t)start - (uint64_t)limit;
    uint64_t step = delta > 0 ? (uint64_t)delta : 0 - (uint64_t)delta,
             count = (distance - 1) / step + 1;
    return (double)count;
}

static void range(Context *c)
{
    Value *start = input(c, 0), *limit = input(c, 1), *delta = input(c, 2);
    double first = value_real(c, start), step = value_real(c, delta);
    double count = is_floating(start->dtype)
                       ? fmax(ceil((value_real(c, limit) - first) / step), 0)
                       : count_of_integers(c, value_whole(c, start), value_whole(c, limit),
                                           value_whole(c, delta));
    REQUIRE(c, step != 0 && count <= MAX_ELEMENTS, "steps of %g from %g give too many elements",
            step, first);
    start = value_widened(c, value_reshape(c, start, (Shape){0}));
    Value *y = value_cast(c, value_range(c, (int64_t)count), start->dtype);
    if (step != 1)
        y = value_mul(c, y, value_widened(c, value_reshape(c, delta, (Shape){0})));
    give_in_input_type(c, first == 0 ? y : value_add(c, y, start));
}

enum {
    NORMAL,
    NORMAL_LIKE,
    UNIFORM
};

static void random_numbers(Context *c)
{
    const Value *like = variant(c) == NORMAL_LIKE ? input(c, 0) : NULL;
    DataType dtype = type_attribute(c, "dtype", like ? like->dtype : TYPE_FLOAT32);
    Shape shape = like ? like->shape : shape_of_ints(c, required_ints(c, "shape", NO_INPUT));
    int64_t seed = 0; /* which draws a new one */
    if (find_attribute(c->node, "seed"))
        seed = 1 + (int64_t)dtype_bits(TYPE_FLOAT32, real_attribute(c, "seed", 0));
    Tensor y = NULL;
    if (variant(c) == UNIFORM)
        check(c, polyop_fill_uniform(c->device, dtype, shape, real_attribute(c, "low", 0),
                                     real_attribute(c, "high", 1), seed, &y));
    else
        check(c, polyop_fill_normal(c->device, dtype, shape, real_attribute(c, "mean", 0),
                                    real_attribute(c, "scale", 1), seed, &y));
    give(c, 0, value_of(c, y, dtype, NATURAL_ORDER));
}

const Handler source_handlers[] = {
    {"Constant", constant, "value, value_float, value_floats, value_int, value_ints", .variant = 0},
    {"ConstantOfShape", constant_of_shape, "value", .variant = 0},
    {"RandomNormal", random_numbers, "dtype, mean, scale, seed, shape", .variant = NORMAL},
    {"RandomNormalLike", random_numbers, "dtype, mean, scale, seed", .variant = NORMAL_LIKE},
    {"RandomUniform", random_numbers, "dtype, high, low, seed, shape", .variant = UNIFORM},
    {"Range", range, "stash_type", .variant = 0},
    {0},
};
