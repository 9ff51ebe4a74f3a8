"""The guard that PyTorch's C++ asks for the current device and stream; see guard.c."""

import ctypes
import re
import sys
from pathlib import Path

import torch

DEVICE_TYPE = torch._C._autograd.DeviceType.PrivateUse1
HEADER = "include/c10/core/impl/DeviceGuardImplInterface.h"
FIRST_METHODS = [
    *("type", "exchangeDevice", "getDevice", "setDevice", "uncheckedSetDevice", "getStream"),
    *("getDefaultStream", "getStreamFromGlobalPool", "getNewStream", "exchangeStream"),
]
FIRST_UNKNOWN = "2.17.dev0"  # earlier versions have those


class Guard(torch._C._acc.DeviceGuard):  # type: ignore[misc]
    """pybind11 makes the C++ object only for a subclass."""


def header_text() -> str:
    """pip installs it in the package, and conda in the environment."""
    paths = (Path(torch.__file__).parent / HEADER, Path(sys.prefix) / HEADER)
    return next((it.read_text("utf-8") for it in paths if it.exists()), "")


def check_methods() -> None:
    if torch.__version__ < FIRST_UNKNOWN:
        return
    methods = re.findall(r"^\s*virtual [^(]*?(\w+)\(", header_text(), re.MULTILINE)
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
    library = ctypes.CDLL(str(next(Path(__file__).parent.glob("libguard.*"))))
    library.polyop_replace_guard_methods(address, int(DEVICE_TYPE))
    return guard
