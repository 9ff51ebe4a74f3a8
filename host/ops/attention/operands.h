/* The checks that attention's operators share. Each returns call_ok, but for the first. */
#ifndef POLYOP_OPS_ATTENTION_OPERANDS_H
#define POLYOP_OPS_ATTENTION_OPERANDS_H

#include "engines/attention/attention.h"

bool has_dense_last_axis(Tensor tensor);
bool take_attention_operand(Call *call, const char *name, Tensor tensor, Tensor query);
bool check_agreement(Call *call, bool agree, const char *name, Tensor tensor,
                     const char *other_name, Tensor other, const char *rule);
bool plan_attention_shapes(Call *call, Tensor query, Tensor key, Tensor value, Attention *problem);
bool plan_attention_mask(Call *call, Tensor mask, Tensor other, Tensor query, Attention *problem);

#endif
