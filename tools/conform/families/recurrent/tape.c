#include "tape.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Number exactly(double value)
{
    return (Number){value, fabs(value)};
}

static Number sum(Number a, Number b)
{
    return (Number){a.value + b.value, a.size + b.size};
}

static Number negated(Number a)
{
    return (Number){-a.value, a.size};
}

/* The product's own size is counted once. */
static Number product(Number a, Number b)
{
    double value = a.value * b.value;
    return (Number){value, fabs(a.value) * b.size + fabs(b.value) * a.size - fabs(value)};
}

static Node record(Tape *tape, TapeEntry entry)
{
    if (tape->count == tape->capacity) {
        tape->capacity = 2 * tape->capacity + 1024;
        TapeEntry *entries = realloc(tape->entries, (size_t)tape->capacity * sizeof *entries);
        if (!entries) {
            fputs("conform: no host memory for a longer tape\n", stderr);
            exit(EXIT_FAILURE);
        }
        tape->entries = entries;
    }
    tape->entries[tape->count] = entry;
    return tape->count++;
}

static Number number_at(const Tape *tape, Node node)
{
    return tape->entries[node].number;
}

static Node record_binary(Tape *tape, Number result, Node a, Number slope_a, Node b, Number slope_b)
{
    return record(tape, (TapeEntry){result, {0, 0}, 2, {a, b}, {slope_a, slope_b}});
}

Node tape_constant(Tape *tape, double value)
{
    return record(tape, (TapeEntry){.number = exactly(value)});
}

Node tape_add(Tape *tape, Node a, Node b)
{
    return record_binary(tape, sum(number_at(tape, a), number_at(tape, b)), a, exactly(1), b,
                         exactly(1));
}

Node tape_subtract(Tape *tape, Node a, Node b)
{
    return record_binary(tape, sum(number_at(tape, a), negated(number_at(tape, b))), a, exactly(1),
                         b, exactly(-1));
}

Node tape_multiply(Tape *tape, Node a, Node b)
{
    Number x = number_at(tape, a), y = number_at(tape, b);
    return record_binary(tape, product(x, y), a, y, b, x);
}

/* A function's result inherits its operand's error through its slope. */
static Number through(double value, double slope, Number x)
{
    return (Number){value, fabs(value) + (slope == 0 ? 0 : slope * x.size)};
}

Node tape_activate(Tape *tape, const char *activation, Node x)
{
    Number in = number_at(tape, x), out = in, slope = exactly(1);
    double v = in.value;
    if (strcmp(activation, "tanh") == 0) {
        out = through(tanh(v), 1 - tanh(v) * tanh(v), in);
        slope = sum(exactly(1), negated(product(out, out)));
    } else if (strcmp(activation, "sigmoid") == 0) {
        double y = 1 / (1 + exp(-v));
        out = through(y, y * (1 - y), in);
        slope = product(out, sum(exactly(1), negated(out)));
    } else if (strcmp(activation, "relu") == 0) {
        slope = exactly(v <= 0 ? 0 : 1);
        out = v <= 0 ? (Number){0, in.size + v} : in;
    } else if (strcmp(activation, "hard_sigmoid") == 0) {
        bool flat = fabs(v) >= 2.5;
        slope = exactly(flat ? 0 : 0.2);
        out = flat ? exactly(v > 0) : sum(product(slope, in), exactly(0.5));
    }
    return record(tape, (TapeEntry){out, {0, 0}, 1, {x}, {slope}});
}

void tape_seed(Tape *tape, Node node, double gradient)
{
    tape->entries[node].gradient = sum(tape->entries[node].gradient, exactly(gradient));
}

void tape_rewind(Tape *tape)
{
    for (Node node = tape->count - 1; node >= 0; node--) {
        const TapeEntry *entry = &tape->entries[node];
        for (int i = 0; i < entry->operand_count; i++) {
            Number *gradient = &tape->entries[entry->operands[i]].gradient;
            *gradient = sum(*gradient, product(entry->gradient, entry->slopes[i]));
        }
    }
}

void tape_free(Tape *tape)
{
    free(tape->entries);
    *tape = (Tape){0};
}
