"""The part of polyop's C API that the benchmark needs, through ctypes."""

import ctypes
import enum
from collections.abc import Sequence
from ctypes import POINTER, byref, c_bool, c_char, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

FLOAT32 = 8
MAX_DIMS = 8
NVIDIA_VENDOR_ID = 0x10DE


class PolyopError(Exception):
    """A call failed; the text is the library's."""


class Layout(enum.IntEnum):
    CHANNELS_FIRST = 0
    CHANNELS_LAST = 1


class GemmProvider(enum.IntEnum):
    AUTO = 0
    BUILTIN = 1
    CLBLAST = 2


class Backend(enum.IntEnum):
    VULKAN = 0
    OPENCL = 1


class DeviceKind(enum.IntEnum):
    DISCRETE_GPU = 0
    INTEGRATED_GPU = 1
    CPU = 2
    OTHER = 3


class Shape(ctypes.Structure):
    _fields_ = (("ndim", c_int), ("dims", ctypes.c_int64 * MAX_DIMS), ("layout", c_int))

    @classmethod
    def of(cls, dims: Sequence[int], layout: Layout) -> "Shape":
        return cls(len(dims), tuple(dims), layout)


class ConvOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("stride", c_int * 3),
        ("padding_begin", c_int * 3),
        ("padding_end", c_int * 3),
        ("dilation", c_int * 3),
        ("groups", c_int),
    )


class DeviceOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("selector", c_char_p),
        ("cache_dir", c_char_p),
        ("log_callback", c_void_p),
        ("log_user_data", c_void_p),
        ("memory_budget", ctypes.c_uint64),
        ("log_level", c_int),
        ("kernels", c_int),
        ("gemm", c_int),
        ("restrictions", c_uint32),
        ("validation", c_bool),
    )


class DeviceProperties(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("selector", c_char * 32),
        ("name", c_char * 256),
        ("driver", c_char * 256),
        ("backend", c_int),
        ("kind", c_int),
        ("vendor_id", c_uint32),
        ("compute_units", c_uint32),
        ("max_group_size", c_uint32),
        ("shared_memory_bytes", c_uint32),
        ("memory_bytes", ctypes.c_uint64),
        ("max_tensor_bytes", ctypes.c_uint64),
        ("unified_memory", c_bool),
        ("float64", c_bool),
        ("kernels", c_int),
        ("gemm", c_int),
    )


Handle = c_void_p
_OUTPUT = POINTER(Handle)
_STATUS = c_int
_CONV_GRADIENT = [Handle, Handle, Shape, POINTER(ConvOptions), _OUTPUT]
_PROTOTYPES: dict[str, tuple[Any, list[Any]]] = {
    "polyop_version": (c_char_p, []),
    "polyop_last_error": (c_char_p, []),
    "polyop_device_open_with": (_STATUS, [POINTER(DeviceOptions), _OUTPUT]),
    "polyop_device_close": (None, [Handle]),
    "polyop_device_properties": (_STATUS, [Handle, POINTER(DeviceProperties)]),
    "polyop_tensor_create": (_STATUS, [Handle, c_int, Shape, c_void_p, _OUTPUT]),
    "polyop_tensor_read": (_STATUS, [Handle, c_void_p, c_size_t]),
    "polyop_tensor_shape": (Shape, [Handle]),
    "polyop_tensor_release": (None, [Handle]),
    "polyop_matmul": (_STATUS, [Handle, Handle, c_bool, c_bool, _OUTPUT]),
    "polyop_conv_forward": (_STATUS, [Handle, Handle, Handle, POINTER(ConvOptions), _OUTPUT]),
    "polyop_conv_backward_data": (_STATUS, _CONV_GRADIENT),
    "polyop_conv_backward_filter": (_STATUS, _CONV_GRADIENT),
    "polyop_conv_tbc_forward": (_STATUS, [Handle, Handle, Handle, ctypes.c_int64, _OUTPUT]),
}


class Library:
    def __init__(self, path: Path) -> None:
        self.c = ctypes.CDLL(str(path.resolve()))
        for name, (result, arguments) in _PROTOTYPES.items():
            function = getattr(self.c, name)
            function.restype = result
            function.argtypes = arguments
        self.version: str = self.c.polyop_version().decode()

    def call(self, name: str, *arguments: object) -> None:
        """Calls a function that returns a status."""
        if getattr(self.c, name)(*arguments) != 0:
            raise PolyopError(self.c.polyop_last_error().decode(errors="replace"))

    def produce(self, name: str, *arguments: object) -> Handle:
        """Calls a function whose last argument receives a handle, and returns that handle."""
        handle = Handle()
        self.call(name, *arguments, byref(handle))
        return handle

    def release(self, tensor: Handle) -> None:
        self.c.polyop_tensor_release(tensor)


class Device:
    def __init__(self, library: Library, selector: str | None, gemm: GemmProvider) -> None:
        self.library = library
        options = DeviceOptions(
            struct_size=ctypes.sizeof(DeviceOptions),
            selector=selector.encode() if selector else None,
            gemm=gemm,
        )
        self.handle = library.produce("polyop_device_open_with", options)
        self.properties = DeviceProperties(struct_size=ctypes.sizeof(DeviceProperties))
        library.call("polyop_device_properties", self.handle, self.properties)
        self.selector: str = self.properties.selector.decode()
        self.is_cpu: bool = self.properties.kind == DeviceKind.CPU
        self.is_nvidia_gpu: bool = self.properties.vendor_id == NVIDIA_VENDOR_ID and not self.is_cpu

    def close(self) -> None:
        self.library.c.polyop_device_close(self.handle)
