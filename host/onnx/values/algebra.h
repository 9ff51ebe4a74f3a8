/* Arithmetic on values of any type, with NumPy's broadcasting. Small values on the host stay there,
 * and a result lies in memory as its largest operand does. */
#ifndef POLYOP_ONNX_ALGEBRA_H
#define POLYOP_ONNX_ALGEBRA_H

#include "onnx/values/rearrange.h"

void require_type(Context *c, const Value *x, TypeSet allowed, const char *description);
void require_floating(Context *c, const Value *x);
void require_same_type(Context *c, const Value *a, const Value *b);

Value *value_cast(Context *c, Value *x, DataType dtype); /* NULL for NULL */
/* x in float32 or better, for a result that takes several steps, each of which would round. */
Value *value_widened(Context *c, Value *x);
Value *value_unary(Context *c, PolyopUnary function, Value *x);
Value *value_binary(Context *c, PolyopBinary function, Value *a, Value *b);
Value *value_binary_with(Context *c, PolyopBinary function, Value *a, double b);
Value *value_where(Context *c, Value *condition, Value *a, Value *b);
Value *value_power(Context *c, Value *x, double exponent);

#define value_add(c, a, b) value_binary(c, POLYOP_BINARY_ADD, a, b)
#define value_sub(c, a, b) value_binary(c, POLYOP_BINARY_SUB, a, b)
#define value_mul(c, a, b) value_binary(c, POLYOP_BINARY_MUL, a, b)
#define value_div(c, a, b) value_binary(c, POLYOP_BINARY_DIV, a, b)
Value *value_plus(Context *c, Value *x, double term);
Value *value_times(Context *c, Value *x, double factor);
Value *value_log_one_plus(Context *c, Value *x);
Value *value_not(Context *c, Value *x);
Value *value_clip(Context *c, Value *x, double low, double high);

/* With the first two coefficients of shaders/lib/activation.inc; hard swish's third is half its
 * first. */
Value *value_activate(Context *c, ActivationKind kind, Value *x, double a, double b);

/* By ADD, MUL, MIN or MAX. In these three, the axes stay, with length 1. */
Value *value_reduce(Context *c, PolyopBinary function, Value *x, AxisSet axes);
Value *value_mean(Context *c, Value *x, AxisSet axes);
Value *value_argmax(Context *c, Value *x, int axis);

Value *value_running_sum(Context *c, Value *x, int axis);
/* The first k of a stable sort. Either result may be NULL. */
void value_sort(Context *c, Value *x, int axis, int64_t k, bool ascends, Value **sorted,
                Value **positions);
Value *value_reinterpret(Context *c, Value *x, DataType dtype);

Value *value_softmax(Context *c, Value *x, int axis, bool is_log);
Value *value_matmul(Context *c, Value *a, Value *b);

/* Axes first to rank - 1. */
static inline AxisSet axes_from(int first, int rank)
{
    return first < rank ? (1u << rank) - (1u << first) : 0;
}

#endif
