"""Convolutions."""

from collections.abc import Sequence
from typing import Any

import polyop

from torch import Tensor

from ..dispatch import kernel
from ..storage import Images, optional_view, picked
from .axes import per_axis

Ints = Sequence[int]


def options_of(
    x: Tensor,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    is_transposed: bool,
    extra: Ints,
    groups: int,
) -> dict[str, Any]:
    rank = x.ndim - 2
    if min((*stride, *dilation, groups)) < 1:  # to polyop, 0 is a default
        raise RuntimeError(
            f"stride {stride}, dilation {dilation} and groups {groups} must be positive"
        )
    return {
        "stride": per_axis(stride, rank),
        "padding_begin": per_axis(padding, rank),
        "padding_end": per_axis(padding, rank),
        "dilation": per_axis(dilation, rank),
        "output_padding": per_axis(extra, rank) if is_transposed else 0,
        "groups": groups,
    }


@kernel("convolution", "convolution_overrideable")
def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    if x.ndim != weight.ndim:
        raise RuntimeError(f"Expected {weight.ndim}-dimensional input, but got {list(x.shape)}")
    if not x.is_floating_point():
        raise polyop.NotSupportedError(f"polyop does not convolve {x.dtype}")
    images, is_transposed = Images(x, weight), geometry[3]
    if is_transposed and x.ndim == 5:  # where the CPU follows its input only at some sizes
        images = Images(weight)
    forward = polyop.conv_transpose_forward if is_transposed else polyop.conv_forward
    options = options_of(x, *geometry)
    return images.wrap(forward(images.view(x), images.view(weight), optional_view(bias), **options))


@kernel("convolution_backward")
def convolve_backward(
    grad: Tensor, x: Tensor, weight: Tensor, bias_sizes: Any, *settings: Any
) -> tuple[Tensor, Tensor, Tensor]:
    *geometry, (wants_x, wants_weight, wants_bias) = settings
    images, options = Images(x, weight), options_of(x, *geometry)
    own = images.view(grad)
    grad_x = grad_weight = None
    if wants_x and geometry[3]:
        grad_x = polyop.conv_transpose_backward_data(own, images.view(weight), **options)
    elif wants_x:
        shape = picked(x.shape, images.order)
        grad_x = polyop.conv_backward_data(own, images.view(weight), shape, **options)
    if wants_weight and geometry[3]:
        grad_weight = polyop.conv_transpose_backward_filter(own, images.view(x), **options)
    elif wants_weight:
        shape = picked(weight.shape, images.order)
        grad_weight = polyop.conv_backward_filter(own, images.view(x), shape, **options)
    grad_bias = grad.sum([0, *range(2, grad.ndim)]) if wants_bias else None
    return images.wrap(grad_x), images.wrap(grad_weight), grad_bias
