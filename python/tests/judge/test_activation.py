import math

import pytest
import torch
from torch.nn import functional as fn

from .case import judged, sum_size

# PyTorch's function, and each setting's values with the standard's default first. The formulas are
# for settings that PyTorch fixes; like polyop's clips, hardtanh has no gradient at its bounds.
ACTIVATIONS = {
    "sigmoid": (torch.sigmoid, {}),
    "log_sigmoid": (fn.logsigmoid, {}),
    "hard_sigmoid": (
        lambda x, slope, offset: fn.hardtanh(slope * x + offset, 0, 1),
        {"slope": (0.2, 0.25, 2), "offset": (0.5, 0, -1)},
    ),
    "relu": (fn.relu, {}),
    "thresholded_relu": (
        lambda x, threshold: fn.threshold(x, threshold, 0),
        {"threshold": (1, 0, -1.5)},
    ),
    "elu": (fn.elu, {"alpha": (1, 0.5, -2)}),
    "leaky_relu": (lambda x, alpha: fn.leaky_relu(x, alpha), {"alpha": (0.01, 3, -0.5)}),
    "selu": (
        lambda x, scale, alpha: scale * fn.elu(x, alpha),
        {"scale": (1.05070098, 0.5), "alpha": (1.67326324, 0.25)},
    ),
    "brelu": (
        lambda x, low, high: fn.hardtanh(x, low, high),
        {"low": (0, -1.5), "high": (24, 0.5)},
    ),
    "gelu": (
        lambda x, approximate: fn.gelu(x, approximate="tanh" if approximate else "none"),
        {"approximate": (False, True)},
    ),
    "softplus": (fn.softplus, {"beta": (1, 0.5, 4, -2), "threshold": (20, 2, 0)}),
    "softsign": (fn.softsign, {}),
    "swish": (lambda x, beta: fn.silu(beta * x) / beta, {"beta": (1, 0.5, -2)}),
    "hard_swish": (
        lambda x, threshold, scale, offset: x * fn.hardtanh(x + offset, 0, threshold) / scale,
        {"threshold": (6, 2), "scale": (6, -2), "offset": (3, 0.5)},
    ),
    "erf": (torch.erf, {}),
    "hard_shrink": (lambda x, threshold: fn.hardshrink(x, threshold), {"threshold": (0.5, 0, 2)}),
    "tanh_shrink": (fn.tanhshrink, {}),
    "hard_tanh": (
        lambda x, min, max: fn.hardtanh(x, min, max),
        {"min": (-1, -2.5), "max": (1, -0.5)},
    ),
    "tanh": (torch.tanh, {}),
}


@judged
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(case, name):
    reference, options = ACTIVATIONS[name]
    settings, passed = case.settings(**options)
    case.either_layout()
    x = case.tied(case.shape(), case.choice(2, 0.1, 30))
    y = reference(x, **settings)
    case.expect(case.ops[f"{name}_forward"](x, **passed), y)
    case.expect(case.ops[f"{name}_backward"](case.backward(y), input=x, **passed), x.grad)

    x = case.extreme([20])
    case.expect(case.ops[f"{name}_forward"](x, **passed), reference(x, **settings))

    # At NaN, PyTorch's scalar and vector loops give different gradients, so it cannot judge those.
    # At an infinity, softsign's gradient is its limit where PyTorch's is NaN.
    x = case.operand([math.inf, -math.inf])
    grad_out = case.backward(reference(x, **settings))
    want = torch.zeros(2) if name == "softsign" else x.grad
    case.expect(case.ops[f"{name}_backward"](grad_out, input=x, **passed), want)


def prelu_operands(case):
    case.either_layout()
    x = case.tied(case.shape())
    channels = x.shape[1] if x.ndim > 1 else 1
    return x, case.normal([case.choice(max(channels, 1), 1)])


@judged
def test_prelu(case):
    x, slopes = prelu_operands(case)
    alphas = slopes.tolist()
    if case.flag():
        slopes, alphas = case.operand([0.25]), None
    y = fn.prelu(x, slopes)
    case.expect(case.ops.prelu_forward(x, alphas), y)
    case.expect(case.ops.prelu_backward(case.backward(y), x, alphas), x.grad)


@judged
def test_prelu_with_learnt_slopes(case):
    x, slopes = prelu_operands(case)
    y = fn.prelu(x, slopes)
    case.expect(case.ops.prelu_forward_explicit(x, slopes), y)
    grad_slopes, grad_in = case.ops.prelu_backward_explicit(case.backward(y), x, slopes)
    case.expect(grad_slopes, slopes.grad, sum_size(x.numel() / len(slopes)))
    case.expect(grad_in, x.grad)


@judged
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(case, name):
    x = case.normal(case.shape(1), case.choice(1, 10))
    axis = case.axis(x.ndim)
    reference, forward = getattr(fn, name), case.ops[f"{name}_forward"]
    y = reference(x, axis)
    output = forward(x, axis)
    # An exponent's rounding is a share of the probability that grows with its logarithm.
    case.expect(output, y, y * (1 - y.log()) + 1e-30 if name == "softmax" else 1)
    # log_softmax's gradient sums grad_out along the axis.
    size = sum_size(x.shape[axis]) if name == "log_softmax" else 1
    case.expect(case.ops[f"{name}_backward"](case.backward(y), output, axis), x.grad, size)

    masked = x.masked_fill(case.labels(x.shape, 3) == 0, -math.inf)
    for x in masked, case.extreme([9, 3]):
        case.expect(forward(x), reference(x, -1))
