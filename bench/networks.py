"""Well-known networks in PyTorch, with random weights."""

import warnings
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as fn

from bench import layers
from bench.pretrained import conv_norm

CLASSES = 1000


def exported(network: torch.nn.Module, shape: tuple[int, ...], folder: str) -> Path:
    file = Path(folder, f"{shape[0]}.onnx")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(network, (torch.zeros(shape),), file, dynamo=False)
    return file


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, path: list[nn.Module], shortcut: list[nn.Module]) -> None:
        super().__init__()
        self.path, self.shortcut = nn.Sequential(*path), nn.Sequential(*shortcut)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.shortcut(x) + self.path(x)


def classifier(features: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.2), nn.Linear(features, CLASSES)]


def resnet(depth: int) -> nn.Sequential:
    parts = [*conv_norm(layers.resnet_stem()), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for block in layers.resnet_blocks(depth):
        path = [part for layer in block.path for part in (*conv_norm(layer), nn.ReLU())]
        shortcut = list(conv_norm(block.shortcut)) if block.shortcut else []
        parts += Residual(path[:-1], shortcut), nn.ReLU()
    return nn.Sequential(*parts, *classifier(block.path[-1].out_channels))


def mobilenet_v2() -> nn.Sequential:
    stem, *middle, head = layers.mobilenet_v2()
    parts = [*conv_norm(stem), nn.ReLU6()]
    block: list[nn.Module] = []
    for before, layer in zip([stem, *middle], middle, strict=False):
        block += conv_norm(layer)
        if before.groups == 1:
            block.append(nn.ReLU6())
            continue
        keeps_shape = before.stride == 1 and block[0].in_channels == layer.out_channels
        parts += [Residual(block, [])] if keeps_shape else block
        block = []
    return nn.Sequential(*parts, *conv_norm(head), nn.ReLU6(), *classifier(head.out_channels))


class ChannelsLast(nn.Sequential):  # type: ignore[misc]
    """Its parts see an image with the channels last."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class LayerScale(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.factors = nn.Parameter(0.1 + torch.rand(width, 1, 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.factors * x


def convnext_tiny() -> nn.Sequential:
    parts = [nn.Conv2d(3, 96, 4, 4), ChannelsLast(nn.LayerNorm(96))]
    for width, blocks in ((96, 3), (192, 3), (384, 9), (768, 3)):
        if width > 96:
            parts += ChannelsLast(nn.LayerNorm(width // 2)), nn.Conv2d(width // 2, width, 2, 2)
        for _ in range(blocks):
            mlp = nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
            mixing = nn.Conv2d(width, width, 7, padding=3, groups=width)
            path = [mixing, ChannelsLast(nn.LayerNorm(width), *mlp), LayerScale(width)]
            parts.append(Residual(path, []))
    pool, *head = classifier(768)
    return nn.Sequential(*parts, pool, ChannelsLast(nn.LayerNorm(768)), *head)


class SelfAttention(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.inward, self.outward = (
            heads,
            nn.Linear(width, 3 * width),
            nn.Linear(width, width),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = self.inward(x).reshape(*x.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        mixed = fn.scaled_dot_product_attention(*parts.unbind(0))
        return self.outward(mixed.transpose(1, 2).reshape(x.shape))


class VisionTransformer(nn.Module):  # type: ignore[misc]
    """ViT-S/16, by default."""

    def __init__(self, width: int = 384, depth: int = 12, heads: int = 6) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, 16, 16)
        self.class_token = nn.Parameter(torch.randn(1, 1, width))
        self.positions = nn.Parameter(torch.randn(1, 197, width))
        blocks = []
        for _ in range(depth):
            mlp = [nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)]
            blocks.append(Residual([nn.LayerNorm(width), SelfAttention(width, heads)], []))
            blocks.append(Residual([nn.LayerNorm(width), *mlp], []))
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))
        self.head = nn.Linear(width, CLASSES)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = self.patches(images).flatten(2).transpose(1, 2)
        x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x], 1) + self.positions
        return self.head(self.blocks(x)[:, 0])


class EncoderLayer(nn.Module):  # type: ignore[misc]
    """BERT's, with a linear layer each for the queries, the keys and the values."""

    def __init__(self, width: int = 768, heads: int = 12) -> None:
        super().__init__()
        self.heads, self.outward = heads, nn.Linear(width, width)
        self.inward = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        mlp = [nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)]
        self.rest = nn.Sequential(nn.LayerNorm(width), Residual(mlp, []), nn.LayerNorm(width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = (it(x).reshape(*x.shape[:2], self.heads, -1).transpose(1, 2) for it in self.inward)
        mixed = fn.scaled_dot_product_attention(*parts).transpose(1, 2).reshape(x.shape)
        return self.rest(x + self.outward(mixed))
