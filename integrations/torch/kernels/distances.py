"""Distances between each of some rows and each of others."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..dispatch import kernel

MAX_DIFFERENCES = 1 << 24  # that are held at once, unless a single row has more


def differences(a: Tensor, b: Tensor) -> Iterator[Tensor]:
    """[..., some of a's rows, b's rows, columns]"""
    each = math.prod((*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]))
    for rows in a.split(max(MAX_DIFFERENCES // max(each, 1), 1), -2):
        yield rows.unsqueeze(-2) - b.unsqueeze(-3)


@kernel("_cdist_forward")
def distances(a: Tensor, b: Tensor, order: float, _mode: Any) -> Tensor:
    order = order if a.shape[-1] else 1  # no columns have no largest
    parts = [torch.linalg.vector_norm(it, order, -1) for it in differences(a, b)]
    return torch.cat(parts, -2)


def slopes(difference: Tensor, distance: Tensor, order: float) -> Tensor:
    if order == math.inf:
        return difference.sign() * (difference.abs() == distance)
    if order in (0, 1):
        return difference.sign() * order
    slope = difference.sign() * (difference.abs() / distance) ** (order - 1)
    return slope.where(difference != 0, 0)


@kernel("_cdist_backward")
def distances_backward(grad: Tensor, a: Tensor, b: Tensor, order: float, found: Tensor) -> Tensor:
    parts, start = [], 0
    for difference in differences(a, b):
        end = start + difference.shape[-3]
        own_grad, distance = (it[..., start:end, :, None] for it in (grad, found))
        parts.append((own_grad * slopes(difference, distance, order)).sum(-2))
        start = end
    return torch.cat(parts, -2)
