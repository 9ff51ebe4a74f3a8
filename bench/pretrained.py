"""Pretrained models from Hugging Face, for the benchmark and the tests."""

import importlib
from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn

from bench import layers

RESNET18 = "timm/resnet18.a1_in1k", "model.safetensors"
MINILM = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"
MINILM_VOCABULARY = 30522


def download(repository: str, file: str) -> Path:
    """The hub's client keeps the file, and does not fetch it again."""
    return Path(importlib.import_module("huggingface_hub").hf_hub_download(repository, file))


def conv_norm(layer: layers.ConvLayer) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    geometry = layer.in_channels, layer.out_channels, layer.kernel, layer.stride, layer.padding
    return nn.Conv2d(*geometry, groups=layer.groups, bias=False), nn.BatchNorm2d(layer.out_channels)


class ResidualBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, block: layers.Block) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv_norm(block.path[0])
        self.conv2, self.bn2 = conv_norm(block.path[1])
        self.downsample = nn.Sequential(*(conv_norm(block.shortcut) if block.shortcut else ()))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        inner = self.bn1(self.conv1(x)).relu()
        return (self.bn2(self.conv2(inner)) + self.downsample(x)).relu()


def resnet18() -> nn.Sequential:
    """Trained on ImageNet. The parts are named as the weights are."""
    conv1, bn1 = conv_norm(layers.resnet_stem())
    blocks = [ResidualBlock(block) for block in layers.resnet_blocks(18)]
    stages = {f"layer{i + 1}": nn.Sequential(*blocks[2 * i : 2 * i + 2]) for i in range(4)}
    parts = OrderedDict(conv1=conv1, bn1=bn1, relu=nn.ReLU(), maxpool=nn.MaxPool2d(3, 2, 1))
    parts.update(stages, pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten())
    network = nn.Sequential(OrderedDict(parts, fc=nn.Linear(512, 1000)))
    weights = importlib.import_module("safetensors.torch").load_file(download(*RESNET18))
    network.load_state_dict(weights)
    return network.eval()
