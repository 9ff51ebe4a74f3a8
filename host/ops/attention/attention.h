/* Attention exactly as a model's own nodes would compute it, whatever values they meet. */
#ifndef POLYOP_OPS_ATTENTION_ATTENTION_H
#define POLYOP_OPS_ATTENTION_ATTENTION_H

#include <polyop/attention.h>

/* softmax(where(keeps, scores, fill) + addends) value. Either mask may be NULL; if neither is, they
 * have one shape. The addends may be float32 beside 16-bit operands. */
typedef struct {
    Tensor query, key, value, keeps, addends;
    double query_scale; /* before the product, which could otherwise overflow */
    double fill;
    bool is_guarded; /* weights that would be NaN are 0 */
    PolyopAttentionOptions options;
} LiteralAttention;

Status attention_literally(const char *function, const LiteralAttention *job, Tensor *output);

#endif
