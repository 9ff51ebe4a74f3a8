"""Embeddings, and bags of them."""

from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import instead_of_composite, kernel
from ..storage import view, wrap_as
from .indexing import strict, sums_by_row, write

SUM, MEAN, MAX = range(3)


@kernel("embedding")
def embedding(weight: Tensor, indices: Tensor, *_: Any) -> Tensor:
    if weight.ndim != 2:
        raise RuntimeError("'weight' must be 2-D")
    return wrap_as(
        polyop.gather(view(weight), strict(indices), 0), weight, (*indices.shape, weight.shape[1])
    )


@kernel("embedding_dense_backward")
def embedding_backward(
    grad: Tensor, indices: Tensor, count: int, padding: int, scales_by_frequency: bool
) -> Tensor:
    sums = sums_by_row(grad, indices, count)
    if scales_by_frequency:
        sums /= sums_by_row(grad.new_ones(*indices.shape, 1), indices, count).clamp(min=1)
    if padding >= 0:
        sums[padding] = 0
    return sums


@kernel("embedding_renorm_")
def renormalize(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    rows = weight[indices]
    norms = torch.linalg.vector_norm(rows, norm_type, -1, keepdim=True)
    return write(
        weight, [indices], rows.where(norms <= max_norm, rows * (max_norm / (norms + 1e-7)))
    )


def bags(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scales_by_frequency: bool = False,
    mode: int = SUM,
    is_sparse: bool = False,
    shares: Tensor | None = None,
    has_last_offset: bool = False,
    padding: int | None = None,
) -> tuple[Tensor, ...]:
    """Of differentiable operators. What is in no bag goes to one more, which is dropped."""
    count, padding = (
        len(offsets) - has_last_offset,
        -1 if padding is None else padding % len(weight),
    )
    rows = torch.embedding(weight, indices, padding, scales_by_frequency, is_sparse)
    rows = rows if shares is None else rows * shares[:, None]
    places = torch.arange(len(indices), device=weight.device)
    owners = torch.searchsorted(offsets.long(), places, right=True) - 1
    counted = owners.masked_fill(indices == padding, count)
    sizes = weight.new_zeros(count + 1, dtype=torch.float32).index_add(
        0, counted, torch.ones_like(places).float()
    )
    totals = weight.new_zeros(count + 1, weight.shape[1])
    if mode == MAX:
        with torch.no_grad():  # the first of equals takes the gradient
            targets = counted[:, None].expand_as(rows)
            is_largest = (
                totals.scatter_reduce(0, targets, rows, "amax", include_self=False)[counted] == rows
            )
            own = places[:, None].where(is_largest, len(places))
            firsts = torch.full_like(totals, len(places), dtype=torch.int64).scatter_reduce(
                0, targets, own, "amin"
            )
        totals = torch.cat([rows, totals[:1]]).gather(0, firsts)
    else:
        totals = totals.index_add(0, counted, rows)
    totals = totals / sizes.clamp(min=1)[:, None] if mode == MEAN else totals
    return totals[:count].to(weight.dtype), owners, sizes[:count].long(), owners.new_empty(0)


instead_of_composite("embedding_bag")(bags)
instead_of_composite("embedding_bag.padding_idx")(bags)
