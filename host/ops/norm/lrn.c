/* Local response normalisation. */
#include "kernels/lrn.h"
#include "base/numbers.h"
#include "core/exec/checks.h"
#include "engines/elementwise/arithmetic.h"

#include <float.h>
#include <polyop/normalization.h>

enum {
    MAX_DIRECT_RADIUS = 64,
    RADIX = 16
};

typedef struct {
    int radius;
    double alpha, beta, bias;
} Response;

typedef struct {
    Response response; /* with a radius that stays within the channels */
    Span input;
    int64_t inner, row_length, row_vectors;
    Work work;
} LrnPlan;

#define ROW_ARGUMENTS(plan) .row_vectors = (plan)->row_vectors, .row_length = (plan)->row_length

static bool plan_lrn(Call *call, Tensor input, Response response, LrnPlan *plan)
{
    if (!call_input(call, "input", input, TYPES_FLOATING) ||
        !check_rank(call, STATUS_INVALID_ARGUMENT, "input", input, 2, POLYOP_MAX_DIMS) ||
        !check_between(call, "radius", response.radius, 0, INT32_MAX) ||
        !check_between(call, "alpha", response.alpha, -DBL_MAX, DBL_MAX) ||
        !check_between(call, "beta", response.beta, -DBL_MAX, DBL_MAX) ||
        !check_between(call, "bias", response.bias, -DBL_MAX, DBL_MAX))
        return false;
    AxisView view = shape_around(&input->shape, shape_channel_axis(&input->shape));
    response.radius = (int)clamp(view.axis - 1, 0, response.radius);
    *plan = (LrnPlan){response, span_of(input), view.inner, .row_length = view.axis * view.inner};
    plan->row_vectors = ceil_div(plan->row_length, device_lanes(call, input->dtype));
    plan->work = work_items(view.outer * plan->row_vectors);
    return true;
}

static Span real_scratch(Call *call, const LrnPlan *plan)
{
    return call_scratch(call, dtype_real(plan->input.dtype), span_count(plan->input));
}

/* Counted in channels. */
typedef struct {
    int64_t first, spacing, count;
    bool behind;
} Taps;

static void add_taps(Call *call, const LrnPlan *plan, Taps taps, Span terms, Span earlier,
                     Span total)
{
    launch_lrn_taps(call, total.dtype, plan->work,
                    &(LrnTapsArgs){ROW_ARGUMENTS(plan), .terms = terms, .earlier = earlier,
                                   .total = total, .first = taps.first * plan->inner,
                                   .spacing = taps.spacing * plan->inner, .taps = taps.count,
                                   .looks_behind = taps.behind});
}

/* total = earlier + one side of each window. Each digit of the radius takes that many blocks of
 * its place value, so the time grows with the radius's logarithm, and nothing is subtracted. */
static void add_side(Call *call, const LrnPlan *plan, bool behind, Span terms, Span earlier,
                     Span total)
{
    ScratchMark mark = call_mark_scratch(call);
    Span blocks[] = {real_scratch(call, plan), real_scratch(call, plan)};
    int64_t first = 1, size = 1;
    for (int rest = plan->response.radius, level = 0; rest > 0; rest /= RADIX, level++) {
        add_taps(call, plan, (Taps){first, size, rest % RADIX, behind}, terms, earlier, total);
        if (rest >= RADIX)
            add_taps(call, plan, (Taps){0, size, RADIX, behind}, terms, (Span){0},
                     blocks[level % 2]);
        terms = blocks[level % 2];
        earlier = total;
        first += rest % RADIX * size;
        size *= RADIX;
    }
    call_rewind_scratch(call, mark);
}

static Span sum_wide_windows(Call *call, const LrnPlan *plan, Span terms)
{
    Span sums = real_scratch(call, plan);
    add_side(call, plan, true, terms, terms, sums);
    add_side(call, plan, false, terms, sums, sums);
    return sums;
}

static bool has_wide_windows(const LrnPlan *plan)
{
    return plan->response.radius > MAX_DIRECT_RADIUS;
}

static LrnDivideArgs division(Call *call, const LrnPlan *plan)
{
    Response response = plan->response;
    LrnDivideArgs arguments = {ROW_ARGUMENTS(plan),     .x = plan->input,
                               .alpha = response.alpha, .beta = response.beta,
                               .bias = response.bias,   .radius = response.radius,
                               .inner = plan->inner};
    if (has_wide_windows(plan)) {
        Shape flat = shape_vector(span_count(plan->input));
        Operand x = {plan->input, .shape = &flat},
                squares = {real_scratch(call, plan), .shape = &flat};
        arithmetic_run(call, ARITHMETIC_MUL, squares, x, x, (Operand){0});
        arguments.sums = sum_wide_windows(call, plan, squares.span);
    }
    return arguments;
}

Status op_lrn_norm_forward(Tensor input, int radius, double alpha, double beta, double bias,
                           Tensor *output)
{
    Call call = call_begin(__func__);
    LrnPlan plan;
    if (!plan_lrn(&call, input, (Response){radius, alpha, beta, bias}, &plan))
        return call_end(&call);
    Span result = call_output(&call, "output", output, input->dtype, input->shape);
    if (span_present(result)) {
        LrnDivideArgs arguments = division(&call, &plan);
        arguments.y = result;
        launch_lrn_divide(&call, input->dtype, plan.work, &arguments);
    }
    return call_end(&call);
}

static void run_backward(Call *call, const LrnPlan *plan, Span grad_out, Span grad_in)
{
    LrnDivideArgs first = division(call, plan);
    first.grad_out = grad_out;
    first.direct = real_scratch(call, plan);
    first.terms = real_scratch(call, plan);
    launch_lrn_divide(call, grad_in.dtype, plan->work, &first);
    bool wide = has_wide_windows(plan);
    launch_lrn_gradient(
        call, grad_in.dtype, plan->work,
        &(LrnGradientArgs){ROW_ARGUMENTS(plan), .x = plan->input, .direct = first.direct,
                           .terms = wide ? sum_wide_windows(call, plan, first.terms) : first.terms,
                           .radius = wide ? 0 : first.radius, .inner = plan->inner,
                           .slope = -2 * first.alpha * first.beta, .grad_in = grad_in});
}

Status op_lrn_norm_backward(Tensor grad_out, Tensor input, int radius, double alpha, double beta,
                            double bias, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    LrnPlan plan;
    if (!plan_lrn(&call, input, (Response){radius, alpha, beta, bias}, &plan) ||
        !call_input_like(&call, STATUS_INVALID_ARGUMENT, "grad_out", grad_out, "input", input))
        return call_end(&call);
    Span result = call_output(&call, "grad_in", grad_in, input->dtype, input->shape);
    if (span_present(result))
        run_backward(&call, &plan, span_of(grad_out), result);
    return call_end(&call);
}
