"""A whole LSTM: inference, or the forward and backward passes of a training step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polyop
import torch

from bench.operation import Draw, Operation, PolyopCall, Tensors, TorchCall, Work

GATES = 4
WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")  # of a layer, in PyTorch's order


@dataclass
class Lstm(Operation):
    steps: int
    batch: int
    width: int
    is_training: bool
    layers: int = 2
    is_model = True

    def __str__(self) -> str:
        use = "training" if self.is_training else "inference"
        return f"{use} {self.layers}x{self.width} T{self.steps} b{self.batch}"

    def inputs(self, draw: Draw) -> Tensors:
        """The input, in training the output's gradient, and the weights."""
        rows = GATES * self.width
        shapes = [(rows, self.width), (rows, self.width), (rows,), (rows,)] * self.layers
        sequence = self.steps, self.batch, self.width
        sequences = [draw.normal(sequence) for _ in range(1 + self.is_training)]
        return [*sequences, *(draw.normal(shape) * self.width**-0.5 for shape in shapes)]

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        forward = 2 * self.layers * self.steps * self.batch * 2 * GATES * self.width**2
        return Work(3 * forward if self.is_training else forward)

    def torch_call(self, inputs: Tensors) -> TorchCall:
        x, weights = inputs[0], inputs[1 + self.is_training :]
        lstm = torch.nn.LSTM(self.width, self.width, self.layers, device="meta")
        lstm.load_state_dict(dict(zip(lstm.state_dict(), weights, strict=True)), assign=True)
        lstm.train(self.is_training).flatten_parameters()
        leaves = [x.requires_grad_(self.is_training), *lstm.parameters()]

        def infer() -> torch.Tensor:
            with torch.inference_mode():
                return lstm(x)[0]

        def train() -> Tensors:
            with torch.enable_grad():
                output = lstm(x)[0]
                return [output, *torch.autograd.grad(output, leaves, inputs[1])]

        return train if self.is_training else infer

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        x, weights = inputs[0], inputs[1 + self.is_training :]
        gated = [weight.reshape((GATES, self.width, *weight.shape[1:])) for weight in weights]
        network: dict[str, Any] = {"input": x, "kind": "lstm"}
        network |= {name: gated[index :: len(WEIGHTS)] for index, name in enumerate(WEIGHTS)}

        # polyop's output is [T,2,D,B,H], with the cell states; what follows an LSTM wants only h.
        def hidden(output: polyop.Tensor) -> polyop.Tensor:
            return polyop.slice(output, [1], [0], [1]).reshape(x.shape)

        def infer() -> polyop.Tensor:
            with polyop.batch(x.device):
                skip = "mask", "workspace", "out_hiddens"
                return hidden(polyop.recurrent_forward(**network, skip=skip).output)

        def train() -> Sequence[polyop.Tensor]:
            with polyop.batch(x.device):
                _, workspace, output, _ = polyop.recurrent_forward(
                    **network, skip=("mask", "out_hiddens")
                )
                output = hidden(output)
                grad = polyop.pad(inputs[1].reshape((self.steps, 1, 1, -1)), [0, 0, 0, 1] + [0] * 4)
                grad = grad.reshape((self.steps, 2, 1, self.batch, self.width))
                grads = polyop.recurrent_backward(
                    grad, workspace=workspace, **network, skip=("grad_hidden0",)
                )
            layers = zip(*(getattr(grads, f"grad_{name}") for name in WEIGHTS), strict=True)
            flat = [it.reshape((-1, *it.shape[2:])) for layer in layers for it in layer]
            return [output, grads.grad_in, *flat]

        return train if self.is_training else infer
