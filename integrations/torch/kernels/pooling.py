"""Pooling."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import KEY, aten, instead_of_composite, kernel, library
from ..forms import Kernel
from ..hooks import hidden_from_dynamo
from ..storage import Images
from .axes import per_axis

Ints = Sequence[int]
Settings = dict[str, Any]


def windows(rank: int, size: Ints, stride: Ints, padding: Ints, ceil_mode: bool) -> Settings:
    size, padding = per_axis(size, rank), per_axis(padding, rank)
    return {
        "ksize": size,
        "stride": per_axis(stride or size, rank),
        "padding": padding,
        "ceil_mode": ceil_mode,
    }


def of_maximum(
    rank: int,
    size: Ints,
    stride: Ints = (),
    padding: Ints = (0,),
    dilation: Ints = (1,),
    ceil_mode: bool = False,
) -> Settings:
    return windows(rank, size, stride, padding, ceil_mode) | {
        "mode": "max",
        "dilation": per_axis(dilation, rank),
    }


def of_average(
    rank: int,
    size: Ints,
    stride: Ints = (),
    padding: Ints = (0,),
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> Settings:
    if divisor is not None:
        raise polyop.NotSupportedError("it has a divisor_override")
    return windows(rank, size, stride, padding, ceil_mode) | {
        "mode": "avg",
        "exclusive": not counts_padding,
    }


def adaptive(mode: str, size: Ints) -> Settings:
    return {"mode": mode, "ksize": tuple(size), "adaptive": True}


def pool(rank: int, settings: Settings, *tensors: Tensor) -> Tensor:
    """Forward of an input, or backward of a gradient and that."""
    x = tensors[-1]
    if x.ndim == rank + 1:
        return pool(rank, settings, *(it[None] for it in tensors))[0]
    if x.ndim != rank + 2:
        raise RuntimeError(
            f"a {rank + 1}D or {rank + 2}D tensor is expected, but got {list(x.shape)}"
        )
    if not x.is_floating_point():
        raise polyop.NotSupportedError(f"polyop does not pool {x.dtype}")
    function = getattr(polyop, f"pool{rank}d_{'forward' if len(tensors) == 1 else 'backward'}")
    images = Images(x)
    y = images.wrap(function(*map(images.view, tensors), **settings))
    # In 3-D the CPU keeps channels last only for a plain maximum, and programs view the others.
    return y if rank == 2 or "dilation" in settings else y.contiguous()


def members(settings: Settings, axis: int, length: int, count: int) -> Tensor:
    """Each window's positions, [count, most]. Its first or last stands in for any that it lacks."""
    window = torch.arange(count, device="cpu")[:, None]
    if settings.get("adaptive"):
        first, end = window * length // count, -(-(window + 1) * length // count)
        return (first + torch.arange(int((end - first).max()), device="cpu")).minimum(end - 1)
    step, start = (
        settings["dilation"][axis],
        window * settings["stride"][axis] - settings["padding"][axis],
    )
    taps = start + step * torch.arange(settings["ksize"][axis], device="cpu")
    return taps.clamp(start % step, length - 1 - (length - 1 - start) % step).clamp(0, length - 1)


def with_places(rank: int, settings: Settings, x: Tensor) -> tuple[Tensor, Tensor]:
    """polyop's own gradient needs no places, so they are found apart."""
    values = pool(rank, settings, x)
    if values.numel() == 0:
        return values, values.long()
    flat = torch.zeros((1,) * 2 * rank, dtype=torch.int64, device=x.device)
    for axis, (length, count) in enumerate(zip(x.shape[-rank:], values.shape[-rank:], strict=True)):
        own = members(settings, axis, length, count).to(x.device)
        shape = [1] * 2 * rank
        shape[axis], shape[rank + axis] = own.shape
        flat = flat * length + own.view(shape)
    flat = flat.reshape(math.prod(values.shape[-rank:]), -1)
    best = x.flatten(-rank)[..., flat].argmax(-1, keepdim=True)
    return values, flat.expand(*best.shape[:-1], -1).gather(-1, best).view(values.shape)


def define_pools(rank: int) -> None:
    def own(settings: Settings, *tensors: Tensor) -> Tensor:
        return pool(rank, settings, *tensors)

    maximum, average = functools.partial(of_maximum, rank), functools.partial(of_average, rank)
    table: dict[str, Kernel] = {
        "avg_pool": lambda x, *rest: own(average(*rest), x),
        "avg_pool_backward": lambda grad, x, *rest: own(average(*rest), grad, x),
        "max_pool_with_indices": lambda x, *rest: with_places(rank, maximum(*rest), x),
        "max_pool_with_indices_backward": lambda grad, x, *rest: own(maximum(*rest[:-1]), grad, x),
        "_adaptive_avg_pool": lambda x, size: own(adaptive("avg", size), x),
        "_adaptive_avg_pool_backward": lambda grad, x: own(
            adaptive("avg", grad.shape[-rank:]), grad, x
        ),
        "adaptive_max_pool": lambda x, size: with_places(rank, adaptive("max", size), x),
        "adaptive_max_pool_backward": lambda grad, x, _: own(
            adaptive("max", grad.shape[-rank:]), grad, x
        ),
    }
    for name, function in table.items():
        kernel(name.replace("pool", f"pool{rank}d"))(function)


define_pools(2)
define_pools(3)

# With a kernel of its own, this one has a gradient that takes no indices.
kernel("max_pool2d")(lambda x, *rest: pool(2, of_maximum(2, *rest), x))
kernel("max_pool2d_backward")(lambda grad, x, *rest: pool(2, of_maximum(2, *rest), grad, x))
library.impl("max_pool2d_backward", lambda grad, x, *_: torch.empty_like(x), "Meta")


@hidden_from_dynamo
def differentiable_maximum_backward(grad: Tensor, x: Tensor, *settings: Any) -> Tensor:
    """Only the form with indices has a gradient of its own."""
    if not torch.is_grad_enabled():
        with torch._C._AutoDispatchBelowAutograd():
            return aten.max_pool2d_backward(grad, x, *settings)
    _, places = aten.max_pool2d_with_indices(x.detach(), *settings)
    defaults = (), (0,), (1,), False
    whole = *settings, *defaults[len(settings) - 1 :]
    return aten.max_pool2d_with_indices_backward(grad, x, *whole, places)


library.impl("max_pool2d_backward", differentiable_maximum_backward, f"Autograd{KEY}")


@instead_of_composite("max_pool1d")
def maximum_in_one_row(
    x: Tensor,
    size: Ints,
    stride: Ints = (),
    padding: Ints = (0,),
    dilation: Ints = (1,),
    ceil_mode: bool = False,
) -> Tensor:
    settings = (1, *size), (1, *(stride or size)), (0, *padding), (1, *dilation), ceil_mode
    return torch.max_pool2d(x.unsqueeze(-2), *settings).squeeze(-2).contiguous()
