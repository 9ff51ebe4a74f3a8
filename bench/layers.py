"""The convolutions of well-known networks on 224x224 images, as torchvision builds them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class ConvLayer:
    """A convolution that is alike along all its axes, padded by just under half its kernel."""

    in_channels: int
    out_channels: int
    size: int
    kernel: int
    stride: int = 1
    groups: int = 1
    rank: int = 2
    transposed: bool = False

    def __str__(self) -> str:
        kind = "transposed " if self.transposed else "depthwise " if self.groups > 1 else ""
        if self.rank != 2:
            kind += f"{self.rank}d "
        window = "x".join([str(self.kernel)] * self.rank)
        return f"{kind}{window}/{self.stride} {self.in_channels}->{self.out_channels} @{self.size}"

    @property
    def padding(self) -> int:
        return (self.kernel - 1) // 2

    @property
    def out_size(self) -> int:
        if self.transposed:
            return (self.size - 1) * self.stride - 2 * self.padding + self.kernel
        return (self.size + 2 * self.padding - self.kernel) // self.stride + 1

    def input_shape(self, batch: int) -> tuple[int, ...]:
        return (batch, self.in_channels, *[self.size] * self.rank)

    def output_shape(self, batch: int) -> tuple[int, ...]:
        return (batch, self.out_channels, *[self.out_size] * self.rank)

    def filter_shape(self) -> tuple[int, ...]:
        outer, inner = self.out_channels, self.in_channels
        if self.transposed:
            outer, inner = inner, outer
        return (outer, inner // self.groups, *[self.kernel] * self.rank)

    def flops(self, batch: int) -> int:
        positions = math.prod([self.size if self.transposed else self.out_size] * self.rank)
        return 2 * batch * positions * math.prod(self.filter_shape())


@dataclass(frozen=True)
class Block:
    """The input, or its projection by `shortcut`, is added to the result of `path`."""

    path: tuple[ConvLayer, ...]
    shortcut: ConvLayer | None

    @property
    def layers(self) -> tuple[ConvLayer, ...]:
        return (*self.path, self.shortcut) if self.shortcut else self.path


def resnet_stem(image_size: int = 224) -> ConvLayer:
    return ConvLayer(3, 64, image_size, kernel=7, stride=2)


def resnet_blocks(depth: int, image_size: int = 224) -> Iterator[Block]:
    counts = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}[depth]
    channels, size = 64, image_size // 4
    for stage, count in enumerate(counts):
        width = 64 << stage
        for index in range(count):
            stride = 2 if stage > 0 and index == 0 else 1
            path: tuple[ConvLayer, ...]
            if depth == 18:
                path = (
                    ConvLayer(channels, width, size, 3, stride),
                    ConvLayer(width, width, size // stride, 3),
                )
            else:
                path = (
                    ConvLayer(channels, width, size, 1),
                    ConvLayer(width, width, size, 3, stride),
                    ConvLayer(width, 4 * width, size // stride, 1),
                )
            wide = path[-1].out_channels
            yield Block(
                path, ConvLayer(channels, wide, size, 1, stride) if wide != channels else None
            )
            channels, size = wide, size // stride


def resnet(depth: int, image_size: int = 224) -> list[ConvLayer]:
    blocks = resnet_blocks(depth, image_size)
    return [resnet_stem(image_size), *(layer for block in blocks for layer in block.layers)]


def mobilenet_v2() -> list[ConvLayer]:
    layers = [ConvLayer(3, 32, 224, kernel=3, stride=2)]
    # expansion, channels, blocks, the first block's stride
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)]
    stages += [(6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, out_channels, count, first_stride in stages:
        for stride in [first_stride] + [1] * (count - 1):
            channels, size = layers[-1].out_channels, layers[-1].out_size
            wide = channels * expansion
            if expansion > 1:
                layers.append(ConvLayer(channels, wide, size, 1))
            layers.append(ConvLayer(wide, wide, size, 3, stride, groups=wide))
            layers.append(ConvLayer(wide, out_channels, size // stride, 1))
    return [*layers, ConvLayer(320, 1280, 7, 1)]
