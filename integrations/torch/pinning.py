"""Pinned memory. Uploads need none, and PyTorch has no hook that could give any; but as polyop is
its accelerator, it asks. So ordinary memory is called pinned."""

import functools
from typing import Any

import torch
from torch import Tensor

from .dispatch import aten, library, quiet_overrides
from .hooks import hidden_from_dynamo


def marked(tensor: Tensor) -> Tensor:
    tensor.untyped_storage().polyop_is_pinned = True
    return tensor


@hidden_from_dynamo
def pin(tensor: Tensor, device: Any = None) -> Tensor:
    return marked(tensor.clone())


@hidden_from_dynamo
def is_pinned(tensor: Tensor, device: Any = None) -> bool:
    return hasattr(tensor.untyped_storage(), "polyop_is_pinned")


@functools.cache
def allow_pinned_allocations() -> None:
    """DistributedDataParallel makes one to find unused parameters. This puts Python in the way of
    many of the CPU's allocations, so it waits until there is a collective."""
    original = torch.library.get_kernel(aten.empty_strided.default, "CPU")

    @hidden_from_dynamo
    def allocate(keys: Any, *arguments: Any, pin_memory: Any = None, **options: Any) -> Tensor:
        tensor = original.call_boxed(keys, *arguments, **options)
        return marked(tensor) if pin_memory else tensor

    with quiet_overrides():
        library.impl("empty_strided", allocate, "CPU", with_keyset=True)


library.impl("_pin_memory", pin, "CPU")
library.impl("is_pinned", is_pinned, "CPU")
