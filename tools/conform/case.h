/* All that a family's cases.c needs: draw operands, call the library, state what is expected.
 *
 * After a case's first failure the checks do nothing, so a case is straight-line code. Its arrays
 * and tensors are released when it returns. */
#ifndef CONFORM_CASE_H
#define CONFORM_CASE_H

#include "array.h"

#include <polyop/polyop.h>

typedef enum {
    VERDICT_PASS,
    VERDICT_FAIL,
    VERDICT_UNSUPPORTED,
    VERDICT_CRASH, /* these two are told by a process that watches the case */
    VERDICT_TIMEOUT,
    VERDICT_COUNT
} Verdict;

typedef struct {
    Verdict verdict;
    PolyopStatus status; /* of the call that failed, if one did */
    int checks;
    double worst; /* the largest error, as a fraction of its tolerance */
    char message[1024];
} Outcome;

typedef struct {
    const char *id;
    int index;   /* which of the operator's cases */
    int variant; /* the operator's */
    PolyopDataType dtype;
    PolyopLayout layout;
    PolyopDevice *device;
    uint64_t random_state;
    Arena arena;
    Outcome outcome;
} Case;

enum {
    /* Every case runs in both layouts. Without this, the odd-numbered ones are channels-last. */
    BOTH_LAYOUTS = 1,
    /* Case n also runs in the integer type numbered n % 8. */
    INTEGERS_TOO = 2
};

typedef struct {
    const char *name; /* the function's, without op_ or polyop_ */
    void (*run)(Case *c);
    int case_count;
    int variant; /* tells apart operators that share a run function */
    unsigned flags;
} Operator;

typedef struct {
    const char *name;
    const Operator *operators;
    int operator_count;
    const Operator *gradient_checks; /* run in float64, with no device */
    int gradient_check_count;
} Family;

/* End families/NAME/cases.c with one of these. */
#define DEFINE_FAMILY(name, operators, gradient_checks)                                            \
    const Family name##_family = {#name, operators, LENGTH(operators), gradient_checks,            \
                                  LENGTH(gradient_checks)}
#define DEFINE_FAMILY_WITHOUT_GRADIENTS(name, operators)                                           \
    const Family name##_family = {#name, operators, LENGTH(operators), NULL, 0}

/* An operator's first cases draw small random shapes and the rest are the rows of its table, so
 * that a new row renumbers nothing. CASE_ROW is NULL in a random case. */
#define RANDOM_CASES 6
#define CASE_COUNT(table) (RANDOM_CASES + LENGTH(table))
#define CASE_ROW(c, table) ((c)->index < RANDOM_CASES ? NULL : &(table)[(c)->index - RANDOM_CASES])

/* Drawing. C leaves the order of arguments open: draw once per statement, or a case will differ
 * between compilers. */

int draw_int(Case *c, int low, int high); /* both included */
bool draw_bool(Case *c);
double draw_real(Case *c, double low, double high);
PolyopShape draw_shape(Case *c, int ndim, int max_extent);
PolyopShape draw_broadcastable(Case *c, PolyopShape whole); /* one that broadcasts to it */

/* Arrays in the case's type and layout, holding only values that the type has. */
Array *draw_uniform(Case *c, PolyopShape shape, double low, double high);

/* Sizes from 1/4 to 1 with either sign: no term of a sum is small enough to lose unnoticed. */
Array *draw_signed(Case *c, PolyopShape shape);

/* Either sign, and sizes spread evenly over the exponents of the type's normal numbers. */
Array *draw_any_size(Case *c, PolyopShape shape);

/* Whole numbers in any type: labels, or values that tie. */
Array *draw_integers(Case *c, PolyopDataType dtype, PolyopShape shape, int low, int high);

/* Turns about one element in one_in into NaN, an infinity or zero. */
void draw_specials(Case *c, Array *array, int one_in);

/* Checking. */

/* NULL for a NULL array, which suits optional operands. */
PolyopTensor *case_upload(Case *c, const Array *array);

/* Takes the status of a call that must succeed. */
void case_call(Case *c, PolyopStatus status);

void case_expect(Case *c, const char *name, PolyopTensor *got, const Array *expected);
void case_expect_array(Case *c, const char *name, const Array *got, const Array *expected);
void case_fail(Case *c, const char *format, ...);

/* A reference's forward pass over operands that problem points to. */
typedef Array *(*Forward)(const void *problem);

/* Checks by central differences that gradient is that of sum(forward(problem) * grad_out) with
 * respect to operand, which is one of problem's arrays and must not lie at a kink. */
void case_check_gradient(Case *c, const char *name, Forward forward, const void *problem,
                         Array *operand, const Array *grad_out, const Array *gradient);

#endif
