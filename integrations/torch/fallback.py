"""Operators with no kernel of their own. In turn: the kernel of the form that gives a new tensor,
PyTorch's decomposition of that form or of this one, and the CPU."""

import functools
import threading
from collections import Counter
from typing import Any

import polyop

import torch
from torch import Tensor
from torch._decomp import decomposition_table

from .dispatch import KEY, guarded, kernels
from .forms import Kernel, Operator, functional_form, writing
from .hooks import hidden_from_dynamo

# A decomposition may call its operator again on simpler arguments. Beyond that it goes in a circle.
MAX_NESTING = 2


class Decomposing(threading.local):
    def __init__(self) -> None:
        self.depths: Counter[Operator] = Counter()


decomposing = Decomposing()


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
