"""Optimizers' steps, and loss scaling.

PyTorch's own foreach operators call the kernel of each tensor in turn. Its foreach optimizers would
make several such passes, so those that polyop has a step for take that instead.
"""

import functools
import importlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from .. import storage
from ..dispatch import guarded, kernel
from ..pointwise import formula, widened

Tensors = Sequence[Tensor]
Options = dict[str, Any]

# PyTorch's names for polyop's options.
OPTION_NAMES = {
    **{it: it for it in ("beta1", "beta2", "dampening", "maximize", "momentum", "nesterov")},
    **{"lr": "learning_rate", "eps": "epsilon", "alpha": "beta2", "rho": "beta2"},
    "weight_decay": "weight_decay",
}
UNUSUAL = ("capturable", "differentiable", "has_sparse_grad")


def settings_of(kind: str, options: Options) -> Options:
    settings = {own: options[name] for name, own in OPTION_NAMES.items() if name in options}
    return settings | {"kind": kind, "adagrad_epsilon": options.get("eps", 0.0)}


def sgd_kind(options: Options) -> str:
    return "momentum" if options["momentum"] else "sgd"


def adam_kind(is_decoupled: bool, options: Options) -> str:
    return ("amsgrad" if options["amsgrad"] else "adam") + "w" * is_decoupled


def operands(kind: str, parameters: Tensors, *others: Tensors) -> Iterator[tuple[Any, Any, Any]]:
    """Each parameter with its gradient and state, in its own order in memory. PyTorch leaves a list
    of state empty where the options do not call for it."""
    lists = others[: 1 + polyop.optimizer_state_count(kind)]  # type: ignore[arg-type]
    for tensors in itertools.zip_longest(parameters, *lists):
        order = storage.order_of(tensors[0])
        parameter, grad, *state = (
            None if it is None else storage.view_in(it, order) for it in tensors
        )
        yield parameter, grad, state


def step_all(kind: str, *lists: Tensors, **options: Any) -> None:
    """The last list has the counts of steps."""
    settings = settings_of(kind, options)
    for own, count in zip(operands(kind, *lists), lists[-1], strict=True):
        number = int(count.add_(1))
        settings["learning_rate"] = options["lr"] / (1 + (number - 1) * options.get("lr_decay", 0))
        polyop.optimizer_step(*own, number, **settings)


def foreach_sgd(parameters: Tensors, grads: Tensors, buffers: list[Any], **options: Any) -> None:
    """A buffer's first step is not dampened."""
    kind = sgd_kind(options)
    usual = settings_of(kind, options)
    settings = [usual] * len(parameters)
    for place, buffer in enumerate(buffers if options["momentum"] else ()):
        if buffer is None:
            buffers[place] = torch.zeros_like(parameters[place])
            settings[place] = usual | {"dampening": 0.0}
    for own, chosen in zip(operands(kind, parameters, grads, buffers), settings, strict=True):
        polyop.optimizer_step(*own, 1, **chosen)


def foreach_adam(*lists: Tensors, **options: Any) -> None:
    step_all(adam_kind(options["decoupled_weight_decay"], options), *lists, **options)


def foreach_rmsprop(*lists: Tensors, **options: Any) -> None:
    parameters, grads, squares, means, buffers, steps = lists
    if options["centered"]:
        step_all("centered_rmsprop", parameters, grads, means, squares, buffers, steps, **options)
    else:
        step_all("rmsprop", parameters, grads, squares, buffers, steps, **options)


def is_usual(options: Options) -> bool:
    return not any(isinstance(it, Tensor) for it in options.values()) and not any(
        map(options.get, UNUSUAL)
    )


def replace_foreach(name: str, function: Callable[..., None]) -> None:
    module = importlib.import_module(f"torch.optim.{name}")
    original, own = getattr(module, f"_multi_tensor_{name}"), guarded(None, function)

    @functools.wraps(original)
    def run(parameters: Tensors, *others: Any, **options: Any) -> None:
        are_ours = all(
            storage.is_on_device(it)
            and type(it) in (Tensor, torch.nn.Parameter)
            and not it.is_complex()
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
replace_foreach("rmsprop", foreach_rmsprop)
replace_foreach("adagrad", functools.partial(step_all, "adagrad"))
replace_foreach("adadelta", functools.partial(step_all, "adadelta"))


def guide(number: Tensor | None, parameter: Tensor) -> polyop.Tensor | None:
    if number is None:
        return None
    dtype = widened(parameter.dtype)
    is_ready = number.dtype == dtype and number.get_device() == parameter.get_device()
    return storage.view(number if is_ready else number.to(parameter.device, dtype))


decayed_rate = formula(lambda count, rate, decay: rate / (1 + (count - 1) * decay))


def guide_all(
    kind: str, lists: Sequence[Tensors], steps: Iterable[Tensor | None], options: Options
) -> None:
    """With fused=True, the count of steps and an overflow of the gradients are on the device."""
    parameters, grads = lists[:2]
    if options.get("grad_scale") is not None:
        for grad in grads:
            grad.div_(options["grad_scale"].reshape(()))
    rate, decay = options["lr"], options.get("lr_decay")
    is_on_host = not (decay or storage.is_on_device(rate))
    settings = settings_of(kind, options | {"lr": float(rate) if is_on_host else 1.0})
    for own, parameter, count in zip(operands(kind, *lists), parameters, steps, strict=False):
        factor = None if is_on_host else decayed_rate(count, rate, decay) if decay else rate
        guides = (guide(it, parameter) for it in (count, factor, options.get("found_inf")))
        polyop.optimizer_guided_step(*own, *guides, **settings)


@kernel("_fused_sgd_", "_fused_sgd_.tensor_lr")
def fused_sgd(parameters: Tensors, grads: Tensors, buffers: Tensors, **options: Any) -> None:
    if options["is_first_step"]:
        options["dampening"] = 0.0
        for buffer in buffers:
            buffer.zero_()
    guide_all(sgd_kind(options), (parameters, grads, buffers), itertools.repeat(None), options)


def fused_adam(is_decoupled: bool, *lists: Tensors, **options: Any) -> None:
    guide_all(adam_kind(is_decoupled, options), lists, lists[-1], options)


kernel("_fused_adam_", "_fused_adam_.tensor_lr")(functools.partial(fused_adam, False))
kernel("_fused_adamw_", "_fused_adamw_.tensor_lr")(functools.partial(fused_adam, True))


@kernel("_fused_adagrad_", "_fused_adagrad_.tensor_lr")
def fused_adagrad(*lists: Tensors, **options: Any) -> None:
    guide_all("adagrad", lists, lists[-1], options)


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
