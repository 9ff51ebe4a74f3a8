/* Values that are not computed yet.
 *
 * In a step that fuses, an element-wise operation or a product only notes what it would do. When
 * the value is needed, all that it rests on runs as one kernel: a chain, or the product with the
 * chain as its ending. Outside such a step, each is computed at once. */
#ifndef POLYOP_ONNX_FORMULA_H
#define POLYOP_ONNX_FORMULA_H

#include "onnx/values/value.h"

typedef enum {
    PRODUCT_CONVOLUTION,
    PRODUCT_LINEAR,
    PRODUCT_MATMUL,
    PRODUCT_PACKED
} ProductKind;

typedef struct {
    ProductKind kind;
    Tensor first, second;
    bool transposes[2]; /* as in Fused */
    PolyopConvOptions options;
    int channel_axis;
    Packing packing;
} Product;

struct Formula {
    ChainOperation operation; /* CHAIN_END for a product */
    int kind;
    double coefficients[3];
    Value *operands[3]; /* a product's first is its bias, which may be NULL */
    Product product;

    DataType stored;
    bool float16; /* as in the context that made it */
    const Node *node;
    Measure measure; /* of the value, once it is known to be a step's result */
    /* Of all that it rests on: */
    const Value *rests_on;     /* a product, or NULL */
    bool is_double, is_narrow; /* it has float64; it has another type than that and bool */
    bool is_costly;
};

/* `formula` has its first five fields. The operands' types and shapes have been checked. */
Value *value_of_formula(Context *c, Formula formula, DataType dtype, Shape shape, Order order);
/* Does nothing to a value that has no formula. */
void value_compute(Context *c, Value *value);
/* NULL is ignored. */
void formula_release(Formula *formula);

#endif
