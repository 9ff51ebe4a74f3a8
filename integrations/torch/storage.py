"""Between PyTorch's tensors and polyop's.

PyTorch keeps the shapes and the aliasing. Each of its storages has a made-up address, and a Memory
as an attribute, which goes when the last of its views does.
"""

import ctypes
import functools
import struct
from collections.abc import Sequence
from typing import Any, Literal

import polyop

import torch
from torch import Tensor

from . import errors

Ints = tuple[int, ...]
Layout = Literal["channels_first", "channels_last"]

NAMES = {
    getattr(torch, name): name
    for name in (
        *("bool", "float16", "bfloat16", "float32", "float64"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}
DTYPES = {name: dtype for dtype, name in NAMES.items()}
MAX_DIMS = 8
MAX_VIEWS = 16  # that a storage remembers


def is_on_device(value: Any) -> bool:
    return isinstance(value, Tensor) and value.device.type == "polyop"


def name_of(dtype: torch.dtype) -> str:
    if dtype not in NAMES:
        raise polyop.NotSupportedError(f"polyop has no {dtype}")
    return NAMES[dtype]


@functools.lru_cache(4096)
def dense_strides(shape: Ints, order: Ints | None = None) -> Ints:
    """`order` has the axes, from the outermost in memory."""
    strides, step = [0] * len(shape), 1
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = step
        step *= max(shape[axis], 1)
    return tuple(strides)


def order_of(tensor: Tensor) -> Ints:
    """How its axes lie in memory."""
    axes = range(tensor.ndim)
    if tensor.is_contiguous() or 0 in (strides := tensor.stride()):
        return tuple(axes)
    return tuple(sorted(axes, key=lambda axis: (-strides[axis], tensor.shape[axis] == 1)))


def inverse_of(order: Ints) -> Ints:
    return tuple([order.index(axis) for axis in range(len(order))])


def channels_last_order(ndim: int) -> Ints:
    return (0, *range(2, ndim), 1)


@functools.lru_cache(4096)
def picked(items: Ints, order: Ints) -> Ints:
    return tuple([items[axis] for axis in order])


class Memory:
    __slots__ = ("root", "views")

    def __init__(self, root: polyop.Tensor, views: dict[Any, polyop.Tensor]) -> None:
        self.root, self.views = root, views

    def add_view(self, key: tuple[Ints, Ints, int, torch.dtype, Layout]) -> polyop.Tensor:
        shape, strides, offset, dtype, layout = key
        if len(shape) > MAX_DIMS:
            raise polyop.NotSupportedError(f"a tensor has more than {MAX_DIMS} dimensions")
        if len(self.views) >= MAX_VIEWS:
            self.views = {}
        made = self.root.as_strided(
            tuple(shape), strides, offset, layout=layout, dtype=name_of(dtype)
        )
        self.views[key] = made
        return made


def memory_of(tensor: Tensor) -> Memory:
    try:
        memory: Memory = tensor.untyped_storage().polyop_memory
    except AttributeError:
        raise errors.different_devices("polyop", tensor.device) from None
    return memory


def view_with(
    tensor: Tensor, shape: Ints, strides: Ints, layout: Layout = "channels_first"
) -> polyop.Tensor:
    """From where the tensor starts."""
    memory = memory_of(tensor)
    key = (shape, strides, tensor.storage_offset(), tensor.dtype, layout)
    found = memory.views.get(key)
    return memory.add_view(key) if found is None else found


def view(tensor: Tensor) -> polyop.Tensor:
    return view_with(tensor, tensor.shape, tensor.stride())


def optional_view(tensor: Tensor | None) -> polyop.Tensor | None:
    return None if tensor is None else view(tensor)


def view_in(tensor: Tensor, order: Ints, layout: Layout = "channels_first") -> polyop.Tensor:
    return view_with(tensor, picked(tensor.shape, order), picked(tensor.stride(), order), layout)


class Geometry:
    """All of a new, dense tensor but its contents, as DLPack's DLManagedTensor describes it."""

    # Address, device, rank, type, where the shape and the strides are, and offset.
    HEADER = struct.Struct("QiiiIQQQ")
    EXTERNAL_DEVICE = 12

    def __init__(self, index: int, dtype: torch.dtype, shape: Ints, strides: Ints) -> None:
        self.dimensions = (ctypes.c_int64 * (2 * len(shape)))(*shape, *strides)
        start = ctypes.addressof(self.dimensions)
        self.fields = (self.EXTERNAL_DEVICE, index, len(shape), dlpack_type(dtype))
        self.fields += (start, start + 8 * len(shape), 0)  # type: ignore[assignment]


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(
    ("PyMem_RawCalloc", ctypes.pythonapi)
)


@functools.cache
def dlpack_type(dtype: torch.dtype) -> int:
    capsule = torch._C._to_dlpack(torch.empty(0, dtype=dtype, device="cpu"))
    header = ctypes.string_at(_capsule_pointer(capsule, b"dltensor"), Geometry.HEADER.size)
    return int(Geometry.HEADER.unpack(header)[4])


geometry_of = functools.lru_cache(4096)(Geometry)

# A header is filled anew for each tensor, and never freed: PyTorch looks for a deleter in it as the
# tensor goes. The capsule's name follows it.
_HEADER_BYTES = 64
_idle_headers: list[tuple[Any, int]] = []


def new_header() -> tuple[Any, int]:
    address = _allocate(2, _HEADER_BYTES)
    ctypes.memmove(address + _HEADER_BYTES, b"dltensor", 8)
    return (ctypes.c_char * _HEADER_BYTES).from_address(address), address


def tensor_of(root: polyop.Tensor, geometry: Geometry, key: Any = None) -> Tensor:
    """`root` is all of a new storage, and `key` the view that it is, if that is known.

    DLPack is the only way to a tensor whose storage has a size, and whose device an index.
    """
    memory = Memory(root, {key: root})
    try:
        header, address = _idle_headers.pop()
    except IndexError:
        header, address = new_header()
    # No two storages have the same, and no process has memory there.
    Geometry.HEADER.pack_into(header, 0, id(memory) << 14 | 1 << 62, *geometry.fields)
    tensor = torch._C._from_dlpack(_new_capsule(address, address + _HEADER_BYTES, None))
    _idle_headers.append((header, address))
    tensor.untyped_storage().polyop_memory = memory
    return tensor


@functools.lru_cache(4096)
def plan_result(
    index: int, name: str, own: Ints, order: Ints | None, layout: Layout
) -> tuple[Geometry, Any]:
    shape = own if order is None else picked(own, inverse_of(order))
    geometry = Geometry(index, DTYPES[name], shape, dense_strides(shape, order))
    return geometry, (own, dense_strides(own), 0, DTYPES[name], layout)


def wrap_in(
    result: polyop.Tensor, like: Tensor, order: Ints | None, layout: Layout = "channels_first"
) -> Tensor:
    """An operator's result, whose axes are in that order, on the device of `like`."""
    return tensor_of(
        result, *plan_result(like.get_device(), result.dtype, result.shape, order, layout)
    )


def wrap(result: polyop.Tensor, like: Tensor) -> Tensor:
    return wrap_in(result, like, None)


def wrap_as(result: polyop.Tensor, like: Tensor, shape: Sequence[int]) -> Tensor:
    own = tuple(shape)
    return tensor_of(
        result, geometry_of(like.get_device(), DTYPES[result.dtype], own, dense_strides(own))
    )


def optional_wrap(result: polyop.Tensor | None, like: Tensor) -> Tensor | None:
    return None if result is None else wrap(result, like)


class Images:
    """The layout of an operator on [N,C,...]: channels-last if any of these tensors is."""

    def __init__(self, *tensors: Tensor) -> None:
        self.like = tensors[0]
        last = channels_last_order(self.like.ndim)
        is_last = self.like.ndim > 3 and any(
            not each.is_contiguous() and order_of(each) == last for each in tensors
        )
        self.order = last if is_last else tuple(range(self.like.ndim))
        self.layout: Layout = "channels_last" if is_last else "channels_first"
        self.channel_axis = self.like.ndim - 1 if is_last else 1

    def view(self, tensor: Tensor) -> polyop.Tensor:
        return view_in(tensor, self.order, self.layout)

    def wrap(self, result: polyop.Tensor | None) -> Tensor:
        return None if result is None else wrap_in(result, self.like, self.order, self.layout)
