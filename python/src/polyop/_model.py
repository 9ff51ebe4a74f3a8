"""Loading and running ONNX models."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref
from typing import Any, NamedTuple, NoReturn, overload

import numpy as np

from . import _abi as abi
from . import _arguments as convert
from ._device import Device, DeviceLike, device_handle
from ._dtypes import DTYPES, Array, DType
from ._errors import InvalidArgumentError, TypeMismatchError
from ._graph import Graph
from ._host_arrays import converted, host_array
from ._interrupts import Interrupts, Progress
from ._library import Handle, check, library
from ._operands import handle_array, tensor_array
from ._progress import TerminalBar
from ._tensor import Tensor, upload, wrap


class ModelPort(NamedTuple):
    """An input or an output, as the model declares it.

    A dimension that may vary is its name, such as "batch", or else None. So is an undeclared shape.
    """

    name: str
    dtype: DType
    shape: tuple[int | str | None, ...] | None

    def __str__(self) -> str:
        dims = ["..."] if self.shape is None else ["?" if it is None else it for it in self.shape]
        return f"{self.name!r} ({self.dtype}[{', '.join(map(str, dims))}])"


class ModelStep(NamedTuple):
    """One node, or several that were fused. The figures are 0 unless the model profiles."""

    name: str
    operation: str
    launches: int
    seconds: float


class ModelHandle(Handle):
    pass


class Model:
    """An ONNX model with its weights on a device, freed with its last reference.

    `source` is a file's path, its bytes, or a Graph. The options are those of PolyopModelOptions.
    While a run compiles kernels, `progress` is called with how many are done, and the total; True
    draws a bar if there is a terminal.
    """

    __slots__ = (
        "__weakref__",
        "_anchor",
        "_handle",
        "_inputs",
        "_interrupts",
        "_optional_inputs",
        "_outputs",
    )

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | bytearray | memoryview | Graph,
        device: DeviceLike | None = None,
        *,
        float16: bool = False,
        profile: bool = False,
        data_folder: str | os.PathLike[str] | None = None,
        progress: Progress | bool = True,
    ) -> None:
        options = convert.sized(abi.PolyopModelOptions)
        options.float16 = convert.boolean(float16, "Model: float16")
        options.profile = convert.boolean(profile, "Model: profile")
        options.data_folder = convert.path(data_folder, "Model: data_folder")
        arguments: tuple[object, ...]
        if isinstance(source, str | os.PathLike):
            load, arguments = library.polyop_model_load, (convert.path(source, "Model: source"),)
        elif isinstance(source, bytes | bytearray | memoryview):
            data = bytes(source)
            load, arguments = library.polyop_model_load_memory, (data, len(data))
        elif isinstance(source, Graph):
            load, arguments = library.polyop_graph_compile, (source._handle,)
        else:
            wanted = "an ONNX file's path, its bytes, or a polyop.Graph"
            raise convert.wrong_type(source, wanted, "Model: source")
        if not callable(progress):
            has_bar = convert.boolean(progress, "Model: progress")
            progress = TerminalBar() if has_bar else lambda done, total: None

        options.device = target = device_handle(device, "Model: device")
        # Through this the device is found again, even once the caller has closed it.
        self._anchor = upload(np.empty(0, np.float32), "float32", target, "Model")
        library.release_with(ModelHandle, "polyop_model_release")
        self._handle, self._interrupts = ModelHandle(), Interrupts(options, progress)
        self._interrupts.check(load(*arguments, byref(options), byref(self._handle)))
        required = library.polyop_model_input_count(self._handle)
        count = required + library.polyop_model_optional_input_count(self._handle)
        inputs = self._ports(count, library.polyop_model_describe_input)
        self._inputs, self._optional_inputs = inputs[:required], inputs[required:]
        count = library.polyop_model_output_count(self._handle)
        self._outputs = self._ports(count, library.polyop_model_describe_output)

    @property
    def inputs(self) -> tuple[ModelPort, ...]:
        return self._inputs

    @property
    def optional_inputs(self) -> tuple[ModelPort, ...]:
        """Those for which the file has a default. They are given by name."""
        return self._optional_inputs

    @property
    def outputs(self) -> tuple[ModelPort, ...]:
        return self._outputs

    @property
    def device(self) -> Device:
        return self._anchor.device

    @overload
    def run(
        self, output_names: Sequence[str] | None, feed: Mapping[str, Any], /
    ) -> list[Array]: ...

    @overload
    def run(self, /, *inputs: Any, **named_inputs: Any) -> dict[str, Array]: ...

    def run(self, /, *inputs: Any, **named_inputs: Any) -> dict[str, Array] | list[Array]:
        """Gives the outputs by name. Inputs go by position, by name, or as one dict.

        Each is whatever polyop.tensor takes. Floats are converted to an input's floating type and
        integers to its integer type, but neither to the other.

        As in ONNX Runtime, run(None, feed) gives all outputs as a list, and run(names, feed) those.
        """
        if isinstance(named_inputs.get("input_feed"), Mapping):
            feed = named_inputs.pop("input_feed")
            inputs = (*(inputs or [named_inputs.pop("output_names", None)]), feed)
        if len(inputs) not in (2, 3) or not isinstance(inputs[1], Mapping):
            outputs = self.run_on_device(*inputs, **named_inputs)
            return {name: y.numpy() for name, y in outputs.items()}
        if inputs[-1] is not inputs[1] and inputs[-1] is not None:
            raise convert.wrong_type(inputs[2], "None", "run: run_options")
        names = self._output_names(inputs[0])
        outputs = self.run_on_device(inputs[1], **named_inputs)
        return [outputs[name].numpy() for name in names]

    def _output_names(self, wanted: object) -> Sequence[str]:
        names = [port.name for port in self._outputs]
        if wanted is not None and not isinstance(wanted, list | tuple):
            raise convert.wrong_type(wanted, "a list of names, or None", "run: output_names")
        if unknown := [name for name in wanted or () if name not in names]:
            fault = f"there is no output {convert.listing(unknown)}"
            raise InvalidArgumentError(f"run: {fault}; the model gives {listing(self._outputs)}")
        return wanted or names

    def run_on_device(self, /, *inputs: Any, **named_inputs: Any) -> dict[str, Tensor]:
        """Like run, but leaves the outputs on the device, for operators or for another run."""
        device, given = self.device, self._in_order(inputs, named_inputs)
        tensors = [
            None if value is None else as_input(port, value, device) for port, value in given
        ]
        count = len(self._outputs)
        outputs = handle_array(count)
        handles = tensor_array(tensors, "run: inputs")
        status = library.polyop_model_run(self._handle, handles, len(tensors), outputs, count)
        self._interrupts.check(status)
        return {port.name: wrap(y) for port, y in zip(self._outputs, outputs.handles, strict=True)}

    def __call__(self, /, *inputs: Any, **named_inputs: Any) -> Any:
        """Like run, but gives the only output as itself, and several as a tuple."""
        by_name = self.run_on_device(*inputs, **named_inputs)
        outputs = tuple(by_name[port.name].numpy() for port in self._outputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def steps(self) -> list[ModelStep]:
        """What a run does in turn, with the latest run's figures."""
        steps, step = [], convert.sized(abi.PolyopModelStep)
        for index in range(library.polyop_model_step_count(self._handle)):
            check(library.polyop_model_describe_step(self._handle, index, byref(step)))
            texts = text(step.name), text(step.operation)
            steps.append(ModelStep(*texts, step.launches, step.seconds))
        return steps

    def _ports(self, count: int, describe: Callable[..., int]) -> tuple[ModelPort, ...]:
        ports, port = [], convert.sized(abi.PolyopModelPort)
        for index in range(count):
            check(describe(self._handle, index, byref(port)))
            dims = zip(port.shape.dims[: port.shape.ndim], port.dim_names, strict=False)
            shape = (size if size >= 0 else text(name) or None for size, name in dims)
            declared = tuple(shape) if port.shape.ndim >= 0 else None
            ports.append(ModelPort(text(port.name), DTYPES[port.dtype], declared))
        return tuple(ports)

    def _in_order(
        self, inputs: tuple[Any, ...], named: Mapping[Any, Any]
    ) -> list[tuple[ModelPort, Any]]:
        def refuse(fault: str) -> NoReturn:
            raise InvalidArgumentError(f"run: {fault}; the model takes {listing(self._inputs)}")

        names = [port.name for port in self._inputs]
        if len(inputs) == 1 and isinstance(inputs[0], Mapping):
            given = dict(inputs[0])
        elif len(inputs) > len(names):
            refuse(f"too many inputs were given ({len(inputs)})")
        else:
            given = dict(zip(names, inputs, strict=False))
        if repeated := [name for name in named if name in given]:
            refuse(f"{convert.listing(repeated)} is given twice")
        given.update(named)
        ports = self._inputs + self._optional_inputs
        known = {port.name for port in ports}
        if unknown := [name for name in given if name not in known]:
            refuse(f"there is no input {convert.listing(unknown)}")
        if missing := [name for name in names if given.get(name) is None]:
            refuse(f"nothing is given for {convert.listing(missing)}")
        return [(port, given.get(port.name)) for port in ports]

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Model cannot be copied or pickled; load its file again instead")

    def __repr__(self) -> str:
        ports = f"{listing(self._inputs)} -> {listing(self._outputs)}"
        return f"<polyop.Model {ports} on {self.device.properties.selector}>"


def text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def listing(ports: tuple[ModelPort, ...]) -> str:
    return ", ".join(map(str, ports)) or "nothing"


def kind_of(dtype: str) -> str:
    return "float" if "float" in dtype else "int" if "int" in dtype else dtype


def as_input(port: ModelPort, value: Any, device: Device) -> Tensor:
    """The library checks the shape."""
    if isinstance(value, Tensor) and value.dtype == port.dtype:
        return value if value.device == device else value.to_device(device)
    label = f"run: input {port}"
    array, source = host_array(value, port.dtype, label)
    # Python's numbers have no type to get wrong: [1, 2] will do for floats, and [] for anything.
    is_untyped = isinstance(value, list | tuple | int) and (
        array.size == 0 or (kind_of(source), kind_of(port.dtype)) == ("int", "float")
    )
    if kind_of(source) != kind_of(port.dtype) and not is_untyped:
        raise TypeMismatchError(f"{label} was given {source}{list(array.shape)}; convert it first")
    dense = converted(array, source, port.dtype, label)
    return upload(dense, port.dtype, device_handle(device, "run: device"), label)
