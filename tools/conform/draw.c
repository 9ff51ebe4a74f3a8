#include "case.h"

/* SplitMix64: the same numbers on every machine, unlike rand(). */
static uint64_t draw_bits(Case *c)
{
    uint64_t bits = c->random_state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

int draw_int(Case *c, int low, int high)
{
    return (int)(low + (int64_t)(draw_bits(c) % (uint64_t)((int64_t)high - low + 1)));
}

bool draw_bool(Case *c)
{
    return draw_bits(c) & 1;
}

double draw_real(Case *c, double low, double high)
{
    return low + (high - low) * ((double)(draw_bits(c) >> 11) * 0x1p-53);
}

PolyopShape draw_shape(Case *c, int ndim, int max_extent)
{
    PolyopShape shape = {0};
    while (shape.ndim < ndim)
        shape = shape_append(shape, draw_int(c, 1, max_extent));
    return shape;
}

PolyopShape draw_broadcastable(Case *c, PolyopShape whole)
{
    PolyopShape shape = {0};
    for (int axis = draw_bool(c) ? 0 : draw_int(c, 0, whole.ndim); axis < whole.ndim; axis++)
        shape = shape_append(shape, draw_int(c, 0, 2) ? whole.dims[axis] : 1);
    return shape;
}

static Array *new_operand(Case *c, PolyopDataType dtype, PolyopShape shape)
{
    shape.layout = c->layout;
    return array_new(&c->arena, dtype, shape);
}

Array *draw_uniform(Case *c, PolyopShape shape, double low, double high)
{
    Array *array = new_operand(c, c->dtype, shape);
    /* A device may read a denormal as zero, so none is drawn. */
    double smallest = dtype_is_floating(c->dtype) ? dtype_smallest_normal(c->dtype) : 0;
    for (int64_t i = 0; i < array->count; i++) {
        double value = dtype_round(c->dtype, draw_real(c, low, high));
        array->values[i] = fabs(value) < smallest ? 0 : value;
    }
    return array;
}

Array *draw_signed(Case *c, PolyopShape shape)
{
    Array *array = new_operand(c, c->dtype, shape);
    for (int64_t i = 0; i < array->count; i++) {
        double value = draw_real(c, -0.75, 0.75);
        array->values[i] = dtype_round(c->dtype, value + copysign(0.25, value));
    }
    return array;
}

Array *draw_any_size(Case *c, PolyopShape shape)
{
    Array *array = new_operand(c, c->dtype, shape);
    bool floating = dtype_is_floating(c->dtype);
    int lowest = floating ? ilogb(dtype_smallest_normal(c->dtype)) : 0;
    int highest = floating ? -lowest : 8 * (int)dtype_bytes(c->dtype);
    for (int64_t i = 0; i < array->count; i++) {
        double value = draw_real(c, -1, 1);
        value = ldexp(value + copysign(1, value), draw_int(c, lowest, highest));
        array->values[i] = dtype_round(c->dtype, value);
    }
    return array;
}

Array *draw_integers(Case *c, PolyopDataType dtype, PolyopShape shape, int low, int high)
{
    Array *array = new_operand(c, dtype, shape);
    for (int64_t i = 0; i < array->count; i++)
        array->values[i] = dtype_round(dtype, draw_int(c, low, high));
    return array;
}

void draw_specials(Case *c, Array *array, int one_in)
{
    static const double specials[] = {NAN, INFINITY, -INFINITY, 0};
    for (int64_t i = 0; i < array->count; i++)
        if (draw_int(c, 1, one_in) == 1)
            array->values[i] =
                dtype_round(array->dtype, specials[draw_int(c, 0, LENGTH(specials) - 1)]);
}
