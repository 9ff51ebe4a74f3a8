#include "engines/elementwise/activation.h"

#include "core/exec/checks.h"
#include "core/exec/walk.h"

#include <math.h>

static bool only_selects(ActivationKind kind)
{
    return kind == ACTIVATION_RELU || kind == ACTIVATION_THRESHOLDED_RELU ||
           kind == ACTIVATION_CLIP || kind == ACTIVATION_HARD_SHRINK;
}

DataType activation_result_type(ActivationKind kind, DataType dtype)
{
    return dtype_in(dtype, TYPES_FLOATING) || only_selects(kind) ? dtype : TYPE_FLOAT32;
}

bool check_activation_gradient(Call *call, Status shape_status, Tensor grad_out, Tensor input)
{
    if (!call_view_input(call, "grad_out", grad_out, TYPES_NUMERIC))
        return false;
    if (!dtype_in(input->dtype, TYPES_INTEGER) || grad_out->dtype != TYPE_FLOAT32)
        check_same_type(call, "grad_out", grad_out, "input", input);
    return check_same_shape(call, shape_status, "grad_out", grad_out, "input", &input->shape);
}

Activation activation_from_options(Call *call, PolyopActivation name, double alpha, double beta)
{
    const Activation activations[] = {
        [POLYOP_ACTIVATION_NONE] = {.kind = ACTIVATION_IDENTITY},
        [POLYOP_ACTIVATION_RELU] = {.kind = ACTIVATION_RELU},
        [POLYOP_ACTIVATION_LEAKY_RELU] = {.kind = ACTIVATION_LEAKY_RELU, .a = alpha},
        [POLYOP_ACTIVATION_CLIP] = {.kind = ACTIVATION_CLIP, .a = alpha, .b = beta},
        [POLYOP_ACTIVATION_HARD_SIGMOID] = {.kind = ACTIVATION_HARD_SIGMOID, .a = alpha, .b = beta},
        [POLYOP_ACTIVATION_HARD_SWISH] = {.kind = ACTIVATION_HARD_SWISH, .a = 6, .b = 6},
        [POLYOP_ACTIVATION_SIGMOID] = {.kind = ACTIVATION_SIGMOID},
        [POLYOP_ACTIVATION_TANH] = {.kind = ACTIVATION_TANH},
        [POLYOP_ACTIVATION_ELU] = {.kind = ACTIVATION_ELU, .a = 1, .b = alpha},
        [POLYOP_ACTIVATION_GELU] = {.kind = ACTIVATION_GELU},
        [POLYOP_ACTIVATION_SWISH] = {.kind = ACTIVATION_SWISH, .a = 1},
    };
    check_between(call, "options->activation", (int)name, 0, POLYOP_ACTIVATION_SWISH);
    check_between(call, "options->activation_alpha", alpha, -INFINITY, INFINITY);
    check_between(call, "options->activation_beta", beta,
                  name == POLYOP_ACTIVATION_CLIP ? alpha : -INFINITY, INFINITY);
    return activations[call_ok(call) ? name : POLYOP_ACTIVATION_NONE];
}

/* A whole number in 96-bit two's complement, lowest word first; held to just beyond 64 bits. */
static void spell_in_words(double whole, uint32_t words[3])
{
    double rest = fmax(fmin(whole, 0x1p65), -0x1p65);
    for (int i = 0; i < 3; i++) {
        double above = floor(rest * 0x1p-32);
        words[i] = (uint32_t)(rest - above * 0x1p32);
        rest = above;
    }
}

/* The bits of value in an integer type: rounded toward zero, and held to the type's range. */
static void spell_in_type(double value, DataType dtype, uint32_t words[2])
{
    uint64_t bits = dtype_bits(dtype, value);
    words[0] = (uint32_t)bits;
    words[1] = (uint32_t)(bits >> 32);
}

static void select_by_integer(Call *call, Activation activation, Span result, Span grad, Span x)
{
    ActivationKind kind = activation.kind;
    bool backward = span_present(grad);
    SelectByIntegerArgs args = {.x = x,
                                .source = backward ? grad : x,
                                .result = result,
                                .needs_both = kind == ACTIVATION_HARD_SHRINK};
    double at_least = kind == ACTIVATION_CLIP          ? activation.b
                      : kind == ACTIVATION_HARD_SHRINK ? -activation.a
                                                       : INFINITY;
    spell_in_words(kind == ACTIVATION_RELU ? 0 : floor(activation.a), args.at_most);
    spell_in_words(ceil(at_least), args.at_least);
    if (kind == ACTIVATION_CLIP && !backward) {
        spell_in_type(activation.a, x.dtype, args.low_filler);
        spell_in_type(activation.b, x.dtype, args.high_filler);
    }
    launch_select_by_integer(call, TYPE_FLOAT32, work_items(span_count(result)), &args);
}

/* Forward if grad is absent. */
static void run(Call *call, Activation activation, Span result, Span grad, Span x)
{
    if (!call_ok(call) || !span_present(result))
        return;
    if (dtype_in(x.dtype, TYPES_INTEGER) && only_selects(activation.kind)) {
        select_by_integer(call, activation, result, grad, x);
        return;
    }
    ScratchMark mark = call_mark_scratch(call);
    x = span_as_type(call, x, result.dtype);
    grad = span_as_type(call, grad, result.dtype);
    int64_t count = span_count(result);
    launch_activation(call, result.dtype, work_long_vectors(call, result.dtype, count),
                      &(ActivationArgs){.SMOOTH = activation.kind >= ACTIVATION_SIGMOID,
                                        .BACKWARD = span_present(grad),
                                        .x = x,
                                        .grad = grad,
                                        .result = result,
                                        .count = count,
                                        .kind = activation.kind,
                                        .a = activation.a,
                                        .b = activation.b,
                                        .c = activation.c});
    call_rewind_scratch(call, mark);
}

void activation_run(Call *call, Activation activation, Span y, Span x)
{
    run(call, activation, y, (Span){0}, x);
}

void activation_run_backward(Call *call, Activation activation, Span grad_in, Span grad_out, Span x)
{
    run(call, activation, grad_in, grad_out, x);
}

void activation_run_on_views(Call *call, Activation activation, Operand y, Operand grad, Operand x)
{
    if (!y.is_placed && !grad.is_placed && !x.is_placed) {
        run(call, activation, y.span, grad.span, x.span);
        return;
    }
    DataType real = dtype_real(x.span.dtype);
    WalkPlan plan = walk_plan_map(call, real, &y, &x, &grad);
    launch_activation_of_views(
        call, real, plan.work,
        &(ActivationOfViewsArgs){
            WALK_ARGUMENTS(plan), .SMOOTH = activation.kind >= ACTIVATION_SIGMOID,
            .BACKWARD = grad.shape != NULL, .x = x.span, .grad = {grad.span.range, x.span.dtype},
            .result = y.span, .kind = activation.kind, .a = activation.a, .b = activation.b,
            .c = activation.c});
}
