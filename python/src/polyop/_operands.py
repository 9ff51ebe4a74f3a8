"""Passes tensors to the generated functions, and takes their results."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

from . import _abi as abi
from . import _arguments as convert
from ._library import TensorHandle
from ._tensor import Tensor, into, tensor_handle, wrap


def tensor_address(value: object, label: str) -> object:
    handle = tensor_handle(value, label)
    return None if handle is None else ctypes.byref(handle)


def pointer_array(pointers: Sequence[Any], handles: Sequence[object]) -> Any:
    array: Any = (ctypes.c_void_p * len(pointers))(*pointers)
    array.handles = handles  # they must outlive the call, even if the caller's list changes
    return array


def tensor_array(values: object, label: str) -> Any:
    if values is None:
        return None
    if type(values) is not list and (not isinstance(values, Sequence) or isinstance(values, str)):
        raise convert.wrong_type(values, "a sequence of tensors", label)
    handles = [
        value._handle if type(value) is Tensor else tensor_handle(value, f"{label}[{index}]")
        for index, value in enumerate(values)
    ]
    return pointer_array(handles, handles)


def output_array(length: int) -> Any:
    handles = [TensorHandle() for _ in range(length)]
    return pointer_array([ctypes.addressof(handle) for handle in handles], handles)


def handle_array(length: int) -> Any:
    """An array that C fills with tensors. Its `handles` are views of it, and own them at once."""
    memory = bytearray(ctypes.sizeof(TensorHandle) * length)
    array: Any = (ctypes.c_void_p * length).from_buffer(memory)
    offsets = range(0, len(memory), ctypes.sizeof(TensorHandle))
    array.handles = [TensorHandle.from_buffer(memory, offset) for offset in offsets]
    return array


def given_outputs(out: object, names: Sequence[str], skip: Any, label: str) -> dict[str, Any]:
    """A copy, which keeps the tensors alive whatever becomes of the caller's mapping."""
    if out is None:
        return {}
    if not isinstance(out, Mapping):
        raise convert.wrong_type(out, "a mapping from names of outputs to tensors", label)
    convert.subset(list(out), [name for name in names if name not in skip], label)
    return dict(out)


def output_pointer(handle: TensorHandle, given: object, label: str) -> object:
    return ctypes.byref(handle) if given is None else into(given, label)


def adopt(handle: TensorHandle, given: Tensor | None = None) -> Tensor | Any:
    """None if the call did not make this output."""
    return wrap(handle) if handle else given


def adopt_all(array: Any) -> list[Tensor]:
    return [adopt(handle) for handle in array.handles]


def layout_code(layout: object, model: object, label: str) -> int:
    """Without a layout, that of `model`. A model that is no tensor is reported elsewhere."""
    if layout is None:
        layout = model.layout if isinstance(model, Tensor) else "channels_first"
    return convert.choice(layout, abi.PolyopLayout, label)


def spatial_rank(operand: object) -> int | None:
    return operand.ndim - 2 if isinstance(operand, Tensor) else None
