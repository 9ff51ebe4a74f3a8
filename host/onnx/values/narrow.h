/* ONNX's types of 8 bits or fewer that polyop has no tensors of. A wider type holds their numbers,
 * and a slot knows which type they really have. */
#ifndef POLYOP_ONNX_NARROW_H
#define POLYOP_ONNX_NARROW_H

#include "onnx/values/algebra.h"

typedef struct {
    int code; /* ONNX's */
    DataType holder;
    int bits, fraction_bits, bias;
    double lowest, highest;
    bool has_infinity, has_nan, has_negative_zero;
} Narrow;

/* NULL for any other type. */
const Narrow *narrow_type(int64_t code);
double narrow_decode(const Narrow *type, unsigned bits);

typedef enum {
    SCALE_UP,
    SCALE_DOWN,
    SCALE_NEAREST
} ScaleRounding; /* to a power of two */

/* As Cast does it. */
Value *value_narrowed(Context *c, Value *x, const Narrow *type, bool saturates,
                      ScaleRounding rounding);

/* int8 or uint8 values of so many bits, as polyop/packed.h wants them along the last axis. */
Value *value_packed(Context *c, Value *x, int bits);

#endif
