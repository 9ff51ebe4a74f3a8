"""Runs element-wise operators, each of which is defined as a function of terms."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from . import errors, storage
from .dispatch import Function, aten, operator_named, register
from .forms import Operator
from .storage import Ints
from .terms import HALVES, Program, Term, fits_one_launch

MAX_PLANS = 1024  # of one operator
NUMBERS = (bool, int, float)
CONDITIONS = ("condition", "mask")
# Other scalars, such as alpha, have no say in the result's type.
PROMOTED_SCALARS = ("self", "other", "min", "max", "exponent")


def widened(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in HALVES else dtype


class Plan:
    """A program, with how it sees tensors of certain shapes and strides."""

    def __init__(self, program: Program, values: Sequence[Any], out: Tensor | None) -> None:
        tensors = [values[source] for source in program.sources]
        everything = [it for it in (out, *values) if isinstance(it, Tensor) and not is_number(it)]
        for other in everything:
            if other.device != everything[0].device:
                raise errors.different_devices(everything[0].device, other.device)
        shape = broadcast_shape([it.shape for it in everything])
        if out is not None:
            errors.check_shape(shape, out)
        full = [it for it in everything if it.shape == shape and 0 not in it.stride()]
        order = storage.order_of(full[0]) if full else tuple(range(len(shape)))
        views = [aligned(it, order) for it in tensors]
        own_shape = storage.picked(shape, order)
        if broadcast_shape([it[0] for it in views]) != own_shape:
            steps = [0 if length == 1 else step for length, step in zip(*views[0], strict=True)]
            views[0] = own_shape, tuple(steps)
        self.program = program
        self.inputs = [(source, *it) for source, it in zip(program.sources, views, strict=True)]
        self.out_view = None if out is None else (own_shape, storage.picked(out.stride(), order))
        self.geometry = storage.Geometry(
            everything[0].get_device(), program.dtype, shape, storage.dense_strides(shape, order)
        )
        self.key = own_shape, storage.dense_strides(own_shape), 0, program.dtype, "channels_first"

    def run(self, values: Sequence[Any], out: Tensor | None) -> Tensor:
        inputs = [storage.view_with(values[at], shape, steps) for at, shape, steps in self.inputs]
        if self.out_view is None:
            return storage.tensor_of(
                self.program.run(inputs, values, None), self.geometry, self.key
            )
        self.program.run(inputs, values, storage.view_with(out, *self.out_view))
        return out


def broadcast_shape(shapes: Sequence[Sequence[int]]) -> Ints:
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if length != 1 and result[axis] not in (1, length):
                raise RuntimeError(
                    f"The size of tensor a ({result[axis]}) must match the size of tensor b "
                    f"({length}) at non-singleton dimension {axis}"
                )
            result[axis] = result[axis] if length == 1 else length
    return tuple(result)


def aligned(tensor: Tensor, order: Ints) -> tuple[Ints, Ints]:
    """Its shape and strides in that order. What it repeats is left for polyop to broadcast."""
    missing = len(order) - tensor.ndim
    shape, strides = (1,) * missing + tuple(tensor.shape), (0,) * missing + tensor.stride()
    own = [
        min(length, 1) if step == 0 else length for length, step in zip(shape, strides, strict=True)
    ]
    repeating = [0 if length == 1 else step for length, step in zip(own, strides, strict=True)]
    dense = storage.dense_strides(storage.picked(tuple(own), order))
    steps = storage.picked(tuple(repeating), order)
    is_dense = all(step in (0, wanted) for step, wanted in zip(steps, dense, strict=True))
    return storage.picked(tuple(own), order), dense if is_dense and 0 not in strides else steps


def is_number(value: Any) -> bool:
    """PyTorch lets a scalar on the CPU stand beside any device's tensors."""
    return type(value) in NUMBERS or (isinstance(value, Tensor) and value.is_cpu and not value.ndim)


class Definition:
    """`static` names the parameters that the function gets as they are, as it does texts and None.
    It gets the others as terms of the type that is computed in, and conditions as bool."""

    def __init__(
        self, function: Callable[..., Term], names: Sequence[str], static: Collection[str] = ()
    ) -> None:
        self.function, self.names, self.static = function, tuple(names), static
        self.plans: dict[Any, Plan] = {}
        self.programs: dict[Any, Program | torch.dtype] = {}

    def types_for(self, given: Mapping[str, Any]) -> tuple[torch.dtype, torch.dtype]:
        """Those of the computation and of the result."""
        dtype = next(it.dtype for it in given.values() if isinstance(it, Tensor))
        return widened(dtype), dtype

    def expression(
        self, given: Mapping[str, Any], terms: Sequence[Term | None], types: Sequence[torch.dtype]
    ) -> Term:
        """`terms` has one for each tensor on the device; the other values are a run's numbers."""
        computed, arguments = types[0], {}
        for (name, value), term in zip(given.items(), terms, strict=True):
            if term is None:
                arguments[name] = value
            elif term.kind == "number":
                arguments[name] = Term(
                    "number", computed, source=term.source, constant=term.constant
                )
            else:
                arguments[name] = term if name in CONDITIONS else term.to(computed)
        positional = [arguments.pop(name) for name in self.names if name in arguments]
        return self.function(*positional, **arguments).to(types[1])

    def is_setting(self, name: str, value: Any) -> bool:
        if isinstance(value, complex) or (isinstance(value, Tensor) and value.is_complex()):
            raise polyop.NotSupportedError("polyop has no complex numbers")
        return not isinstance(value, Tensor) and (name in self.static or not is_number(value))

    def program_for(self, given: Mapping[str, Any], out: Tensor | None) -> Program | torch.dtype:
        """Or else the type that its tensors must be given first, as float64 mixes with no other."""
        types = self.types_for(given)
        if out is not None:
            errors.check_cast(types[1], out)
        terms = [
            None
            if self.is_setting(name, value)
            else Term("number", None, source=source)
            if is_number(value)
            else Term("input", value.dtype, source=source)
            for source, (name, value) in enumerate(given.items())
        ]
        root = self.expression(given, terms, types)
        root = root if out is None else root.to(out.dtype)
        return Program(root) if fits_one_launch(root) else types[0 if types[1] == torch.bool else 1]

    def plan(self, given: dict[str, Any], out: Tensor | None) -> Plan | torch.dtype:
        kinds = [
            (value.dtype, value.ndim > 0, value.is_cpu)
            if isinstance(value, Tensor)
            else (type(value), value if self.is_setting(name, value) else None)
            for name, value in given.items()
        ]
        key = (*given, *kinds, out is None or out.dtype, torch.get_default_dtype())
        if key not in self.programs:
            if len(self.programs) >= MAX_PLANS:
                self.programs = {}
            self.programs[key] = self.program_for(given, out)
        program = self.programs[key]
        return Plan(program, list(given.values()), out) if isinstance(program, Program) else program

    def converted_first(
        self, given: dict[str, Any], dtype: torch.dtype, out: Tensor | None
    ) -> Tensor:
        changed = {
            name: value.to(dtype)
            for name, value in given.items()
            if isinstance(value, Tensor) and name not in CONDITIONS and value.dtype != dtype
        }
        if not changed and out is None:
            raise polyop.NotSupportedError("it does not fit one formula")
        values = given | changed
        result = self.evaluate([values.pop(it) for it in self.names if it in values], values, None)
        return result if out is None else out.copy_(result)

    def evaluate(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any], out: Tensor | None
    ) -> Tensor:
        values = (*arguments, *keywords.values()) if keywords else arguments
        is_static = bool(self.static)
        key = (
            *[
                (it.shape, it.stride(), it.dtype, it.get_device())
                if isinstance(it, Tensor)
                else (it, type(it))
                if is_static or type(it) not in NUMBERS
                else type(it)
                for it in values
            ],
            *keywords,
            out is None or (out.shape, out.stride(), out.dtype, out.get_device()),
            torch.get_default_dtype(),
        )
        plan = self.plans.get(key)
        if plan is None:
            given = dict(zip(self.names, arguments, strict=False)) | dict(keywords)
            made = self.plan(given, out)
            if not isinstance(made, Plan):
                return self.converted_first(given, made, out)
            if len(self.plans) >= MAX_PLANS:
                self.plans = {}
            plan = self.plans[key] = made
        return plan.run(values, out)

    def __call__(self, *arguments: Any, out: Tensor | None = None, **keywords: Any) -> Tensor:
        return self.evaluate(arguments, keywords, out)


def formula(function: Callable[..., Term]) -> Definition:
    """For kernels' own arithmetic. The result has the first tensor's type."""
    code = function.__code__
    return Definition(function, code.co_varnames[: code.co_argcount])


class OperatorDefinition(Definition):
    def __init__(
        self, operator: Operator, function: Callable[..., Term], static: Collection[str]
    ) -> None:
        parameters = operator._schema.arguments
        flags = [it.name for it in parameters if str(it.type) == "bool"]
        super().__init__(
            function, [it.name for it in parameters if not it.kwarg_only], (*static, *flags)
        )
        self.operator = operator
        self.promoted = [
            it.name
            for it in parameters
            if it.name not in (*CONDITIONS, "value")
            and ("Tensor" in str(it.type) or it.name in PROMOTED_SCALARS)
        ]

    def types_for(self, given: Mapping[str, Any]) -> tuple[torch.dtype, torch.dtype]:
        """PyTorch decides, and refuses, by running the operator on single elements."""
        samples = {
            name: torch.ones((1,)[: it.ndim], dtype=it.dtype, device="cpu")
            if isinstance(it, Tensor)
            else it
            for name, it in given.items()
        }
        promoted = [samples[name] for name in self.promoted if samples.get(name) is not None]
        result = self.operator(
            *[samples.pop(it) for it in self.names if it in samples], **samples
        ).dtype
        if result != torch.bool:
            return widened(result), result
        return torch.result_type(promoted[0], promoted[-1]), result


definitions: dict[Operator, OperatorDefinition] = {}


def in_place_form(operator: Operator) -> Operator | None:
    packet = getattr(aten, f"{operator.overloadpacket.__name__}_", None)
    types = [(it.name, str(it.type)) for it in operator._schema.arguments]
    for form in (getattr(packet, name) for name in (packet.overloads() if packet else ())):
        if [(it.name, str(it.type)) for it in form._schema.arguments] == types:
            return form
    return None


def define(
    name: str, function: Callable[..., Term], static: Collection[str], is_contiguous: bool
) -> None:
    operator = operator_named(name)
    definition = definitions[operator] = OperatorDefinition(operator, function, static)
    evaluate, in_place = definition.evaluate, in_place_form(operator)
    if is_contiguous:
        register(operator, lambda *arguments: evaluate(arguments, {}, None).contiguous())
    else:
        register(operator, lambda *arguments, **keywords: evaluate(arguments, keywords, None))
    if in_place:
        register(
            in_place, lambda *arguments, **keywords: evaluate(arguments, keywords, arguments[0])
        )


def pointwise(
    names: str, static: Collection[str] = (), is_contiguous: bool = False
) -> Callable[[Function], Function]:
    """A result follows its input's order in memory, unless it `is_contiguous`."""

    def decorate(function: Function) -> Function:
        for name in names.split():
            define(name, function, static, is_contiguous)
        return function

    return decorate


def define_all(table: Mapping[str, Callable[..., Term]]) -> None:
    for names, function in table.items():
        pointwise(names)(function)
