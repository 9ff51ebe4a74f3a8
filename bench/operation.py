"""What can be timed: an operation, spelt once for PyTorch and once for polyop.

Shapes are in PyTorch's order, [N, C, H, W], whatever the layout in memory.
"""

import enum
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import polyop
import torch

Dims = tuple[int, ...]
Tensors = Sequence[torch.Tensor]
TorchCall = Callable[[], torch.Tensor | Tensors]
PolyopCall = Callable[[], polyop.Tensor | Sequence[polyop.Tensor]]
T = TypeVar("T")

POOL_ELEMENTS = 21 << 20


class Layout(enum.Enum):
    CHANNELS_FIRST = "nchw"
    CHANNELS_LAST = "nhwc"

    def memory_order(self, axes: Sequence[T]) -> tuple[T, ...]:
        if self is Layout.CHANNELS_LAST and len(axes) > 2:
            return (axes[0], *axes[2:], axes[1])
        return tuple(axes)

    def to_memory(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.permute(self.memory_order(range(tensor.dim())))

    def from_memory(self, tensor: torch.Tensor) -> torch.Tensor:
        is_moved = self is Layout.CHANNELS_LAST and tensor.dim() > 2
        return tensor.movedim(-1, 1) if is_moved else tensor


@dataclass(frozen=True)
class Work:
    """What one call does; a billion of it each second is one `unit`."""

    amount: int
    unit: str = "GFLOP/s"


@cache
def _pool() -> torch.Tensor:
    return torch.randn(POOL_ELEMENTS, generator=torch.Generator().manual_seed(0))


class Draw:
    """Random operands, the same on every run. Drawing anew would outlast most timings, so they are
    views of one pool, each from another start, and must not be written to."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._start = 0

    def normal(self, shape: Dims) -> torch.Tensor:
        count = math.prod(shape)
        self._start = (self._start + 100_003) % (POOL_ELEMENTS - count)
        values = _pool()[self._start : self._start + count]
        return self._layout.from_memory(values.view(self._layout.memory_order(shape)))

    def uniform(self, shape: Dims, low: float = 0.01, high: float = 0.99) -> torch.Tensor:
        return (self.normal(shape) * 0.5**0.5).erf_().mul_((high - low) / 2).add_((high + low) / 2)

    def signs(self, shape: Dims) -> torch.Tensor:
        return torch.ones(()).copysign(self.normal(shape))

    def labels(self, shape: Dims, classes: int) -> torch.Tensor:
        return self.uniform(shape, 0, classes).long().clamp_(0, classes - 1)


def _largest(tensor: torch.Tensor) -> torch.Tensor:
    in_memory_order = tensor.permute(sorted(range(tensor.dim()), key=tensor.stride, reverse=True))
    return torch.stack(torch.aminmax(in_memory_order)).abs().max()


class Operation(ABC):
    """Whatever the two `_call` methods do before they return is not timed."""

    layout: Layout = Layout.CHANNELS_FIRST
    # Of `deviation`: float32 sums in another order stay below it, and a lost term does not.
    tolerance: float = 1e-4
    is_model = False  # it is a batch of calls, and its peak memory is measured

    @abstractmethod
    def inputs(self, draw: Draw) -> Tensors: ...

    @abstractmethod
    def work(self, inputs: Tensors, outputs: Tensors) -> Work: ...

    @abstractmethod
    def torch_call(self, inputs: Tensors) -> TorchCall: ...

    @abstractmethod
    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall: ...

    def deviation(self, result: torch.Tensor, expected: torch.Tensor) -> float:
        """The largest error in an output, as a share of its largest element."""
        error = _largest(result.float() - expected.float())
        return float(error / _largest(expected)) if error else 0


class Wrapper(Operation):
    """Another operation, but for what a subclass changes."""

    def __init__(self, operation: Operation) -> None:
        self._operation = operation
        self.layout = operation.layout

    def __str__(self) -> str:
        return str(self._operation)

    def inputs(self, draw: Draw) -> Tensors:
        return self._operation.inputs(draw)

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return self._operation.work(inputs, outputs)

    def torch_call(self, inputs: Tensors) -> TorchCall:
        return self._operation.torch_call(inputs)

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        return self._operation.polyop_call(inputs)
