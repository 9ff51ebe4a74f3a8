"""What PyTorch's C++ asks of a device, and the gaps that its hooks for Python leave."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch._C._dynamo import eval_frame

from . import device_module, guard

Function = TypeVar("Function", bound=Callable[..., Any])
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


def wrap_backward() -> None:
    """It runs on the calling thread, and so in its queue. Autograd would have threads only
    for the devices that were open at its first pass."""
    original = torch.autograd.graph._engine_run_backward

    @functools.wraps(original)
    @hidden_from_dynamo
    def run(*arguments: Any, **keywords: Any) -> Any:
        with torch.autograd.set_multithreading_enabled(False):
            return original(*arguments, **keywords)

    torch.autograd._engine_run_backward = torch.autograd.graph._engine_run_backward = run


def create() -> tuple[Hooks, guard.Guard]:
    own_guard = guard.create()
    wrap_backward()
    for name in ACCELERATOR_FUNCTIONS:
        setattr(torch.accelerator, name, getattr(device_module, name))
    torch.accelerator.set_device_index = device_module.set_device  # which checks it
    return Hooks(), own_guard
