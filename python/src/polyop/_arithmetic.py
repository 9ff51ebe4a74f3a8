"""Python's operators and the reducing methods. Types are promoted as in PyTorch."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from ctypes import byref
from typing import Any

import numpy as np

from . import _abi as abi
from . import _arguments as convert
from . import _tensor, _views
from ._errors import InvalidArgumentError, TypeMismatchError
from ._library import TensorHandle, check, library

Axes = int | Sequence[int] | None

OPERANDS = (int, float, np.generic, np.ndarray, list, tuple)
COMPARISONS = {
    "equal": operator.eq,
    "less": operator.lt,
    "less_or_equal": operator.le,
    "greater": operator.gt,
    "greater_or_equal": operator.ge,
}
ON_BOOLS = {"add": "or", "mul": "and", "max": "or", "min": "and"}


def call(function: Any, *arguments: Any, out: _tensor.Tensor | None = None) -> _tensor.Tensor:
    """For a C function whose last parameter is its output."""
    handles = [it._handle if isinstance(it, _tensor.Tensor) else it for it in arguments]
    result = TensorHandle()
    check(function(*handles, byref(result) if out is None else _tensor.into(out, "out")))
    return _tensor.wrap(result) if out is None else out


def cast(x: _tensor.Tensor, dtype: str, out: _tensor.Tensor | None = None) -> _tensor.Tensor:
    if x.dtype == dtype and out is None:
        return x
    return call(library.polyop_cast, x, abi.PolyopDataType[dtype], out=out)


def kind_of(dtype: str) -> int:
    return 2 if "float" in dtype else 1 if "int" in dtype else 0


def common_type(a: str, b: str) -> str:
    if a == b or kind_of(a) != kind_of(b):
        return str(max(a, b, key=kind_of))
    if kind_of(a) == 2:
        return "float64" if "float64" in (a, b) else "float32"
    name = np.promote_types(str(a), str(b)).name
    if kind_of(name) == 2:
        raise TypeMismatchError(
            f"the operands are {a} and {b}; no integer type holds both, so cast one"
        )
    return name


def as_operand(value: Any, other: _tensor.Tensor) -> tuple[_tensor.Tensor, str]:
    """A tensor, and the type that it asks of the result. A scalar asks only for its kind."""
    own = str(other.dtype)
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, int | float):
        is_array = isinstance(value, np.ndarray | _tensor.Tensor)
        wide = own if own == "float64" and not is_array else None
        made = (
            value
            if isinstance(value, _tensor.Tensor)
            else _tensor.tensor(value, other.device, wide, other.layout)
        )
        defers = made.ndim == 0 < other.ndim and kind_of(own) >= kind_of(made.dtype)
        return made, own if defers else str(made.dtype)
    plain = "bool" if isinstance(value, bool) else "int64" if isinstance(value, int) else "float32"
    asked = own if kind_of(own) >= kind_of(plain) else plain
    # 1e5 * a float16 may well fit, although 1e5 does not.
    needs_float32 = asked in ("float16", "bfloat16") and not fits(value, asked)
    return _tensor.tensor(value, other.device, "float32" if needs_float32 else asked), asked


def fits(number: float, dtype: str) -> bool:
    """Whether a 16-bit type holds it exactly."""
    fraction, exponent = math.frexp(number)
    digits, largest = (11, 14) if dtype == "float16" else (8, 126)
    return (fraction * 2.0**digits).is_integer() and abs(exponent) < largest


def in_both_types(
    left: Any, right: Any, divides: bool
) -> tuple[_tensor.Tensor, _tensor.Tensor, str]:
    """The operands in one type, and the result's, which may be narrower."""
    tensors = [it for it in (left, right) if isinstance(it, _tensor.Tensor)]
    model = max(tensors, key=lambda it: it.ndim)
    if (
        divides
        and kind_of(model.dtype) < 2
        and isinstance(right if model is left else left, int | np.integer)
    ):
        left, right = (it if it is model else float(it) for it in (left, right))
    (a, a_asks), (b, b_asks) = as_operand(left, model), as_operand(right, model)
    result = common_type(a_asks, b_asks)
    if divides and kind_of(result) < 2:
        result = "float32"
    working = common_type(common_type(a.dtype, b.dtype), result)
    return cast(a, working), cast(b, working), result


def binary(name: str, left: Any, right: Any, out: _tensor.Tensor | None = None) -> _tensor.Tensor:
    """One of left and right is a tensor. "matmul" is the only name that PolyopBinary lacks."""
    if not all(isinstance(it, (_tensor.Tensor, *OPERANDS)) for it in (left, right)):
        return NotImplemented  # type: ignore[no-any-return]
    a, b, dtype = in_both_types(left, right, name == "div")
    if out is not None and kind_of(dtype) > kind_of(out.dtype):
        raise TypeMismatchError(f"the result is {dtype}; it cannot be put in place of {out.dtype}")
    dtype = dtype if out is None else str(out.dtype)
    direct = out if a.dtype == dtype else None
    if name == "matmul":
        result = call(library.polyop_matmul, a, b, False, False, out=direct)
    else:
        name = ON_BOOLS.get(name, name) if a.dtype == "bool" else name
        result = call(library.polyop_binary, a, b, abi.PolyopBinary[name], out=direct)
    return result if result is out else cast(result, dtype, out)


def is_exact_beside(x: _tensor.Tensor, other: Any) -> bool:
    """Whether promotion would compare the two as NumPy does."""
    if isinstance(other, _tensor.Tensor):
        return (other.dtype, other.device) == (x.dtype, x.device)
    if isinstance(other, np.generic) or not isinstance(other, int | float):
        return False
    if x.dtype == "bool" or kind_of(x.dtype) == 2:
        return isinstance(other, bool) or (x.dtype != "bool" and not 1e38 < abs(other) < math.inf)
    limits = np.iinfo(str(x.dtype))
    return isinstance(other, int) and limits.min <= other <= limits.max


def compare(name: str, x: _tensor.Tensor, other: Any) -> _tensor.Tensor:
    if other is None or isinstance(other, str | bytes):
        return NotImplemented  # type: ignore[no-any-return]
    if isinstance(other, np.generic | np.ndarray) and other.dtype.name == x.dtype:
        other = _tensor.tensor(other, x.device, layout=x.layout)
    if not is_exact_beside(x, other):  # NumPy knows which type holds both
        theirs = other.numpy() if isinstance(other, _tensor.Tensor) else other
        answer = np.asarray(COMPARISONS[name](x.numpy(), theirs))
        return _tensor.tensor(answer, x.device, layout=x.layout)
    if not isinstance(other, _tensor.Tensor):
        other = _tensor.tensor(other if kind_of(x.dtype) < 2 else float(other), x.device, x.dtype)
    if x.dtype == "bool" and name != "equal":
        x, other = cast(x, "uint8"), cast(other, "uint8")
    return call(library.polyop_binary, x, other, abi.PolyopBinary[name])


def inverted(x: _tensor.Tensor) -> _tensor.Tensor:
    if kind_of(x.dtype) == 2:
        raise TypeMismatchError(f"~: the tensor is {x.dtype}; it must be bool or an integer type")
    return binary("xor", x, ~np.zeros((), str(x.dtype)))


def negated(x: _tensor.Tensor) -> _tensor.Tensor:
    if x.dtype == "bool":
        raise TypeMismatchError("-: the tensor is bool; use ~ for its opposite")
    return binary("mul", x, -1) if kind_of(x.dtype) == 2 else binary("sub", 0, x)


def absolute(x: _tensor.Tensor) -> _tensor.Tensor:
    if kind_of(x.dtype) == 2:
        return call(library.polyop_unary, x, abi.PolyopUnary["abs"])
    return binary("max", x, negated(x) if x.dtype.startswith("int") else x)


def folded(name: str, x: _tensor.Tensor, axis: int) -> _tensor.Tensor:
    """Reduces whole numbers exactly, by halves, to an axis of length 1."""
    before = (slice(None),) * axis
    if x.shape[axis] == 0 and name == "max":
        raise InvalidArgumentError(
            f"max: the shape is {x.shape}; an axis of length 0 has no maximum"
        )
    if x.shape[axis] == 0:
        return _tensor.tensor(
            np.zeros((*x.shape[:axis], 1, *x.shape[axis + 1 :]), str(x.dtype)), x.device
        )
    while (length := x.shape[axis]) > 1:
        half = length // 2
        low = x[(*before, slice(half))]
        binary(name, low, x[(*before, slice(length - half, None))], low)
        x = x[(*before, slice(length - half))]
    return x


def reduced(
    name: str, x: _tensor.Tensor, axis: Axes, keepdims: bool, out: _tensor.Tensor | None
) -> _tensor.Tensor:
    given = range(x.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    axes = [_views.position_in(x.ndim, each, f"{name}: axis") for each in given]
    if len(set(axes)) < len(axes):
        raise InvalidArgumentError(f"{name}: axis is {axis}; none may repeat")
    if name == "mean" or kind_of(x.dtype) == 2:
        real = x if kind_of(x.dtype) == 2 else cast(x, "float32")
        c_axes = convert.int32_array(axes, f"{name}: axis")
        return call(
            getattr(library, f"polyop_{name}"), real, c_axes, len(axes), bool(keepdims), out=out
        )
    dtype = str(x.dtype) if name == "max" or x.dtype == "uint64" else "int64"
    result = call(library.polyop_cast, x, abi.PolyopDataType[dtype])  # a copy, to work in
    for each in axes:
        result = folded("add" if name == "sum" else name, result, each)
    if not keepdims:
        result = result[tuple(0 if each in axes else slice(None) for each in range(x.ndim))]
    return call(library.polyop_cast, result, abi.PolyopDataType[dtype], out=out)
