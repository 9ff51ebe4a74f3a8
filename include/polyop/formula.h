/* Formulas: many element-wise operations in one pass over the data.
 *
 * A formula's values are numbered: first its inputs, and then its steps, each of which reads
 * earlier values. The last is the result. Each step rounds to its own type, as a call would; to
 * round only once, cast 16-bit inputs to float32 and the result back. Each distinct formula is a
 * kernel to compile, but shapes and numbers are no part of that. */
#ifndef POLYOP_FORMULA_H
#define POLYOP_FORMULA_H

#include <polyop/activation.h>
#include <polyop/binary.h>
#include <polyop/unary.h>

#define POLYOP_FORMULA_MAX_INPUTS 8
#define POLYOP_FORMULA_MAX_STEPS 64

typedef struct PolyopFormula PolyopFormula;

typedef enum {
    POLYOP_STEP_NUMBER = 0, /* the next of a run's integers if dtype is one, or else of its reals */
    POLYOP_STEP_CAST,       /* as polyop_cast, but from an integer to bfloat16 through float32 */
    POLYOP_STEP_UNARY,      /* function is a PolyopUnary */
    POLYOP_STEP_POWER,      /* as polyop_pow, with alpha as the exponent */
    POLYOP_STEP_ACTIVATION, /* function is a PolyopActivation, with alpha and beta */
    POLYOP_STEP_ERF,
    POLYOP_STEP_BINARY, /* function is a PolyopBinary */
    POLYOP_STEP_WHERE
} PolyopStepKind;

typedef struct {
    PolyopStepKind kind;
    int function;
    int operands[3];      /* as many as it takes, with the types that its call would */
    PolyopDataType dtype; /* of a number or a cast */
    double alpha, beta;
} PolyopFormulaStep;

/* A formula belongs to no device, and any threads may run it at once. Beside float64 it may have
 * only bool (NOT_SUPPORTED), and at most 32 values may be needed at one time (NOT_SUPPORTED). */
POLYOP_API PolyopStatus polyop_formula_create(const PolyopDataType *input_types, int inputs_len,
                                              const PolyopFormulaStep *steps, int steps_len,
                                              PolyopFormula **formula);
/* NULL is ignored. */
POLYOP_API void polyop_formula_release(PolyopFormula *formula);

/* The inputs broadcast as in polyop_binary. There is a number for each step that takes one: a real
 * is rounded to its step's type, and an integer keeps its low bits. */
POLYOP_API PolyopStatus polyop_formula_run(const PolyopFormula *formula,
                                           PolyopTensor *const *inputs, int inputs_len,
                                           const double *reals, int reals_len,
                                           const int64_t *integers, int integers_len,
                                           PolyopTensor **result);

#endif
