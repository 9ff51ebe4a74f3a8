"""DLPack, through NumPy's. NumPy lacks bfloat16, so that is relabelled as uint16 on the way."""

import ctypes
from typing import Any

import numpy as np

from ._dtypes import Array

CPU = 1
HOST_DEVICES = (CPU, 3, 11)  # also CUDA's and ROCm's pinned host memory
UINT, BFLOAT = 1, 4


class DLTensor(ctypes.Structure):
    """Its beginning, as far as the type."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", DLTensor),
    )


# Prototypes of our own: those of ctypes.pythonapi are shared with every other package.
capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def relabel(capsule: object, old: int, new: int) -> bool:
    """Changes the type's code in a capsule of 16-bit elements, if it is `old`."""
    name = capsule_name(capsule)
    address = capsule_pointer(capsule, name)
    if name == b"dltensor":
        tensor = DLTensor.from_address(address)
    elif name == b"dltensor_versioned":
        managed = DLManagedTensorVersioned.from_address(address)
        if managed.major != 1:
            return False
        tensor = managed.tensor
    else:
        return False
    if (tensor.code, tensor.bits) != (old, 16):
        return False
    tensor.code = new
    return True


class Relabeller:
    """Stands between a producer and NumPy."""

    def __init__(self, producer: Any) -> None:
        self.producer = producer
        self.was_bfloat16 = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.producer.__dlpack__(**options)
        self.was_bfloat16 = relabel(capsule, BFLOAT, UINT)
        return capsule

    def __dlpack_device__(self) -> Any:
        return self.producer.__dlpack_device__()


def from_dlpack(producer: Any, label: str) -> tuple[Array, str]:
    """A view of the elements' bits, and their type's name."""
    device_type = int(producer.__dlpack_device__()[0])
    if device_type not in HOST_DEVICES:
        raise BufferError(f"{label} is on DLPack device type {device_type}; it must be on the CPU")
    if hasattr(producer, "resolve_neg"):
        producer = producer.resolve_neg()  # PyTorch's export loses a pending negation
    relabeller = Relabeller(producer)
    array = np.from_dlpack(relabeller)
    return array, "bfloat16" if relabeller.was_bfloat16 else array.dtype.name


def to_dlpack(bits: Array, dtype: str, max_version: tuple[int, int] | None) -> Any:
    try:
        capsule = bits.__dlpack__(max_version=max_version)
    except TypeError:  # NumPy before 2.1
        capsule = bits.__dlpack__()
    if dtype == "bfloat16":
        relabel(capsule, UINT, BFLOAT)
    return capsule
