"""Writes networks in ncnn's format, as ncnnoptimize would leave them: batch norm is folded, ReLU
is fused where it can be, and each layer has the shape hints that let ncnn compile for its shape."""

from dataclasses import dataclass

import torch

from bench import layers
from bench.layers import ConvLayer

FLOAT32_WEIGHTS_TAG = bytes(4)


@dataclass(frozen=True)
class Blob:
    name: str
    channels: int
    size: int | None  # None for a vector

    @property
    def shape_hint(self) -> str:
        if self.size is None:
            return f"1,{self.channels},1,1"
        return f"3,{self.size},{self.size},{self.channels}"


class Network:
    """Its methods add a layer and return its output. Settings go by ncnn's numbers for them."""

    def __init__(self, channels: int, size: int) -> None:
        self._lines: list[str] = []
        self._blobs: list[Blob] = []
        self.weights = bytearray()
        self.input = self._add("Input", [], channels, size, {})

    @property
    def output(self) -> Blob:
        return self._blobs[-1]

    @property
    def text(self) -> str:
        return "\n".join(["7767517", f"{len(self._lines)} {len(self._blobs)}", *self._lines, ""])

    def _add(
        self,
        kind: str,
        inputs: list[Blob],
        channels: int,
        size: int | None,
        settings: dict[int, int],
        copies: int = 1,
    ) -> Blob:
        outputs = [Blob(f"b{len(self._blobs) + i}", channels, size) for i in range(copies)]
        self._blobs += outputs
        words = [kind, f"l{len(self._lines)}", len(inputs), copies]
        words += [blob.name for blob in (*inputs, *outputs)]
        words.append(f"-23330={4 * copies},{','.join(blob.shape_hint for blob in outputs)}")
        words += [f"{key}={value}" for key, value in settings.items()]
        self._lines.append(" ".join(map(str, words)))
        return self.output

    def _store(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        self.weights += FLOAT32_WEIGHTS_TAG + weight.detach().numpy().tobytes()
        self.weights += b"" if bias is None else bias.detach().numpy().tobytes()

    def convolve(
        self,
        x: Blob,
        layer: ConvLayer,
        weight: torch.Tensor,
        bias: torch.Tensor | None = None,
        with_relu: bool = False,
    ) -> Blob:
        self._store(weight, bias)
        settings = {0: layer.out_channels, 1: layer.kernel, 3: layer.stride, 4: layer.padding}
        settings |= {5: int(bias is not None), 6: weight.numel(), 9: int(with_relu)}
        return self._add("Convolution", [x], layer.out_channels, layer.out_size, settings)

    def split(self, x: Blob) -> list[Blob]:
        """A blob may be read only once."""
        self._add("Split", [x], x.channels, x.size, {}, copies=2)
        return self._blobs[-2:]

    def add_and_rectify(self, a: Blob, b: Blob) -> Blob:
        total = self._add("BinaryOp", [a, b], a.channels, a.size, {0: 0})
        return self._add("ReLU", [total], a.channels, a.size, {})

    def halve_by_max(self, x: Blob) -> Blob:
        assert x.size
        settings = {0: 0, 1: 3, 2: 2, 3: 1, 5: 1}  # 3x3, stride 2, padded by 1, rounding down
        return self._add("Pooling", [x], x.channels, (x.size + 1) // 2, settings)

    def average(self, x: Blob) -> Blob:
        return self._add("Pooling", [x], x.channels, None, {0: 1, 4: 1})

    def linear(self, x: Blob, weight: torch.Tensor, bias: torch.Tensor) -> Blob:
        self._store(weight, bias)
        settings = {0: len(weight), 1: 1, 2: weight.numel()}
        return self._add("InnerProduct", [x], len(weight), None, settings)


def convolution(layer: ConvLayer, weight: torch.Tensor) -> Network:
    network = Network(layer.in_channels, layer.size)
    network.convolve(network.input, layer, weight)
    return network


def resnet18(source: torch.nn.Sequential, image_size: int) -> Network:
    kinds = torch.nn.Conv2d, torch.nn.BatchNorm2d
    modules = (module for module in source.modules() if isinstance(module, kinds))
    network = Network(3, image_size)

    def unit(x: Blob, layer: ConvLayer, with_relu: bool = False) -> Blob:
        folded = torch.nn.utils.fuse_conv_bn_eval(next(modules), next(modules))
        return network.convolve(x, layer, folded.weight, folded.bias, with_relu)

    x = network.halve_by_max(unit(network.input, layers.resnet_stem(image_size), with_relu=True))
    for block in layers.resnet_blocks(18, image_size):
        x, shortcut = network.split(x)
        x = unit(unit(x, block.path[0], with_relu=True), block.path[1])
        x = network.add_and_rectify(
            x, unit(shortcut, block.shortcut) if block.shortcut else shortcut
        )
    network.linear(network.average(x), source.fc.weight, source.fc.bias)
    return network
