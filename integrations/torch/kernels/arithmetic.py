"""Element-wise arithmetic, comparisons and logic."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from ..dispatch import kernel
from ..pointwise import define_all, formula, pointwise, widened
from ..terms import Term, binary, where

INFINITY = math.inf


def both(*names: str) -> str:
    return " ".join(f"{name}.Tensor {name}.Scalar" for name in names)


def of_two(function: str) -> Any:
    return functools.partial(binary, function)


def of_one(function: str) -> Any:
    return lambda x: x.unary(function)


def rounding(function: str) -> Any:
    return lambda x: x.unary(function) if x.is_floating else x


def scaled(x: Term, alpha: Term | None) -> Term:
    return x if alpha is None else x * alpha


def is_nan(x: Term) -> Term:
    return x.differs(x)


def is_negative(x: Term) -> Term:
    """By its sign bit, but for NaN."""
    return (x < 0) | (1 / x < 0) if x.is_floating else x < 0


def truth(x: Term) -> Term:
    return x.to(torch.bool)


def truncated(x: Term) -> Term:
    return where(x < 0, x.unary("ceil"), x.unary("floor")) if x.is_floating else x


def log1p(x: Term) -> Term:
    """The quotient makes up for what the sum has lost."""
    total = 1 + x
    return where(total.equals(1) | x.equals(INFINITY), x, total.log() * (x / (total - 1)))


def expm1(x: Term) -> Term:
    """ELU's kernel has it below 0."""
    mirrored = (-abs(x)).activation("elu", 1.0)
    return where(x > 0, -mirrored * x.exp(), where(x.equals(0), x, mirrored))


def log_add(a: Term, b: Term, scale: float) -> Term:
    larger = binary("max", a, b)
    rest = log1p((-abs(a - b) * scale).exp()) / scale
    return where(a.equals(b) & abs(a).equals(INFINITY), a, larger + rest)


def times_log(x: Term, logarithm: Term, y: Term) -> Term:
    return where(x.equals(0) & y.equals(y), 0, x * logarithm)


@pointwise("floor_divide floor_divide.Scalar")
def floor_divide(a: Term, b: Term) -> Term:
    remainder = binary("fmod", a, b)
    is_short = remainder.differs(0) & (remainder < 0).differs(b < 0)
    quotient = (a - remainder) / b - is_short.to(a.dtype)
    return where(b.equals(0), a / b, quotient.unary("round")) if a.is_floating else quotient


@pointwise(f"{both('div')} div.Tensor_mode div.Scalar_mode")
def divide(a: Term, b: Term, rounding_mode: str | None = None) -> Term:
    if rounding_mode == "floor":
        return floor_divide(a, b)
    return truncated(a / b) if rounding_mode else a / b


@pointwise("pow.Tensor_Scalar", static=["exponent"])
def power(x: Term, exponent: float) -> Term:
    return (
        x.power(exponent) if x.is_floating and exponent == exponent else binary("pow", x, exponent)
    )


@pointwise("round.decimals", static=["decimals"])
def round_to(x: Term, decimals: int) -> Term:
    if decimals < 0:
        return (x / 10.0**-decimals).unary("round") * 10.0**-decimals
    return (x * 10.0**decimals).unary("round") / 10.0**decimals


@pointwise("clamp clamp.Tensor")
def clamp(x: Term, low: Term | None = None, high: Term | None = None) -> Term:
    x = x if low is None else binary("max", x, low)
    return x if high is None else binary("min", x, high)


@pointwise("lerp.Scalar lerp.Tensor")
def lerp(start: Term, end: Term, weight: Term) -> Term:
    way = end - start
    return where(abs(weight) < 0.5, start + weight * way, end - way * (1 - weight))


@pointwise(both("masked_fill"), is_contiguous=True)
def masked_fill(x: Term, mask: Term, value: Term) -> Term:
    return where(mask, value, x)


@pointwise("hypot")
def hypot(a: Term, b: Term) -> Term:
    larger, smaller = binary("max", abs(a), abs(b)), binary("min", abs(a), abs(b))
    length = where(larger.equals(0), 0, larger * (1 + (smaller / larger).power(2)).sqrt())
    return where(abs(a).equals(INFINITY) | abs(b).equals(INFINITY), INFINITY, length)


@formula
def near_inverse_erf(y: Term) -> Term:
    """Winitzki's estimate, which is good to 0.2%."""
    logarithm = log1p(-y * y)
    middle = 4.3307467508 + logarithm * 0.5
    estimate = ((middle * middle - logarithm * 6.8027210884).sqrt() - middle).sqrt()
    return where(abs(y) < 0.1, y * 0.8862269255, estimate * y.unary("sign"))


@formula
def refined_inverse_erf(x: Term, y: Term) -> Term:
    """By Halley's method."""
    for _ in range(2):
        step = (x.erf() - y) * (x * x).exp() * (math.sqrt(math.pi) / 2)
        x = x - step / (1 + x * step)
    return where(abs(y) < 1, x, y / (1 - abs(y)).sqrt())


@kernel("erfinv")
def inverse_erf(y: Tensor) -> Tensor:
    dtype = y.dtype if y.is_floating_point() else torch.get_default_dtype()
    wide = y.to(widened(dtype))
    return refined_inverse_erf(near_inverse_erf(wide), wide).to(dtype)


define_all(
    {
        both("add"): lambda a, b, alpha=None: a + scaled(b, alpha),
        both("sub"): lambda a, b, alpha=None: a - scaled(b, alpha),
        both("rsub"): lambda a, b, alpha=None: b - scaled(a, alpha),
        both("mul"): of_two("mul"),
        f"{both('remainder')} remainder.Scalar_Tensor": of_two("mod"),
        both("fmod"): of_two("fmod"),
        "pow.Tensor_Tensor pow.Scalar": of_two("pow"),
        "minimum clamp_max clamp_max.Tensor": of_two("min"),
        "maximum clamp_min clamp_min.Tensor": of_two("max"),
        "fmin": lambda a, b: where(is_nan(b) | (a < b), a, b),
        "fmax": lambda a, b: where(is_nan(b) | (a > b), a, b),
        "addcmul": lambda x, a, b, value=None: x + scaled(a, value) * b,
        "addcdiv": lambda x, a, b, value=None: x + scaled(a, value) / b,
        both("copysign"): lambda a, b: where(is_negative(b), -abs(a), abs(a)),
        "logaddexp": lambda a, b: log_add(a, b, 1.0),
        "logaddexp2": lambda a, b: log_add(a, b, math.log(2)),
        "xlogy.Tensor": lambda x, y: times_log(x, y.log(), y),
        "special_xlog1py": lambda x, y: times_log(x, log1p(y), y),
        "heaviside": lambda x, values: where(x.equals(0), values, (x > 0).to(x.dtype)),
        **{it: of_one(it) for it in ("exp", "log", "sqrt", "rsqrt", "reciprocal", "sin", "cos")},
        **{it: rounding(it) for it in ("floor", "ceil", "round")},
        "neg": lambda x: -x,
        "abs": abs,
        "sign sgn": lambda x: (x > 0).to(x.dtype) - (x < 0).to(x.dtype),
        "angle": lambda x: where(is_nan(x), x, (x < 0).to(x.dtype) * math.pi),
        "trunc": truncated,
        "frac": lambda x: x - truncated(x),
        "exp2": lambda x: binary("pow", 2, x),
        "log2": lambda x: x.log() / math.log(2),
        "log10": lambda x: x.log() / math.log(10),
        "log1p": log1p,
        "expm1": expm1,
        "erf": Term.erf,
        both("eq"): Term.equals,
        both("ne"): Term.differs,
        both("lt"): of_two("less"),
        both("le"): of_two("less_or_equal"),
        both("gt"): of_two("greater"),
        both("ge"): of_two("greater_or_equal"),
        "isnan": is_nan,
        "isinf": lambda x: abs(x).equals(INFINITY) if x.is_floating else x.differs(x),
        "isposinf": lambda x: x.equals(INFINITY) if x.is_floating else x.differs(x),
        "isneginf": lambda x: x.equals(-INFINITY) if x.is_floating else x.differs(x),
        "signbit": is_negative,
        "logical_not": lambda x: ~truth(x),
        "logical_and": lambda a, b: truth(a) & truth(b),
        "logical_or": lambda a, b: truth(a) | truth(b),
        "logical_xor": lambda a, b: truth(a) ^ truth(b),
        "bitwise_not": lambda x: ~x,
        both("bitwise_and"): of_two("and"),
        both("bitwise_or"): of_two("or"),
        both("bitwise_xor"): of_two("xor"),
        f"{both('__lshift__')} bitwise_left_shift.Tensor": of_two("shift_left"),
        f"{both('__rshift__')} bitwise_right_shift.Tensor": of_two("shift_right"),
        "where.self": where,
    }
)
