"""The guard that PyTorch's C++ asks for the current device and stream; see guard.c."""

import ctypes
import re
import sys
from collections.abc import Callable
from pathlib import Path

import torch

DEVICE_TYPE = torch._C._autograd.DeviceType.PrivateUse1
HEADER = "include/c10/core/impl/DeviceGuardImplInterface.h"
FIRST_METHODS = [
    *("type", "exchangeDevice", "getDevice", "setDevice", "uncheckedSetDevice", "getStream"),
    *("getDefaultStream", "getStreamFromGlobalPool", "getNewStream", "exchangeStream"),
    *(["getStreamNativeHandle"] if hasattr(torch.Stream, "native_handle") else []),
    *("destroyEvent", "record", "block", "queryEvent", "deviceCount"),
]
FIRST_UNKNOWN = "2.17.dev0"  # earlier versions have those

library = ctypes.PyDLL(str(next(Path(__file__).parent.glob("libguard.*"))))
current_device: Callable[[], int] = library.polyop_current_device
exchange_device: Callable[[int], int] = library.polyop_exchange_device
count_device: Callable[[int], object] = library.polyop_count_device


class Guard(torch._C._acc.DeviceGuard):  # type: ignore[misc]
    """pybind11 makes the C++ object only for a subclass."""


def header_text() -> str:
    """pip installs it in the package, and conda in the environment."""
    paths = (Path(torch.__file__).parent / HEADER, Path(sys.prefix) / HEADER)
    return next((it.read_text("utf-8") for it in paths if it.exists()), "")


def check_methods() -> None:
    methods = re.findall(r"^\s*virtual [^(]*?(\w+)\(", header_text(), re.MULTILINE)
    if not methods and torch.__version__ < FIRST_UNKNOWN:
        return
    if methods[: len(FIRST_METHODS)] != FIRST_METHODS:
        raise ImportError(
            f"polyop.torch: PyTorch {torch.__version__} has changed its device guard, or lacks "
            f"{HEADER}; it needs a later polyop"
        )


def create() -> Guard:
    check_methods()
    guard = Guard()
    # pybind11 keeps the C++ object's address after Python's own header.
    address = ctypes.c_void_p.from_address(id(guard) + object.__basicsize__)
    library.polyop_replace_guard_methods(
        address, int(DEVICE_TYPE), FIRST_METHODS.index("deviceCount")
    )
    return guard
