"""An operator's forms that are in place or have `out`, from the one that gives a new tensor."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from . import errors

Operator = Any  # one overload, such as torch.ops.aten.add.Tensor
Kernel = Callable[..., Any]

OPTIONS = ("dtype", "layout", "device", "pin_memory")


def signature(operator: Operator, *ignored: str) -> list[str]:
    parameters = operator._schema.arguments
    return [str(it.type) for it in parameters if not it.is_out and it.name not in ignored]


def overloads(namespace: str, name: str) -> Iterator[Operator]:
    packet = getattr(getattr(torch.ops, namespace), name, None)
    for overload in packet.overloads() if packet else ():
        yield getattr(packet, overload)


def functional_form(operator: Operator) -> Operator | None:
    """A factory's has options that its form with `out` takes from that."""
    schema = operator._schema
    if not schema.is_mutable:
        return operator
    name = operator.overloadpacket.__name__
    has_out = any(it.is_out for it in schema.arguments)
    plain = name if has_out else name.replace("__i", "__") if "__i" in name else name[:-1]
    if not has_out and not name.endswith("_"):
        return None
    for other in overloads(operator.namespace, plain):
        if not other._schema.is_mutable and signature(operator) in (
            signature(other),
            signature(other, *OPTIONS),
        ):
            return other
    return None


def store(result: Tensor, out: Tensor, may_resize: bool) -> Tensor:
    errors.check_cast(result.dtype, out)
    if out.device != result.device:
        raise RuntimeError(
            f"Expected out tensor to have device {result.device}, but got {out.device}"
        )
    if not may_resize:
        errors.check_shape(result.shape, out)
    elif out.shape != result.shape:
        if out.numel() > 0:
            message = f"An output with one or more elements was resized to {list(result.shape)}"
            warnings.warn(message, stacklevel=1)
        out.resize_(result.shape)
    return out.copy_(result)


def writing(operator: Operator, functional: Operator, function: Kernel) -> Kernel:
    names = [it.name for it in operator._schema.arguments if it.is_out]
    is_factory = signature(functional) != signature(operator)
    takes_dtype = any(it.name == "dtype" and it.kwarg_only for it in functional._schema.arguments)

    def in_place(*arguments: Any, **keywords: Any) -> Tensor:
        return store(function(*arguments, **keywords), arguments[0], may_resize=False)

    def into_out(*arguments: Any, **keywords: Any) -> Any:
        outs = [keywords.pop(name) for name in names]
        if is_factory:
            keywords["device"] = outs[0].device
        if takes_dtype and keywords.get("dtype") is None:
            keywords["dtype"] = outs[0].dtype
        results = function(*arguments, **keywords)
        if len(outs) == 1:
            return store(results, outs[0], may_resize=True)
        return tuple(
            out if result is None else store(result, out, may_resize=True)
            for result, out in zip(results, outs, strict=True)
        )

    return into_out if names else in_place
