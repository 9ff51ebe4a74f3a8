"""Optimizers' steps, and loss scaling.

PyTorch's own foreach operators call the kernel of each tensor in turn. Its foreach optimizers would
make several such passes, so those that polyop has a step for take that instead.
"""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from .. import storage
from ..dispatch import guarded, kernel
from ..pointwise import formula
from ..terms import Term, where

Tensors = Sequence[Tensor]


def step(parameter: Tensor, grad: Tensor, state: Tensors, number: int, **options: Any) -> None:
    order = storage.order_of(parameter)
    own, own_grad, *own_state = (storage.view_in(it, order) for it in (parameter, grad, *state))
    polyop.optimizer_step(own, own_grad, own_state, number, **options)


def descend(parameters: Tensors, grads: Tensors, buffers: Tensors, options: dict[str, Any]) -> None:
    settings = {
        "learning_rate": options["lr"],
        "weight_decay": options["weight_decay"],
        "kind": "sgd",
    }
    if options["momentum"]:
        settings |= {
            "kind": "momentum",
            "momentum": options["momentum"],
            "nesterov": options["nesterov"],
        }
    for place, (parameter, grad) in enumerate(zip(parameters, grads, strict=True)):
        step(
            parameter,
            grad,
            buffers[place : place + 1] if options["momentum"] else (),
            1,
            **settings,
        )


def foreach_sgd(parameters: Tensors, grads: Tensors, buffers: list[Any], **options: Any) -> None:
    for place, buffer in enumerate(buffers if options["momentum"] else ()):
        buffers[place] = torch.zeros_like(parameters[place]) if buffer is None else buffer
    descend(parameters, grads, buffers, options)


def foreach_adam(
    parameters: Tensors,
    grads: Tensors,
    means: Tensors,
    squares: Tensors,
    _: Any,
    steps: Tensors,
    **options: Any,
) -> None:
    settings = {name: options[name] for name in ("beta1", "beta2", "weight_decay")}
    settings |= {"learning_rate": options["lr"], "epsilon": options["eps"]}
    settings["kind"] = "adamw" if options["decoupled_weight_decay"] else "adam"
    for parameter, grad, mean, square, count in zip(
        parameters, grads, means, squares, steps, strict=True
    ):
        step(parameter, grad, (mean, square), int(count.add_(1)), **settings)


UNUSUAL = (
    "amsgrad",
    "capturable",
    "dampening",
    "differentiable",
    "has_complex",
    "has_sparse_grad",
    "maximize",
)


def is_usual(options: dict[str, Any]) -> bool:
    return not any(isinstance(it, Tensor) for it in options.values()) and not any(
        map(options.get, UNUSUAL)
    )


def replace_foreach(name: str, function: Callable[..., None]) -> None:
    module = importlib.import_module(f"torch.optim.{name}")
    original, own = getattr(module, f"_multi_tensor_{name}"), guarded(None, function)

    @functools.wraps(original)
    def run(parameters: Tensors, *others: Any, **options: Any) -> None:
        are_ours = all(
            it.device.type == "polyop" and type(it) in (Tensor, torch.nn.Parameter)
            for it in parameters
        )
        if torch.compiler.is_compiling() or not are_ours or not is_usual(options):
            original(parameters, *others, **options)
        else:
            own(parameters, *others, **options)
            torch.autograd.graph.increment_version(parameters)

    setattr(module, f"_multi_tensor_{name}", run)


replace_foreach("sgd", foreach_sgd)
replace_foreach("adam", foreach_adam)

# With fused=True, the count of steps and an overflow of the gradients are known only on the device.
unless_skipped = formula(lambda old, new, skips: where(skips > 0, old, new))
running_mean = formula(
    lambda old, x, rate, skips: where(skips > 0, old, old + (x - old) * (1 - rate))
)
running_square = formula(
    lambda old, x, rate, skips: where(skips > 0, old, old * rate + x * x * (1 - rate))
)
correction = formula(lambda count, logarithm: -(count * logarithm).activation("elu", 1.0))


def own_gradient(parameter: Tensor, grad: Tensor, decay: float, options: dict[str, Any]) -> Tensor:
    if options.get("grad_scale") is not None:
        grad = grad.div_(options["grad_scale"].reshape(()))
    grad = -grad if options["maximize"] else grad
    return grad.add(parameter, alpha=decay) if decay else grad


def skips_of(options: dict[str, Any]) -> Any:
    return 0 if options.get("found_inf") is None else options["found_inf"].reshape(())


@kernel("_fused_sgd_", "_fused_sgd_.tensor_lr")
def fused_sgd(parameters: Tensors, grads: Tensors, buffers: Tensors, **options: Any) -> None:
    momentum, skips = options["momentum"], skips_of(options)
    for buffer in buffers if options["is_first_step"] else ():
        buffer.zero_()
    if is_usual(options):
        descend(parameters, grads, buffers, options)
        return
    share = 1 if options["is_first_step"] else 1 - options["dampening"]
    for place, parameter in enumerate(parameters):
        change = own_gradient(parameter, grads[place], options["weight_decay"], options)
        if momentum:
            buffer = buffers[place]
            unless_skipped(buffer, (buffer * momentum).add_(change, alpha=share), skips, out=buffer)
            change = change.add(buffer, alpha=momentum) if options["nesterov"] else buffer
        unless_skipped(parameter, parameter - change * options["lr"], skips, out=parameter)


@formula
def adam_update(
    old: Term,
    mean: Term,
    square: Term,
    first: Term,
    second: Term,
    rate: Term,
    epsilon: Term,
    decay: Term,
    skips: Term,
) -> Term:
    new = old * (1 - rate * decay) - rate / first * mean / ((square / second).sqrt() + epsilon)
    return where(skips > 0, old, new)


def fused_adam(is_decoupled: bool, *lists: Tensors, **options: Any) -> None:
    parameters, grads, means, squares, largest, steps = lists
    decay, skips, counts = options["weight_decay"], skips_of(options), torch.stack(tuple(steps))
    logarithms = torch.tensor(
        [options["beta1"], options["beta2"]], dtype=torch.float64, device="cpu"
    ).log()
    firsts, seconds = (correction(counts, it) for it in logarithms.tolist())
    for place, (parameter, mean, square) in enumerate(zip(parameters, means, squares, strict=True)):
        grad = own_gradient(parameter, grads[place], 0 if is_decoupled else decay, options)
        running_mean(mean, grad, options["beta1"], skips, out=mean)
        running_square(square, grad, options["beta2"], skips, out=square)
        if options["amsgrad"]:
            square = largest[place].clamp_(min=square)
        numbers = options["lr"], options["eps"], decay if is_decoupled else 0, skips
        adam_update(parameter, mean, square, firsts[place], seconds[place], *numbers, out=parameter)


kernel("_fused_adam_", "_fused_adam_.tensor_lr")(functools.partial(fused_adam, False))
kernel("_fused_adamw_", "_fused_adamw_.tensor_lr")(functools.partial(fused_adam, True))


@kernel("_fused_adagrad_", "_fused_adagrad_.tensor_lr")
def fused_adagrad(
    parameters: Tensors, grads: Tensors, sums: Tensors, steps: Tensors, **options: Any
) -> None:
    skips = skips_of(options)
    for parameter, given, total, count in zip(parameters, grads, sums, steps, strict=True):
        grad = own_gradient(parameter, given, options["weight_decay"], options)
        rate = options["lr"] / (1 + (count - 1) * options["lr_decay"])
        unless_skipped(total, total.addcmul(grad, grad), skips, out=total)
        unless_skipped(
            parameter,
            parameter - rate * grad / (total.sqrt() + options["eps"]),
            skips,
            out=parameter,
        )


@kernel("_amp_foreach_non_finite_check_and_unscale_")
def unscale(grads: Tensors, found: Tensor, inverse_scale: Tensor) -> None:
    overflows = torch.stack([(it * 0).sum() for it in grads]).isnan().any()
    found.masked_fill_(overflows, 1)
    for grad in grads:
        grad.mul_(inverse_scale.reshape(()))


@kernel("_amp_update_scale_")
def update_scale(
    scale: Tensor, successes: Tensor, found: Tensor, growth: float, backoff: float, interval: int
) -> Tensor:
    has_failed = found.reshape(()) != 0
    is_due, grown = successes + 1 == interval, scale * growth
    scale.copy_(
        torch.where(has_failed, scale * backoff, grown.where(is_due & grown.isfinite(), scale))
    )
    successes.copy_(torch.where(has_failed | is_due, 0, successes + 1))
    return scale
