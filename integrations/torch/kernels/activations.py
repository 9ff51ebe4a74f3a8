"""Activations and their gradients, and softmax."""

import math
from collections.abc import Callable

import polyop

import torch
from torch import Tensor

from .. import errors
from ..dispatch import kernel
from ..pointwise import define_all, formula, pointwise
from ..storage import view, wrap_as
from ..terms import Term, binary, where
from .arithmetic import clamp, log1p
from .axes import axis_of

GELU_SCALE, GELU_CUBE = math.sqrt(2 / math.pi), 0.044715


def sigmoid(x: Term) -> Term:
    return x.activation("sigmoid")


def log_sigmoid(x: Term) -> Term:
    return binary("min", x, 0) - log1p((-abs(x)).exp())


def gelu_gate(x: Term) -> Term:
    """(1 + tanh) / 2, without its cancellation."""
    return sigmoid(2 * GELU_SCALE * (x + GELU_CUBE * x.power(3)))


@pointwise("gelu")
def gelu(x: Term, approximate: str = "none") -> Term:
    return x * gelu_gate(x) if approximate == "tanh" else x.activation("gelu")


@pointwise("gelu_backward")
def gelu_backward(grad: Term, x: Term, approximate: str = "none") -> Term:
    if approximate == "tanh":
        gate = gelu_gate(x)
        slope = 2 * GELU_SCALE + 6 * GELU_SCALE * GELU_CUBE * x * x
        return grad * (gate + x * (gate * (1 - gate)) * slope)
    density = (x * x * -0.5).exp() * (1 / math.sqrt(2 * math.pi))
    return grad * (0.5 + 0.5 * (x * math.sqrt(0.5)).erf() + x * density)


@pointwise("silu_backward")
def silu_backward(grad: Term, x: Term) -> Term:
    gate = sigmoid(x)
    return grad * gate * (1 + x * (1 - gate))


@pointwise("elu", static=["alpha", "scale", "input_scale"])
def elu(x: Term, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Term:
    below = (
        (x * input_scale).activation("elu", 1.0)
        if input_scale >= 0
        else (x * input_scale).exp() - 1
    )
    return where(x > 0, x * scale, below * (alpha * scale))


@pointwise("elu_backward")
def elu_backward(
    grad: Term, alpha: Term, scale: Term, input_scale: Term, is_result: bool, x: Term
) -> Term:
    slope = x + alpha * scale if is_result else alpha * scale * (x * input_scale).exp()
    return grad * where(x <= 0, input_scale * slope, scale)


@pointwise("softplus")
def softplus(x: Term, beta: Term | float = 1, threshold: Term | float = 20) -> Term:
    return where(x * beta > threshold, x, log1p((x * beta).exp()) / beta)


def within(x: Term, low: Term | float, high: Term | float) -> Term:
    return (x > low) & (x < high)


define_all(
    {
        "relu": lambda x: x.activation("relu") if x.is_floating else binary("max", x, 0),
        "sigmoid": sigmoid,
        "tanh": lambda x: x.activation("tanh"),
        "silu": lambda x: x.activation("swish"),
        "hardswish": lambda x: x.activation("hard_swish"),
        "hardsigmoid": lambda x: clamp(x + 3, x.like(0), x.like(6)) / 6,
        "hardtanh": lambda x, low=-1, high=1: clamp(x, x.like(low), x.like(high)),
        "leaky_relu": lambda x, slope=0.01: where(x > 0, x, x * slope),
        "threshold": lambda x, threshold, value: where(x <= threshold, value, x),
        "mish": lambda x: x * softplus(x).activation("tanh"),
        "_prelu_kernel": lambda x, slope: where(x > 0, x, x * slope),
        "threshold_backward": lambda grad, x, threshold: where(x <= threshold, 0, grad),
        "sigmoid_backward": lambda grad, y: grad * (1 - y) * y,
        "tanh_backward": lambda grad, y: grad * (1 - y * y),
        "hardswish_backward": lambda grad, x: where(
            x <= -3, 0, where(x < 3, grad * (x / 3 + 0.5), grad)
        ),
        "hardsigmoid_backward": lambda grad, x: where(within(x, -3, 3), grad * (1 / 6), 0),
        "hardtanh_backward": lambda grad, x, low, high: where((x <= low) | (x >= high), 0, grad),
        "leaky_relu_backward": lambda grad, x, slope, _: where(x > 0, grad, grad * slope),
        "softplus_backward": lambda grad, x, beta, threshold: where(
            x * beta > threshold, grad, grad * sigmoid(x * beta)
        ),
        "softshrink_backward hardshrink_backward": lambda grad, x, bound: where(
            abs(x) <= bound, 0, grad
        ),
        "native_dropout_backward": lambda grad, mask, scale: grad * mask.to(grad.dtype) * scale,
    }
)

log_sigmoid_of = formula(log_sigmoid)
log_sigmoid_gradient = formula(lambda grad, x: grad * sigmoid(-x))
kernel("log_sigmoid_forward")(lambda x: (log_sigmoid_of(x.contiguous()), x.new_empty(0)))
kernel("log_sigmoid_backward")(lambda grad, x, _: log_sigmoid_gradient(grad, x))


def along(function: Callable[..., polyop.Tensor], dim: int, *tensors: Tensor) -> Tensor:
    first = tensors[0]
    if not first.is_floating_point():
        raise errors.needs_floating("softmax", first.dtype)
    lines = (view(it if it.ndim else it[None]) for it in tensors)
    return wrap_as(function(*lines, axis_of(dim, first.ndim)), first, first.shape)


def define_softmax(
    name: str, forward: Callable[..., polyop.Tensor], backward: Callable[..., polyop.Tensor]
) -> None:
    @kernel(name)
    def run(x: Tensor, dim: int, half_to_float: bool) -> Tensor:
        return along(forward, dim, x.float() if half_to_float else x)

    @kernel(f"{name}_backward_data")
    def run_backward(grad: Tensor, y: Tensor, dim: int, input_dtype: torch.dtype) -> Tensor:
        return along(backward, dim, grad.to(y.dtype), y).to(input_dtype)


define_softmax("_softmax", polyop.softmax_forward, polyop.softmax_backward)
define_softmax("_log_softmax", polyop.log_softmax_forward, polyop.log_softmax_backward)
