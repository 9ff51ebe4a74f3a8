"""Circular and hyperbolic functions."""

import functools
import math

import torch
from torch import Tensor

from ..dispatch import kernel
from ..pointwise import formula
from ..terms import Term, where
from .arithmetic import is_negative
from .nodes import run_node


def as_floating(x: Tensor) -> Tensor:
    return x if x.is_floating_point() or x.is_complex() else x.to(torch.get_default_dtype())


def by_node(operation: str, x: Tensor) -> Tensor:
    return run_node(operation, as_floating(x))


for name in ("tan", "sinh", "cosh", "asin", "acos", "atan", "asinh", "acosh", "atanh"):
    kernel(name)(functools.partial(by_node, name.capitalize()))


@formula
def steepness(y: Term, x: Term) -> Term:
    """Two zeros lie flat, and two infinities on a diagonal."""
    return where(abs(y).equals(abs(x)), y.differs(0).to(y.dtype), abs(y / x))


@formula
def in_its_quadrant(angle: Term, y: Term, x: Term) -> Term:
    angle = where(is_negative(x), math.pi - angle, angle)
    return where(is_negative(y), -angle, angle)


@kernel("atan2")
def angle_of(y: Tensor, x: Tensor) -> Tensor:
    dtype = torch.result_type(y, x)
    dtype = dtype if dtype.is_floating_point else torch.get_default_dtype()
    wide = torch.promote_types(dtype, torch.float32)
    y, x = y.to(wide), x.to(wide)
    return in_its_quadrant(steepness(y, x).atan(), y, x).to(dtype)
