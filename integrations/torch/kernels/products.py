"""Matrix products."""

from typing import Any

import polyop

from torch import Tensor

from ..dispatch import kernel
from ..pointwise import formula
from ..storage import view, view_in, wrap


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
