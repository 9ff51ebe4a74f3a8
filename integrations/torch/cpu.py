"""Running an operator on the CPU, for want of a kernel."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from .storage import is_on_device

SETTING = "POLYOP_TORCH_FALLBACK"
_warned: set[Any] = set()


class FallbackError(NotImplementedError):
    """An operator would have run on the CPU, and $POLYOP_TORCH_FALLBACK forbids that."""


class FallbackWarning(UserWarning):
    """An operator runs on the CPU."""


def announce(operator: Any, reason: str) -> None:
    name, setting = operator._schema.name, os.environ.get(SETTING) or "warn"
    if setting not in ("warn", "error"):
        raise ValueError(f"{SETTING} is {setting!r}; it must be 'warn' or 'error'")
    if setting == "error":
        raise FallbackError(f"{name} cannot run on polyop ({reason}), and {SETTING} is 'error'")
    if name not in _warned:
        _warned.add(name)
        message = f"{name} runs on the CPU, which waits for the device and copies: {reason}"
        warnings.warn(message, FallbackWarning, stacklevel=1)


def written_arguments(operator: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """Batch norm's schema hides that it updates its running statistics."""
    return pytree.tree_leaves(
        [
            arguments[place] if place < len(arguments) else keywords.get(parameter.name)
            for place, parameter in enumerate(operator._schema.arguments)
            if (parameter.alias_info and parameter.alias_info.is_write)
            or parameter.name in ("running_mean", "running_var")
        ]
    )


def run_instead(
    operator: Any, reason: str, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    announce(operator, reason)
    originals: dict[int, Tensor] = {}  # by the copies' identities
    copies: dict[int, Tensor] = {}
    places = []

    def on_cpu(value: Any) -> Any:
        if isinstance(value, torch.device) and value.type == "polyop":
            places.append(value)
            return torch.device("cpu")
        if not is_on_device(value):
            return value
        places.append(value.device)
        if id(value) not in copies:
            copies[id(value)] = value.cpu()
            originals[id(copies[id(value)])] = value
        return copies[id(value)]

    own_arguments, own_keywords = pytree.tree_map(on_cpu, (tuple(arguments), dict(keywords)))
    if len(set(map(str, places))) > 1:
        raise RuntimeError(f"Expected all tensors to be on the same device, but found {places}")
    result = operator(*own_arguments, **own_keywords)
    for copy in written_arguments(operator, own_arguments, own_keywords):
        if id(copy) in originals:
            original = originals[id(copy)]
            (original if original.shape == copy.shape else original.resize_(copy.shape)).copy_(copy)
    return pytree.tree_map_only(
        Tensor, lambda it: originals[id(it)] if id(it) in originals else it.to(places[0]), result
    )
