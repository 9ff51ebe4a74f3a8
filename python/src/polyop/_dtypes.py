"""Element types, and bfloat16 on the host, where NumPy has no such type."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ._abi import PolyopDataType
from ._arguments import REQUIRED, listing, wrong_type
from ._errors import TypeMismatchError

Array: TypeAlias = npt.NDArray[Any]
DTypeLike: TypeAlias = str | type[Any] | np.dtype[Any]


class DType(str):
    """An element type's name, such as "float32". It also equals NumPy's type of that name."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other if isinstance(other, str) else type_name(other)) is True

    def __ne__(self, other: object) -> bool:
        return not self == other


DTYPES = {code: DType(name) for name, code in PolyopDataType.items()}


def type_name(value: Any) -> str | None:
    """NumPy's name for a type, or None if the value is not one."""
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        return str(value).removeprefix("torch.")
    if isinstance(value, str) and value.lower() in PolyopDataType:
        return value.lower()
    if not isinstance(value, str | type | np.dtype):
        return None
    try:
        return np.dtype(value).name
    except (TypeError, ValueError, SyntaxError):
        return str(value)


def dtype_name(value: object, label: str) -> str:
    if type(value) is str and value in PolyopDataType:
        return value
    name = None if value is REQUIRED else type_name(value)
    if name is None:
        raise wrong_type(value, "a type's name or a NumPy type", label)
    if name not in PolyopDataType:
        raise TypeMismatchError(f"{label} is {name}; it must be one of {listing(PolyopDataType)}")
    return name


def dtype_code(value: object, label: str) -> int:
    return PolyopDataType[dtype_name(value, label)]


def storage_type(name: str) -> "np.dtype[Any]":
    """The NumPy type that holds a type's bits."""
    return np.dtype("uint16" if name == "bfloat16" else str(name))


def widen_bfloat16(bits: Array) -> Array:
    wide = bits.astype(np.uint32)
    wide <<= np.uint32(16)
    return wide.view(np.float32)


def round_to_bfloat16(values: Array) -> Array:
    """The bits of the nearest bfloat16 values, ties to even."""
    flat = values.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        single = flat.astype(np.float32)
        bits = single.view(np.uint32)
        if not np.can_cast(flat.dtype, np.float32):
            # Rounding to odd on the way keeps a value near a tie from becoming one.
            exact = flat if flat.dtype.kind == "f" else flat.astype(np.longdouble)
            inexact, grew = single != exact, np.abs(single) > np.abs(exact)
            bits = (bits - grew) | inexact
    rounded = (bits + np.uint32(0x7FFF) + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(single), 0x7FC0, rounded).astype(np.uint16).reshape(values.shape)
