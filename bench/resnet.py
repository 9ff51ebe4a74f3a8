"""Whole ResNet-18, with random weights. PyTorch's side is here, and runs eagerly."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import polyop
import torch
from torch.nn import functional as fn

from bench import layers, resnet_polyop
from bench.operation import Draw, Layout, Operation, PolyopCall, Tensors, TorchCall, Work

CLASSES, FEATURES = 1000, 512
Unit = Callable[[torch.Tensor], torch.Tensor]


def _network(units: Sequence[Unit], classifier: Tensors) -> Unit:
    """`units` has a convolution, with what follows it but ReLU, for each of layers.resnet(18)."""
    stem, *others = units
    rest = iter(others)
    blocks = [[next(rest) for _ in block.layers] for block in layers.resnet_blocks(18)]

    def forward(x: torch.Tensor) -> torch.Tensor:
        x = fn.max_pool2d(stem(x).relu_(), 3, 2, 1)
        for first, second, *shortcut in blocks:
            x = second(first(x).relu_()).add_(shortcut[0](x) if shortcut else x).relu_()
        return fn.linear(x.mean((2, 3)), *classifier)

    return forward


def _in_best_layout(tensors: Tensors) -> Tensors:
    """oneDNN prefers channels-last, and cuDNN in float32 channels-first."""
    return [x.contiguous() if x.is_cuda else x for x in tensors]


@dataclass
class _ResNet18(Operation):
    batch: int
    image_size: int = 224
    layout = Layout.CHANNELS_LAST
    is_model = True

    @property
    def layers(self) -> list[layers.ConvLayer]:
        return layers.resnet(18, self.image_size)

    def draw_images(self, draw: Draw) -> torch.Tensor:
        return draw.normal(self.layers[0].input_shape(self.batch))

    def draw_weights(self, draw: Draw, with_scales: bool) -> Tensors:
        weights = []
        for layer in self.layers:
            shape = layer.filter_shape()
            weights.append(draw.normal(shape) / math.sqrt(math.prod(shape[1:])))
            weights += [draw.uniform(shape[:1], 0.5, 1.5)] if with_scales else []
            weights.append(0.1 * draw.normal(shape[:1]))
        return [*weights, draw.normal((CLASSES, FEATURES)) / FEATURES**0.5, draw.normal((CLASSES,))]

    def forward_flops(self) -> int:
        return sum(it.flops(self.batch) for it in self.layers) + 2 * self.batch * CLASSES * FEATURES


class ResNetInference(_ResNet18):
    """Batch norm is folded into the filters and biases, for both sides."""

    def inputs(self, draw: Draw) -> Tensors:
        return [self.draw_images(draw), *self.draw_weights(draw, with_scales=False)]

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(self.forward_flops())

    def torch_call(self, inputs: Tensors) -> TorchCall:
        images, *weights = _in_best_layout(inputs)
        units = [
            partial(fn.conv2d, weight=weight, bias=bias, stride=it.stride, padding=it.padding)
            for it, weight, bias in zip(self.layers, weights[:-2:2], weights[1:-2:2], strict=True)
        ]
        return partial(torch.inference_mode()(_network(units, weights[-2:])), images)

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        return partial(resnet_polyop.Inference(inputs[1:]), inputs[0])


class ResNetTraining(_ResNet18):
    """A step gives the loss and every momentum, which after the first step is the gradient."""

    # Rounding puts a few activations on the other side of a ReLU, which moves whole terms.
    tolerance = 0.02

    def inputs(self, draw: Draw) -> Tensors:
        labels = draw.labels((self.batch,), CLASSES)
        return [self.draw_images(draw), labels, *self.draw_weights(draw, with_scales=True)]

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(3 * self.forward_flops() - self.layers[0].flops(self.batch))

    def deviation(self, result: torch.Tensor, expected: torch.Tensor) -> float:
        return float((result - expected).norm() / expected.norm())

    def torch_call(self, inputs: Tensors) -> TorchCall:
        images, labels, *weights = _in_best_layout(inputs)
        rest = (weight.requires_grad_() for weight in weights)

        def conv_norm(layer: layers.ConvLayer) -> Unit:
            weight, scale, bias = next(rest), next(rest), next(rest)
            running = torch.zeros_like(bias), torch.ones_like(bias)
            conv = partial(fn.conv2d, weight=weight, stride=layer.stride, padding=layer.padding)
            return lambda x: fn.batch_norm(conv(x), *running, scale, bias, training=True)

        network = _network([conv_norm(layer) for layer in self.layers], list(rest))
        optimizer = torch.optim.SGD(
            weights, resnet_polyop.LEARNING_RATE, resnet_polyop.MOMENTUM, fused=True
        )

        def step() -> Tensors:
            with torch.enable_grad():
                loss = fn.cross_entropy(network(images), labels)
                loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return [loss, *(optimizer.state[weight]["momentum_buffer"] for weight in weights)]

        return step

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        training = resnet_polyop.Training(inputs[2:])
        momenta = [parameter.momentum for parameter in training.parameters]
        return lambda: [training(inputs[0], inputs[1]), *momenta]
