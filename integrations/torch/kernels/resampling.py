"""Interpolation, padding that repeats elements, and sampling at a grid."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import kernel, operator_named
from ..pointwise import widened
from ..storage import Images, picked, view, wrap
from .indexing import sums_by_row

# An output's few inputs along one axis, and their weights: [most, outputs] each. None is ones.
Taps = tuple[Tensor, Tensor | None]
INTERPOLATIONS = {
    **{f"upsample_nearest{rank}d": rank for rank in (1, 2, 3)},
    **{f"_upsample_nearest_exact{rank}d": rank for rank in (1, 2, 3)},
    "upsample_linear1d": 1,
    "upsample_bilinear2d": 2,
    "upsample_bicubic2d": 2,
    "upsample_trilinear3d": 3,
    "_upsample_bilinear2d_aa": 2,
    "_upsample_bicubic2d_aa": 2,
}


@functools.lru_cache(256)
def taps_of(name: str, length: int, count: int, scale: float | None, *flags: bool) -> Taps:
    """PyTorch's rules for places differ in small ways among its modes, so they are read off its own
    results for combs, whose teeth are too far apart for one output to meet two."""
    rank = INTERPOLATIONS[name]
    period = min(length, 4 * math.ceil(max(length / count, 1 / (scale or 1), 1)) + 2)
    places = torch.arange(length, device="cpu")
    combs = places % period == torch.arange(period, device="cpu")[:, None]
    rows = torch.stack([combs, combs * places]).to(
        torch.float32 if length < 2**20 and "nearest" in name else torch.float64
    )
    sizes, scales = (*[1] * (rank - 1), count), (*[None] * (rank - 1), scale)
    rows = rows.reshape(2, period, *[1] * (rank - 1), length)
    weights, moments = operator_named(name)(rows, sizes, *flags, *scales).flatten(2)
    order = weights.abs().argsort(0, descending=True)[: int(weights.count_nonzero(0).max())]
    weights, moments = weights.gather(0, order), moments.gather(0, order)
    found = (moments / weights).round().long()
    return found.where(weights != 0, found[0]), None if "nearest" in name else weights


def axis_taps(
    name: str, lengths: Sequence[int], counts: Sequence[int], settings: Sequence[Any]
) -> list[Taps]:
    flags = settings[: "nearest" not in name]
    scales = (*settings[len(flags) :], *[None] * len(counts))
    if min((*lengths, *counts)) < 1:
        raise RuntimeError(f"Input and output sizes should be greater than 0: {lengths}, {counts}")
    return [taps_of(name, *sizes, *flags) for sizes in zip(lengths, counts, scales, strict=False)]


def weighed(x: Tensor, weights: Tensor | None, tap: int, axis: int) -> Tensor:
    if weights is None:
        return x
    return x * weights[tap].to(x.device, widened(x.dtype)).view(-1, *[1] * (-1 - axis))


def resample(x: Tensor, taps: Sequence[Taps]) -> Tensor:
    y = x
    for axis, (places, weights) in enumerate(taps, -len(taps)):
        if weights is not None and not x.is_floating_point():
            raise polyop.NotSupportedError(f"polyop does not interpolate {x.dtype}")
        own = places.to(x.device)
        parts = (
            weighed(y.index_select(axis, it), weights, tap, axis) for tap, it in enumerate(own)
        )
        y = functools.reduce(torch.add, parts)
    return y.to(x.dtype)


def spread(grad: Tensor, lengths: Sequence[int], taps: Sequence[Taps]) -> Tensor:
    """The gradient of resample."""
    y = grad
    for axis, (length, (places, weights)) in enumerate(zip(lengths, taps, strict=True), -len(taps)):
        parts = torch.cat(
            [weighed(y, weights, tap, axis) for tap in range(len(places))], axis
        ).movedim(axis, 0)
        sums = sums_by_row(parts.flatten(1), places.flatten().to(y.device), length)
        y = sums.view(length, *parts.shape[1:]).movedim(0, axis)
    return y.to(grad.dtype).contiguous()


def resize_options(
    name: str, x: Tensor, counts: Sequence[int], settings: Sequence[Any]
) -> dict[str, Any] | None:
    """For the usual cases, in which polyop's one kernel places its samples as PyTorch does."""
    if x.numel() == 0 or min(counts) < 1 or x.ndim != 2 + len(counts) or not x.is_floating_point():
        return None
    factors = [count / length for count, length in zip(counts, x.shape[2:], strict=True)]
    scales = settings["nearest" not in name :]
    if any(scale not in (None, factor) for scale, factor in zip(scales, factors, strict=False)):
        return None
    if "nearest" in name and all(it in (1, 2, 4, 8) for it in factors):
        return {"mode": "nearest", "coordinates": "asymmetric", "rounding": "down"}
    if "linear" in name and not name.endswith("_aa"):
        return {"mode": "linear", "coordinates": "align_corners" if settings[0] else "half_pixel"}
    return None


def interpolate(name: str, x: Tensor, counts: Sequence[int], *settings: Any) -> Tensor:
    options = resize_options(name, x, counts, settings)
    if options is None:
        return resample(x, axis_taps(name, x.shape[2:], counts, settings))
    images = Images(x)
    return images.wrap(
        polyop.resize(images.view(x), picked((*x.shape[:2], *counts), images.order), **options)
    )


def interpolate_backward(
    name: str, grad: Tensor, counts: Sequence[int], shape: Sequence[int], *settings: Any
) -> Tensor:
    return spread(grad, shape[2:], axis_taps(name, shape[2:], counts, settings))


for interpolation in INTERPOLATIONS:
    kernel(interpolation)(functools.partial(interpolate, interpolation))
    kernel(f"{interpolation}_backward")(functools.partial(interpolate_backward, interpolation))


def padding_taps(mode: str, x: Tensor, padding: Sequence[int]) -> list[Taps]:
    run = operator_named(f"{mode}_pad1d")
    lines = (torch.arange(length, device="cpu")[None] for length in x.shape[-len(padding) // 2 :])
    ends = reversed(list(zip(padding[::2], padding[1::2], strict=True)))
    return [(run(line, pair), None) for line, pair in zip(lines, ends, strict=True)]


def pad(mode: str, x: Tensor, padding: Sequence[int]) -> Tensor:
    if min(padding) < 0:
        return resample(x, padding_taps(mode, x, padding))
    pairs = [it for start in range(len(padding), 0, -2) for it in padding[start - 2 : start]]
    own = "reflect" if mode == "reflection" else "edge"
    return wrap(polyop.pad(view(x), [0] * (2 * x.ndim - len(pairs)) + pairs, own), x)


def pad_backward(mode: str, grad: Tensor, x: Tensor, padding: Sequence[int]) -> Tensor:
    return spread(grad, x.shape[-len(padding) // 2 :], padding_taps(mode, x, padding))


for padding_mode in ("reflection", "replication"):
    for axes in (1, 2, 3):
        kernel(f"{padding_mode}_pad{axes}d")(functools.partial(pad, padding_mode))
        kernel(f"{padding_mode}_pad{axes}d_backward")(functools.partial(pad_backward, padding_mode))

GRID_MODES = ("bilinear", "nearest", "bicubic")
ZEROS, BORDER = 0, 1


def own_grid(
    x: Tensor, grid: Tensor, mode: int, padding: int, aligns_corners: bool
) -> tuple[Tensor, Any]:
    """As polyop's, which aligns corners and pads with zeros; and its slope over the given one."""
    is_plain = padding == ZEROS or (padding == BORDER and GRID_MODES[mode] != "bicubic")
    if not is_plain or (min(x.shape[2:]) < 2 and not aligns_corners):
        raise polyop.NotSupportedError(
            "it reflects, repeats a bicubic border, or has one pixel a side"
        )
    slope = 1 if aligns_corners else grid.new_tensor([it / (it - 1) for it in x.shape[:1:-1]])
    grid = grid if aligns_corners else grid * slope
    return (grid, slope) if padding == ZEROS else (grid.clamp(-1, 1), (grid.abs() < 1) * slope)


@kernel("grid_sampler_2d")
def sample(x: Tensor, grid: Tensor, mode: int, *settings: Any) -> Tensor:
    own, _ = own_grid(x, grid, mode, *settings)
    return wrap(polyop.grid_sample(view(x), view(own), GRID_MODES[mode]), x)


@kernel("grid_sampler_2d_backward")
def sample_backward(
    grad: Tensor, x: Tensor, grid: Tensor, mode: int, *settings: Any
) -> tuple[Tensor, Tensor]:
    images, (own, slope) = Images(x), own_grid(x, grid, mode, *settings[:2])
    found = polyop.grid_sample_backward(
        images.view(grad), images.view(x), view(own), GRID_MODES[mode]
    )
    return images.wrap(found.grad_x), wrap(found.grad_grid, x) * slope
