"""The libraries being compared, behind one interface."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

import polyop
import torch

from bench.operations import Layout, Operation, in_memory_order

POLYOP = "polyop"
PYTORCH = "PyTorch"
CLBLAST = "CLBlast"


@dataclass(frozen=True)
class Prepared:
    """An operation whose inputs are on the device."""

    run: Callable[[], None]  # allocates the output, computes it, waits, and releases it
    result: Callable[[], torch.Tensor]  # the output on the host, its axes in memory order


class Contender(Protocol):
    def prepare(
        self, operation: Operation, inputs: Sequence[torch.Tensor]
    ) -> AbstractContextManager[Prepared]: ...


def _permuted(tensor: torch.Tensor, layout: Layout) -> torch.Tensor:
    return tensor.permute(in_memory_order(range(tensor.dim()), layout))


class TorchContender:
    def __init__(self, use_cuda: bool) -> None:
        self.device = "cuda" if use_cuda else "cpu"
        if use_cuda:
            # TF32 would keep 10 bits of each float32; polyop keeps them all.
            torch.backends.cuda.matmul.allow_tf32 = False
            torch.backends.cudnn.allow_tf32 = False
            torch.backends.cudnn.benchmark = True

    @contextmanager
    def prepare(self, operation: Operation, inputs: Sequence[torch.Tensor]) -> Iterator[Prepared]:
        channels_last = operation.layout is Layout.CHANNELS_LAST
        memory_format = torch.channels_last if channels_last else torch.contiguous_format
        tensors = [tensor.to(self.device, memory_format=memory_format) for tensor in inputs]

        def run() -> None:
            operation.run_torch(tensors)
            if self.device == "cuda":
                torch.cuda.synchronize()

        yield Prepared(run, lambda: _permuted(operation.run_torch(tensors).cpu(), operation.layout))


class PolyopContender:
    """Stands for CLBlast too, on a device opened with that GEMM provider."""

    def __init__(self, device: polyop.Device) -> None:
        self.device = device

    @contextmanager
    def prepare(self, operation: Operation, inputs: Sequence[torch.Tensor]) -> Iterator[Prepared]:
        layout = operation.layout
        call = operation.polyop_call(
            [polyop.tensor(_permuted(x, layout), self.device, layout=layout.value) for x in inputs]
        )

        def run() -> None:
            call()

        yield Prepared(run, lambda: torch.from_dlpack(call()))
