/* What the engines of 8-bit integers share. */
#ifndef POLYOP_ENGINES_GEMM_QUANTIZATION_H
#define POLYOP_ENGINES_GEMM_QUANTIZATION_H

#include "engines/gemm/contraction.h"

/* The least and the greatest result. */
double quantized_lowest(const Quantization *integers, DataType result);
double quantized_highest(DataType result);

static inline Span span_in_shared_form(Span span)
{
    return (Span){span.range,
                  span.dtype == TYPE_INT8 || span.dtype == TYPE_UINT8 ? TYPE_BOOL : span.dtype};
}

/* For a kernel that includes lib/quantize.inc. */
#define QUANTIZATION_ARGUMENTS(integers, addends, result)                                          \
    .a_scale = (integers)->a_scale, .a_zero = {(integers)->a_zero.range, TYPE_BOOL},               \
    .b_scale = (integers)->b_scale, .b_zero = {(integers)->b_zero.range, TYPE_BOOL},               \
    .bias = {(addends).range,                                                                      \
             dtype_in((addends).dtype, TYPES_FLOATING) ? (addends).dtype : TYPE_FLOAT32},          \
    .bias_is_integer = span_present(addends) && (addends).dtype == TYPE_INT32,                     \
    .c = span_in_shared_form(result), .a_flips = (integers)->a_flips,                              \
    .b_flips = (integers)->b_flips, .c_scale = (integers)->c_scale, .c_zero = (integers)->c_zero,  \
    .lowest = quantized_lowest(integers, (result).dtype),                                          \
    .highest = quantized_highest((result).dtype),                                                  \
    .scale_step = span_count((integers)->b_scale) > 1,                                             \
    .zero_step = span_count((integers)->b_zero) > 1

/* Bytes as words of four along the last axis, as a Contraction takes them. The placement counts
 * words. Unless they lie so already, this is a dense copy, which is kept if the source is a weight.
 * Its rows are padded with `padding`, one element, or else with zeros. */
typedef struct {
    Span span;
    Placement place;
} Words;
Words words_of(Call *call, Operand bytes, Span padding, bool is_weight);

#endif
