"""Sums, extremes and running totals."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import decomposition_of, kernel
from ..pointwise import formula, widened
from ..storage import view, wrap, wrap_as
from .axes import as_rows, axes_of, axis_of, reduced_shape

Dims = int | Sequence[int] | None


def accumulating(x: Tensor, dtype: Any) -> Tensor:
    return x.to(dtype or (x.dtype if x.is_floating_point() or x.is_complex() else torch.int64))


def reduced(function: Callable[..., polyop.Tensor], x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    axes = axes_of(dim, x.ndim)
    return wrap(function(view(x), axes or None, keepdim), x)


def last_running(
    function: Callable[..., polyop.Tensor], neutral: int, x: Tensor, dim: Dims, keepdim: bool
) -> Tensor:
    axes = axes_of(dim, x.ndim)
    rows, shape = as_rows(x, axes), reduced_shape(x, axes, keepdim)
    if rows.numel() == 0:
        return x.new_full(shape, neutral)
    totals = function(view(rows.long() if x.dtype == torch.bool else rows), 1)
    return wrap_as(polyop.slice(totals, [1], [-1], [rows.shape[1]]), x, shape).to(x.dtype)


@kernel("sum", "sum.dim_IntList")
def total(x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    x = accumulating(x, dtype)
    if x.is_floating_point():
        return reduced(polyop.sum, x, dim, keepdim)
    return last_running(polyop.cumulative_sum, 0, x, dim, keepdim)


@kernel("prod", "prod.dim_int")
def product(x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    return last_running(polyop.cumulative_product, 1, accumulating(x, dtype), dim, keepdim)


@kernel("mean", "mean.dim")
def mean(x: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    x = x.to(dtype or x.dtype)
    if not x.is_floating_point() and not x.is_complex():
        raise RuntimeError(f"mean(): the input must be floating or complex. Got: {x.dtype}")
    return reduced(polyop.mean, x, dim, keepdim)


squared_distance = formula(lambda x, centre: (x - centre).power(2))


@kernel("var_mean.correction")
def variance_and_mean(
    x: Tensor, dim: Dims = None, *, correction: Any = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    axes, wide = axes_of(dim, x.ndim), x.to(widened(x.dtype))
    count = math.prod(x.shape[axis] for axis in axes) - (1 if correction is None else correction)
    centre = mean(wide, axes, True)
    variance = total(squared_distance(wide, centre), axes, keepdim) / max(count, 0)
    return variance.to(x.dtype), centre.view(variance.shape).to(x.dtype)


@kernel("var.correction")
def variance(x: Tensor, dim: Dims = None, **options: Any) -> Tensor:
    return variance_and_mean(x, dim, **options)[0]


@kernel("linalg_vector_norm")
def norm(
    x: Tensor, order: Any = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    if order != 2 or dtype is not None or not x.is_floating_point():
        axes = axes_of(dim, x.ndim) if dim else dim  # of an empty tensor, it refuses negative ones
        return decomposition_of("linalg_vector_norm")(x, order, axes, keepdim, dtype=dtype)
    return total(x.to(widened(x.dtype)).square(), dim, keepdim).sqrt().to(x.dtype)


def reversed_order(x: Tensor) -> Tensor:
    return x.neg() if x.is_floating_point() else x.bitwise_not()


def extreme_at(largest: bool, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    axes = axes_of(dim, x.ndim)
    rows = as_rows(x if largest else reversed_order(x), axes)
    if rows.shape[1] == 0:
        raise IndexError("Expected the reduction dim to have non-zero size")
    return wrap_as(polyop.argmax(view(rows), 1), x, reduced_shape(x, axes, keepdim))


def extreme_with_place(
    largest: bool, x: Tensor, dim: Dims, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    places, rows = extreme_at(largest, x, dim, keepdim), as_rows(x, axes_of(dim, x.ndim))
    chosen = view(places.view(len(rows), 1, rows.shape[2]))
    return wrap_as(polyop.gather_elements(view(rows), chosen, 1), x, places.shape), places


def extreme(largest: bool, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    if not x.is_floating_point():
        return extreme_with_place(largest, x, dim, keepdim)[0]
    return reduced(polyop.max, x, dim, keepdim) if largest else -extreme(True, -x, dim, keepdim)


def running_extreme(largest: bool, x: Tensor, values: Tensor, places: Tensor, dim: int) -> None:
    """Each round doubles how far back an element has looked. The last of equals stands."""
    values, places = (torch.atleast_1d(it).movedim(dim, -1) for it in (values.copy_(x), places))
    places.copy_(torch.arange(values.shape[-1], device=x.device))
    for reach in (2**step for step in range(max(values.shape[-1] - 1, 0).bit_length())):
        own, earlier = values[..., reach:], values[..., :-reach]
        stays = (own >= earlier if largest else own <= earlier) | own.isnan()
        own.copy_(torch.where(stays, own, earlier))
        places[..., reach:] = torch.where(stays, places[..., reach:], places[..., :-reach])


for name, is_largest in (("max", True), ("min", False)):
    kernel(name, f"a{name}")(functools.partial(extreme, is_largest))
    kernel(f"{name}.dim")(functools.partial(extreme_with_place, is_largest))
    kernel(f"arg{name}")(functools.partial(extreme_at, is_largest))
    kernel(f"_cum{name}_helper")(functools.partial(running_extreme, is_largest))


def quantified(is_any: bool, x: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    dtype = torch.uint8 if x.dtype == torch.uint8 else torch.bool
    if dim == []:  # which here stands for none
        return x.bool().to(dtype, copy=True)
    if x.numel() == 0:
        shape = reduced_shape(x, axes_of(dim, x.ndim), keepdim)
        return x.new_full(shape, not is_any, dtype=dtype)
    return extreme(is_any, x.bool(), dim, keepdim).to(dtype)


kernel("any", "any.dim", "any.dims")(functools.partial(quantified, True))
kernel("all", "all.dim", "all.dims")(functools.partial(quantified, False))


@kernel("equal")
def equal(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and bool((a == b).all())


@kernel("count_nonzero.dim_IntList")
def count_nonzero(x: Tensor, dim: Dims) -> Tensor:
    return total(x.bool(), dim)


def running(
    function: Callable[..., polyop.Tensor], x: Tensor, dim: int, *, dtype: Any = None
) -> Tensor:
    x = accumulating(x, dtype)
    lines = view(torch.atleast_1d(x.long() if x.dtype == torch.bool else x))
    return wrap_as(function(lines, axis_of(dim, x.ndim)), x, x.shape).to(x.dtype)


kernel("cumsum")(functools.partial(running, polyop.cumulative_sum))
kernel("cumprod")(functools.partial(running, polyop.cumulative_product))


@kernel("_logcumsumexp")
def running_log_sum(x: Tensor, dim: int) -> Tensor:
    lines = torch.atleast_1d(x).clone().movedim(dim, -1)
    for reach in (2**step for step in range(max(lines.shape[-1] - 1, 0).bit_length())):
        lines[..., reach:] = torch.logaddexp(lines[..., reach:], lines[..., :-reach])
    return lines.movedim(-1, dim).reshape(x.shape).contiguous()


@kernel("_assert_async", "_assert_async.msg")
def check(x: Tensor, message: str = "Expected a nonzero value, but got zero") -> None:
    if not x:
        raise RuntimeError(message)
