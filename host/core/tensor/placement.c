#include "core/tensor/placement.h"

#include "base/numbers.h"

#include <stdlib.h>

enum {
    MAX_SEARCH_STEPS = 1 << 20
};

Placement placement_dense(const Shape *shape)
{
    Placement place = {0};
    shape_strides(shape, place.strides);
    return place;
}

bool placement_is_dense(const Placement *place, const Shape *shape)
{
    int64_t stride = 1;
    bool is_dense = true;
    for (int i = shape->ndim - 1; i >= 0; i--) {
        is_dense &= shape->dims[i] == 1 || place->strides[i] == stride;
        stride *= shape->dims[i];
    }
    return is_dense;
}

Reach placement_reach(const Placement *place, const Shape *shape)
{
    Reach reach = {place->offset, place->offset};
    for (int i = 0; i < shape->ndim; i++) {
        int64_t distance = (shape->dims[i] - 1) * place->strides[i];
        *(distance < 0 ? &reach.lowest : &reach.highest) += distance;
    }
    return reach;
}

/* From the inside out, each new axis takes its length from a run of old axes that has one stride.
 */
bool placement_reshape(const Placement *place, const Shape *shape, const Shape *wanted,
                       Placement *result)
{
    *result = (Placement){.offset = place->offset};
    int old = shape->ndim;
    int64_t left = 1, stride = 1; /* of the run */
    for (int i = wanted->ndim - 1; i >= 0; i--) {
        while (left % wanted->dims[i] != 0) {
            if (shape->dims[--old] == 1)
                continue;
            if (left == 1)
                stride = place->strides[old];
            else if (place->strides[old] != stride * left)
                return false;
            left *= shape->dims[old];
        }
        result->strides[i] = stride;
        stride *= wanted->dims[i];
        left /= wanted->dims[i];
    }
    return true;
}

Placement placement_broadcast(const Placement *place, const Shape *shape, const Shape *larger)
{
    Placement result = {.offset = place->offset};
    for (int i = 0; i < shape->ndim; i++)
        result.strides[i + larger->ndim - shape->ndim] =
            shape->dims[i] == 1 ? 0 : place->strides[i];
    return result;
}

/* Axes as distances, longest first. Each may be stepped from 0 to `most` times. */
typedef struct {
    int count;
    struct Term {
        int64_t stride, most;
    } at[2 * POLYOP_MAX_DIMS];
} Terms;

static void add_terms(Terms *terms, const Placement *place, const Shape *shape)
{
    for (int axis = 0; axis < shape->ndim; axis++) {
        if (shape->dims[axis] == 1)
            continue;
        struct Term term = {llabs(place->strides[axis]), shape->dims[axis] - 1};
        int i = terms->count++;
        for (; i > 0 && terms->at[i - 1].stride < term.stride; i--)
            terms->at[i] = terms->at[i - 1];
        terms->at[i] = term;
    }
}

bool placement_may_repeat(const Placement *place, const Shape *shape)
{
    Terms terms = {0};
    add_terms(&terms, place, shape);
    int64_t covered = 0;
    for (int i = terms.count - 1; i >= 0; i--) {
        if (terms.at[i].stride <= covered)
            return true;
        covered += terms.at[i].stride * terms.at[i].most;
    }
    return false;
}

/* Whether steps along the terms from `first` on, which come to `total` in all, can make `distance`.
 */
static bool can_cover(const Terms *terms, int first, int64_t total, int64_t distance,
                      int *steps_left)
{
    if (distance <= 0 || distance >= total || first >= terms->count)
        return distance == 0 || distance == total;
    struct Term term = terms->at[first++];
    for (; first < terms->count && terms->at[first].stride == term.stride; first++)
        term.most += terms->at[first].most;
    total -= term.stride * term.most;
    for (int64_t steps = MIN(distance / term.stride, term.most);
         steps >= 0 && distance - steps * term.stride <= total; steps--)
        if (--*steps_left < 0 ||
            can_cover(terms, first, total, distance - steps * term.stride, steps_left))
            return true;
    return false;
}

/* They meet if steps up from a's lowest element and down from b's highest close the gap. */
bool placements_overlap(const Placement *a, const Shape *a_shape, const Placement *b,
                        const Shape *b_shape)
{
    Terms terms = {0};
    add_terms(&terms, a, a_shape);
    add_terms(&terms, b, b_shape);
    Reach up = placement_reach(a, a_shape), down = placement_reach(b, b_shape);
    int steps_left = MAX_SEARCH_STEPS;
    return can_cover(&terms, 0, up.highest - up.lowest + down.highest - down.lowest,
                     down.highest - up.lowest, &steps_left);
}
