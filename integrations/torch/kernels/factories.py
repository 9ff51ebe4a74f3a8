"""New tensors, and filling them."""

import functools
from collections.abc import Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from .. import devices, storage
from ..dispatch import kernel
from ..pointwise import formula
from ..storage import NAMES

BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
MAX_ELEMENTS = 2**31 - 1


def check_count(count: int) -> None:
    if count > MAX_ELEMENTS:
        raise polyop.AllocFailedError(f"a tensor has {count} elements; the most is {MAX_ELEMENTS}")


@kernel("empty_strided")
def empty_strided(
    size: Sequence[int], stride: Sequence[int], *, dtype: Any = None, device: Any = None, **_: Any
) -> Tensor:
    """It holds zeros."""
    if min((*size, *stride), default=0) < 0 or len(size) != len(stride):
        raise RuntimeError(f"Trying to create tensor with negative dimension or stride: {size}")
    dtype, index = dtype or torch.get_default_dtype(), devices.index_of(device)
    reach = sum((length - 1) * step for length, step in zip(size, stride, strict=True))
    held = dtype if dtype in NAMES else BITS[min(dtype.itemsize, 8)]
    count = 0 if 0 in size else (1 + reach) * (dtype.itemsize // held.itemsize)
    check_count(count)
    root = polyop.fill(devices.device_at(index), NAMES[held], (count,), 0.0)
    return storage.tensor_of(root, storage.geometry_of(index, dtype, tuple(size), tuple(stride)))


@kernel("empty.memory_format", "zeros")
def empty(size: Sequence[int], *, memory_format: Any = None, **options: Any) -> Tensor:
    is_last = memory_format in (torch.channels_last, torch.channels_last_3d)
    if is_last and len(size) != (4 if memory_format == torch.channels_last else 5):
        raise RuntimeError(f"a tensor of rank {len(size)} cannot have the format {memory_format}")
    order = storage.channels_last_order(len(size)) if is_last else None
    return empty_strided(size, storage.dense_strides(tuple(size), order), **options)


@kernel("_efficientzerotensor")
def zeros_for_autograd(size: Sequence[int], **options: Any) -> Tensor:
    return empty(size, **options)


@kernel("fill_.Scalar", "fill_.Tensor", "zero_")
def fill(tensor: Tensor, value: Any = 0) -> Tensor:
    steps = tensor.stride()
    own = (
        tensor.as_strided(
            [min(n, 1) if s == 0 else n for n, s in zip(tensor.shape, steps, strict=True)], steps
        )
        if 0 in steps
        else tensor
    )
    if not isinstance(value, Tensor):
        value = torch.scalar_tensor(value, dtype=tensor.dtype, device="cpu")  # which checks it
    if value.ndim:
        raise RuntimeError(f"fill_ only supports 0-dimension value tensor but got {value.ndim}")
    is_seen = own.dtype in NAMES and own.ndim <= storage.MAX_DIMS and not own.is_neg()
    number = value.item() if value.is_cpu and is_seen and value.dtype == own.dtype else None
    if number is None or float(number) != number:
        own.copy_(value)
    else:
        target = storage.view_in(own, storage.order_of(own))
        device = devices.device_at(own.get_device())
        polyop.fill(device, NAMES[own.dtype], target.shape, float(number), out=target)
    return tensor


def positions(count: int, device: torch.device) -> Tensor:
    """0, 1, ... as int64."""
    check_count(count)
    index = devices.index_of(device)
    ones = polyop.fill(devices.device_at(index), "int64", (count,), 1.0)
    root = polyop.cumulative_sum(ones, 0, exclusive=True)
    return storage.tensor_of(root, storage.geometry_of(index, torch.int64, (count,), (1,)))


stepped = formula(lambda position, start, step: start + position * step)


def from_the_host(
    name: str, *arguments: Any, dtype: Any = None, device: Any = None, **_: Any
) -> Tensor:
    """PyTorch works these sequences out in float64, which few GPUs have. The host does not wait."""
    return getattr(torch, name)(*arguments, dtype=dtype, device="cpu").to(device)


kernel("linspace")(functools.partial(from_the_host, "linspace"))
kernel("logspace")(functools.partial(from_the_host, "logspace"))


@kernel("arange.start_step")
def arange(
    start: Any, end: Any, step: Any = 1, *, dtype: Any = None, device: Any = None, **_: Any
) -> Tensor:
    are_whole = all(type(it) is int for it in (start, end, step))
    if not are_whole or dtype not in (None, torch.int64, torch.int32) or (end - start) * step <= 0:
        return from_the_host("arange", start, end, step, dtype=dtype, device=device)
    counted = positions(len(range(start, end, step)), device)
    return (counted if (start, step) == (0, 1) else stepped(counted, start, step)).to(
        dtype or torch.int64
    )


@kernel("arange.start")
def arange_from(start: Any, end: Any, **options: Any) -> Tensor:
    return arange(start, end, **options)


@kernel("arange")
def arange_to(end: Any, **options: Any) -> Tensor:
    return arange(0, end, **options)


def triangle(tensor: Tensor, diagonal: int, keeps: Any) -> Tensor:
    if tensor.ndim < 2:
        raise RuntimeError("the input tensor must have at least 2 dimensions")
    rows, columns = (positions(length, tensor.device) for length in tensor.shape[-2:])
    return torch.where(keeps(columns, rows[:, None] + diagonal), tensor, False).contiguous()


@kernel("tril")
def lower_triangle(tensor: Tensor, diagonal: int = 0) -> Tensor:
    return triangle(tensor, diagonal, torch.le)


@kernel("triu")
def upper_triangle(tensor: Tensor, diagonal: int = 0) -> Tensor:
    return triangle(tensor, diagonal, torch.ge)
