"""Matrix products, and triangular systems."""

from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import kernel
from ..pointwise import broadcast_shape, formula, widened
from ..storage import view, view_in, wrap
from .factories import positions

MAX_INVERTED = 64  # rows of a triangle; a larger one is solved in blocks


def product(ranks: tuple[int, int], a: Tensor, b: Tensor) -> Tensor:
    if a.dtype != b.dtype:
        raise RuntimeError(
            f"mat1 and mat2 must have the same dtype, but got {a.dtype} and {b.dtype}"
        )
    if (
        (a.ndim, b.ndim) != ranks
        or a.shape[:-2] != b.shape[:-2]
        or a.shape[-1] != b.shape[-min(b.ndim, 2)]
    ):
        shapes = " and ".join("x".join(map(str, it.shape)) for it in (a, b))
        raise RuntimeError(f"mat1 and mat2 shapes cannot be multiplied ({shapes})")
    if not a.is_floating_point():
        raise polyop.NotSupportedError(f"polyop has no products of {a.dtype}")
    return wrap(polyop.matmul(view(a), view(b)), a)


weighted = formula(lambda term, beta, result, alpha: term * beta + result * alpha)


def added(
    ranks: tuple[int, int], term: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1
) -> Tensor:
    result = product(ranks, a, b)
    if term.dtype != result.dtype:
        raise RuntimeError(
            f"self and mat2 must have the same dtype, but got {term.dtype} and {b.dtype}"
        )
    if beta == 0:  # NaN in the term is then ignored
        return result if alpha == 1 else result.mul_(alpha)
    return weighted(term, beta, result, alpha, out=result)


kernel("mm")(lambda a, b: product((2, 2), a, b))
kernel("bmm")(lambda a, b: product((3, 3), a, b))
kernel("mv")(lambda a, b: product((2, 1), a, b))
kernel("dot", "vdot")(lambda a, b: product((1, 1), a, b))
kernel("addmv")(lambda *tensors, **factors: added((2, 1), *tensors, **factors))
kernel("baddbmm")(lambda *tensors, **factors: added((3, 3), *tensors, **factors))


@kernel("addmm")
def linear(bias: Tensor, x: Tensor, weight: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    is_layer = (beta, alpha, x.ndim, weight.ndim) == (1, 1, 2, 2) and x.is_floating_point()
    if not is_layer or (x.shape[1], *bias.shape) != weight.shape or x.dtype != weight.dtype:
        return added((2, 2), bias, x, weight, beta=beta, alpha=alpha)
    return wrap(polyop.linear_forward(view(x), view_in(weight, (1, 0)), view(bias)), x)


@kernel("addbmm")
def summed_products(term: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    return added((2, 2), term, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors)


def inverse_of_lower(a: Tensor, is_unit: bool) -> Tensor:
    """Each round doubles the blocks on the diagonal that have been inverted."""
    columns = positions(a.shape[-1], a.device)
    rows = columns[:, None]
    on_diagonal = rows == columns
    inverse = on_diagonal.to(a.dtype) if is_unit else a.reciprocal().where(on_diagonal, 0)
    for level in range((a.shape[-1] - 1).bit_length()):
        joins_blocks = (rows > columns) & ((rows ^ columns) >> level == 1)
        inverse = inverse - inverse @ a.where(joins_blocks, 0) @ inverse
    return inverse


def substituted(a: Tensor, b: Tensor, is_unit: bool) -> Tensor:
    half = a.shape[-1] // 2
    if a.shape[-1] <= MAX_INVERTED:
        return inverse_of_lower(a, is_unit) @ b
    first = substituted(a[..., :half, :half], b[..., :half, :], is_unit)
    rest = b[..., half:, :] - a[..., half:, :half] @ first
    return torch.cat([first, substituted(a[..., half:, half:], rest, is_unit)], -2)


@kernel("linalg_solve_triangular")
def solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    if min(a.ndim, b.ndim) < 2 or not a.shape[-2] == a.shape[-1] == b.shape[-1 - left]:
        raise RuntimeError(f"solve_triangular: A of {list(a.shape)} and B of {list(b.shape)}")
    if not a.is_floating_point() or a.dtype != b.dtype:
        raise polyop.NotSupportedError(f"it has {a.dtype} and {b.dtype}")
    if not left:
        return solve_triangular(a.mT, b.mT, upper=not upper, unitriangular=unitriangular).mT
    a, b = (a.flip(-2, -1), b.flip(-2)) if upper else (a, b)
    x = substituted(a.to(widened(a.dtype)), b.to(widened(b.dtype)), unitriangular).to(b.dtype)
    shape = *broadcast_shape([a.shape[:-2], b.shape[:-2]]), *b.shape[-2:]
    return (x.flip(-2) if upper else x).expand(shape).contiguous()
