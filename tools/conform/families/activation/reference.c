#include "reference.h"

/* A function at one point, with the sizes that its rounding errors scale with where those exceed
 * the result's: terms that cancel, or a rounded argument times the sensitivity to it. */
typedef struct {
    double value, slope;
    double value_size, slope_size;
} Point;

static const long double pi = 3.14159265358979323846264L;

static Point plain(double value, double slope)
{
    return (Point){value, slope, 0, 0};
}

static double clip(double x, double low, double high)
{
    return x < low ? low : x > high ? high : x;
}

static double sigmoid(double x)
{
    return x < -700 ? exp(x) : 1 / (1 + exp(-x));
}

static double log_of_one_plus_exp(double x)
{
    return x > 700 ? x : log1p(exp(x));
}

/* x sigmoid(u), given u and du/dx. */
static Point gated(double x, double u, double rate)
{
    double gate = sigmoid(u), bend = x * (gate * sigmoid(-u)) * rate;
    double sensitivity = 1 + fmin(fabs(u), 1e3) * sigmoid(-u);
    return (Point){x * gate, gate + bend, fabs(x * gate) * sensitivity,
                   (gate + fabs(bend)) * sensitivity};
}

/* In long double, as the tail magnifies the rounding of its argument. */
static Point gelu(double x)
{
    double below = (double)(erfcl(-x / sqrtl(2)) / 2);
    double density = (double)(expl(-(long double)x * x / 2) / sqrtl(2 * pi));
    return (Point){x * below, below + x * density, 0, below + fabs(x * density)};
}

/* (1 + tanh(v)) / 2 is sigmoid(2 v), which does not cancel. */
static Point approximate_gelu(double x)
{
    double scale = (double)(2 * sqrtl(2 / pi)), held = clip(x, -1e50, 1e50);
    return gated(x, scale * (held + 0.044715 * pow(held, 3)),
                 scale * (1 + 3 * 0.044715 * held * held));
}

static Point softplus(double x, double beta, double threshold)
{
    if (beta * x > threshold)
        return plain(x, 1);
    double value = log_of_one_plus_exp(beta * x) / beta, slope = sigmoid(beta * x);
    double sensitivity = 1 + fmin(fabs(beta * x), 1e3) * sigmoid(-beta * x);
    return (Point){value, slope, fabs(value) * sensitivity, slope * sensitivity};
}

static Point hard_sigmoid(double x, double slope, double offset)
{
    double line = slope * x + offset;
    return (Point){clip(line, 0, 1), line > 0 && line < 1 ? slope : 0, 1 + fabs(offset), 0};
}

static Point hard_swish(double x, double threshold, double scale, double offset)
{
    double gate = clip(x + offset, 0, threshold) / scale;
    bool flat = x + offset <= 0 || x + offset >= threshold;
    return plain(x * gate, flat ? gate : (2 * x + offset) / scale);
}

static Point elu(double x, double scale, double alpha)
{
    return x > 0 ? plain(scale * x, scale)
                 : plain(scale * alpha * expm1(x), scale * alpha * exp(x));
}

static Point evaluate(Formula f, double x)
{
    switch (f.name) {
    case SIGMOID: return plain(sigmoid(x), sigmoid(x) * sigmoid(-x));
    case LOG_SIGMOID: return plain(-log_of_one_plus_exp(-x), sigmoid(-x));
    case HARD_SIGMOID: return hard_sigmoid(x, f.p, f.q);
    case RELU: return x <= 0 ? plain(0, 0) : plain(x, 1);
    case THRESHOLDED_RELU: return x <= f.p ? plain(0, 0) : plain(x, 1);
    case ELU: return elu(x, 1, f.p);
    case LEAKY_RELU: return x > 0 ? plain(x, 1) : plain(f.p * x, f.p);
    case SELU: return elu(x, f.p, f.q);
    case BRELU:
    case HARD_TANH: return plain(clip(x, f.p, f.q), x <= f.p || x >= f.q ? 0 : 1);
    case GELU: return f.p != 0 ? approximate_gelu(x) : gelu(x);
    case SOFTPLUS: return softplus(x, f.p, f.q);
    case SOFTSIGN: return plain(x / (1 + fabs(x)), pow(1 + fabs(x), -2));
    case SWISH: return gated(x, f.p * x, f.p);
    case HARD_SWISH: return hard_swish(x, f.p, f.q, f.r);
    case ERF: return plain(erf(x), (double)(2 / sqrtl(pi) * expl(-(long double)x * x)));
    case HARD_SHRINK: return fabs(x) <= f.p ? plain(0, 0) : plain(x, 1);
    case TANH_SHRINK: return (Point){x - tanh(x), pow(tanh(x), 2), fabs(x), 0};
    default: return plain(tanh(x), pow(cosh(x), -2));
    }
}

static bool only_selects(ActivationName name)
{
    return name == RELU || name == THRESHOLDED_RELU || name == BRELU || name == HARD_TANH ||
           name == HARD_SHRINK;
}

static Array *result_for(Formula f, const Array *operand)
{
    Array *result = array_result(operand, operand->shape);
    result->exact = only_selects(f.name);
    if (!result->exact && !dtype_is_floating(result->dtype))
        result->dtype = TYPE_FLOAT32;
    /* Both APIs allow a division 5 roundings, and OpenCL an exponential 6. */
    result->roundings = 12;
    return result;
}

Array *reference_activation(Formula f, const Array *x)
{
    Array *y = result_for(f, x);
    for (int64_t i = 0; i < x->count; i++) {
        Point point = evaluate(f, x->values[i]);
        y->values[i] = dtype_is_floating(y->dtype) ? point.value : trunc(point.value);
        y->magnitudes[i] = point.value_size;
    }
    return y;
}

Array *reference_activation_backward(Formula f, const Array *grad_out, const Array *x)
{
    bool has_flat_pieces = only_selects(f.name) || f.name == HARD_SIGMOID || f.name == HARD_SWISH;
    Array *grad_in = result_for(f, grad_out);
    for (int64_t i = 0; i < x->count; i++) {
        Point point = evaluate(f, x->values[i]);
        if (point.slope != 0 || !has_flat_pieces)
            grad_in->values[i] = grad_out->values[i] * point.slope;
        grad_in->magnitudes[i] = fabs(grad_out->values[i]) * point.slope_size;
    }
    return grad_in;
}

Array *reference_fused_activation(Array *sums, PolyopActivation name, float alpha, float beta)
{
    const Formula formulas[] = {
        [POLYOP_ACTIVATION_RELU] = {.name = RELU},
        [POLYOP_ACTIVATION_LEAKY_RELU] = {.name = LEAKY_RELU, .p = alpha},
        [POLYOP_ACTIVATION_CLIP] = {.name = BRELU, .p = alpha, .q = beta},
        [POLYOP_ACTIVATION_HARD_SIGMOID] = {.name = HARD_SIGMOID, .p = alpha, .q = beta},
        [POLYOP_ACTIVATION_HARD_SWISH] = {HARD_SWISH, 6, 6, 3},
        [POLYOP_ACTIVATION_SIGMOID] = {.name = SIGMOID},
        [POLYOP_ACTIVATION_TANH] = {.name = TANH},
        [POLYOP_ACTIVATION_ELU] = {.name = ELU, .p = alpha},
        [POLYOP_ACTIVATION_GELU] = {.name = GELU},
        [POLYOP_ACTIVATION_SWISH] = {.name = SWISH, .p = 1},
    };
    if (name == POLYOP_ACTIVATION_NONE)
        return sums;
    /* The sum's error passes through a slope of 1.5 at the most. */
    Array *result = reference_activation(formulas[name], sums);
    for (int64_t i = 0; i < result->count; i++)
        result->magnitudes[i] += 1.5 * sums->magnitudes[i];
    result->terms = sums->terms;
    result->exact = false;
    return result;
}
