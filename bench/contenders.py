"""The libraries being compared, behind one interface. lineup.py says which of them run."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

import polyop
import torch

from bench import host
from bench.operation import Layout, Operation, Tensors, Work

POLYOP = "polyop"
PYTORCH = "PyTorch"
CLBLAST = "CLBlast"
COPY = "copy"


class CannotRunError(Exception):
    """A contender cannot do this case, or any."""


@dataclass(frozen=True)
class Prepared:
    """An operation whose inputs are on the device."""

    run: Callable[[int], None]  # makes so many calls, dropping their outputs, and then waits
    result: Callable[[], Tensors] | None  # one call's outputs on the host; None for a yardstick
    end_turn: Callable[[], None] = lambda: None  # frees the cores for the next contender


class Contender(Protocol):
    def prepare(self, operation: Operation, inputs: Tensors, work: Work) -> Prepared: ...


def _as_sequence(outputs: Any) -> Sequence[Any]:
    return outputs if isinstance(outputs, tuple | list) else [outputs]


class TorchContender:
    def __init__(self, use_cuda: bool = False) -> None:
        self.use_cuda = use_cuda
        if use_cuda:
            # TF32 would keep 10 bits of each float32; polyop keeps them all.
            torch.backends.cuda.matmul.allow_tf32 = False
            torch.backends.cudnn.allow_tf32 = False
            torch.backends.cudnn.benchmark = True

    def prepare(self, operation: Operation, inputs: Tensors, work: Work | None = None) -> Prepared:
        device = "cuda" if self.use_cuda else "cpu"
        call = operation.torch_call([tensor.to(device, copy=True) for tensor in inputs])

        def run(calls: int) -> None:
            for _ in range(calls):
                call()
            if self.use_cuda:
                torch.cuda.synchronize()

        def result() -> Tensors:
            return [output.detach().cpu() for output in _as_sequence(call())]

        if self.use_cuda:
            return Prepared(run, result)
        return Prepared(run, result, host.rest_openmp_threads)


class PolyopContender:
    """Stands for CLBlast too, on a device opened with that GEMM provider."""

    def __init__(self, device: polyop.Device) -> None:
        self.device = device

    def prepare(self, operation: Operation, inputs: Tensors, work: Work | None = None) -> Prepared:
        layout = operation.layout
        name: Any = "channels_last" if layout is Layout.CHANNELS_LAST else "channels_first"
        call = operation.polyop_call(
            [polyop.tensor(layout.to_memory(x), self.device, layout=name) for x in inputs]
        )

        def run(calls: int) -> None:
            with polyop.batch(self.device) if calls > 1 else nullcontext():
                for _ in range(calls):
                    call()

        def result() -> Tensors:
            return [layout.from_memory(torch.from_numpy(x.numpy())) for x in _as_sequence(call())]

        return Prepared(run, result)


class _Copy(Operation):
    """Reads half of so many bytes and writes the other half, with the driver's own copy."""

    def __init__(self, traffic: Work) -> None:
        self._traffic = traffic

    def inputs(self, draw: object = None) -> Tensors:
        return [torch.zeros(self._traffic.amount // 8)] * 2

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return self._traffic

    def torch_call(self, inputs: Tensors) -> Callable[[], torch.Tensor]:
        return lambda: inputs[1].copy_(inputs[0])

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> Callable[[], polyop.Tensor]:
        def call() -> polyop.Tensor:
            inputs[1].write(inputs[0])
            return inputs[1]

        return call


class CopyYardstick:
    """A copy of as many bytes as the operation moves, made by the given contender."""

    def __init__(self, copier: Contender) -> None:
        self._copier = copier

    def prepare(self, operation: Operation, inputs: Tensors, work: Work) -> Prepared:
        copy = _Copy(work)
        prepared = self._copier.prepare(copy, copy.inputs(), work)
        return Prepared(prepared.run, None, prepared.end_turn)
