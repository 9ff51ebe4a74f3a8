"""Reading and writing by indices and masks. The device finds a bad index, and the next read by the
host reports it."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import decomposition_of, kernel
from ..errors import FAR_OUT
from ..pointwise import broadcast_shape, formula
from ..storage import view, wrap, wrap_as
from ..terms import Term, where
from .axes import axis_of
from .factories import positions
from .nodes import run_node

REDUCTIONS = {"add": "add", "sum": "add", "mean": "add", "multiply": "mul", "prod": "mul"}
REDUCTIONS |= {"amax": "max", "amin": "min"}


def check_indices(index: Tensor) -> None:
    if index.dtype not in (torch.int64, torch.int32) and index.numel() > 0:
        raise IndexError(f"tensors used as indices must be long or int; this is {index.dtype}")


@formula
def from_the_start(index: Term) -> Term:
    """For operators that refuse a negative index, which polyop counts from the end."""
    return where(index < 0, index - FAR_OUT, index)


def strict(index: Tensor) -> polyop.Tensor:
    check_indices(index)
    return view(from_the_start(torch.atleast_1d(index.long())))


far_out_if_negative = formula(lambda index: where(index < 0, FAR_OUT, index))


def with_strict_index(
    name: str, x: Tensor, dim: int, index: Tensor, *rest: Any, **options: Any
) -> Tensor:
    """PyTorch's decomposition would count a negative one from the end."""
    check_indices(index)
    return decomposition_of(name)(x, dim, far_out_if_negative(index.long()), *rest, **options)


for name in ("index_add", "index_copy"):
    kernel(name)(functools.partial(with_strict_index, name))


@kernel("index_select")
def select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    if index.ndim > 1:
        raise IndexError("index_select(): Index is supposed to be a vector")
    chosen = polyop.gather(view(torch.atleast_1d(x)), strict(index), axis_of(dim, x.ndim))
    return wrap(chosen, x) if x.ndim else wrap(chosen, x).view(())


@kernel("gather")
def gather(x: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if index.numel() == 0:
        return x.new_empty(index.shape)
    chosen = polyop.gather_elements(view(torch.atleast_1d(x)), strict(index), axis_of(dim, x.ndim))
    return wrap_as(chosen, x, index.shape)


@kernel("scatter.src", "scatter.value", "scatter.reduce", "scatter.value_reduce")
def scatter(
    x: Tensor, dim: int, index: Tensor, source: Any, *, reduce: str | None = None
) -> Tensor:
    axis = axis_of(dim, x.ndim)
    if reduce is not None and reduce not in REDUCTIONS:
        raise RuntimeError(f"reduce is {reduce!r}; it must be one of {list(REDUCTIONS)}")
    if index.numel() == 0:
        return x.clone(memory_format=torch.contiguous_format)
    target, index = torch.atleast_1d(x, index)
    if not isinstance(source, Tensor):
        source = x.new_full((), source).expand(index.shape)
    source = torch.atleast_1d(source)[tuple(map(slice, index.shape))]
    if reduce is None:
        result = polyop.scatter_elements(view(target), strict(index), view(source), axis)
        return wrap_as(result, x, x.shape)
    places = wrap(strict(index), x)
    result = run_node(
        "ScatterElements", target, places, source, axis=axis, reduction=REDUCTIONS[reduce]
    )
    return result.view(x.shape)


@kernel("scatter_add")
def scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return scatter(x, dim, index, source, reduce="add")


@kernel("scatter_reduce.two")
def scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    if not include_self:  # where any is as good as all, one of the source's stands in
        x = scatter(x, dim, index, source if reduce in ("amax", "amin") else reduce == "prod")
    result = scatter(x, dim, index, source, reduce=reduce)
    if reduce != "mean":
        return result
    counts = scatter(torch.full_like(x, include_self), dim, index, 1, reduce="add").clamp(min=1)
    return result.div(counts, rounding_mode=None if x.is_floating_point() else "floor")


def along(index: Tensor, source: Tensor, dim: int) -> Tensor:
    """A vector of indices, for each of the source's elements."""
    axis = axis_of(dim, source.ndim)
    shape = [index.numel() if it == axis else 1 for it in range(source.ndim)]
    return index.view(shape).expand(source.shape)


@kernel("index_reduce")
def index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, **options: Any
) -> Tensor:
    return scatter_reduce(x, dim, along(index.contiguous(), source, dim), source, reduce, **options)


def first_positions(x: Tensor, ranks: Tensor, count: int) -> Tensor:
    """`ranks` numbers the elements that are set, from 1, and is 0 for those that are left out."""
    flat = ranks.new_zeros(count + 1).scatter(0, ranks, positions(len(ranks), x.device))[1:]
    columns = [flat // math.prod(x.shape[axis + 1 :]) % x.shape[axis] for axis in range(x.ndim)]
    return torch.stack(columns, 1) if columns else flat.new_empty(count, 0)


@kernel("nonzero")
def nonzero(x: Tensor) -> Tensor:
    is_set = x.bool().flatten()
    ranks = is_set.cumsum(0)
    return first_positions(x, ranks * is_set, int(ranks[-1]) if len(ranks) else 0)


@kernel("nonzero_static")
def nonzero_without_waiting(x: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    if size < 0:
        raise RuntimeError(f"nonzero_static: size is {size}; it must be 0 or more")
    if x.numel() == 0:
        return x.new_full((size, x.ndim), fill_value, dtype=torch.int64)
    is_set = x.bool().flatten()
    ranks = is_set.cumsum(0)
    found = first_positions(x, ranks * (is_set & (ranks <= size)), size)
    return found.where(positions(size, x.device)[:, None] < ranks[-1], fill_value)


@formula
def joined(so_far: Term, index: Term, length: Term) -> Term:
    """The position in two axes that are taken as one. A bad index makes it bad."""
    own = where(index < 0, index + length, index)
    is_bad = (own < 0) | (own >= length) | (so_far >= FAR_OUT)
    return where(is_bad, FAR_OUT, so_far * length + own)


class Selection:
    """Advanced indexing, as one index into one axis of a table [outer, rows, inner]."""

    def __init__(self, x: Tensor, given: Sequence[Tensor | None]) -> None:
        indices: list[Tensor | None] = []
        for index in given:
            if index is not None and index.dtype in (torch.bool, torch.uint8):
                if index.shape != x.shape[len(indices) : len(indices) + index.ndim]:
                    raise IndexError(
                        f"The shape of the mask {list(index.shape)} does not match the shape of "
                        f"the indexed tensor {list(x.shape)} at index {len(indices)}"
                    )
                indices += index.nonzero().unbind(1)
            else:
                indices.append(index)
        if len(indices) > x.ndim:
            raise IndexError(f"too many indices for tensor of dimension {x.ndim}")
        used = {axis: it.to(x.device) for axis, it in enumerate(indices) if it is not None}
        axes, others = list(used), [axis for axis in range(x.ndim) if axis not in used]
        first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
        self.order = [*others[:first], *axes, *others[first:]]
        before, rows, after = (
            [x.shape[it] for it in group] for group in (others[:first], axes, others[first:])
        )
        self.table_shape = math.prod(before), math.prod(rows), math.prod(after)
        for index in used.values():
            check_indices(index)
        self.index = used[axes[0]].long()
        if len(axes) > 1:
            self.index = joined(self.index.new_zeros(()), self.index, rows[0])
        for axis in axes[1:]:
            self.index = joined(self.index, used[axis].long(), x.shape[axis])
        self.shape = [*before, *self.index.shape, *after]

    def table(self, x: Tensor) -> Tensor:
        return x.permute(self.order).reshape(self.table_shape)


@kernel("index.Tensor")
def read(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    if x.is_cpu:
        return torch.ops.aten.index(x, [it if it is None else it.cpu() for it in indices])
    chosen = Selection(x, indices)
    return wrap_as(
        polyop.gather(view(chosen.table(x)), view(chosen.index.flatten()), 1), x, chosen.shape
    )


def sums_by_row(terms: Tensor, rows: Tensor, count: int) -> Tensor:
    """[count, D] from terms[..., D], added in the same order on every run."""
    table = view(terms.new_empty(()).expand(count, terms.shape[-1]))
    return wrap(polyop.embedding_backward_explicit(view(terms), view(rows), table), terms)


@kernel("_index_put_impl_")
def write(
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor:
    if x.is_cpu:
        on_cpu = [it if it is None else it.cpu() for it in indices]
        return torch.ops.aten.index_put_(x, on_cpu, values.cpu(), accumulate)
    if values.dtype != x.dtype:
        raise RuntimeError(
            f"Index put requires the source and destination dtypes match, got {x.dtype} for the "
            f"destination and {values.dtype} for the source."
        )
    mask = indices[0] if len(indices) == 1 and values.numel() == 1 and not accumulate else None
    if mask is not None and mask.dtype == torch.bool and mask.shape == x.shape[: mask.ndim]:
        spread = mask.to(x.device).reshape((*mask.shape, *[1] * (x.ndim - mask.ndim)))
        return x.masked_fill_(spread, values.reshape(()))  # which needs no count from the device
    chosen = Selection(x, indices)
    table, index = chosen.table(x), chosen.index.flatten()
    outer, rows, inner = chosen.table_shape
    values = values.reshape(values.shape[max(values.ndim - len(chosen.shape), 0) :])
    updates = values.to(x.device).expand(chosen.shape).reshape(outer, len(index), inner)
    if updates.numel() == 0:
        return x
    index = index.where(index >= 0, index + rows)
    if accumulate and x.is_floating_point():
        sums = sums_by_row(updates.transpose(0, 1).flatten(1), index, rows)
        result = table + sums.view(rows, outer, inner).transpose(0, 1)
    else:
        result = scatter(
            table, 1, along(index, updates, 1), updates, reduce="add" if accumulate else None
        )
    target = x.permute(chosen.order)
    target.copy_(result.reshape(target.shape))
    return x


@kernel("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    shape = broadcast_shape([x.shape, mask.shape, (1,)])
    return read(x.expand(shape), [mask.expand(shape)])


@kernel("masked_scatter_")
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    mask = mask.expand(x.shape)
    ranks = mask.flatten().cumsum(0).view(x.shape)
    padded = torch.cat([source.new_zeros(1), source.flatten()])
    return x.copy_(torch.where(mask, take(padded, ranks), x))


@kernel("take")
def take(x: Tensor, index: Tensor) -> Tensor:
    return read(x.flatten(), [index])


@kernel("put_")
def put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return x.copy_(
        write(x.flatten().clone(), [index.flatten()], source.flatten(), accumulate).view(x.shape)
    )
