/* Pixel shuffle and its inverse, as permutations of six axes. */
#include "core/exec/checks.h"
#include "core/exec/move.h"

#include <math.h>
#include <polyop/vision.h>

enum {
    SPLIT_AXES = 6
};

/* The tensor with more channels, [batch..., C r r, H, W], and the one with more pixels. */
typedef struct {
    int channel, height, width; /* the axes */
    int64_t factor;
    Shape packed, spread;
} Shuffle;

static bool plan_shuffle(Call *call, const char *name, Tensor x, float factor, bool is_spread,
                         Shuffle *plan)
{
    if (!call_input(call, name, x, TYPES_FLOATING) ||
        !check_rank(call, STATUS_INVALID_ARGUMENT, name, x, 3, POLYOP_MAX_DIMS))
        return false;
    if (!(factor >= 1 && factor <= 32768) || factor != floorf(factor))
        return call_fail(call, STATUS_INVALID_ARGUMENT,
                         "upscale_factor is %g; it must be a whole number from 1 to 32768",
                         (double)factor);
    int first = x->shape.ndim - 3, last = x->shape.layout == LAYOUT_CHANNELS_LAST;
    int64_t r = (int64_t)factor;
    *plan = (Shuffle){first + 2 * last, first + 1 - last, first + 2 - last, r, x->shape, x->shape};
    const int64_t *dims = x->shape.dims;
    if (is_spread ? dims[plan->height] % r || dims[plan->width] % r : dims[plan->channel] % (r * r))
        return call_fail(call, STATUS_INVALID_ARGUMENT, "%s is %s and upscale_factor %g; %s", name,
                         shape_text(&x->shape).text, (double)factor,
                         is_spread ? "it must divide the height and width"
                                   : "its square must divide the number of channels");
    if (is_spread) {
        plan->packed.dims[plan->channel] *= r * r;
        plan->packed.dims[plan->height] /= r;
        plan->packed.dims[plan->width] /= r;
    } else {
        plan->spread.dims[plan->channel] /= r * r;
        plan->spread.dims[plan->height] *= r;
        plan->spread.dims[plan->width] *= r;
    }
    return true;
}

static void shuffle(Call *call, const Shuffle *plan, bool backward, Span target, Span source)
{
    /* [N,C,r,r,H,W] becomes [N,C,H,r,W,r], and [N,H,W,C,r,r] becomes [N,H,r,W,r,C]. */
    static const int order[SPLIT_AXES] = {0, 1, 4, 2, 5, 3};
    int64_t n = shape_product(&plan->packed, 0, plan->packed.ndim - 3), r = plan->factor;
    int64_t c = plan->spread.dims[plan->channel];
    int64_t h = plan->packed.dims[plan->height], w = plan->packed.dims[plan->width];
    Shape packed = plan->packed.layout == LAYOUT_CHANNELS_LAST
                       ? (Shape){.ndim = SPLIT_AXES, .dims = {n, h, w, c, r, r}}
                       : (Shape){.ndim = SPLIT_AXES, .dims = {n, c, r, r, h, w}};
    Shape spread = packed;
    int inverse[SPLIT_AXES];
    for (int i = 0; i < SPLIT_AXES; i++) {
        spread.dims[i] = packed.dims[order[i]];
        inverse[order[i]] = i;
    }
    move_permuted(call, target, source, backward ? &spread : &packed, backward ? inverse : order);
}

Status op_pixel_shuffle(Tensor input, float upscale_factor, Tensor *output)
{
    Call call = call_begin(__func__);
    Shuffle plan = {0};
    if (!plan_shuffle(&call, "input", input, upscale_factor, false, &plan))
        return call_end(&call);
    Span result = call_output(&call, "output", output, input->dtype, plan.spread);
    if (span_present(result))
        shuffle(&call, &plan, false, result, span_of(input));
    return call_end(&call);
}

Status polyop_pixel_shuffle_backward(Tensor grad_out, float upscale_factor, Tensor *grad_in)
{
    Call call = call_begin(__func__);
    Shuffle plan = {0};
    if (!plan_shuffle(&call, "grad_out", grad_out, upscale_factor, true, &plan))
        return call_end(&call);
    Span result = call_output(&call, "grad_in", grad_in, grad_out->dtype, plan.packed);
    if (span_present(result))
        shuffle(&call, &plan, true, result, span_of(grad_out));
    return call_end(&call);
}
