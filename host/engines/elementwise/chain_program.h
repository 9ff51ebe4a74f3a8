/* A chain: element-wise operations that run as one kernel, or as the end of a product's.
 *
 * It is a program for registers. The operands start in the first ones, a product's result in the
 * one after them, and the last step leaves its own in register 0. Each distinct program is a kernel
 * to compile; its shapes and coefficients are not part of that. */
#ifndef POLYOP_ENGINES_ELEMENTWISE_CHAIN_PROGRAM_H
#define POLYOP_ENGINES_ELEMENTWISE_CHAIN_PROGRAM_H

#include "core/exec/measure.h"
#include "kernels/chain.names.h"

#include <polyop/types.h>

/* The usual exponents have cheaper and more exact forms. */
static inline UnaryKind unary_kind_of_power(double exponent)
{
    bool is_small = exponent >= 0 && exponent <= MAX_SMALL_EXPONENT && exponent == (int)exponent;
    return is_small           ? UNARY_SMALL_POWER
           : exponent == 0.5  ? UNARY_SQRT
           : exponent == -0.5 ? UNARY_RSQRT
           : exponent == -1   ? UNARY_RECIPROCAL
                              : UNARY_POWER;
}

typedef struct {
    ChainOperation operation;
    int kind;      /* a UnaryKind, ActivationKind or BinaryKind; or the type that is cast from */
    DataType type; /* of the operands, or that is cast to. A 16-bit one rounds the result */
    int result, inputs[3];
    double coefficients[3]; /* an activation's, an exponent, or a constant */
    int64_t whole;          /* a constant of an integer type */
} ChainStep;

/* Operands have the result's rank, and broadcast to it. float64 mixes only with bool. */
typedef struct {
    Tensor operands[CHAIN_MAX_OPERANDS];
    unsigned
        broadcasts; /* bit i: operand i would be the smaller one under other shapes, if not now */
    ChainStep steps[CHAIN_MAX_STEPS];
    int operand_count, step_count, register_count;
    DataType result_type;
    Measure measure;
} Chain;

#endif
