"""Complex numbers, as pairs of real ones."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import polyop

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from ..dispatch import complex_kernel, kernel, operator_named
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


def parts(value: Any, dtype: torch.dtype) -> tuple[Any, Any]:
    """Of the value in that complex type."""
    if isinstance(value, complex) or is_number(value):
        number = complex(value.item() if isinstance(value, Tensor) else value)
        return number.real, number.imag
    pairs = torch.view_as_real(value.to(dtype).resolve_conj())
    return pairs[..., 0], pairs[..., 1]


def joined(real: Tensor, imaginary: Tensor) -> Tensor:
    pairs = torch.stack(torch.broadcast_tensors(real, imaginary), -1)
    return torch.view_as_complex(pairs.contiguous())


def check_real_pair(first: Tensor, second: Tensor) -> None:
    if first.dtype != second.dtype or first.dtype not in (torch.half, torch.float, torch.double):
        raise RuntimeError(
            "Expected both inputs to be Half, Float or Double tensors, and alike, but got "
            f"{first.dtype} and {second.dtype}"
        )


@kernel("complex")
def from_parts(real: Tensor, imaginary: Tensor) -> Tensor:
    check_real_pair(real, imaginary)
    return joined(real, imaginary)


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
    if not dtype.is_complex:
        raise polyop.NotSupportedError("it turns complex numbers into real ones")
    device = next(it.device for it in pytree.tree_leaves(arguments) if not is_number(it))
    wholes = pytree.tree_map(lambda it: it.to(device, dtype), [arguments[it] for it in places])

    def part(side: int) -> Tensor:
        own = dict(
            zip(places, pytree.tree_map(lambda it: parts(it, dtype)[side], wholes), strict=True)
        )
        return operator_named(name)(*(dict(enumerate(arguments)) | own).values(), **keywords)

    return joined(part(0), part(1))


for names, places in PART_BY_PART.items():
    for name in names.split():
        complex_kernel(name)(functools.partial(part_by_part, name, places))


@complex_kernel("_index_put_impl_")
def put(x: Tensor, indices: Any, values: Tensor, *flags: bool) -> Tensor:
    whole = x.resolve_conj()
    for part, new in zip(parts(whole, x.dtype), parts(values, x.dtype), strict=True):
        new = torch.as_tensor(new, dtype=part.dtype, device=part.device)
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
        if not dtype.is_complex:
            raise polyop.NotSupportedError("only its factor or its result is complex")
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


@complex_kernel("add.Tensor", "add.Scalar")
def add(first: Any, second: Any, alpha: Any = 1) -> Tensor:
    return plus(first, second if alpha == 1 else second * alpha)


complex_kernel("sub.Tensor", "sub.Scalar")(lambda a, b, alpha=1: add(a, b, -alpha))
complex_kernel("rsub.Tensor", "rsub.Scalar")(lambda a, b, alpha=1: add(b, a, -alpha))


@complex_kernel("eq.Tensor", "eq.Scalar")
def equals(first: Any, second: Any) -> Tensor:
    dtype = torch.result_type(first, second)
    (a, b), (c, d) = parts(first, dtype), parts(second, dtype)
    return (a == c) & (b == d)


complex_kernel("ne.Tensor", "ne.Scalar")(lambda first, second: ~equals(first, second))
complex_kernel("abs")(lambda z: torch.hypot(*parts(z, z.dtype)))
complex_kernel("angle")(lambda z: torch.atan2(*parts(z, z.dtype)[::-1]))
complex_kernel("log")(lambda z: joined(z.abs().log(), z.angle()))
complex_kernel("isnan")(lambda z: z != z)
kernel("conj_physical", "_conj_physical")(lambda z: z.conj().clone())
share = formula(lambda part, length: where(length.equals(0), 0, part / length))


@complex_kernel("sgn")
def direction(z: Tensor) -> Tensor:
    length = z.abs()
    return joined(*(share(it, length) for it in parts(z, z.dtype)))


@complex_kernel("exp")
def exponential(z: Tensor) -> Tensor:
    real, angle = parts(z, z.dtype)
    length = real.exp()
    return joined(length * angle.cos(), angle.where(angle == 0, length * angle.sin()))


@complex_kernel("pow.Tensor_Scalar")
def power(z: Tensor, exponent: Any) -> Tensor:
    if exponent not in (1, 2) or not z.is_complex():
        raise polyop.NotSupportedError("it has no kernel for that power of complex numbers")
    return z * z if exponent == 2 else z.clone()


@complex_kernel("masked_fill.Scalar", "masked_fill.Tensor")
def masked_fill(z: Tensor, mask: Tensor, value: Any) -> Tensor:
    return torch.where(mask, z.new_empty(()).fill_(value), z)


complex_kernel("addcmul")(lambda z, first, second, value=1: add(z, first * second, value))
complex_kernel("addcdiv")(lambda z, first, second, value=1: add(z, first / second, value))


def product(name: str, first: Tensor, second: Tensor) -> Tensor:
    if first.dtype != second.dtype:
        raise RuntimeError(f"{name}: the types are {first.dtype} and {second.dtype}, not alike")
    (a, b), (c, d) = ([it.contiguous() for it in parts(z, z.dtype)] for z in (first, second))
    of = operator_named(name)
    return joined(of(a, c) - of(b, d), of(a, d) + of(b, c))


def added_product(name: str, term: Tensor, *pair: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor:
    result = product(name, *pair)
    result = result if alpha == 1 else result * alpha
    return result if beta == 0 else add(result, term.expand(result.shape), beta)


for name, with_term in {"mm": "addmm", "bmm": "baddbmm", "mv": "addmv"}.items():
    complex_kernel(name)(functools.partial(product, name))
    complex_kernel(with_term)(functools.partial(added_product, name))
complex_kernel("dot")(functools.partial(product, "dot"))
complex_kernel("vdot")(lambda first, second: product("dot", first.conj(), second))
