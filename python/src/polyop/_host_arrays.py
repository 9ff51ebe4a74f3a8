"""Turns anything like an array into the dense, native bytes that the library copies."""

from typing import Any

import numpy as np

from ._abi import PolyopDataType
from ._arguments import wrong_type
from ._dlpack import from_dlpack
from ._dtypes import Array, dtype_name, round_to_bfloat16, storage_type, widen_bfloat16
from ._errors import InvalidArgumentError

MAX_ELEMENTS = 2**31 - 1
PYTHON_NUMBERS = (list, tuple, int, float)


def dense_array(data: Any, dtype: str | None, label: str) -> tuple[Array, str]:
    """The bits of data as `dtype`, or as its own type, and that type's name."""
    array, source = host_array(data, dtype, label)
    if dtype is None:
        is_python = isinstance(data, PYTHON_NUMBERS) and not isinstance(data, np.generic)
        if is_python and source == "float64":
            dtype = "float32"  # many GPUs have no float64
        else:
            dtype = (
                source if source in PolyopDataType else dtype_name(array.dtype, f"{label}'s type")
            )
    return converted(array, source, dtype, label), dtype


def host_array(data: Any, dtype: str | None, label: str) -> tuple[Array, str]:
    """A view of data if it allows one, and its type's name. `dtype` is what it is meant for."""
    is_numpy = isinstance(data, np.ndarray | np.generic)
    if isinstance(data, np.ma.MaskedArray) and np.any(data.mask):
        raise InvalidArgumentError(f"{label} has masked elements; give them a value with filled()")
    if not is_numpy and hasattr(data, "__dlpack__"):
        array, source = from_dlpack(data, label)
    elif not is_numpy and isinstance(data, PYTHON_NUMBERS):
        array = from_python(data, dtype, label)
        source = array.dtype.name
    else:
        array = np.asarray(data)
        if array.dtype.type.__module__ == "ml_dtypes" and array.dtype.name != "bfloat16":
            array = array.astype(np.float32 if "float" in array.dtype.name else np.int8)
        source = array.dtype.name
        if not is_numpy and array.dtype.kind in "OSU":
            raise wrong_type(data, "an array, a DLPack tensor or numbers", label)
    if array.size > MAX_ELEMENTS:  # before a broadcast array is made dense
        raise InvalidArgumentError(f"{label} has {array.size} elements; the most is {MAX_ELEMENTS}")
    return array, source


def converted(array: Array, source: str, dtype: str, label: str) -> Array:
    if source == "bfloat16":
        array = array.view(np.uint16)  # it may be ml_dtypes' own type
    elif source == "bool":
        array = np.asarray(array.view(np.uint8) != 0)  # NumPy allows any byte
    elif source not in PolyopDataType and array.dtype.kind != "f":
        dtype_name(array.dtype, f"{label}'s type")
    if dtype == source:
        return np.require(array, storage_type(source), ["C", "A"])

    values = widen_bfloat16(array) if source == "bfloat16" else array
    if dtype == "bfloat16":
        return round_to_bfloat16(values)
    check_range(values, dtype, label)
    return np.require(values, storage_type(dtype), ["C", "A"])


def from_python(data: Any, dtype: str | None, label: str) -> Array:
    array = np.asarray(data)
    # NumPy holds integers beyond int64 as floats or objects, which would change them silently.
    if array.dtype.kind == "O" or (array.dtype.kind == "f" and (np.abs(array) >= 2.0**63).any()):
        exact = np.asarray(data, dtype=object)
        if all(isinstance(element, int) for element in exact.flat):
            target = dtype or "uint64"
            check_range(exact, target, label)
            return exact.astype(target if "int" in target else np.float64)
    return array


def check_range(values: Array, dtype: str, label: str) -> None:
    """NumPy would wrap round what does not fit an integer type."""
    if "int" not in dtype or values.size == 0 or np.can_cast(values.dtype, dtype):
        return
    limits = np.iinfo(dtype)
    for extreme in (values.min(), values.max()):
        is_finite = isinstance(extreme, int) or np.isfinite(extreme)
        if not is_finite or not limits.min <= int(extreme) <= limits.max:
            raise OverflowError(f"{label} holds {extreme}, which does not fit {dtype}")
