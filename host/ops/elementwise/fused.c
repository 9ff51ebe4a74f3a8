#include "ops/elementwise/fused.h"

#include "engines/elementwise/chain.h"

Status fused_chain(const Chain *chain, const Shape *shape, Tensor *output)
{
    Call call = call_begin("a chain of element-wise nodes");
    if (chain_take_inputs(&call, chain))
        chain_run(&call, chain, shape,
                  call_output(&call, "output", output, chain->result_type, *shape), (Span){0});
    return call_end(&call);
}
