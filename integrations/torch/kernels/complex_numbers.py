"""Complex numbers, as pairs of real ones."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import polyop

import torch
from torch import Tensor
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND as Promotion  # noqa: N811
from torch._prims_common import elementwise_dtypes
from torch.utils import _pytree as pytree

from .. import storage
from ..dispatch import complex_kernel, kernel, operator_named
from ..fallback import decomposed
from ..forms import store
from ..pointwise import formula, is_number
from ..terms import Term, where

# Operators that treat both parts alike, with the places of the arguments that have parts.
PART_BY_PART = {
    "neg sum sum.dim_IntList mean mean.dim cumsum flip roll tril triu": (0,),
    "reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d": (0,),
    "cat index.Tensor index_select gather masked_select take": (0,),
    "where.self": (1, 2),
    "scatter.src scatter_add": (0, 3),
}


def pairs_of(z: Tensor) -> Tensor:
    """With a last axis for the two parts."""
    return torch.view_as_real(z.resolve_conj())


def parts(value: Any, dtype: torch.dtype) -> tuple[Any, Any]:
    """Of the value in that complex type."""
    if isinstance(value, complex) or is_number(value):
        number = complex(value.item() if isinstance(value, Tensor) else value)
        return number.real, number.imag
    pairs = pairs_of(value.to(dtype))
    return pairs[..., 0], pairs[..., 1]


def joined(real: Tensor, imaginary: Tensor) -> Tensor:
    """It lies in memory as the real part does."""
    real, imaginary = torch.broadcast_tensors(real, imaginary)
    order = storage.order_of(real)
    pairs = torch.stack([real.permute(order), imaginary.permute(order)], -1).contiguous()
    return torch.view_as_complex(pairs).permute(storage.inverse_of(order))


def require(holds: bool) -> None:
    """The CPU has PyTorch's own message, or an answer."""
    if not holds:
        raise polyop.NotSupportedError("it has no kernel for that mixture of types")


def check_real_pair(first: Tensor, second: Tensor) -> None:
    if first.dtype != second.dtype or first.dtype not in (torch.half, torch.float, torch.double):
        raise RuntimeError(
            "Expected both inputs to be Half, Float or Double tensors, and alike, but got "
            f"{first.dtype} and {second.dtype}"
        )


@kernel("complex")
def from_parts(real: Tensor, imaginary: Tensor) -> Tensor:
    check_real_pair(real, imaginary)
    device = imaginary.device if is_number(real) else real.device
    return joined(*(it.to(device) if is_number(it) else it for it in (real, imaginary)))


@kernel("polar")
def from_angle(length: Tensor, angle: Tensor) -> Tensor:
    check_real_pair(length, angle)
    return joined(length * angle.cos(), length * angle.sin())


def common_type(operands: Sequence[Any]) -> torch.dtype:
    if len(operands) == 2:
        return torch.result_type(*operands)
    return functools.reduce(torch.promote_types, [it.dtype for it in operands])


def part_by_part(name: str, places: Sequence[int], *arguments: Any, **keywords: Any) -> Tensor:
    operands = pytree.tree_leaves([arguments[place] for place in places])
    dtype = keywords.pop("dtype", None) or common_type(operands)
    require(dtype.is_complex and ("scatter" not in name or operands[0].dtype == operands[1].dtype))
    pairs = pytree.tree_map(lambda it: pairs_of(it.to(dtype)), [arguments[it] for it in places])

    def part(side: int) -> Tensor:
        halves = pytree.tree_map(lambda it: it[..., side], pairs)
        own = dict(zip(places, halves, strict=True))
        return operator_named(name)(*(dict(enumerate(arguments)) | own).values(), **keywords)

    return joined(part(0), part(1))


for names, places in PART_BY_PART.items():
    for name in names.split():
        complex_kernel(name)(functools.partial(part_by_part, name, places))


@complex_kernel("_index_put_impl_")
def put(x: Tensor, indices: Any, values: Tensor, *flags: bool) -> Tensor:
    require(x.dtype == values.dtype)
    whole = x.resolve_conj()
    for part, new in zip(pairs_of(whole).unbind(-1), pairs_of(values).unbind(-1), strict=True):
        operator_named("_index_put_impl_")(part, indices, new, *flags)
    return x if whole is x else x.copy_(whole)


@complex_kernel("normal_")
def normal(z: Tensor, mean: float = 0.0, deviation: float = 1.0, **options: Any) -> Tensor:
    torch.view_as_real(z).normal_(mean, deviation * 0.5**0.5, **options)
    return z


@complex_kernel("uniform_")
def uniform(z: Tensor, *limits: float, **options: Any) -> Tensor:
    torch.view_as_real(z).uniform_(*limits, **options)
    return z


def of_two(real: Callable[..., Any], imaginary: Callable[..., Any]) -> Callable[..., Tensor]:
    """Each function takes the four parts of a + bi and c + di."""

    def run(first: Any, second: Any) -> Tensor:
        dtype = torch.result_type(first, second)
        require(dtype.is_complex)
        four = *parts(first, dtype), *parts(second, dtype)
        return joined(real(*four), imaginary(*four))

    return run


def quotient(a: Term, b: Term, c: Term, d: Term) -> Term:
    """Its real part. Smith's scaling keeps the divisor's squares from overflowing."""
    is_flat = abs(c) >= abs(d)
    large, small = where(is_flat, c, d), where(is_flat, d, c)
    ratio = small / large
    scaled = (where(is_flat, a, b) + where(is_flat, b, a) * ratio) / (large + small * ratio)
    return where(large.equals(0), a / abs(c), scaled)


plus = of_two(lambda a, b, c, d: a + c, lambda a, b, c, d: b + d)
times = of_two(formula(lambda a, b, c, d: a * c - b * d), formula(lambda a, b, c, d: a * d + b * c))
over = of_two(formula(quotient), formula(lambda a, b, c, d: quotient(b, -a, c, d)))
complex_kernel("mul.Tensor", "mul.Scalar")(times)
complex_kernel("div.Tensor", "div.Scalar")(over)
complex_kernel("reciprocal")(lambda z: over(1, z))


def promoted(value: Any, dtype: torch.dtype) -> Any:
    """Before any arithmetic, in which a narrow type would wrap round."""
    return value.to(dtype) if isinstance(value, Tensor) else value


@complex_kernel("add.Tensor", "add.Scalar")
def add(first: Any, second: Any, alpha: Any = 1) -> Tensor:
    dtype = torch.result_type(first, second)
    require(dtype.is_complex)
    return plus(first, second if alpha == 1 else promoted(second, dtype) * alpha)


complex_kernel("sub.Tensor", "sub.Scalar")(lambda a, b, alpha=1: add(a, b, -alpha))
complex_kernel("rsub.Tensor", "rsub.Scalar")(lambda a, b, alpha=1: add(b, a, -alpha))


@complex_kernel("eq.Tensor", "eq.Scalar")
def equals(first: Any, second: Any) -> Tensor:
    dtype = torch.result_type(first, second)
    (a, b), (c, d) = parts(first, dtype), parts(second, dtype)
    return (a == c) & (b == d)


complex_kernel("ne.Tensor", "ne.Scalar")(lambda first, second: ~equals(first, second))
complex_kernel("abs")(lambda z: torch.hypot(*parts(z, z.dtype)))
complex_kernel("abs_")(lambda z: require(False))  # which PyTorch refuses
complex_kernel("angle")(lambda z: torch.atan2(*parts(z, z.dtype)[::-1]))
complex_kernel("log")(lambda z: joined(z.abs().log(), z.angle()))
complex_kernel("isnan")(lambda z: z != z)
kernel("conj_physical", "_conj_physical")(lambda z: z.conj().clone())
kernel("conj_physical_")(lambda z: z.copy_(z.conj()))
kernel("conj_physical.out")(lambda z, *, out: store(z.conj(), out, may_resize=True))
share = formula(lambda part, length: where(length.equals(0), 0, part / length))


@kernel("nan_to_num")
def made_finite(x: Tensor, *replacements: Any) -> Tensor:
    if x.is_complex():
        return joined(*(it.nan_to_num(*replacements) for it in parts(x, x.dtype)))
    return decomposed(operator_named("nan_to_num"), x, *replacements)


@complex_kernel("sgn")
def direction(z: Tensor) -> Tensor:
    length = z.abs()
    return joined(*(share(it, length) for it in parts(z, z.dtype)))


@formula
def angle_that_counts(real: Term, angle: Term) -> Term:
    """The exponential of minus infinity is 0 in any direction, even one that is not finite."""
    return where(real.equals(-torch.inf) & ~(abs(angle) < torch.inf), 0, angle)


@complex_kernel("exp")
def exponential(z: Tensor) -> Tensor:
    real, angle = parts(z, z.dtype)
    length, angle = real.exp(), angle_that_counts(real, angle)
    return joined(length * angle.cos(), angle.where(angle == 0, length * angle.sin()))


@complex_kernel("pow.Tensor_Scalar")
def power(z: Tensor, exponent: Any) -> Tensor:
    if exponent not in (1, 2) or not z.is_complex():
        raise polyop.NotSupportedError("it has no kernel for that power of complex numbers")
    return z * z if exponent == 2 else z.clone()


@complex_kernel("masked_fill.Scalar", "masked_fill.Tensor")
def masked_fill(z: Tensor, mask: Tensor, value: Any) -> Tensor:
    require(z.is_complex() and mask.dtype == torch.bool)
    return torch.where(mask, z.new_empty(()).fill_(value), z)


def add_combined(
    combine: Callable[..., Tensor], term: Tensor, first: Tensor, second: Tensor, value: Any = 1
) -> Tensor:
    dtype, _ = elementwise_dtypes(term, first, second, type_promotion_kind=Promotion.NO_OPMATH)
    require(dtype.is_complex)
    return add(term.to(dtype), combine(first.to(dtype), second.to(dtype)), value)


complex_kernel("addcmul")(functools.partial(add_combined, torch.mul))
complex_kernel("addcdiv")(functools.partial(add_combined, torch.div))


def product(name: str, first: Tensor, second: Tensor) -> Tensor:
    if first.dtype != second.dtype:
        raise RuntimeError(f"{name}: the types are {first.dtype} and {second.dtype}, not alike")
    (a, b), (c, d) = ([it.contiguous() for it in parts(z, z.dtype)] for z in (first, second))
    of = operator_named(name)
    return joined(of(a, c) - of(b, d), of(a, d) + of(b, c))


def added_product(name: str, term: Tensor, *pair: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor:
    require(term.dtype == pair[0].dtype)
    result = product(name, *pair)
    term = term.expand(result.shape)
    result = result.zero_() if alpha == 0 else result if alpha == 1 else result * alpha
    return result if beta == 0 else add(result, term, beta)


for name, with_term in {"mm": "addmm", "bmm": "baddbmm", "mv": "addmv"}.items():
    complex_kernel(name)(functools.partial(product, name))
    complex_kernel(with_term)(functools.partial(added_product, name))
complex_kernel("dot")(functools.partial(product, "dot"))
complex_kernel("vdot")(lambda first, second: product("dot", first.conj(), second))
