"""Indexing, and the other ways of making a view."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from ctypes import byref, c_int64
from typing import Any, NamedTuple

import numpy as np

from . import _abi as abi
from . import _arguments as convert
from . import _tensor
from ._dtypes import DTypeLike, dtype_code
from ._errors import DimensionsMismatchError, InvalidArgumentError, OutOfRangeError
from ._library import TensorHandle, check, library


class Axis(NamedTuple):
    length: int
    stride: int


def axes_of(tensor: _tensor.Tensor) -> list[Axis]:
    return list(map(Axis, tensor.shape, tensor.strides))


def view_of(
    tensor: _tensor.Tensor, axes: Sequence[Axis], offset: int, layout: abi.Layout | None, label: str
) -> _tensor.Tensor:
    """By default a view keeps the layout if it keeps the rank."""
    if layout is None:
        layout = tensor.layout if len(axes) == tensor.ndim else "channels_first"
    code = convert.choice(layout, abi.PolyopLayout, f"{label}: layout")
    shape = convert.shape([axis.length for axis in axes], code, f"{label}: shape")
    strides = (c_int64 * len(axes))(*(axis.stride if axis.length > 1 else 0 for axis in axes))
    view = TensorHandle()
    check(library.polyop_view_strided(tensor._handle, shape, strides, offset, byref(view)))
    return _tensor.wrap(view)


def geometry_in_c(shape: object, strides: object, layout: object) -> tuple[abi.PolyopShape, Any]:
    code = convert.choice(layout, abi.PolyopLayout, "as_strided: layout")
    c_shape = convert.shape(shape, code, "as_strided: shape")
    steps = convert.int64_array(strides, "as_strided: strides") or ()
    if len(steps) != c_shape.ndim:
        raise InvalidArgumentError(
            f"as_strided: there are {len(steps)} strides; the shape has {c_shape.ndim} dimensions"
        )
    return c_shape, steps or None


remembered_geometry = functools.lru_cache(4096)(geometry_in_c)


def strided(
    tensor: _tensor.Tensor,
    shape: Sequence[int],
    strides: Sequence[int],
    offset: int,
    layout: abi.Layout,
    dtype: DTypeLike | None,
) -> _tensor.Tensor:
    handle, view = tensor._handle, TensorHandle()
    is_plain = convert.are_integers(shape) and convert.are_integers(strides) and type(layout) is str
    c_shape, steps = (remembered_geometry if is_plain else geometry_in_c)(shape, strides, layout)
    code = (
        library.polyop_tensor_dtype(handle)
        if dtype is None
        else dtype_code(dtype, "as_strided: dtype")
    )
    start = convert.int64(offset, "as_strided: offset")
    check(library.polyop_view_bits(handle, code, c_shape, steps, start, byref(view)))
    return _tensor.wrap(view)


def position_in(length: int, index: Any, label: str) -> int:
    position = operator.index(index)
    if not -length <= position < length:
        raise OutOfRangeError(
            f"{label} is {position}; it must be {-length} or more, and below {length}"
        )
    return position % length


def without_ellipsis(keys: tuple[Any, ...], ndim: int) -> list[Any]:
    ellipses = [place for place, key in enumerate(keys) if key is Ellipsis]
    named = sum(key is not None for key in keys) - len(ellipses)
    if len(ellipses) > 1 or named > ndim:
        raise OutOfRangeError(
            f"the index names {named} axes, and has {len(ellipses)} of '...'; "
            f"it may name {ndim}, and have one"
        )
    place = ellipses[0] if ellipses else len(keys)
    return [*keys[:place], *[slice(None)] * (ndim - named), *keys[place + 1 :]]


def indexed(tensor: _tensor.Tensor, index: Any) -> _tensor.Tensor:
    keys = without_ellipsis(index if isinstance(index, tuple) else (index,), tensor.ndim)
    old, offset, axes = enumerate(axes_of(tensor)), tensor.offset, []
    for key in keys:
        if key is None:
            axes.append(Axis(1, 0))
            continue
        number, axis = next(old)
        if isinstance(key, slice):
            chosen = range(axis.length)[key]
            axes.append(Axis(len(chosen), axis.stride * chosen.step))
            offset += chosen.start * axis.stride
        elif isinstance(key, int | np.integer) and not isinstance(key, bool):
            offset += position_in(axis.length, key, f"the index of axis {number}") * axis.stride
        else:
            raise convert.wrong_type(
                key,
                "an integer, a slice, None or '...'; gather takes indices, and where a mask",
                "an index",
            )
    return view_of(tensor, axes, offset, None, "an index")


def permuted(
    tensor: _tensor.Tensor, order: Sequence[int], layout: abi.Layout | None
) -> _tensor.Tensor:
    positions = [position_in(tensor.ndim, axis, "permute: an axis") for axis in order]
    if sorted(positions) != list(range(tensor.ndim)):
        raise InvalidArgumentError(
            f"permute: the axes are {tuple(order)}; each of the {tensor.ndim} must be there once"
        )
    axes = axes_of(tensor)
    return view_of(
        tensor, [axes[position] for position in positions], tensor.offset, layout, "permute"
    )


def expanded(tensor: _tensor.Tensor, shape: Sequence[int], label: str) -> _tensor.Tensor:
    own = [Axis(1, 0)] * (len(shape) - tensor.ndim) + axes_of(tensor)
    pairs = list(zip(own, shape, strict=False))
    if len(own) > len(shape) or any(axis.length not in (1, length) for axis, length in pairs):
        raise DimensionsMismatchError(
            f"{label}: the shape is {tensor.shape}; it must broadcast to {tuple(shape)}"
        )
    axes = [Axis(length, 0 if axis.length == 1 else axis.stride) for axis, length in pairs]
    return view_of(tensor, axes, tensor.offset, None, label)


def parts_of(tensor: _tensor.Tensor, sizes: int | Sequence[int], axis: int) -> list[_tensor.Tensor]:
    axis = position_in(tensor.ndim, axis, "split: axis")
    length = tensor.shape[axis]
    if isinstance(sizes, int | np.integer):
        if sizes < 1:
            raise InvalidArgumentError(f"split: sizes is {sizes}; it must be 1 or more")
        sizes = [min(sizes, length - start) for start in range(0, length, sizes)]
    if sum(sizes) != length or min(sizes, default=0) < 0:
        raise DimensionsMismatchError(
            f"split: sizes is {list(sizes)}; they must be 0 or more, and add up to {length}"
        )
    before = (slice(None),) * axis
    ends = np.cumsum(sizes).tolist()
    return [
        indexed(tensor, (*before, slice(end - size, end)))
        for end, size in zip(ends, sizes, strict=True)
    ]
