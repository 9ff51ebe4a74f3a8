"""What PyTorch's C++ asks of a device, and the gaps that its hooks for Python leave."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch._C._dynamo import eval_frame

from . import device_module

Function = TypeVar("Function", bound=Callable[..., Any])
DEVICE_TYPE = torch._C._autograd.DeviceType.PrivateUse1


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


class Guard(torch._C._acc.DeviceGuard):  # type: ignore[misc]
    @hidden_from_dynamo
    def type_(self) -> Any:
        return DEVICE_TYPE


def run_backward_on_the_calling_thread() -> None:
    """Autograd would have a thread for polyop:0 alone, as the hooks always count one device. The
    caller's thread also has the caller's queue."""
    original = torch.autograd.graph._engine_run_backward

    @functools.wraps(original)
    def run(*arguments: Any, **keywords: Any) -> Any:
        with torch.autograd.set_multithreading_enabled(False):
            return original(*arguments, **keywords)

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
    run_backward_on_the_calling_thread()
    keep_the_device_in_new_tensor()
    torch.accelerator.synchronize = device_module.synchronize  # the guard's does nothing
    return Hooks(), Guard()
