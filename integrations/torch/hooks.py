"""What PyTorch's C++ asks of a device, and the gaps that its hooks for Python leave."""

import contextlib
import ctypes
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch._C._dynamo import eval_frame

from . import device_module

Function = TypeVar("Function", bound=Callable[..., Any])
DEVICE_TYPE = torch._C._autograd.DeviceType.PrivateUse1
# PyTorch's own would not wait, or would look for an allocator.
ACCELERATOR_FUNCTIONS = (
    *("synchronize", "empty_cache", "memory_allocated", "max_memory_allocated"),
    *("memory_reserved", "memory_stats", "reset_peak_memory_stats"),
)


def hidden_from_dynamo(function: Function) -> Function:
    """In a compiled program's eager parts, Dynamo would trace the device's own Python."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function


class Hooks(torch._C._acc.PrivateUse1Hooks):  # type: ignore[misc]
    @hidden_from_dynamo
    def is_available(self) -> bool:
        return device_module.is_available()

    @hidden_from_dynamo
    def has_primary_context(self, index: int) -> bool:
        return True

    @hidden_from_dynamo
    def is_built(self) -> bool:
        return True


class Backward(threading.local):
    error: BaseException | None = None  # that the guard has had to take out of the way


backward = Backward()
raise_pending_error = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyErr_Occurred", ctypes.pythonapi))


class Guard(torch._C._acc.DeviceGuard):  # type: ignore[misc]
    @hidden_from_dynamo
    def type_(self) -> Any:
        """Autograd asks this while it unwinds from a hook's error, where any would abort."""
        try:
            raise_pending_error()
        except BaseException as error:
            backward.error = error
        return DEVICE_TYPE


@contextlib.contextmanager
def interrupts_put_off() -> Iterator[None]:
    """One that was raised in the guard would abort the process."""
    usual = signal.getsignal(signal.SIGINT)
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[tuple[int, Any]] = []
    signal.signal(signal.SIGINT, lambda number, frame: caught.append((number, frame)))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if caught:
            usual(*caught[0])


def wrap_backward() -> None:
    """It runs on the calling thread, and so in its queue. Autograd would have a thread for polyop:0
    alone, as the hooks always count one device."""
    original = torch.autograd.graph._engine_run_backward

    @functools.wraps(original)
    @hidden_from_dynamo
    def run(*arguments: Any, **keywords: Any) -> Any:
        backward.error = None
        try:
            with torch.autograd.set_multithreading_enabled(False), interrupts_put_off():
                return original(*arguments, **keywords)
        except Exception:
            error, backward.error = backward.error, None
            if error is None:
                raise
        raise error

    torch.autograd._engine_run_backward = torch.autograd.graph._engine_run_backward = run


def keep_the_device_in_new_tensor() -> None:
    """It would take the hooks' current device, which is always the first."""
    original = torch.Tensor.new_tensor

    @functools.wraps(original)
    def new_tensor(
        tensor: torch.Tensor, *arguments: Any, device: Any = None, **options: Any
    ) -> Any:
        own = tensor.device if device is None and tensor.is_polyop else device
        return original(tensor, *arguments, device=own, **options)

    torch.Tensor.new_tensor = new_tensor


def create() -> tuple[Hooks, Guard]:
    wrap_backward()
    keep_the_device_in_new_tensor()
    for name in ACCELERATOR_FUNCTIONS:
        setattr(torch.accelerator, name, getattr(device_module, name))
    return Hooks(), Guard()
