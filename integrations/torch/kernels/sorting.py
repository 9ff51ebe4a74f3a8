"""Sorting, and what rests on it."""

import functools
import math
from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import kernel
from ..pointwise import widened
from ..storage import view, wrap_as
from .axes import axis_of

Pair = tuple[Tensor, Tensor]


@kernel("topk")
def top(x: Tensor, k: int, dim: int = -1, largest: bool = True, is_sorted: bool = True) -> Pair:
    axis = axis_of(dim, x.ndim)
    values, places = polyop.top_k(view(torch.atleast_1d(x)), k if x.ndim else 1, axis, not largest)
    shape = [k if it == axis else length for it, length in enumerate(x.shape)]
    return wrap_as(values, x, shape), wrap_as(places, x, shape)


@kernel("sort", "sort.stable")
def sort(x: Tensor, dim: int = -1, descending: bool = False, stable: Any = None) -> Pair:
    return top(x, x.shape[axis_of(dim, x.ndim)] if x.ndim else 1, dim, descending)


def ranked(x: Tensor, rank: Tensor, dim: int, keepdim: bool) -> Pair:
    """`rank` has the dimension, with a length of 1."""
    values, places = (it.gather(dim, rank) for it in sort(x, dim))
    return (values, places) if keepdim else (values.squeeze(dim), places.squeeze(dim))


@kernel("kthvalue")
def kth_smallest(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Pair:
    if not 1 <= k <= (x.shape[dim] if x.ndim else 1):
        raise RuntimeError(f"kthvalue(): selected number k out of range for dimension {dim}")
    rank = torch.full_like(x.narrow(dim, 0, 1) if x.ndim else x, k - 1, dtype=torch.int64)
    return ranked(x, rank, dim, keepdim)


def median_along(skips_nan: bool, x: Tensor, dim: int, keepdim: bool = False) -> Pair:
    """NaN sorts last, and otherwise makes the median NaN."""
    length = x.shape[axis_of(dim, x.ndim)] if x.ndim else 1
    if length == 0:
        raise IndexError("median(): Expected reduction dim to have non-zero size")
    numbers = (x == x).sum(dim, keepdim=True)
    middle = (numbers - 1).clamp(min=0) // 2
    return ranked(
        x, middle if skips_nan else middle.where(numbers == length, numbers), dim, keepdim
    )


def median(skips_nan: bool, x: Tensor) -> Tensor:
    if x.numel() == 0:
        return torch.tensor(float("nan"), device="cpu").to(x)
    return median_along(skips_nan, x.flatten(), 0)[0]


for name, skips in (("median", False), ("nanmedian", True)):
    kernel(name)(functools.partial(median, skips))
    kernel(f"{name}.dim")(functools.partial(median_along, skips))


@kernel("searchsorted.Tensor", "searchsorted.Scalar")
def search(
    ordered: Tensor,
    values: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """All values halve their intervals together."""
    if side not in (None, "left", "right") or (side == "left" and right):
        raise RuntimeError(f"torch.searchsorted(): side is {side!r}, and right {right}")
    if not isinstance(values, Tensor):
        values = torch.full(
            (), values, dtype=torch.result_type(ordered, values), device=ordered.device
        )
    if ordered.ndim != 1 and (ordered.ndim == 0 or ordered.shape[:-1] != values.shape[:-1]):
        raise RuntimeError("torch.searchsorted(): the tensors' first N-1 dimensions must match")
    ordered = ordered if sorter is None else ordered.gather(-1, sorter)
    sought = values.flatten() if ordered.ndim == 1 else values
    found, length = torch.zeros_like(sought, dtype=torch.int64), ordered.shape[-1]
    for step in reversed(range(length.bit_length())):
        tried = (found + 2**step).clamp(max=length)
        bound = ordered.gather(-1, tried - 1)
        found = found.where(bound > sought if right or side == "right" else bound >= sought, tried)
    return found.reshape(values.shape).to(torch.int32 if out_int32 else torch.int64)


@kernel("bucketize.Tensor", "bucketize.Scalar")
def bucketize(values: Any, bounds: Tensor, **options: Any) -> Tensor:
    if bounds.ndim != 1:
        raise RuntimeError(f"boundaries tensor must be 1 dimension, but got dim({bounds.ndim})")
    return search(bounds, values, **options)


@kernel("repeat_interleave.Tensor")
def repeated_positions(repeats: Tensor, *, output_size: int | None = None) -> Tensor:
    if output_size is None and len(repeats) and repeats.min() < 0:
        raise RuntimeError("repeats can not be negative")
    count = int(repeats.sum()) if output_size is None else output_size
    wanted = torch.arange(count, device=repeats.device)
    return search(repeats.cumsum(0), wanted, right=True).to(repeats.dtype)


def runs_of(line: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The value of each run of equal elements, each element's run, and the runs' lengths."""
    starts_run = torch.cat([line[:1] == line[:1], line[1:] != line[:-1]])
    starts_run[:1] = True
    starts = starts_run.nonzero()[:, 0]
    ends = torch.cat([starts[1:], torch.full_like(starts[:1], len(line))])
    return line[starts], starts_run.cumsum(0) - 1, ends - starts


@kernel("unique_consecutive")
def consecutive(
    x: Tensor, wants_inverse: bool = False, wants_counts: bool = False, dim: int | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    if dim is not None:
        raise polyop.NotSupportedError("it has a dim")
    values, inverse, counts = runs_of(x.flatten())
    return values, inverse.view(x.shape), counts


@kernel("_unique2")
def unique(x: Tensor, *_: bool) -> tuple[Tensor, Tensor, Tensor]:
    ordered, places = sort(x.flatten())
    values, runs, counts = runs_of(ordered)
    return values, runs.scatter(0, places, runs).view(x.shape), counts


kernel("_unique")(lambda x, *_: unique(x)[:2])


def counts_of(places: Tensor, bins: int) -> Tensor:
    return search(sort(places)[0], torch.arange(bins + 1, device=places.device)).diff()


@kernel("bincount")
def count_bins(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    lowest, highest = torch.stack(x.aminmax()).tolist() if x.numel() else (0, -1)
    if x.ndim != 1 or x.is_floating_point() or lowest < 0 or minlength < 0:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    bins = max(highest + 1, minlength)
    if weights is None:
        return counts_of(x, bins)
    weights = weights if weights.dtype == torch.float32 else weights.double()
    return weights.new_zeros(bins).index_add(0, x.long(), weights)


@kernel("histc")
def histogram(x: Tensor, bins: int = 100, low: float = 0, high: float = 0) -> Tensor:
    """Of integers too, as on CUDA."""
    if low == high and x.numel() > 0:
        low, high = torch.stack(x.aminmax()).tolist()
    low, high = (low - 1, high + 1) if low == high else (low, high)
    if bins < 1 or not -math.inf < low < high < math.inf:
        raise RuntimeError(f"torch.histc: {bins} bins from {low} to {high} are no histogram")
    scaled = (x.flatten().to(widened(x.dtype)) - low) * bins
    places = (scaled / (high - low) if x.is_floating_point() else scaled // (high - low)).long()
    places = places.clamp(max=bins - 1).where((x.flatten() >= low) & (x.flatten() <= high), bins)
    return counts_of(places, bins).to(x.dtype)
