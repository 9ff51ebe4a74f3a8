#include "kernels/argmax.h"

#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/elementwise/keys.h"

#include <polyop/reduce.h>

/* How many candidates one invocation looks at in a stage. */
enum {
    GPU_STEPS = 64,
    CPU_STEPS = 256,
    CPU_VECTOR_STEPS = 2048
};

static void find_maxima(Call *call, Span result, Span x, AxisView view)
{
    ArgmaxStageArgs args = {KEY_ARGUMENTS(x), .inner_length = view.inner, .axis = view.axis,
                            .candidates = view.axis};
    uint32_t team = view.inner == 1 ? device_team_for(call, TYPE_FLOAT32, view.axis) : 1;
    uint32_t lanes = (uint32_t)device_lanes(call, TYPE_FLOAT32);
    args.by_vectors =
        device_has_wide_invocations(call) && (view.inner == 1 ? view.axis : view.inner) >= lanes;
    do {
        args.chunk = args.by_vectors && view.inner == 1
                         ? lanes * CPU_VECTOR_STEPS
                         : team * (device_is_cpu_shaped(call) ? CPU_STEPS : GPU_STEPS);
        args.parts = (uint32_t)ceil_div(args.candidates, args.chunk);
        args.inner = (uint32_t)ceil_div(view.inner, args.by_vectors ? lanes : 1);
        int64_t lines = view.outer * args.parts;
        args.winners = span_as_words(
            args.parts == 1 ? result : call_scratch(call, TYPE_INT64, lines * view.inner));
        launch_argmax_stage(call, TYPE_FLOAT32, work_teams(lines * args.inner, team), &args);
        args.by_vectors = false;
        args.earlier = args.winners;
        args.candidates = args.parts;
    } while (args.parts > 1);
}

Status polyop_argmax(Tensor input, int axis, bool keep_dims, Tensor *output)
{
    Call call = call_begin(__func__);
    if (!call_input(&call, "input", input, TYPES_ALL))
        return call_end(&call);
    axis = check_axis(&call, STATUS_INVALID_ARGUMENT, "axis", axis, input->shape.ndim);
    AxisView view = shape_around(&input->shape, axis);
    if (view.axis == 0)
        call_fail(&call, STATUS_INVALID_ARGUMENT,
                  "input is %s; axis %d, of length 0, has no maximum",
                  shape_text(&input->shape).text, axis);
    Shape shape = {.layout = keep_dims ? input->shape.layout : LAYOUT_CHANNELS_FIRST};
    for (int i = 0; i < input->shape.ndim; i++)
        if (i != axis || keep_dims)
            shape.dims[shape.ndim++] = i == axis ? 1 : input->shape.dims[i];
    Span result = call_output(&call, "output", output, TYPE_INT64, shape);
    if (span_present(result))
        find_maxima(&call, result, span_of(input), view);
    return call_end(&call);
}
