"""Checks Python values before ctypes sees them: it would wrap integers round without a word.

Each converter takes a label, "function: parameter", for its messages.
"""

import ctypes
import functools
import math
import numbers
import operator
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from . import _abi as abi
from ._errors import InvalidArgumentError

T = TypeVar("T")
Struct = TypeVar("Struct", bound=ctypes.Structure)

FLOAT32_OVERFLOW = 2.0**128 - 2.0**103  # the least that rounds to infinity
ONLY_INT = frozenset([int])


class Required:
    def __repr__(self) -> str:
        return "<required>"


# The default of a parameter that has none, but follows one that has.
REQUIRED: Any = Required()


def wrong_type(value: object, wanted: str, label: str) -> TypeError:
    if value is REQUIRED:
        return TypeError(f"{label} is required")
    found = "None" if value is None else f"of type {type(value).__name__}"
    return TypeError(f"{label} is {found}; it must be {wanted}")


def integer_between(low: int, high: int) -> Callable[[Any, str], int]:
    def integer(value: Any, label: str) -> int:
        if type(value) is not int:
            if isinstance(value, bool | np.bool_):
                raise wrong_type(value, "an integer", label)
            try:
                value = operator.index(value)
            except TypeError:
                raise wrong_type(value, "an integer", label) from None
        if not low <= value <= high:
            raise OverflowError(f"{label} is {value}; it must be from {low} to {high}")
        return value  # type: ignore[no-any-return]

    return integer


int32 = integer_between(-(2**31), 2**31 - 1)
int64 = integer_between(-(2**63), 2**63 - 1)
uint64 = integer_between(0, 2**64 - 1)


def float64(value: object, label: str) -> float:
    if type(value) is float:
        return value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong_type(value, "a real number", label)
    try:
        return float(value)
    except OverflowError:
        raise OverflowError(f"{label} is too large for a float64") from None


def float32(value: object, label: str) -> float:
    number = float64(value, label)
    if FLOAT32_OVERFLOW <= abs(number) < math.inf:
        raise OverflowError(f"{label} is {number}, which is too large for a float32")
    return number


def boolean(value: object, label: str) -> bool:
    if type(value) is bool or isinstance(value, np.bool_):
        return bool(value)
    raise wrong_type(value, "True or False", label)


def string(value: object, label: str) -> bytes | None:
    if value is None:
        return None
    if not isinstance(value, str):
        raise wrong_type(value, "a string", label)
    if "\0" in value:
        raise InvalidArgumentError(f"{label} is {value!r}; it must not hold a null character")
    return value.encode(errors="surrogateescape")


def path(value: object, label: str) -> bytes | None:
    return string(os.fspath(value) if isinstance(value, os.PathLike) else value, label)


def choice(value: object, members: Mapping[str, int], label: str) -> int:
    """An enum's member, by its name in any letter case."""
    if type(value) is str and value in members:
        return members[value]
    if not isinstance(value, str):
        raise wrong_type(value, f"one of {listing(members)}", label)
    code = members.get(value.lower().replace("-", "_"))
    if code is None:
        raise InvalidArgumentError(f"{label} is {value!r}; it must be one of {listing(members)}")
    return code


def name_of(code: int, members: Mapping[str, int]) -> Any:
    return next(name for name, member in members.items() if member == code)


def listing(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))


def names(value: object, label: str) -> Collection[str]:
    """One name, or a collection of them."""
    if isinstance(value, str):
        return (value,)
    if not isinstance(value, Collection):
        raise wrong_type(value, "a name or a collection of names", label)
    return value


def subset(value: object, allowed: Collection[str], label: str) -> Collection[str]:
    if type(value) is tuple and not value:
        return value
    given = names(value, label)
    for name in given:
        if name not in allowed:
            raise InvalidArgumentError(f"{label} holds {name!r}; it may hold {listing(allowed)}")
    return given


def instance(value: object, kind: type[T], label: str) -> T:
    if not isinstance(value, kind):
        raise wrong_type(value, f"a polyop.{kind.__name__}", label)
    return value


def elements(value: Any, convert: Callable[[Any, str], T], label: str) -> list[T]:
    """Converts each element of a sequence, or one number."""
    if type(value) is int:
        return [convert(value, label)]
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray):
        return [convert(element, f"{label}[{index}]") for index, element in enumerate(value)]
    return [convert(value, label)]


def are_integers(value: object) -> bool:
    """Fit for a cache's key, where True and 1.0 would find the entry of 1."""
    return type(value) is tuple and ONLY_INT.issuperset(map(type, value))


def remembering_integers(convert: Callable[..., T]) -> Callable[..., T]:
    """Converting a layer's strides anew would take longer than a GPU takes over the layer."""
    remembered = functools.lru_cache(maxsize=256)(convert)

    def either(value: object, *others: object) -> T:
        if type(value) is int or are_integers(value):
            return remembered(value, *others)
        return convert(value, *others)

    return either


def array_of(
    element_type: Any, convert: Callable[[Any, str], object]
) -> Callable[[object, str], "ctypes.Array[Any] | None"]:
    @remembering_integers
    def array(value: object, label: str) -> "ctypes.Array[Any] | None":
        if value is None:
            return None
        values = elements(value, convert, label)
        return (element_type * len(values))(*values)  # type: ignore[no-any-return]

    return array


int32_array = array_of(ctypes.c_int, int32)
int64_array = array_of(ctypes.c_int64, int64)
float32_array = array_of(ctypes.c_float, float32)
float64_array = array_of(ctypes.c_double, float64)


@remembering_integers
def per_axis(value: object, rank: int | None, room: int, label: str) -> "ctypes.Array[Any]":
    """One value for all spatial axes, or one for each, in an array of `room` elements."""
    values = elements(value, int32, label)
    if rank is None or not 1 <= rank <= room:
        values = []  # the library will refuse the operand, with a better message
    elif len(values) == 1:
        values *= rank
    elif len(values) != rank:
        raise InvalidArgumentError(
            f"{label} has {len(values)} values; it must have 1, or one for each of {rank} axes"
        )
    return (ctypes.c_int * room)(*values)


def common_length(
    function: str, given: tuple[str, object] | None, **arrays: "ctypes.Array[Any] | None"
) -> int:
    """The length of arrays that C is told only once. `given` is a parameter that may state it."""
    lengths = {f"len({name})": len(array) for name, array in arrays.items() if array is not None}
    if given and given[1] is not None:
        lengths[given[0]] = int32(given[1], f"{function}: {given[0]}")
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} is {length}" for name, length in lengths.items())
        raise InvalidArgumentError(f"{function}: {found}; they must be equal")
    length = next(iter(lengths.values()), 0)
    if given and (length < 1 or all(array is None for array in arrays.values())):
        # To an options struct 0 means 1, and C would read past the end of an empty array.
        raise InvalidArgumentError(f"{function}: {', '.join(arrays)} are all empty or None")
    return length


@remembering_integers
def shape(value: object, layout: int, label: str) -> abi.PolyopShape:
    dims = elements(value, int64, label)
    if len(dims) > abi.POLYOP_MAX_DIMS:
        raise InvalidArgumentError(
            f"{label} has {len(dims)} dimensions; the most is {abi.POLYOP_MAX_DIMS}"
        )
    return abi.PolyopShape(len(dims), tuple(dims), layout)


def sized(struct: type[Struct]) -> Struct:
    """Zeros, but for struct_size."""
    return struct(ctypes.sizeof(struct))
