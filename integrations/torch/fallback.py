"""Operators with no kernel of their own. In turn: the kernel of the form that gives a new tensor,
PyTorch's decomposition of that form or of this one, and the CPU."""

import functools
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polyop

import torch
from torch import Tensor
from torch._decomp import decomposition_table

from . import errors
from .dispatch import KEY, Kernel, Operator, guarded, kernels
from .hooks import hidden_from_dynamo

OPTIONS = ("dtype", "layout", "device", "pin_memory")
# A decomposition may call its operator again on simpler arguments. Beyond that it goes in a circle.
MAX_NESTING = 2


class Decomposing(threading.local):
    def __init__(self) -> None:
        self.depths: Counter[Operator] = Counter()


decomposing = Decomposing()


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


def decomposed(operator: Operator, *arguments: Any, **keywords: Any) -> Any:
    if decomposing.depths[operator] == MAX_NESTING:
        raise polyop.NotSupportedError("it has no kernel")
    decomposing.depths[operator] += 1
    try:
        result = decomposition_table[operator](*arguments, **keywords)
    finally:
        decomposing.depths[operator] -= 1
    # Decompositions are written for tracing, where handing an input on as a result does no harm.
    is_new = isinstance(result, Tensor) and not any(
        it.alias_info for it in operator._schema.returns
    )
    if is_new and any(
        isinstance(it, Tensor) and torch._C._is_alias_of(it, result) for it in arguments
    ):
        return result.clone()
    return result


def implementation(operator: Operator | None) -> Kernel | None:
    if operator in kernels:
        return kernels[operator]
    return functools.partial(decomposed, operator) if operator in decomposition_table else None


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


def lacking(*arguments: Any, **keywords: Any) -> None:
    raise polyop.NotSupportedError("it has no kernel")


@functools.cache
def resolve(operator: Operator) -> Kernel:
    functional = functional_form(operator)
    function = implementation(functional)
    if function and functional is not operator:
        function = writing(operator, functional, function)
    return guarded(operator, function or implementation(operator) or lacking)


@hidden_from_dynamo
def run(operator: Operator, *arguments: Any, **keywords: Any) -> Any:
    return resolve(operator)(*arguments, **keywords)


library = torch.library.Library("_", "IMPL")
library.fallback(run, KEY)
