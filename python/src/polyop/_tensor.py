"""Tensors, and copying them to and from the host."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import byref, c_void_p
from typing import Any, NoReturn

import numpy as np

from . import _abi as abi
from . import _arguments as convert
from ._device import Device, DeviceLike, device_handle, device_of
from ._dlpack import CPU, to_dlpack
from ._dtypes import DTYPES, Array, DType, DTypeLike, dtype_name, storage_type, widen_bfloat16
from ._errors import DimensionsMismatchError, InvalidArgumentError
from ._host_arrays import dense_array
from ._library import TensorHandle, check, library


class Tensor:
    """A dense array in a device's memory, freed with its last reference. See polyop.tensor."""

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

        One dimension may be -1. The layout stays by default.
        """
        code = convert.choice(
            self.layout if layout is None else layout, abi.PolyopLayout, "reshape: layout"
        )
        view = TensorHandle()
        c_shape = convert.shape((shape, *more) if more else shape, code, "reshape: shape")
        check(library.polyop_tensor_reshape(self._handle, c_shape, byref(view)))
        return wrap(view)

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

    def __eq__(self, other: object) -> Tensor:  # type: ignore[override]
        """Element by element, with broadcasting, as in NumPy."""
        if other is None or isinstance(other, str | bytes):
            return NotImplemented
        if isinstance(other, Tensor) and (other.dtype, other.device) == (self.dtype, self.device):
            result = TensorHandle()
            equal = abi.PolyopBinary["equal"]
            check(library.polyop_binary(self._handle, other._handle, equal, byref(result)))
            return wrap(result)
        # NumPy knows which type holds both.
        theirs: Any = other.numpy() if isinstance(other, Tensor) else other
        return tensor(np.asarray(self.numpy() == theirs), self.device, layout=self.layout)

    def __ne__(self, other: object) -> Tensor:  # type: ignore[override]
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else equal == tensor(False, self.device)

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
