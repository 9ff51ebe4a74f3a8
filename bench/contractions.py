"""GEMM and convolution."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polyop
import torch

from bench.layers import ConvLayer
from bench.operation import Draw, Layout, Operation, PolyopCall, Tensors, TorchCall, Work


@dataclass
class Gemm(Operation):
    m: int
    n: int
    k: int
    transpose_a: bool = False
    transpose_b: bool = False

    def __str__(self) -> str:
        transposes = "".join("T" if flag else "N" for flag in (self.transpose_a, self.transpose_b))
        return f"{self.m}x{self.n}x{self.k} {transposes}"

    def inputs(self, draw: Draw) -> Tensors:
        a = (self.k, self.m) if self.transpose_a else (self.m, self.k)
        b = (self.n, self.k) if self.transpose_b else (self.k, self.n)
        return draw.normal(a), draw.normal(b)

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(2 * self.m * self.n * self.k)

    def torch_call(self, inputs: Tensors) -> TorchCall:
        a, b = inputs
        return partial(torch.mm, a.T if self.transpose_a else a, b.T if self.transpose_b else b)

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        a, b = inputs
        return partial(polyop.matmul, a, b, self.transpose_a, self.transpose_b)


class MatrixVector(Gemm):
    """A product with so few rows that reading the matrix is all its work."""

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(sum(x.nbytes for x in (*inputs, *outputs)), "GB/s")


@dataclass
class PackedVector(Operation):
    """One row by four-bit weights in blocks of 32, whose reading is all its work."""

    outputs: int
    width: int

    def __str__(self) -> str:
        return f"{self.outputs}x{self.width}"

    def inputs(self, draw: Draw) -> Tensors:
        weights = draw.labels((self.outputs, self.width // 2), 256).to(torch.uint8)
        return draw.normal((1, self.width)), weights, draw.normal((self.outputs, self.width // 32))

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(sum(x.nbytes for x in (*inputs, *outputs)), "GB/s")

    def torch_call(self, inputs: Tensors) -> TorchCall:
        x, weights, scales = inputs
        values = torch.stack([weights & 15, weights >> 4], -1).reshape(*scales.shape, 32)
        matrix = ((values.float() - 8) * scales[..., None]).flatten(1)
        return lambda: [x @ matrix.T]

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        x, weights, scales = inputs
        return lambda: [polyop.packed_linear(x, weights, scales, bits=4, block_size=32)]


class Direction(enum.Enum):
    FORWARD = "forward"
    BACKWARD_DATA = "backward-data"
    BACKWARD_FILTER = "backward-filter"


@dataclass
class Convolution(Operation):
    layer: ConvLayer
    batch: int
    direction: Direction = Direction.FORWARD
    layout: Layout = Layout.CHANNELS_FIRST

    def __str__(self) -> str:
        return str(self.layer)

    def inputs(self, draw: Draw) -> Tensors:
        """The input, the filter and, for a backward direction, the output's gradient."""
        layer = self.layer
        shapes = [layer.input_shape(self.batch), layer.filter_shape()]
        if self.direction is not Direction.FORWARD:
            shapes.append(layer.output_shape(self.batch))
        return [draw.normal(shape) for shape in shapes]

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(self.layer.flops(self.batch))

    def torch_call(self, inputs: Tensors) -> TorchCall:
        layer = self.layer
        x, weight = inputs[:2]
        stride, padding, ones, zeros = (
            [value] * layer.rank for value in (layer.stride, layer.padding, 1, 0)
        )
        geometry = stride, padding, ones, layer.transposed, zeros, layer.groups
        if self.direction is Direction.FORWARD:
            return partial(torch.convolution, x, weight, None, *geometry)
        index = int(self.direction is Direction.BACKWARD_FILTER)
        wanted = [index == 0, index == 1, False]
        backward = torch.ops.aten.convolution_backward.default
        return lambda: backward(inputs[2], x, weight, None, *geometry, wanted)[index]

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        layer = self.layer
        x, weight = inputs[:2]
        options: dict[str, Any] = {
            "stride": layer.stride,
            "padding_begin": layer.padding,
            "padding_end": layer.padding,
            "groups": layer.groups,
        }
        if self.direction is Direction.FORWARD:
            forward = polyop.conv_transpose_forward if layer.transposed else polyop.conv_forward
            return partial(forward, x, weight, **options)
        grad = inputs[2]
        if self.direction is Direction.BACKWARD_DATA:
            if layer.transposed:
                return partial(polyop.conv_transpose_backward_data, grad, weight, **options)
            return partial(polyop.conv_backward_data, grad, weight, x.shape, **options)
        if layer.transposed:
            return partial(polyop.conv_transpose_backward_filter, grad, x, **options)
        return partial(polyop.conv_backward_filter, grad, x, weight.shape, **options)


class HostConvolution(Convolution):
    """Each call uploads the image and downloads the result, since ncnn's Python package must."""

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        convolve, x, image = super().polyop_call(inputs), inputs[0], inputs[0].numpy()

        def call() -> polyop.Tensor:
            with polyop.batch(x.device):
                x.write(image)
                y = convolve()
                assert isinstance(y, polyop.Tensor)
                y.numpy()
            return y

        return call


@dataclass
class ConvTbc(Operation):
    """The operator behind aclnnConvTbc, padded by half its kernel."""

    time: int
    batch: int
    channels: int
    kernel: int

    def __str__(self) -> str:
        return f"T{self.time} B{self.batch} {self.channels}->{self.channels} K{self.kernel}"

    def inputs(self, draw: Draw) -> Tensors:
        return (
            draw.normal((self.time, self.batch, self.channels)),
            draw.normal((self.kernel, self.channels, self.channels)),
            draw.normal((self.channels,)),
        )

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(2 * self.time * self.batch * self.channels**2 * self.kernel)

    def torch_call(self, inputs: Tensors) -> TorchCall:
        return partial(torch.conv_tbc, *inputs, self.kernel // 2)

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        x, weight, bias = inputs
        return partial(polyop.conv_tbc_forward, x, weight, bias, self.kernel // 2)
