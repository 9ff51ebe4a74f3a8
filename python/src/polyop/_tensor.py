"""Tensors, and copying them to and from the host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_void_p
from typing import Any, NoReturn

import numpy as np

from . import _abi as abi
from . import _arguments as convert
from . import _arithmetic, _views
from ._device import Device, DeviceLike, device_handle, device_of
from ._dlpack import CPU, to_dlpack
from ._dtypes import DTYPES, Array, DType, DTypeLike, dtype_name, storage_type, widen_bfloat16
from ._errors import DimensionsMismatchError, InvalidArgumentError, NotSupportedError
from ._host_arrays import dense_array
from ._library import TensorHandle, check, library

Operator = Callable[["Tensor", Any], "Tensor"]


def operators(name: str) -> tuple[Operator, Operator, Operator]:
    """The plain, reflected and in-place methods for a function of polyop.binary."""

    def plain(self: Tensor, other: Any) -> Tensor:
        return _arithmetic.binary(name, self, other)

    def reflected(self: Tensor, other: Any) -> Tensor:
        return _arithmetic.binary(name, other, self)

    def in_place(self: Tensor, other: Any) -> Tensor:
        return _arithmetic.binary(name, self, other, self)

    return plain, reflected, in_place


def comparison(name: str) -> Operator:
    def compare(self: Tensor, other: Any) -> Tensor:
        return _arithmetic.compare(name, self, other)

    return compare


def listed(first: int | Sequence[int], more: tuple[int, ...]) -> Sequence[int]:
    return first if isinstance(first, Sequence) and not more else (first, *more)  # type: ignore[arg-type]


class Tensor:
    """An array in a device's memory, freed with its last reference. See polyop.tensor."""

    __slots__ = ("__weakref__", "_handle")
    _handle: TensorHandle

    def __new__(cls, *arguments: object, **keywords: object) -> Tensor:
        raise TypeError("make a Tensor with polyop.tensor(array)")

    @property
    def shape(self) -> tuple[int, ...]:
        """In memory order: (N, C, H, W), or (N, H, W, C) if the layout is "channels_last"."""
        shape = library.polyop_tensor_shape(self._handle)
        return tuple(shape.dims[: shape.ndim])

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, as is the offset."""
        return tuple(library.polyop_tensor_stride(self._handle, axis) for axis in range(self.ndim))

    @property
    def offset(self) -> int:
        return int(library.polyop_tensor_offset(self._handle))

    @property
    def is_dense(self) -> bool:
        return bool(library.polyop_tensor_is_dense(self._handle))

    @property
    def ndim(self) -> int:
        return int(library.polyop_tensor_shape(self._handle).ndim)

    @property
    def layout(self) -> abi.Layout:
        code = library.polyop_tensor_shape(self._handle).layout
        layout: abi.Layout = convert.name_of(code, abi.PolyopLayout)
        return layout

    @property
    def dtype(self) -> DType:
        return DTYPES[library.polyop_tensor_dtype(self._handle)]

    @property
    def size(self) -> int:
        """The number of elements."""
        return int(library.polyop_tensor_count(self._handle))

    @property
    def nbytes(self) -> int:
        return int(library.polyop_tensor_bytes(self._handle))

    @property
    def device(self) -> Device:
        return device_of(self._handle)

    def numpy(self) -> Array:
        """A copy on the host. NumPy has no bfloat16, so that becomes float32, exactly."""
        bits = self._read()
        return widen_bfloat16(bits) if self.dtype == "bfloat16" else bits

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise InvalidArgumentError(
                f"item: the shape is {self.shape}; only a tensor of one element is a number"
            )
        return self.numpy().item()

    def write(self, data: Any) -> None:
        """Overwrites the elements, for every view, with data of the same shape.

        An array is converted to this tensor's type. A Tensor must have it, on any device.
        """
        if isinstance(data, Tensor):
            check(library.polyop_tensor_copy(data._handle, self._handle))
            return
        array, _ = dense_array(data, str(self.dtype), "write: data")
        if array.shape != self.shape:
            raise DimensionsMismatchError(
                f"write: data has the shape {array.shape}; it must be the tensor's, {self.shape}"
            )
        check(library.polyop_tensor_write(self._handle, array.ctypes.data, array.nbytes))

    def reshape(
        self, shape: int | Sequence[int], *more: int, layout: abi.Layout | None = None
    ) -> Tensor:
        """A view of the same elements, as reshape((2, 3)) or reshape(2, 3).

        One dimension may be -1. The layout stays by default. As in NumPy, the result is a copy if
        it joins axes that lie apart.
        """
        code = convert.choice(
            self.layout if layout is None else layout, abi.PolyopLayout, "reshape: layout"
        )
        view = TensorHandle()
        c_shape = convert.shape((shape, *more) if more else shape, code, "reshape: shape")
        try:
            check(library.polyop_tensor_reshape(self._handle, c_shape, byref(view)))
        except NotSupportedError:
            if self.is_dense:
                raise
            return self.__copy__().reshape(shape, *more, layout=layout)
        return wrap(view)

    def permute(
        self, axes: int | Sequence[int], *more: int, layout: abi.Layout | None = None
    ) -> Tensor:
        """A view whose axis i is this tensor's axes[i]."""
        return _views.permuted(self, listed(axes, more), layout)

    @property
    def T(self) -> Tensor:  # noqa: N802
        """A view with the axes reversed."""
        return self.permute(range(self.ndim)[::-1])

    @property
    def mT(self) -> Tensor:  # noqa: N802
        """A view with the last two axes exchanged."""
        return self.permute([*range(self.ndim - 2), -1, -2])

    def expand(self, shape: int | Sequence[int], *more: int) -> Tensor:
        """A view that repeats axes of length 1, and so cannot be written."""
        return _views.expanded(self, listed(shape, more), "expand")

    def as_strided(
        self,
        shape: Sequence[int],
        strides: Sequence[int],
        offset: int = 0,
        *,
        layout: abi.Layout = "channels_first",
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """Any elements of the storage, from whose start the offset counts.

        With `dtype`, its bytes are taken for elements of that type.
        """
        return _views.strided(self, shape, strides, offset, layout, dtype)

    def split(self, sizes: int | Sequence[int], axis: int = 0) -> list[Tensor]:
        """Views of these lengths along the axis. With one length, the last may be shorter."""
        return _views.parts_of(self, sizes, axis)

    def __getitem__(self, index: Any) -> Tensor:
        """A view, by integers, slices, None and '...'."""
        return _views.indexed(self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        """The value is broadcast, and converted to this tensor's type."""
        part = self if index is Ellipsis else self[index]  # which cures a spoilt tensor
        source = value if isinstance(value, Tensor) else tensor(value, self.device, self.dtype)
        while source.ndim > part.ndim and len(source) == 1:
            source = source[0]
        source = _views.expanded(_arithmetic.cast(source, self.dtype), part.shape, "assignment")
        part.write(source.reshape(part.shape, layout=part.layout))

    def __iter__(self) -> Iterator[Tensor]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self.numpy() == value).any())

    def astype(self, dtype: DTypeLike) -> Tensor:
        """This tensor itself if it has that type, and else polyop.cast's result."""
        return _arithmetic.cast(self, dtype_name(dtype, "astype: dtype"))

    def sum(
        self, axis: _arithmetic.Axes = None, *, keepdims: bool = False, out: Tensor | None = None
    ) -> Tensor:
        """Over all axes by default. Whole numbers and bools are summed exactly, in 64 bits."""
        return _arithmetic.reduced("sum", self, axis, keepdims, out)

    def mean(
        self, axis: _arithmetic.Axes = None, *, keepdims: bool = False, out: Tensor | None = None
    ) -> Tensor:
        return _arithmetic.reduced("mean", self, axis, keepdims, out)

    def max(
        self, axis: _arithmetic.Axes = None, *, keepdims: bool = False, out: Tensor | None = None
    ) -> Tensor:
        return _arithmetic.reduced("max", self, axis, keepdims, out)

    def to_device(self, device: DeviceLike | None) -> Tensor:
        """A copy on that device, even if it is this tensor's own."""
        copy = TensorHandle()
        target = device_handle(device, "to_device: device")
        check(library.polyop_tensor_to_device(self._handle, target, byref(copy)))
        return wrap(copy)

    def allow_packing(self) -> None:
        """Lets operators keep rearranged copies of this weight, however large the model is."""
        check(library.polyop_tensor_allow_packing(self._handle))

    def _read(self) -> Array:
        bits = np.empty(self.shape, storage_type(self.dtype))
        check(library.polyop_tensor_read(self._handle, bits.ctypes.data, bits.nbytes))
        return bits

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a polyop.Tensor cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        """NumPy's functions give NumPy's results. These would call the methods of their names."""
        if function in (np.sum, np.mean, np.max, np.amax) and arguments:
            arguments = (np.asarray(arguments[0]), *arguments[1:])
        return np.empty(0).__array_function__(function, (np.ndarray,), arguments, keywords)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy on the host."""
        if copy is False or stream is not None or dl_device not in (None, (CPU, 0)):
            raise BufferError("a polyop.Tensor is exported only as a copy on the CPU")
        return to_dlpack(self._read(), self.dtype, max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0

    __add__, __radd__, __iadd__ = operators("add")
    __sub__, __rsub__, __isub__ = operators("sub")
    __mul__, __rmul__, __imul__ = operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = operators("div")
    __mod__, __rmod__, __imod__ = operators("mod")
    __pow__, __rpow__, __ipow__ = operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = operators("matmul")
    __and__, __rand__, __iand__ = operators("and")
    __or__, __ror__, __ior__ = operators("or")
    __xor__, __rxor__, __ixor__ = operators("xor")
    __lt__, __le__ = comparison("less"), comparison("less_or_equal")
    __gt__, __ge__ = comparison("greater"), comparison("greater_or_equal")

    def __eq__(self, other: object) -> Tensor:  # type: ignore[override]
        return _arithmetic.compare("equal", self, other)

    def __ne__(self, other: object) -> Tensor:  # type: ignore[override]
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else ~equal

    def __neg__(self) -> Tensor:
        return _arithmetic.negated(self)

    def __abs__(self) -> Tensor:
        return _arithmetic.absolute(self)

    def __invert__(self) -> Tensor:
        return _arithmetic.inverted(self)

    __hash__ = object.__hash__

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("len: the tensor has no dimensions; it must have at least one")
        return self.shape[0]

    def __copy__(self) -> Tensor:
        return self.to_device(self.device)

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Tensor cannot be pickled; pickle its numpy() instead")

    def __repr__(self) -> str:
        """Leaves out the elements: reading them would wait for the device, and may fail."""
        layout = "" if self.layout == "channels_first" else f", {self.layout}"
        selector = self.device.properties.selector
        return f"<polyop.Tensor {self.dtype}{list(self.shape)}{layout} on {selector}>"


def wrap(handle: TensorHandle) -> Tensor:
    made = object.__new__(Tensor)
    made._handle = handle
    return made


def tensor_handle(value: object, label: str) -> TensorHandle | None:
    """The library itself knows which tensors may be absent."""
    if isinstance(value, Tensor):
        return value._handle
    if value is None:
        return None
    raise convert.wrong_type(value, "a polyop.Tensor, which polyop.tensor makes", label)


def into(out: object, label: str) -> int:
    """The output pointer that has C write to this tensor."""
    if not isinstance(out, Tensor):
        raise convert.wrong_type(out, "a polyop.Tensor", label)
    return int(library.polyop_into(out._handle))


def tensor(
    array: Any,
    device: DeviceLike | None = None,
    dtype: DTypeLike | None = None,
    layout: abi.Layout | None = None,
) -> Tensor:
    """Copies a NumPy array, a DLPack CPU tensor, a Tensor or Python numbers to a device.

    The type is the array's unless `dtype` names another; Python's floats give float32. `layout`,
    "channels_first" by default, only says which axis holds the channels: nothing is transposed.
    """
    if layout is None:
        layout = array.layout if isinstance(array, Tensor) else "channels_first"
    layout_code = convert.choice(layout, abi.PolyopLayout, "tensor: layout")
    name = None if dtype is None else dtype_name(dtype, "tensor: dtype")
    target = device_handle(device, "tensor: device")
    dense, name = dense_array(array, name, "tensor: array")
    return upload(dense, name, target, "tensor: array", layout_code)


def upload(
    dense: Array, dtype: str, device: c_void_p | None, label: str, layout: int = 0
) -> Tensor:
    shape = convert.shape(dense.shape, layout, label)
    handle = TensorHandle()
    code = abi.PolyopDataType[dtype]
    check(library.polyop_tensor_create(device, code, shape, dense.ctypes.data, byref(handle)))
    return wrap(handle)
