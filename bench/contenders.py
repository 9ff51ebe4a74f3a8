"""The libraries being compared, behind one interface. lineup.py says which of them run."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol, runtime_checkable

import polyop
import torch

from bench import host
from bench.operation import Layout, Operation, Tensors, Work

POLYOP = "polyop"
PYTORCH = "PyTorch"
CUDA_GRAPH = "graph"
CLBLAST = "CLBlast"
NCNN = "ncnn"
ONNX_RUNTIME = "ORT"
COPY = "copy"

NVIDIA_VENDOR_ID = 0x10DE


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


class Judge(Protocol):
    """A contender whose result the others must give."""

    def prepare(
        self, operation: Operation, inputs: Tensors, work: Work | None = None
    ) -> Prepared: ...


@runtime_checkable
class CountsMemory(Protocol):
    def peak_bytes(self, operation: Operation, inputs: Tensors) -> int:
        """The most that the library's allocator has handed out at once, inputs included, in the
        first two calls. What it holds in reserve does not count."""


def _as_sequence(outputs: Any) -> Sequence[Any]:
    return outputs if isinstance(outputs, tuple | list) else [outputs]


def peak_bytes_on_the_cpu(work: Callable[[], None]) -> int:
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or the profiler announces itself
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        work()
    events = sorted(profile.kineto_results.events(), key=lambda event: event.start_ns())
    return int(max(accumulate(event.nbytes() for event in events)))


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

    def peak_bytes(self, operation: Operation, inputs: Tensors) -> int:
        if self.use_cuda:
            # The peak is reset late, since cuDNN's first call tries algorithms that it then drops.
            before = torch.cuda.memory_allocated()
            prepared = self.prepare(operation, inputs)
            prepared.run(1)
            torch.cuda.reset_peak_memory_stats()
            prepared.run(1)
            return int(torch.cuda.max_memory_allocated() - before)
        return peak_bytes_on_the_cpu(lambda: self.prepare(operation, inputs).run(2))


class CudaGraphContender:
    """PyTorch's call, captured once and then replayed."""

    def prepare(self, operation: Operation, inputs: Tensors, work: Work) -> Prepared:
        call = operation.torch_call([tensor.cuda() for tensor in inputs])
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # cuDNN cannot search for algorithms during a capture
            for _ in range(3):
                call()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            outputs = _as_sequence(call())

        def run(calls: int, keeps_weights: object = call) -> None:
            for _ in range(calls):
                graph.replay()
            torch.cuda.synchronize()

        def result() -> Tensors:
            run(1)
            return [output.cpu() for output in outputs]

        return Prepared(run, result)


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

        if self.device.properties.gemm == "clblast":
            before = self.device.kernel_stats().launches
            call()
            if self.device.kernel_stats().launches > before:
                raise CannotRunError("polyop does not give it this shape")

        def run(calls: int) -> None:
            with polyop.batch(self.device) if calls > 1 else nullcontext():
                for _ in range(calls):
                    call()

        def result() -> Tensors:
            return [layout.from_memory(torch.from_numpy(x.numpy())) for x in _as_sequence(call())]

        return Prepared(run, result)

    def peak_bytes(self, operation: Operation, inputs: Tensors) -> int:
        properties = self.device.properties
        with polyop.Device(properties.selector, gemm=properties.gemm) as fresh:
            PolyopContender(fresh).prepare(operation, inputs).run(2)
            return fresh.memory_stats().peak_bytes_in_use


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
