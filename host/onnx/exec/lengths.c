#include "onnx/exec/lengths.h"

#include "base/numbers.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_LENGTHS = 4,
    EVERY_UP_TO = 16,
    LONGEST = 4096
};

static const double max_seconds = 3; /* of rehearsing, which only a huge graph reaches */

/* Bit i stands for length i. */
typedef unsigned LengthSet;

typedef struct {
    Context *c;
    const PlanPorts *ports;
    int input_count, count;
    const char *names[MAX_LENGTHS];
    int64_t given[MAX_LENGTHS];
    Shape *shapes;
    Shape *roles; /* for each axis, 1 and the number of its length; or 0 */
    Rehearse rehearse;
    const void *argument;
    double deadline;
} Lengths;

static bool mentions(const char *name, const char *word)
{
    for (size_t matched = 0; *name; name++) {
        for (matched = 0; word[matched] && tolower((unsigned char)name[matched]) == word[matched];)
            matched++;
        if (!word[matched])
            return true;
    }
    return false;
}

/* Not a batch's size, nor one of an image's two or three. */
static bool is_length(const PolyopModelPort *port, int axis)
{
    const char *name = port->dim_names[axis];
    if (port->shape.dims[axis] >= 0 || mentions(name, "batch"))
        return false;
    int varying = 0;
    for (int other = 1; other < port->shape.ndim; other++)
        varying += port->shape.dims[other] < 0;
    return mentions(name, "seq") || mentions(name, "len") || mentions(name, "time") ||
           (axis > 0 && varying == 1);
}

/* Those without names are taken to be one where they are equal. False if there are too many. */
static bool add_length(Lengths *all, int input, int axis)
{
    const char *name = all->ports->program->inputs[input].description.dim_names[axis];
    int64_t given = all->shapes[input].dims[axis];
    int found = 0;
    while (found < all->count &&
           (all->given[found] != given || strcmp(all->names[found], name) != 0))
        found++;
    if (found == MAX_LENGTHS)
        return false;
    all->count = MAX(all->count, found + 1);
    all->names[found] = name;
    all->given[found] = given;
    all->roles[input].dims[axis] = found + 1;
    return true;
}

static bool find_lengths(Lengths *all)
{
    for (int i = 0; i < all->input_count; i++) {
        const PolyopModelPort *port = &all->ports->program->inputs[i].description;
        all->shapes[i] = polyop_tensor_shape(all->ports->inputs[i]);
        for (int axis = 0; all->shapes[i].ndim == port->shape.ndim && axis < port->shape.ndim;
             axis++)
            if (is_length(port, axis) && !add_length(all, i, axis))
                return false;
    }
    return all->count > 0;
}

static bool is_due(const Lengths *all, const PlanCache *cache)
{
    bool is = false;
    for (int i = 0; i < all->count; i++)
        is |= *all->names[i] != 0;
    for (const Plan *plan = cache->plans; plan < cache->plans + MAX_PLANS; plan++)
        for (int i = 0; plan->shapes && i < all->input_count; i++)
            for (int axis = 0; axis < all->shapes[i].ndim; axis++)
                is |= all->roles[i].dims[axis] &&
                      plan->shapes[i].dims[axis] != all->shapes[i].dims[axis];
    return is;
}

static bool try_values(Lengths *all, const int64_t *values)
{
    for (int i = 0; i < all->input_count; i++)
        for (int axis = 0; axis < all->shapes[i].ndim; axis++)
            if (all->roles[i].dims[axis])
                all->shapes[i].dims[axis] = values[all->roles[i].dims[axis] - 1];
    return os_seconds() < all->deadline && all->rehearse(all->c, all->shapes, all->argument);
}

static int64_t shortest(const Lengths *all, LengthSet set, const int64_t *values)
{
    int64_t least = INT64_MAX;
    for (int i = 0; i < all->count; i++)
        least = set >> i & 1 ? MIN(least, values[i]) : least;
    return least;
}

/* Moves them all alike, until the shortest has that length. */
static void move_to(const Lengths *all, LengthSet set, int64_t length, int64_t *values)
{
    int64_t step = length - shortest(all, set, values);
    for (int i = 0; i < all->count; i++)
        values[i] += set >> i & 1 ? step : 0;
}

/* The least sets of lengths that can grow together, such as a decoder's cache and its mask. */
static int find_sets(Lengths *all, LengthSet *sets)
{
    int count = 0;
    for (LengthSet set = 1; set < 1u << all->count; set++) {
        bool is_new = true;
        for (int i = 0; i < count; i++)
            is_new &= (sets[i] & set) != sets[i];
        int64_t values[MAX_LENGTHS];
        memcpy(values, all->given, sizeof values);
        move_to(all, set, shortest(all, set, values) + 1, values);
        if (is_new && try_values(all, values))
            sets[count++] = set;
    }
    return count;
}

/* Tiles are chosen alike for all lengths above one multiple of 32 and up to the next. Every other
 * rung is the first of such a stretch, and so odd, as kernels for whole vectors are others. */
static int64_t next_rung(int64_t length)
{
    if (length < EVERY_UP_TO)
        return length + 1;
    int64_t step = length < 64 ? 8 : 32;
    while (16 * step <= length)
        step *= 2;
    int64_t stretch = ceil_div(length, step);
    return stretch % 2 ? (stretch + 1) * step : stretch * step + 1;
}

static void climb(Lengths *all, LengthSet set, int64_t *values)
{
    int64_t given = shortest(all, set, values);
    for (int64_t length = 1; length <= LONGEST; length = next_rung(length)) {
        move_to(all, set, length, values);
        if (!try_values(all, values) && length > given)
            return;
    }
}

void foresee_lengths(Context *c, PlanCache *cache, const PlanPorts *ports, Rehearse rehearse,
                     const void *argument)
{
    int inputs = ports->program->input_count + ports->program->optional_count;
    Lengths all = {c,
                   ports,
                   inputs,
                   .shapes = SCRATCH(c, Shape, inputs),
                   .roles = SCRATCH(c, Shape, inputs),
                   .rehearse = rehearse,
                   .argument = argument,
                   .deadline = os_seconds() + max_seconds};
    if (cache->has_foreseen || !find_lengths(&all) || !is_due(&all, cache))
        return;
    LengthSet sets[1 << MAX_LENGTHS];
    int count = try_values(&all, all.given) ? find_sets(&all, sets) : 0;
    /* Each set climbs beside the others as they are, and at 1, as in a decoder's step. */
    for (int turn = 0; turn < (count > 1 ? 2 : 1) * count; turn++) {
        int64_t values[MAX_LENGTHS];
        memcpy(values, all.given, sizeof values);
        for (int other = 0; turn < count && other < count; other++)
            move_to(&all, sets[other], other == turn ? shortest(&all, sets[other], values) : 1,
                    values);
        climb(&all, sets[turn % count], values);
    }
    check(c, c->library->plans->compile_foreseen(c->device, &c->stopping->observer));
    cache->has_foreseen = true;
}
