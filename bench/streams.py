"""Operations that memory should limit. Their work is the bytes of each input and output, once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polyop
import torch

from bench.operation import Draw, Layout, Operation, PolyopCall, Tensors, TorchCall, Work, Wrapper

Function = Callable[..., Any]

FUSED_OPTIMIZERS = {"sgd", "momentum", "adam", "adamw"}


def _traffic(*tensors: torch.Tensor) -> Work:
    return Work(sum(tensor.nbytes for tensor in tensors), "GB/s")


@dataclass
class Forward(Operation):
    """Both functions take the operands."""

    operands: Callable[[Draw], Tensors]
    in_torch: Function
    in_polyop: Function
    layout: Layout = Layout.CHANNELS_FIRST

    def inputs(self, draw: Draw) -> Tensors:
        return self.operands(draw)

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return _traffic(*inputs, *outputs)

    def torch_call(self, inputs: Tensors) -> TorchCall:
        return partial(self.in_torch, *inputs)

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        return partial(self.in_polyop, *inputs)


@dataclass
class Backward(Operation):
    """PyTorch's side is autograd's backward pass of `forward`, whose own time is not counted."""

    forward: Forward
    output_shape: tuple[int, ...]
    in_polyop: Function  # takes the output's gradient, and then what `saved` gives
    wanted: tuple[int, ...] = (0,)  # the operands that get gradients, in polyop's order
    saved: Function = lambda *operands: operands
    unread: tuple[int, ...] = ()  # the operands whose values a gradient does not depend on

    def __post_init__(self) -> None:
        self.layout = self.forward.layout

    def inputs(self, draw: Draw) -> Tensors:
        return [draw.normal(self.output_shape), *self.forward.inputs(draw)]

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        read = [x for index, x in enumerate(inputs[1:]) if index not in self.unread]
        return _traffic(inputs[0], *read, *outputs)

    def torch_call(self, inputs: Tensors) -> TorchCall:
        grad, *operands = inputs
        leaves = [operands[index].requires_grad_() for index in self.wanted]
        with torch.enable_grad():
            output = self.forward.in_torch(*operands)

        def call() -> Tensors:
            gradients = torch.autograd.grad(output, leaves, grad, retain_graph=True)
            # The gradient of a sum is a mere view until something reads it.
            return [x.contiguous() if 0 in x.stride() else x for x in gradients]

        return call

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        return partial(self.in_polyop, inputs[0], *self.saved(*inputs[1:]))


class Random(Wrapper):
    """Wraps an operation whose generators differ, so that only statistics can agree."""

    tolerance = 0.01

    def deviation(self, result: torch.Tensor, expected: torch.Tensor) -> float:
        ours, theirs = (
            torch.stack([x.count_nonzero() / x.numel(), x.abs().mean()]) for x in (result, expected)
        )
        return super().deviation(ours, theirs)


@dataclass
class OptimizerStep(Operation):
    """In place on both sides, with PyTorch's fused kernel where it has one."""

    shape: tuple[int, ...]
    kind: Any
    in_torch: Function
    options: dict[str, Any] = field(default_factory=dict)  # polyop's
    learning_rate = 0.1

    def inputs(self, draw: Draw) -> Tensors:
        return draw.normal(self.shape), draw.normal(self.shape)

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        updated = 1 + polyop.optimizer_state_count(self.kind)
        return _traffic(inputs[1], *[inputs[0]] * (2 * updated))

    def torch_call(self, inputs: Tensors) -> TorchCall:
        parameter, grad = inputs
        parameter.grad = grad
        fused = FUSED_OPTIMIZERS | (set() if parameter.is_cuda else {"adagrad"})
        how = {"fused": True} if self.kind in fused else {}
        optimizer = self.in_torch([parameter], lr=self.learning_rate, **how)

        def call() -> torch.Tensor:
            optimizer.step()
            return parameter

        return call

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        parameter, grad = inputs
        count = polyop.optimizer_state_count(self.kind)
        state = [polyop.fill(parameter.device, shape=self.shape) for _ in range(count)]
        options = {"kind": self.kind, "learning_rate": self.learning_rate, **self.options}
        step = 0

        def call() -> polyop.Tensor:
            nonlocal step
            step += 1
            polyop.optimizer_step(parameter, grad, state, step, **options)
            return parameter

        return call
