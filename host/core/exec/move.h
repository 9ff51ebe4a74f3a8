/* Moving elements of any type bit for bit. Kernels are compiled by element size only. */
#ifndef POLYOP_CORE_EXEC_MOVE_H
#define POLYOP_CORE_EXEC_MOVE_H

#include "core/exec/walk.h"

/* The same memory as the unsigned type of the same size. */
Span span_as_bits(Span span);

/* The same memory as 32-bit words. If the last is only partly there, a kernel must reach it by
 * bytes. */
static inline Span span_as_words(Span span)
{
    span.range.bytes = (span.range.bytes + 3) / 4 * 4;
    span.dtype = TYPE_UINT32;
    return span;
}

/* target (operand 0) = source (operand 1). The walk's axes are in the target's order. */
void move_elements(Call *call, const Walk *walk, Span target, Span source);

/* The source broadcasts to the target, and lies elsewhere. A dense run costs no launch. */
void move_operand(Call *call, Operand target, Operand source);
/* The same, but not once a kernel before it has found bad data. */
void move_unless_failed(Call *call, Operand target, Operand source);

/* A dense target whose axis i is axes[i] of a dense source. */
void move_permuted(Call *call, Span target, Span source, const Shape *source_shape,
                   const int *axes);

#endif
