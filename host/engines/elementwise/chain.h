/* Running the chains of chain_program.h. */
#ifndef POLYOP_ENGINES_ELEMENTWISE_CHAIN_H
#define POLYOP_ENGINES_ELEMENTWISE_CHAIN_H

#include "core/exec/launch.h"
#include "engines/elementwise/chain_program.h"

/* A chain on the dense result of a product. */
typedef struct {
    const Chain *chain;
    const Shape *shape;
    bool is_for_twins; /* else it needs a pass of its own */
    Span product, result;
    TwinArguments twin;
} ChainEnding;

/* Takes the operands as the call's inputs. */
bool chain_take_inputs(Call *call, const Chain *chain);
/* With `product`, that starts in the register after the operands. It may be the result. */
void chain_run(Call *call, const Chain *chain, const Shape *shape, Span result, Span product);

/* As `factors` below, for a product whose kernels have none. */
#define NO_TWINS SIZE_MAX

/* These go round a product, and stand for call_output. The first gives what the product writes; the
 * chain may be NULL, and `factors` is how many bytes the longest of them has. The second runs the
 * chain unless twins did. */
Span chain_ending_begin(Call *call, ChainEnding *ending, const Chain *chain, size_t factors,
                        Tensor *output, DataType dtype, const Shape *shape);
void chain_ending_finish(Call *call, const ChainEnding *ending);

/* NULL unless twins can do it. */
static inline const TwinArguments *chain_twin(const ChainEnding *ending)
{
    return ending && ending->is_for_twins ? &ending->twin : NULL;
}

#endif
