"""Element-wise expressions, and the programs that compute them in one launch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polyop

import torch

from .storage import name_of

MAX_INPUTS, MAX_STEPS = 8, 64
COMPARISONS = ("equal", "less", "less_or_equal", "greater", "greater_or_equal")
HALVES = (torch.float16, torch.bfloat16)

# Kernels that read any view and are compiled once, for an expression of one step.
ACTIVATIONS: dict[str | None, Callable[..., polyop.Tensor]] = {
    "relu": polyop.relu_forward,
    "sigmoid": polyop.sigmoid_forward,
    "tanh": polyop.tanh_forward,
    "gelu": polyop.gelu_forward,
    "swish": polyop.swish_forward,
    "hard_swish": polyop.hard_swish_forward,
}


def operators(function: str) -> tuple[Callable[[Term, Any], Term], Callable[[Term, Any], Term]]:
    return (lambda a, b: binary(function, a, b)), (lambda a, b: binary(function, b, a))


@dataclass(eq=False)
class Term:
    """A step of polyop.Formula, or an input. Python's numbers take the type of the term beside."""

    kind: str
    dtype: torch.dtype
    operands: tuple[Term, ...] = ()
    function: str | None = None
    alpha: float = 0.0
    beta: float = 0.0
    source: int | None = None  # which of a run's values an input or a number is
    constant: Any = None  # or else the number itself

    __add__, __radd__ = operators("add")
    __sub__, __rsub__ = operators("sub")
    __mul__, __rmul__ = operators("mul")
    __truediv__, __rtruediv__ = operators("div")
    __and__, __rand__ = operators("and")
    __or__, __ror__ = operators("or")
    __xor__, __rxor__ = operators("xor")
    __lt__, __gt__ = operators("less")
    __le__, __ge__ = operators("less_or_equal")

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until it is run; use where")

    @property
    def is_floating(self) -> bool:
        return bool(self.dtype.is_floating_point)

    def __neg__(self) -> Term:
        return self.unary("neg") if self.is_floating else 0 - self

    def __abs__(self) -> Term:
        return self.unary("abs") if self.is_floating else where(self < 0, -self, self)

    def __invert__(self) -> Term:
        return self ^ -1

    def equals(self, other: Any) -> Term:
        return binary("equal", self, other)

    def differs(self, other: Any) -> Term:
        return ~self.equals(other)

    def to(self, dtype: torch.dtype) -> Term:
        if dtype == self.dtype:
            return self
        if self.kind == "cast" and self.dtype == torch.float32 and dtype in HALVES:
            return (
                self.operands[0]
                if self.operands[0].dtype == dtype
                else Term("cast", dtype, (self,))
            )
        # polyop holds a real to a short integer's range, where PyTorch wraps round.
        is_short = not dtype.is_floating_point and dtype != torch.bool and dtype.itemsize < 4
        return Term(
            "cast", dtype, (self.to(torch.int64) if self.is_floating and is_short else self,)
        )

    def unary(self, function: str) -> Term:
        return Term("unary", self.dtype, (self,), function)

    def activation(self, function: str, alpha: float = 0.0, beta: float = 0.0) -> Term:
        return Term("activation", self.dtype, (self,), function, alpha, beta)

    def power(self, exponent: float) -> Term:
        return Term("power", self.dtype, (self,), alpha=exponent)

    def erf(self) -> Term:
        return Term("erf", self.dtype, (self,))

    def exp(self) -> Term:
        return self.unary("exp")

    def log(self) -> Term:
        return self.unary("log")

    def sqrt(self) -> Term:
        return self.unary("sqrt")

    def like(self, value: Any) -> Term:
        return value if isinstance(value, Term) else Term("number", self.dtype, constant=value)


def alike(a: Any, b: Any) -> tuple[Term, Term]:
    return (a, a.like(b)) if isinstance(a, Term) else (b.like(a), b)


def binary(function: str, first: Any, second: Any) -> Term:
    a, b = alike(first, second)
    if a.dtype == torch.bool and function not in ("and", "or", "xor", "equal"):
        result = binary(function, a.to(torch.uint8), b.to(torch.uint8))
        return result.to(torch.bool)
    return Term("binary", torch.bool if function in COMPARISONS else a.dtype, (a, b), function)


def where(condition: Term, chosen: Any, other: Any) -> Term:
    a, b = alike(chosen, other)
    return Term("where", a.dtype, (condition.to(torch.bool), a, b))


def in_order(root: Term) -> list[Term]:
    """All that it rests on, each once and after its operands."""
    seen: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in seen:
            for operand in term.operands:
                visit(operand)
            seen[term] = None

    visit(root)
    return list(seen)


def fits_one_launch(root: Term) -> bool:
    terms = in_order(root)
    inputs = sum(term.kind == "input" for term in terms)
    dtypes = {term.dtype for term in terms} - {torch.bool}
    mixes_widths = torch.float64 in dtypes and len(dtypes) > 1
    return 0 < inputs <= MAX_INPUTS and len(terms) - inputs <= MAX_STEPS and not mixes_widths


def single_call(root: Term) -> tuple[Callable[..., polyop.Tensor], list[Term]] | None:
    """Such a kernel widens 16-bit types itself, and rounds once."""
    is_narrowed = root.kind == "cast" and root.dtype in HALVES
    step = root.operands[0] if is_narrowed else root
    inputs = [it.operands[0] if is_narrowed and it.kind == "cast" else it for it in step.operands]
    values = inputs[step.kind == "where" :]
    if any(it.kind != "input" for it in inputs) or (
        is_narrowed and any(it.dtype != root.dtype for it in values)
    ):
        return None
    calls: dict[str, Callable[..., polyop.Tensor] | None] = {
        "binary": functools.partial(polyop.binary, function=step.function),  # type: ignore[arg-type]
        "unary": functools.partial(polyop.unary, function=step.function),  # type: ignore[arg-type]
        "power": functools.partial(polyop.pow, exponent=step.alpha),
        "activation": ACTIVATIONS.get(step.function),
        "where": polyop.where,
    }
    call = calls.get(step.kind)
    return (call, inputs) if call else None


def real(number: Any) -> float:
    """float() would warn of a scalar that is learnt."""
    return float(number.item() if isinstance(number, torch.Tensor) else number)


def wrapped(number: Any) -> int:
    """An integer's low 64 bits, with a sign."""
    return (int(number) + 2**63) % 2**64 - 2**63


class Program:
    """`sources` says which of a run's values its inputs are."""

    def __init__(self, root: Term) -> None:
        root = Term("cast", root.dtype, (root,)) if root.kind == "input" else root
        terms = in_order(root)
        single = single_call(root)
        inputs = single[1] if single else [term for term in terms if term.kind == "input"]
        self.dtype = root.dtype
        self.sources = [term.source or 0 for term in inputs]
        self.call = single[0] if single else None
        if single:
            return
        steps = [term for term in terms if term.kind != "input"]
        places = {term: place for place, term in enumerate(inputs + steps)}
        numbers = [term for term in steps if term.kind == "number"]
        self.reals = [it for it in numbers if it.is_floating or it.dtype == torch.bool]
        self.integers = [it for it in numbers if it not in self.reals]
        self.formula = polyop.Formula(
            [name_of(term.dtype) for term in inputs],
            [
                polyop.FormulaStep(
                    term.kind,  # type: ignore[arg-type]
                    tuple(places[operand] for operand in term.operands),
                    term.function,
                    name_of(term.dtype),
                    term.alpha,
                    term.beta,
                )
                for term in steps
            ],
        )

    def run(
        self, inputs: list[polyop.Tensor], values: Sequence[Any], out: polyop.Tensor | None
    ) -> polyop.Tensor:
        if self.call:
            return self.call(*inputs, out=out)
        reals = [real(it.constant if it.source is None else values[it.source]) for it in self.reals]
        integers = [
            wrapped(it.constant if it.source is None else values[it.source]) for it in self.integers
        ]
        return self.formula(inputs, reals, tuple(integers), out=out)
