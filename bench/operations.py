"""The operations that can be timed, each spelt once for PyTorch and once for polyop.

Shapes are in PyTorch's order, [N, C, H, W], whatever the layout in memory.
"""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import polyop
import torch

Dims = tuple[int, ...]
PolyopCall = Callable[[], polyop.Tensor]
T = TypeVar("T")


class Layout(enum.Enum):
    CHANNELS_FIRST = "channels_first"
    CHANNELS_LAST = "channels_last"


def in_memory_order(axes: Sequence[T], layout: Layout) -> tuple[T, ...]:
    if layout is Layout.CHANNELS_LAST:
        return (axes[0], *axes[2:], axes[1])
    return tuple(axes)


class Operation(Protocol):
    @property
    def layout(self) -> Layout: ...

    def flops(self) -> int: ...

    def input_shapes(self) -> Sequence[Dims]: ...

    def run_torch(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor: ...

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall: ...


@dataclass(frozen=True)
class Gemm:
    m: int
    n: int
    k: int
    transpose_a: bool = False
    transpose_b: bool = False
    layout: Layout = Layout.CHANNELS_FIRST

    def __str__(self) -> str:
        transposes = "".join("T" if flag else "N" for flag in (self.transpose_a, self.transpose_b))
        return f"{self.m}x{self.n}x{self.k} {transposes}"

    def flops(self) -> int:
        return 2 * self.m * self.n * self.k

    def input_shapes(self) -> Sequence[Dims]:
        a = (self.k, self.m) if self.transpose_a else (self.m, self.k)
        b = (self.n, self.k) if self.transpose_b else (self.k, self.n)
        return a, b

    def run_torch(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        a, b = inputs
        return torch.mm(a.T if self.transpose_a else a, b.T if self.transpose_b else b)

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        a, b = inputs
        return partial(polyop.matmul, a, b, self.transpose_a, self.transpose_b)


class Direction(enum.Enum):
    FORWARD = "forward"
    BACKWARD_DATA = "backward-data"
    BACKWARD_FILTER = "backward-filter"


@dataclass(frozen=True)
class ConvLayer:
    """A square 2-D convolution, padded by half its kernel."""

    in_channels: int
    out_channels: int
    size: int
    kernel: int
    stride: int = 1

    def __str__(self) -> str:
        window = f"{self.kernel}x{self.kernel}/{self.stride}"
        return f"{window} {self.in_channels}->{self.out_channels} @{self.size}"

    @property
    def padding(self) -> int:
        return self.kernel // 2

    @property
    def out_size(self) -> int:
        return (self.size + 2 * self.padding - self.kernel) // self.stride + 1


@dataclass(frozen=True)
class Convolution:
    layer: ConvLayer
    batch: int
    direction: Direction
    layout: Layout

    def flops(self) -> int:
        layer = self.layer
        outputs = self.batch * layer.out_channels * layer.out_size**2
        return 2 * outputs * layer.in_channels * layer.kernel**2

    def input_shapes(self) -> Sequence[Dims]:
        """The input, the filter and the output's gradient."""
        layer = self.layer
        return (
            (self.batch, layer.in_channels, layer.size, layer.size),
            (layer.out_channels, layer.in_channels, layer.kernel, layer.kernel),
            (self.batch, layer.out_channels, layer.out_size, layer.out_size),
        )

    def run_torch(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        x, weight, grad = inputs
        stride, padding = [self.layer.stride] * 2, [self.layer.padding] * 2
        if self.direction is Direction.FORWARD:
            return torch.conv2d(x, weight, None, stride, padding)
        of_data = self.direction is Direction.BACKWARD_DATA
        wanted = [of_data, not of_data, False]
        gradients = torch.ops.aten.convolution_backward(
            grad, x, weight, None, stride, padding, [1, 1], False, [0, 0], 1, wanted
        )
        return gradients[wanted.index(True)]

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        x, weight, grad = inputs
        padding = self.layer.padding
        options = {"stride": self.layer.stride, "padding_begin": padding, "padding_end": padding}
        functions: dict[Direction, tuple[Callable[..., polyop.Tensor], tuple[object, ...]]] = {
            Direction.FORWARD: (polyop.conv_forward, (x, weight)),
            Direction.BACKWARD_DATA: (polyop.conv_backward_data, (grad, weight, x.shape)),
            Direction.BACKWARD_FILTER: (polyop.conv_backward_filter, (grad, x, weight.shape)),
        }
        function, arguments = functions[self.direction]
        return partial(function, *arguments, **options)


@dataclass(frozen=True)
class ConvTbc:
    """The operator behind aclnnConvTbc, padded by half its kernel."""

    time: int
    batch: int
    channels: int
    kernel: int
    layout: Layout = Layout.CHANNELS_FIRST

    def __str__(self) -> str:
        return f"T{self.time} B{self.batch} {self.channels}->{self.channels} K{self.kernel}"

    def flops(self) -> int:
        return 2 * self.time * self.batch * self.channels**2 * self.kernel

    def input_shapes(self) -> Sequence[Dims]:
        return (
            (self.time, self.batch, self.channels),
            (self.kernel, self.channels, self.channels),
            (self.channels,),
        )

    def run_torch(self, inputs: Sequence[torch.Tensor]) -> torch.Tensor:
        x, weight, bias = inputs
        return torch.conv_tbc(x, weight, bias, self.kernel // 2)

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        x, weight, bias = inputs
        return partial(polyop.conv_tbc_forward, x, weight, bias, self.kernel // 2)
