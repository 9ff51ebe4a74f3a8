"""A graph's run for one set of shapes, recorded as a function of its inputs' storages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polyop

from torch import Tensor

from . import devices, seeds, storage
from .storage import Ints, is_on_device


def reach_of(tensor: Tensor) -> int:
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return 1 + sum((length - 1) * stride for length, stride in steps) if tensor.numel() else 0


@dataclass
class Output:
    """A view of one of the function's results, or else of the input at that place."""

    place: int
    is_input: bool
    shape: Ints
    strides: Ints
    offset: int
    dtype: Any

    def view_of(self, base: Tensor) -> Tensor:
        if (base.shape, base.stride(), 0, base.dtype) == (
            self.shape,
            self.strides,
            self.offset,
            self.dtype,
        ):
            return base
        start = base.storage_offset() * base.element_size() // self.dtype.itemsize + self.offset
        if base.dtype == self.dtype:
            return base.as_strided(self.shape, self.strides, start)
        empty = base.new_empty(0, dtype=self.dtype)
        return empty.set_(base.untyped_storage(), start, self.shape, self.strides)


class Replay:
    def __init__(self, run: Callable[..., Any], arguments: Sequence[Any], index: int) -> None:
        self.index = index
        self.inputs = [(at, (reach_of(it),)) for at, it in enumerate(arguments) if is_on_device(it)]
        self.bases: list[storage.Geometry] = []
        self.outputs: list[Any] = []
        stand_ins, seen = [], set()
        for (at, _), span in zip(self.inputs, self.spans_of(arguments), strict=True):
            memory = storage.memory_of(arguments[at])
            is_own = memory not in seen and span.nbytes == memory.root.nbytes
            stand_ins.append(span if is_own else span.to_device(devices.device_at(index)))
            seen.add(memory)
        with seeds.recorded() as state, devices.recording():
            self.function = polyop.RecordedFunction(
                lambda *spans: self.trace(run, arguments, spans),
                stand_ins,
                devices.device_at(index),
            )
        self.is_random = state.draws > 0

    def spans_of(self, arguments: Sequence[Any]) -> list[polyop.Tensor]:
        """From each input's first element to its last, whatever lies between."""
        return [storage.view_with(arguments[at], reach, (1,)) for at, reach in self.inputs]

    def trace(
        self, run: Callable[..., Any], arguments: Sequence[Any], spans: Sequence[polyop.Tensor]
    ) -> list[polyop.Tensor]:
        own, places, results = list(arguments), {}, list[polyop.Tensor]()
        for (at, _), span in zip(self.inputs, spans, strict=True):
            geometry = storage.geometry_of(
                self.index, own[at].dtype, tuple(own[at].shape), own[at].stride()
            )
            own[at] = storage.tensor_of(span, geometry)
            places[storage.memory_of(own[at])] = at, True
        outputs = run(*own)
        self.is_single = not isinstance(outputs, tuple | list)
        for output in [outputs] if self.is_single else outputs:
            if not is_on_device(output):
                self.outputs.append(output)
                continue
            memory, view = storage.memory_of(output), (tuple(output.shape), output.stride())
            if memory not in places:
                places[memory] = len(results), False
                results.append(memory.root)
                is_whole = reach_of(output) * output.element_size() == memory.root.nbytes
                whole = (
                    (output.dtype, *view)
                    if is_whole
                    else (storage.DTYPES[memory.root.dtype], (memory.root.size,), (1,))
                )
                self.bases.append(storage.Geometry(self.index, *whole))
            self.outputs.append(
                Output(*places[memory], *view, output.storage_offset(), output.dtype)
            )
        return results

    def __call__(self, arguments: Sequence[Any]) -> Any:
        offset = seeds.next_seed(self.index) if self.is_random else None
        results = self.function(*self.spans_of(arguments), seed_offset=offset)
        bases = list(map(storage.tensor_of, results, self.bases))
        outputs = [
            it.view_of((arguments if it.is_input else bases)[it.place])
            if isinstance(it, Output)
            else it.clone()
            if isinstance(it, Tensor)
            else it
            for it in self.outputs
        ]
        return outputs[0] if self.is_single else outputs
