/* Scalar arithmetic that records itself, so that the reference states only the forward equations
 * and its gradients share no formula with the kernels. Each number carries its size: that of its
 * terms, and of all earlier ones as far as they still bear on it, which is what its tolerance rests
 * on. */
#ifndef CONFORM_RECURRENT_TAPE_H
#define CONFORM_RECURRENT_TAPE_H

#include <stdint.h>

typedef struct {
    double value, size;
} Number;

/* A position on the tape. */
typedef int64_t Node;

typedef struct {
    Number number, gradient;
    int operand_count;
    Node operands[2];
    Number slopes[2];
} TapeEntry;

/* Starts as {0}. Running out of host memory ends the program. */
typedef struct {
    TapeEntry *entries;
    int64_t count, capacity;
} Tape;

Node tape_constant(Tape *tape, double value);
Node tape_add(Tape *tape, Node a, Node b);
Node tape_subtract(Tape *tape, Node a, Node b);
Node tape_multiply(Tape *tape, Node a, Node b);
Node tape_activate(Tape *tape, const char *activation, Node x);

/* Adds to a result's gradient, and then takes all of them back to the constants. */
void tape_seed(Tape *tape, Node node, double gradient);
void tape_rewind(Tape *tape);

void tape_free(Tape *tape);

#endif
