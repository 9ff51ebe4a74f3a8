"""Registering kernels with PyTorch's dispatcher."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import polyop

import torch
from torch.utils import _pytree as pytree

from . import cpu, devices, errors
from .forms import Kernel, Operator, functional_form, writing
from .hooks import hidden_from_dynamo

Function = TypeVar("Function", bound=Kernel)

KEY = "PrivateUse1"
aten = torch.ops.aten
library = torch.library.Library("aten", "IMPL")
kernels: dict[Operator, Kernel] = {}
complex_kernels: dict[Operator, Kernel] = {}


@contextlib.contextmanager
def quiet_overrides() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        yield


def operator_named(name: str) -> Operator:
    packet, _, overload = name.partition(".")
    return getattr(getattr(aten, packet), overload or "default")


@functools.cache
def complex_kernel_of(operator: Operator) -> Kernel | None:
    functional = operator if operator in complex_kernels else functional_form(operator)
    function = complex_kernels.get(functional)
    return (
        writing(operator, functional, function)
        if function and functional is not operator
        else function
    )


def is_complex(value: Any) -> bool:
    """Of a tensor, a type or a number."""
    dtype = value.dtype if isinstance(value, torch.Tensor) else value
    return bool(dtype.is_complex) if isinstance(dtype, torch.dtype) else isinstance(value, complex)


def guarded(operator: Operator, function: Kernel) -> Kernel:
    """What a kernel finds NotSupportedError goes to the one for complex numbers, or to the CPU, so
    it raises that before it writes. Without an operator, that is an error too."""
    thread, opened = devices.thread, devices.opened

    @hidden_from_dynamo
    def run(*arguments: Any, **keywords: Any) -> Any:
        try:
            if len(thread.queues) != len(opened):
                devices.join_queues()
            with torch._C.DisableTorchFunction():  # a subclass has had its turn
                return function(*arguments, **keywords)
        except polyop.NotSupportedError as error:
            if operator is None:
                raise NotImplementedError(str(error)) from None
            reason = str(error)
        except polyop.Error as error:
            raise errors.as_pytorchs(error) from None
        second = complex_kernel_of(operator)
        if second not in (None, function) and pytree.tree_any(is_complex, (arguments, keywords)):
            return guarded(operator, second)(*arguments, **keywords)
        return cpu.run_instead(operator, reason, arguments, keywords)

    return run


def register(operator: Operator, function: Kernel) -> None:
    kernels[operator] = function
    library.impl(operator, guarded(operator, function), KEY)


def kernel(*names: str) -> Callable[[Function], Function]:
    """The function takes the schema's arguments, and has its defaults. Forms that are in place or
    have `out` need none of their own; see fallback.py."""

    def decorate(function: Function) -> Function:
        for name in names:
            register(operator_named(name), function)
        return function

    return decorate


def complex_kernel(*names: str) -> Callable[[Function], Function]:
    """As `kernel`, for when an argument is complex. Other calls never pay for the test."""

    def decorate(function: Function) -> Function:
        complex_kernels.update(dict.fromkeys(map(operator_named, names), function))
        return function

    return decorate


def composite(name: str, *arguments: Any, **keywords: Any) -> Any:
    """As PyTorch would take the operator apart."""
    key = torch._C.DispatchKey.CompositeImplicitAutograd
    return operator_named(name)._op_dk(key, *arguments, **keywords)


def instead_of_composite(name: str) -> Callable[[Function], Function]:
    """For an operator that PyTorch would take apart above autograd. The function is differentiable,
    or gives NotImplemented to have PyTorch do that after all."""

    def decorate(function: Function) -> Function:
        @hidden_from_dynamo
        def run(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            return composite(name, *arguments, **keywords) if result is NotImplemented else result

        for key in (KEY, f"Autograd{KEY}"):
            library.impl(operator_named(name), run, key)
        return function

    return decorate


def decomposition_of(name: str) -> Kernel:
    found: Kernel = torch._decomp.decomposition_table[operator_named(name)]
    return found
