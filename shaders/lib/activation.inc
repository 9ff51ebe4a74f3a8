/* The activations' formulas and derivatives, for any kernel. `kind` may be a constant, or a run-time
 * value that all invocations share. a, b and c are its coefficients:
 *
 *   THRESHOLDED_RELU   x <= a ? 0 : x             ELU        a (x > 0 ? x : b (e^x - 1))
 *   CLIP               clip(x, a, b)              SOFTPLUS   a x > b ? x : ln(1 + e^(a x)) / a
 *   HARD_SHRINK        |x| <= a ? 0 : x           SWISH      x sigmoid(a x)
 *   HARD_SIGMOID       clip(a x + b, 0, 1)
 *   HARD_SWISH         x clip(x + c, 0, a) / b
 *   LEAKY_RELU         x > 0 ? x : a x
 *
 * The kinds before SIGMOID are piecewise polynomials. A kernel with a run-time kind that is known to
 * be among them compiles much faster if it calls the piecewise_ functions. */
@include lib/special.inc
@enum ActivationKind ACTIVATION_IDENTITY ACTIVATION_RELU ACTIVATION_THRESHOLDED_RELU ACTIVATION_CLIP
@enum ActivationKind ACTIVATION_HARD_SHRINK ACTIVATION_HARD_SIGMOID ACTIVATION_HARD_SWISH
@enum ActivationKind ACTIVATION_LEAKY_RELU
@enum ActivationKind ACTIVATION_SIGMOID ACTIVATION_TANH ACTIVATION_LOG_SIGMOID ACTIVATION_ELU
@enum ActivationKind ACTIVATION_GELU ACTIVATION_GELU_TANH ACTIVATION_SOFTPLUS ACTIVATION_SOFTSIGN
@enum ActivationKind ACTIVATION_SWISH ACTIVATION_ERF ACTIVATION_TANH_SHRINK

realv clip_keeping_nan(realv x, real low, real high)
{
    return min_keeping_nan(max_keeping_nan(x, splat(low)), splat(high));
}

realv piecewise_activation(uint kind, realv x, real a, real b, real c)
{
    realv y = x;
    if (kind == ACTIVATION_RELU)
        y = max_keeping_nan(x, splat(0.0));
    else if (kind == ACTIVATION_THRESHOLDED_RELU)
        y = where(is_at_most(x, a), 0.0, x);
    else if (kind == ACTIVATION_CLIP)
        y = clip_keeping_nan(x, a, b);
    else if (kind == ACTIVATION_HARD_SHRINK)
        y = where(is_at_most(fabs(x), a), 0.0, x);
    else if (kind == ACTIVATION_HARD_SIGMOID)
        y = clip_keeping_nan(a * x + b, 0.0, 1.0);
    else if (kind == ACTIVATION_HARD_SWISH)
        y = x * (clip_keeping_nan(x + c, 0.0, a) / b);
    else if (kind == ACTIVATION_LEAKY_RELU)
        y = where(is_less(0.0, x), x, a * x);
    return y;
}

realv piecewise_slope(uint kind, realv x, real a, real b, real c)
{
    realv slope = splat(1.0);
    if (kind == ACTIVATION_RELU)
        slope = where(is_at_most(x, 0.0), 0.0, 1.0);
    else if (kind == ACTIVATION_THRESHOLDED_RELU)
        slope = where(is_at_most(x, a), 0.0, 1.0);
    else if (kind == ACTIVATION_CLIP)
        slope = where(either(is_at_most(x, a), is_at_most(b, x)), 0.0, 1.0);
    else if (kind == ACTIVATION_HARD_SHRINK)
        slope = where(is_at_most(fabs(x), a), 0.0, 1.0);
    else if (kind == ACTIVATION_HARD_SIGMOID) {
        /* Unfused, so that every device finds the same bounds: 0.2 * -2.5 + 0.5 is 0. */
        PRECISE realv scaled = a * x;
        slope = where(both(is_less(-b, scaled), is_less(scaled, 1.0 - b)), a, 0.0);
    } else if (kind == ACTIVATION_HARD_SWISH)
        slope = where(is_at_most(x, -c), 0.0, where(is_at_most(a - c, x), a, 2.0 * x + c) / b);
    else if (kind == ACTIVATION_LEAKY_RELU)
        slope = where(is_less(0.0, x), 1.0, a);
    return slope;
}

/* As in PyTorch, a flat piece stops even an infinite or NaN gradient. */
realv piecewise_gradient(uint kind, realv grad, realv x, real a, real b, real c)
{
    realv slope = piecewise_slope(kind, x, a, b, c), product = grad * slope;
    return kind == ACTIVATION_LEAKY_RELU ? product : where(is_equal(slope, 0.0), 0.0, product);
}

realv gelu(realv x)
{
    return x * normal_distribution(x, splat(0.0));
}

/* GELU's approximation is x sigmoid(x (LINEAR + CUBIC x^2)). The square is held where the sigmoid
 * has long been flat, so that it cannot overflow. */
#define GELU_LINEAR 1.59576912160573071176
#define GELU_CUBIC (0.044715 * GELU_LINEAR)
#define gelu_square(x) min_keeping_nan((x) * (x), splat(1e4))

realv smooth_activation(uint kind, realv x, real a, real b)
{
    realv y;
    if (kind == ACTIVATION_SIGMOID)
        y = logistic(x);
    else if (kind == ACTIVATION_TANH)
        y = hyperbolic_tangent(x);
    else if (kind == ACTIVATION_LOG_SIGMOID)
        y = -soft_ramp(-x);
    else if (kind == ACTIVATION_ELU)
        y = a * where(is_less(0.0, x), x, b * less_one(x, exp_of_negative(x)));
    else if (kind == ACTIVATION_GELU)
        y = gelu(x);
    else if (kind == ACTIVATION_GELU_TANH)
        y = x * logistic(x * (GELU_LINEAR + GELU_CUBIC * gelu_square(x)));
    else if (kind == ACTIVATION_SOFTPLUS)
        y = where(is_less(b, a * x), x, soft_ramp(a * x) / a);
    else if (kind == ACTIVATION_SOFTSIGN) {
        /* GLSL need not divide by more than 2^126, but a quarter of a small x may be flushed. */
        realv unit = where(is_less(1.0, fabs(x)), 0.25, 1.0);
        y = unit * x / (unit + unit * fabs(x));
    } else if (kind == ACTIVATION_SWISH)
        y = x * logistic(a * x);
    else if (kind == ACTIVATION_ERF)
        y = error_function(x);
    else
        y = x - hyperbolic_tangent(x);
    return y;
}

/* A slope that falls like e^z may be denormal, and so flushed, where its product with the gradient
 * is not. Far out it is taken at z + LIFT, and the product is scaled back. */
#define LIFT 48.0
#define UNLIFT 1.42516408274093510628e-21
#define lift_for(z) where(is_less(z, REAL_TYPE == FLOAT64 ? -96.0 : -72.0), LIFT, 0.0)

realv smooth_gradient(uint kind, realv grad, realv x, real a, real b)
{
    realv slope, lift = splat(0.0);
    if (kind == ACTIVATION_SIGMOID || kind == ACTIVATION_TANH) {
        real steepness = kind == ACTIVATION_TANH ? 2.0 : 1.0;
        realv z = -steepness * fabs(x);
        lift = lift_for(z);
        slope = steepness * steepness * logistic_slope(z + lift);
    } else if (kind == ACTIVATION_LOG_SIGMOID) {
        lift = lift_for(-x);
        slope = logistic(lift - x);
    } else if (kind == ACTIVATION_ELU) {
        lift = lift_for(x);
        slope = a * where(is_less(0.0, x), 1.0, b * exp_of_negative(x + lift));
    } else if (kind == ACTIVATION_GELU) {
        lift = lift_for(0.5 * x * fabs(x));
        slope = normal_distribution(x, lift) + x * normal_density(x, lift);
    } else if (kind == ACTIVATION_GELU_TANH) {
        realv square = gelu_square(x), inner = x * (GELU_LINEAR + GELU_CUBIC * square);
        lift = lift_for(inner);
        PRECISE realv damped = x * logistic_slope(inner + lift);
        slope = logistic(inner + lift) + damped * (GELU_LINEAR + 3.0 * GELU_CUBIC * square);
    } else if (kind == ACTIVATION_SOFTPLUS) {
        maskv is_linear = is_less(b, a * x);
        lift = where(is_linear, 0.0, lift_for(a * x));
        slope = where(is_linear, 1.0, logistic(a * x + lift));
    } else if (kind == ACTIVATION_SOFTSIGN) {
        slope = 1.0 / (1.0 + fabs(x));
        PRECISE realv once = grad * slope;
        grad = once;
    } else if (kind == ACTIVATION_SWISH) {
        lift = lift_for(a * x);
        PRECISE realv damped = x * logistic_slope(a * x + lift);
        slope = logistic(a * x + lift) + a * damped;
    } else if (kind == ACTIVATION_ERF) {
        lift = lift_for(-x * x);
        slope = 1.12837916709551257390 * gaussian(x, 1.0, lift);
    } else {
        realv tangent = hyperbolic_tangent(x);
        slope = tangent * tangent;
    }
    PRECISE realv product = (grad * slope) * where(is_equal(lift, 0.0), 1.0, UNLIFT);
    return product;
}

realv activate(uint kind, realv x, real a, real b, real c)
{
    return kind < ACTIVATION_SIGMOID ? piecewise_activation(kind, x, a, b, c) : smooth_activation(kind, x, a, b);
}
