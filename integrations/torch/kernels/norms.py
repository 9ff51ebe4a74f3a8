"""Normalisation. polyop's gradients work the statistics out again, and take none that was saved."""

from collections.abc import Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import composite, decomposition_of, instead_of_composite, kernel
from ..fused import Fused
from ..pointwise import formula, widened
from ..storage import MAX_DIMS, Images, optional_view, optional_wrap, view, wrap, wrap_as

Triple = tuple[Tensor, Tensor, Tensor]
GRADIENTS = ("grad_in", "grad_scale", "grad_bias")
STATISTICS = ("running_mean", "running_var")

inverse_deviation = formula(
    lambda variance, factor, epsilon: (variance * factor + epsilon).unary("rsqrt")
)
moved = formula(lambda running, new, momentum: running * (1 - momentum) + new * momentum)


def skipped(wanted: Sequence[bool]) -> list[str]:
    return [name for name, is_wanted in zip(GRADIENTS, wanted, strict=False) if not is_wanted]


def parameter(tensor: Tensor | None, x: Tensor) -> polyop.Tensor | None:
    """Beside a 16-bit input it may be float32."""
    if tensor is not None and tensor.dtype not in (x.dtype, torch.float32):
        raise RuntimeError(f"expected a parameter of {x.dtype}, but found {tensor.dtype}")
    return optional_view(tensor)


@kernel("native_batch_norm", "_native_batch_norm_legit")
def batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    is_training: bool,
    momentum: float,
    epsilon: float,
) -> Triple:
    images = Images(x)
    operands = images.view(x), images.channel_axis, parameter(weight, x), parameter(bias, x)
    if not is_training:
        given = optional_view(running_mean), optional_view(running_var)
        y = polyop.batch_norm_forward(
            *operands, *given, epsilon, is_train=False, skip=STATISTICS
        ).output
        return images.wrap(y), x.new_empty(0), x.new_empty(0)
    y, *statistics = polyop.batch_norm_forward(*operands, None, None, epsilon, 1.0, is_train=True)
    mean, unbiased = (wrap(it, x) for it in statistics)
    count = max(x.numel() // max(x.shape[1], 1), 1)
    for running, new in ((running_mean, mean), (running_var, unbiased)):
        if running is not None and x.numel() > 0:
            moved(running, new, momentum, out=running)
    return images.wrap(y), mean, inverse_deviation(unbiased, (count - 1) / count, epsilon)


@kernel("_native_batch_norm_legit.no_stats")
def batch_norm_alone(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, *settings: Any
) -> Triple:
    return batch_norm(x, weight, bias, None, None, *settings)


@kernel("native_batch_norm_backward")
def batch_norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    _mean: Tensor | None,
    _inverse_deviation: Tensor | None,
    is_training: bool,
    epsilon: float,
    wanted: Sequence[bool],
) -> Triple:
    images = Images(x)
    given = [None if is_training else optional_view(it) for it in (running_mean, running_var)]
    scale, bias, grad_x = polyop.batch_norm_backward_explicit(
        images.view(grad),
        images.view(x),
        images.channel_axis,
        optional_view(weight),
        given[0],
        given[1],
        epsilon,
        skip=skipped(wanted),
    )
    return images.wrap(grad_x), optional_wrap(scale, x), optional_wrap(bias, x)


def by_groups(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    groups: int,
    epsilon: float,
    skip: Sequence[str],
) -> tuple[Tensor, Any, Any]:
    images = Images(x)
    y, mean, variance = polyop.group_norm_forward(
        images.view(x),
        images.channel_axis,
        scale=parameter(weight, x),
        bias=parameter(bias, x),
        epsilon=epsilon,
        groups=groups,
        skip=skip,
    )
    return images.wrap(y), mean, variance


@kernel("native_group_norm")
def group_norm(x: Tensor, weight: Tensor | None, bias: Tensor | None, *settings: Any) -> Triple:
    *_, groups, epsilon = settings
    if epsilon < 0:
        return decomposition_of("native_group_norm")(x, weight, bias, *settings)  # type: ignore[no-any-return]
    y, *statistics = by_groups(x, weight, bias, groups, epsilon, ())
    mean, variance = (wrap_as(it, x, (len(x), groups)) for it in statistics)
    return y, mean, inverse_deviation(variance, 1, epsilon)


def first_axis(x: Tensor, shape: Sequence[int]) -> int:
    if not shape or x.shape[x.ndim - len(shape) :] != tuple(shape):
        raise RuntimeError(
            f"Given normalized_shape={list(shape)}, got input of size {list(x.shape)}"
        )
    return int(x.ndim) - len(shape)


@kernel("native_layer_norm")
def layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> Triple:
    if epsilon < 0:
        return decomposition_of("native_layer_norm")(x, shape, weight, bias, epsilon)  # type: ignore[no-any-return]
    axis = first_axis(x, shape)
    y, mean, variance = polyop.layer_norm_forward(
        view(x), parameter(weight, x), parameter(bias, x), epsilon, axis
    )
    kept = (*x.shape[:axis], *[1] * len(shape))
    return (
        wrap(y, x),
        wrap_as(mean, x, kept),
        inverse_deviation(wrap_as(variance, x, kept), 1, epsilon),
    )


# ATen's gradients of these are not told the epsilon, and its forward forms give statistics that
# nothing would read. So whole layers are operators of polyop's own.


def gradients(x: Tensor, grad_x: Tensor, *others: tuple[Tensor | None, Any]) -> list[Tensor]:
    return [
        grad_x,
        *(wrap_as(grad, x, it.shape).to(it.dtype) for it, grad in others if it is not None),
    ]


def layer_forward(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, axis: int, epsilon: float
) -> Tensor:
    operands = view(x), parameter(weight, x), parameter(bias, x)
    return wrap(polyop.layer_norm_forward(*operands, epsilon, axis, skip=STATISTICS).output, x)


def layer_backward(
    grad: Tensor, x: Tensor, weight: Tensor | None, bias: Tensor | None, axis: int, epsilon: float
) -> list[Tensor]:
    skip = skipped([True, weight is not None, bias is not None])
    scale, shift, grad_x = polyop.layer_norm_backward(
        view(grad),
        view(x),
        None,
        optional_view(weight),
        optional_view(bias),
        axis,
        epsilon,
        skip=skip,
    )
    return gradients(x, wrap(grad_x, x), (weight, scale), (bias, shift))


whole_layer_norm = Fused(
    "layer_norm(Tensor x, Tensor? weight, Tensor? bias, int axis, float epsilon)",
    layer_forward,
    layer_backward,
    lambda x, weight, bias, axis, epsilon: torch.native_layer_norm(
        x, x.shape[axis:], weight, bias, epsilon
    )[0],
)


def suits(x: Tensor, epsilon: float, shape: Sequence[int], *parameters: Tensor | None) -> bool:
    """PyTorch's own path says what is wrong with any others."""
    are_shaped = all(it is None or it.shape == tuple(shape) for it in parameters)
    return are_shaped and epsilon >= 0 and bool(x.is_floating_point() and x.ndim <= MAX_DIMS)


@instead_of_composite("layer_norm")
def choose_layer_norm(
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    _cudnn: bool = True,
) -> Tensor:
    if not suits(x, epsilon, shape, weight, bias):
        return NotImplemented
    return whole_layer_norm(x, weight, bias, first_axis(x, shape), epsilon)


def rms_backward(
    grad: Tensor, x: Tensor, weight: Tensor | None, axis: int, epsilon: float
) -> list[Tensor]:
    skip = skipped([True, weight is not None])
    scale, grad_x = polyop.rms_norm_backward(
        view(grad), view(x), optional_view(weight), epsilon, axis, skip=skip
    )
    return gradients(x, wrap(grad_x, x), (weight, scale))


whole_rms_norm = Fused(
    "rms_norm(Tensor x, Tensor? weight, int axis, float epsilon)",
    lambda x, weight, axis, epsilon: wrap(
        polyop.rms_norm_forward(view(x), optional_view(weight), epsilon, axis), x
    ),
    rms_backward,
    lambda x, weight, axis, epsilon: composite("rms_norm", x, x.shape[axis:], weight, epsilon),
)


@instead_of_composite("rms_norm")
def choose_rms_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, epsilon: float | None = None
) -> Tensor:
    if not suits(x, epsilon or 0, shape, weight) or (
        weight is not None and weight.dtype not in (x.dtype, widened(x.dtype))
    ):
        return NotImplemented
    own = torch.finfo(widened(x.dtype)).eps if epsilon is None else epsilon
    return whole_rms_norm(x, weight, first_axis(x, shape), own)


def group_backward(
    grad: Tensor, x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, epsilon: float
) -> list[Tensor]:
    images, skip = Images(x), skipped([True, weight is not None, bias is not None])
    scale, shift, grad_x = polyop.group_norm_backward_explicit(
        images.view(grad),
        images.view(x),
        groups,
        images.channel_axis,
        scale=optional_view(weight),
        epsilon=epsilon,
        skip=skip,
    )
    return gradients(x, images.wrap(grad_x), (weight, scale), (bias, shift))


whole_group_norm = Fused(
    "group_norm(Tensor x, Tensor? weight, Tensor? bias, int groups, float epsilon)",
    lambda x, weight, bias, groups, epsilon: by_groups(
        x, weight, bias, groups, epsilon, STATISTICS
    )[0],
    group_backward,
    lambda x, weight, bias, groups, epsilon: composite(
        "group_norm", x, groups, weight, bias, epsilon
    ),
)


@instead_of_composite("group_norm")
def choose_group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    _cudnn: bool = True,
) -> Tensor:
    if x.ndim < 2 or not suits(x, epsilon, x.shape[1:2], weight, bias):
        return NotImplemented
    return whole_group_norm(x, weight, bias, groups, epsilon)


@kernel("_weight_norm_interface")
def weight_norm(direction: Tensor, length: Tensor, dim: int = 0) -> tuple[Tensor, Tensor]:
    """PyTorch's decomposition takes a vector's norm as a whole."""
    wide = direction.to(widened(direction.dtype))
    shape = [it if axis == dim else 1 for axis, it in enumerate(direction.shape)]
    norms = wide.square().sum_to_size(shape).sqrt()
    return (wide * (length.view(shape) / norms)).to(direction.dtype), norms.view(length.shape)


@kernel("_weight_norm_interface_backward")
def weight_norm_backward(
    grad: Tensor, direction: Tensor, length: Tensor, norms: Tensor, dim: int
) -> tuple[Tensor, Tensor]:
    wide = grad.to(widened(grad.dtype))
    unit = direction.to(wide.dtype) / norms
    along = (wide * unit).sum_to_size(length.shape)
    return ((wide - unit * along) * (length / norms)).to(direction.dtype), along.to(length.dtype)
