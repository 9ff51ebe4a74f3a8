"""Layers that are operators of polyop's own, so that autograd and torch.compile keep them whole."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .dispatch import KEY, guarded
from .forms import Kernel

library = torch.library.Library("polyop", "DEF")


def like_the_first(x: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(x, memory_format=torch.contiguous_format)


def needs_plain_operators() -> bool:
    """For torch.func's transforms, and gradients in forward mode."""
    return bool(torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0)


def gradients_of(result: Any, inputs: Any, grads: Any) -> list[Tensor | None]:
    """Differentiable in their turn, and None for an input that needs none."""
    needy = [it for it in inputs if it is not None and it.requires_grad]
    found = iter(torch.autograd.grad(result, needy, grads, create_graph=True, allow_unused=True))
    return [next(found) if it is not None and it.requires_grad else None for it in inputs]


def define(name: str, schema: str, function: Kernel, fake: Kernel) -> Any:
    library.define(name + schema)
    operator = getattr(torch.ops.polyop, name).default
    library.impl(name, guarded(None, function), KEY)
    torch.library.register_fake(operator, fake, lib=library)
    return operator


class Fused:
    """Its tensors come first, and `backward` gives the gradients of the first `learnt` that are not
    None. `plain` is the same layer in PyTorch's operators, for gradients of gradients."""

    def __init__(
        self,
        signature: str,
        forward: Kernel,
        backward: Callable[..., list[Tensor]],
        plain: Kernel,
        fake: Kernel = like_the_first,
        learnt: int | None = None,
    ) -> None:
        name, _, parameters = signature.partition("(")
        self.tensors = parameters.count("Tensor")
        self.learnt, self.plain = learnt or self.tensors, plain
        self.forward = define(name, f"({parameters} -> Tensor", forward, fake)
        self.backward = define(
            f"{name}_backward",
            f"(Tensor grad, {parameters} -> Tensor[]",
            backward,
            self.fake_backward,
        )

    def fake_backward(self, _: Tensor, *arguments: Any) -> list[Tensor]:
        return [like_the_first(it) for it in arguments[: self.learnt] if it is not None]

    def __call__(self, *arguments: Any) -> Tensor:
        return self.plain(*arguments) if needs_plain_operators() else Step.apply(self, *arguments)


class Step(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, layer: Fused, *arguments: Any) -> Tensor:
        context.layer, context.settings = layer, arguments[layer.tensors :]
        context.save_for_backward(*arguments[: layer.tensors])
        return layer.forward(*arguments)

    @staticmethod
    def backward(context: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        layer, tensors = context.layer, context.saved_tensors
        if torch.is_grad_enabled():
            own = [it if it is None else it.view_as(it) for it in tensors]  # one may come twice
            grads = gradients_of(layer.plain(*own, *context.settings), own, grad)
        else:
            found = iter(layer.backward(grad, *tensors, *context.settings))
            grads = [None if it is None else next(found) for it in tensors[: layer.learnt]]
        return None, *grads, *[None] * (len(tensors) - len(grads) + len(context.settings))
