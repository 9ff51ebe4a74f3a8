"""ResNet-18 on polyop, channels-last. It does not import PyTorch, so first_result.py can use it."""

from collections.abc import Iterator, Sequence
from typing import Any

import polyop
from polyop import Tensor

from bench.layers import ConvLayer, resnet_blocks, resnet_stem

LEARNING_RATE, MOMENTUM = 0.01, 0.9
CHANNEL_AXIS, SPATIAL_AXES = 3, (1, 2)
POOLING: dict[str, Any] = {"mode": "max", "ksize": 3, "stride": 2, "padding": 1}


def _geometry(layer: ConvLayer) -> dict[str, Any]:
    return {"stride": layer.stride, "padding_begin": layer.padding, "padding_end": layer.padding}


class Inference:
    """Takes a filter and a bias for each layer, with batch norm folded in, and the classifier's."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        rest = iter(weights)

        def take(layer: ConvLayer) -> dict[str, Any]:
            return {"filter": next(rest), "bias": next(rest), **_geometry(layer)}

        self._stem = take(resnet_stem())
        self._blocks = [[take(layer) for layer in block.layers] for block in resnet_blocks(18)]
        self._classifier = next(rest), next(rest)

    def __call__(self, x: Tensor) -> Tensor:
        with polyop.batch(x.device):
            x = polyop.conv_forward(x, **self._stem, activation="relu")
            x = polyop.pool2d_forward(x, **POOLING)
            for first, second, *shortcut in self._blocks:
                inner = polyop.conv_forward(x, **first, activation="relu")
                x = polyop.conv_forward(x, **shortcut[0]) if shortcut else x
                x = polyop.conv_add_forward(inner, residual=x, **second, activation="relu")
            return polyop.linear_forward(polyop.mean(x, SPATIAL_AXES), *self._classifier)


class _Parameter:
    def __init__(self, value: Tensor) -> None:
        self.value = value
        self.momentum = polyop.fill(value.device, shape=value.shape, layout=value.layout)

    def update(self, grad: Tensor) -> None:
        options: dict[str, Any] = {"learning_rate": LEARNING_RATE, "momentum": MOMENTUM}
        polyop.optimizer_step(self.value, grad, [self.momentum], 1, kind="momentum", **options)


class _ConvNorm:
    """A convolution and its batch norm. It keeps what `backward` needs, until then."""

    def __init__(self, layer: ConvLayer, parameters: Iterator[_Parameter]) -> None:
        self._geometry = _geometry(layer)
        self._filter, self._scale, self._bias = next(parameters), next(parameters), next(parameters)
        self._statistics: Sequence[Tensor | None] = None, None

    def forward(self, x: Tensor) -> Tensor:
        z = polyop.conv_forward(x, self._filter.value, **self._geometry)
        self._saved = x, z
        mean, variance = self._statistics
        y, *self._statistics = polyop.batch_norm_forward(
            z, CHANNEL_AXIS, self._scale.value, self._bias.value, mean, variance, is_train=True
        )
        return y

    def backward_to_convolution(self, grad: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the gradient of the convolution's output, and its input."""
        x, z = self._saved
        del self._saved
        grads = polyop.batch_norm_backward_explicit(grad, z, CHANNEL_AXIS, self._scale.value)
        self._scale.update(grads.grad_scale)
        self._bias.update(grads.grad_bias)
        return grads.grad_in, x

    def update_filter(self, grad: Tensor, x: Tensor) -> None:
        shape = self._filter.value.shape
        self._filter.update(polyop.conv_backward_filter(grad, x, shape, **self._geometry))

    def backward(self, grad: Tensor) -> Tensor:
        grad, x = self.backward_to_convolution(grad)
        grad_in = polyop.conv_backward_data(grad, self._filter.value, x.shape, **self._geometry)
        self.update_filter(grad, x)
        return grad_in


class Training:
    """Takes a filter, a scale and a bias for each layer, and the classifier's weight and bias.

    A call is one step of SGD with momentum. Each parameter is updated in place once its gradient is
    known, and ReLU's gradient is taken from its output, which the next layer keeps anyway.
    """

    def __init__(self, weights: Sequence[Tensor]) -> None:
        self.parameters = [_Parameter(weight) for weight in weights]
        rest = iter(self.parameters)
        self._stem = _ConvNorm(resnet_stem(), rest)
        self._blocks = [[_ConvNorm(it, rest) for it in block.layers] for block in resnet_blocks(18)]
        self._weight, self._bias = rest
        self._one = polyop.tensor(1.0, weights[0].device)

    def __call__(self, images: Tensor, labels: Tensor) -> Tensor:
        with polyop.batch(images.device):
            activations = self._forward(images)
            features = polyop.mean(activations[-1], SPATIAL_AXES)
            logits = polyop.linear_forward(features, self._weight.value, self._bias.value)
            loss = polyop.softmax_cross_entropy_forward(logits, labels)
            grad = polyop.softmax_cross_entropy_backward(self._one, logits, labels)
            grads = polyop.linear_backward(grad, features, self._weight.value)
            self._weight.update(grads.grad_weight)
            self._bias.update(grads.grad_bias)
            self._backward(grads.grad_in, activations)
            return loss

    def _forward(self, images: Tensor) -> list[Tensor]:
        """Returns the output of each ReLU."""
        activations = [polyop.relu_forward(self._stem.forward(images))]
        x = polyop.pool2d_forward(activations[0], **POOLING)
        for first, second, *shortcut in self._blocks:
            inner = polyop.relu_forward(first.forward(x))
            x = shortcut[0].forward(x) if shortcut else x
            x = polyop.relu_forward(polyop.add(second.forward(inner), x))
            activations += inner, x
        return activations

    def _backward(self, grad: Tensor, activations: list[Tensor]) -> None:
        grad = polyop.mean_backward(grad, activations[-1], SPATIAL_AXES)
        for first, second, *shortcut in reversed(self._blocks):
            grad = polyop.relu_backward(grad, activations.pop())
            grad = polyop.add(
                first.backward(polyop.relu_backward(second.backward(grad), activations.pop())),
                shortcut[0].backward(grad) if shortcut else grad,
            )
        grad = polyop.pool2d_backward(grad, activations[-1], **POOLING)
        grad = polyop.relu_backward(grad, activations.pop())
        self._stem.update_filter(*self._stem.backward_to_convolution(grad))
