"""The shared libraries, and ownership of what they hand out. ctypes calls them without the GIL."""

import ctypes
import os
from functools import cached_property, partial
from pathlib import Path
from types import MethodType
from typing import Any, NoReturn

from ._abi import LIBRARY_FILE, ONNX_FUNCTIONS, ONNX_LIBRARY_FILE, PROTOTYPES
from ._errors import ERRORS, NotSupportedError

NATIVE_FOLDER = Path(__file__).resolve().parent / "native"

# These reach no driver, so a process that has called nothing else may still fork.
HOST_FUNCTIONS = (
    "polyop_version",
    "polyop_last_error",
    "polyop_seed",
    "polyop_optimizer_defaults",
    "polyop_optimizer_state_count",
)


def open_library(file: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(NATIVE_FOLDER / file))
    except OSError as error:
        raise ImportError(f"polyop cannot load its library: {error}") from error


class Library:
    """The C functions, as attributes. Each is looked up once, at its first use."""

    def __init__(self) -> None:
        self._file = open_library(LIBRARY_FILE)
        self._has_drivers = False
        self._handle_types: set[Any] = set()
        self.is_inherited = False

    @cached_property
    def _onnx_file(self) -> ctypes.CDLL:
        if not ONNX_LIBRARY_FILE:
            raise NotSupportedError(
                "Model: this polyop was built without ONNX; build it again with POLYOP_ONNX=ON"
            )
        return open_library(ONNX_LIBRARY_FILE)

    def __getattr__(self, name: str) -> Any:
        if name not in PROTOTYPES:
            raise AttributeError(name)
        if name not in HOST_FUNCTIONS:
            if self.is_inherited:
                raise NotSupportedError(
                    f"{name}: this process was forked from one that had used polyop, and drivers "
                    "do not survive fork; fork first, or use multiprocessing's 'spawn' method"
                )
            self._has_drivers = True
        function = self.declared(name)
        setattr(self, name, function)
        return function

    def declared(self, name: str, *ignored_parameters: Any) -> Any:
        """A function object of one's own. C does not mind further arguments."""
        function = (self._onnx_file if name in ONNX_FUNCTIONS else self._file)[name]
        function.restype, *parameters = PROTOTYPES[name]
        function.argtypes = [*parameters, *ignored_parameters]
        return function

    def release_with(self, handle_type: Any, name: str) -> None:
        """Gives a type a finalizer that runs no Python, which would swallow a KeyboardInterrupt."""
        if handle_type not in self._handle_types:
            handle_type.__del__ = property(partial(MethodType, self.declared(name)))
            self._handle_types.add(handle_type)

    def after_fork(self) -> None:
        """The drivers' threads are gone, so a call, even a release, could wait for ever."""
        if self._has_drivers:
            self.is_inherited = True
            for name in PROTOTYPES:
                vars(self).pop(name, None)
            while self._handle_types:
                del self._handle_types.pop().__del__


library = Library()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=library.after_fork)


def version() -> str:
    return str(library.polyop_version().decode())


def check(status: int) -> None:
    if status:
        raise ERRORS[status](library.polyop_last_error().decode(errors="replace"))


class Handle(ctypes.c_void_p):
    """A pointer that owns what it points to.

    C writes straight into it, so no exception can come between a call and the taking of ownership.
    It lives as long as any call that it was passed to, whatever other threads do meanwhile.
    """

    def __init__(self) -> None:
        """Starts as NULL."""

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


class TensorHandle(Handle):
    pass


library.release_with(TensorHandle, "polyop_tensor_release")
