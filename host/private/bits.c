#include "private/bits.h"

#include "core/exec/call.h"

Status reinterpret_bits(Tensor input, DataType dtype, Tensor *output)
{
    Call call = call_begin("reinterpreting bits");
    if (!call_input(&call, "input", input, TYPES_ALL))
        return call_end(&call);
    if (polyop_dtype_size(dtype) != polyop_dtype_size(input->dtype))
        call_fail(&call, STATUS_TYPE_MISMATCH, "the types are %s and %s; they must have one size",
                  polyop_dtype_name(input->dtype), polyop_dtype_name(dtype));
    call_copy(&call, call_output(&call, "output", output, dtype, input->shape),
              (Span){span_of(input).range, dtype});
    return call_end(&call);
}
