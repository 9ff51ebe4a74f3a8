import functools

import polyop
import pytest
import torch
from torch import optim

from .case import judged

# PyTorch's optimizer, and the keys of its state in the order of polyop's.
OPTIMIZERS = {
    "sgd": (optim.SGD, []),
    "momentum": (optim.SGD, ["momentum_buffer"]),
    "adagrad": (functools.partial(optim.Adagrad, eps=0), ["sum"]),  # polyop's has no epsilon
    "adadelta": (optim.Adadelta, ["square_avg", "acc_delta"]),
    "rmsprop": (optim.RMSprop, ["square_avg", "momentum_buffer"]),
    "centered_rmsprop": (
        functools.partial(optim.RMSprop, centered=True),
        ["grad_avg", "square_avg", "momentum_buffer"],
    ),
    "adam": (optim.Adam, ["exp_avg", "exp_avg_sq"]),
    "adamax": (optim.Adamax, ["exp_avg", "exp_inf"]),
    "adamw": (optim.AdamW, ["exp_avg", "exp_avg_sq"]),
    **{
        kind: (functools.partial(make, amsgrad=True), ["exp_avg", "exp_avg_sq", "max_exp_avg_sq"])
        for kind, make in (("amsgrad", optim.Adam), ("amsgradw", optim.AdamW))
    },
}


class Training:
    """PyTorch's side of a few steps. Empty options stand for its defaults."""

    def __init__(self, case, kind, options):
        self.case, self.kind = case, kind
        self.param = case.normal(case.shape())
        make, self.keys = OPTIMIZERS[kind]
        self.optimizer = make([self.param], **({"momentum": 0.9} if kind == "momentum" else {}))
        self.group = self.optimizer.param_groups[0]
        if options:
            self.configure(**options)
        zeros = [torch.zeros_like(self.param) for _ in self.keys]
        self.start = case.upload([self.param.clone(), *zeros])

    def configure(self, learning_rate, momentum, nesterov, beta1, beta2, epsilon, weight_decay):
        self.group.update(lr=learning_rate, weight_decay=weight_decay)
        self.group.update(betas=(beta1, beta2), rho=beta2, alpha=beta2)
        if self.kind != "sgd":
            self.group.update(momentum=momentum, nesterov=nesterov)
        if self.kind != "adagrad":
            self.group.update(eps=epsilon)

    def steps(self):
        """Yields each step's number, its gradient, and the parameter and state after it."""
        for step in range(1, self.case.integer(1, 4) + 1):
            # Away from 0, where dividing by its size would magnify weight decay's rounding.
            grad = self.case.normal(self.param.shape).detach()
            self.param.grad = grad = self.case.operand(grad + grad.sign() / 4).detach()
            self.optimizer.step()
            state = self.optimizer.state[self.param]
            after = {key: state[key].clone() for key in self.keys if key in state}
            if self.kind == "adamax":
                # PyTorch keeps max(βu, |g| + ε). Handing it u + ε/β makes that polyop's u' + ε.
                after["exp_inf"] -= self.group["eps"]
                state["exp_inf"] = after["exp_inf"] + self.group["eps"] / self.group["betas"][1]
            yield step, grad, [self.param, *after.values()]


def draw_options(case, weight_decays):
    return {
        "learning_rate": case.choice(0.1, 1e-3, 1),
        "momentum": case.choice(0.9, 0.5),
        "nesterov": case.flag(),
        "beta1": case.choice(0.9, 0.5, 0),
        "beta2": case.choice(0.999, 0.9, 0.75),
        "epsilon": case.choice(1e-8, 1e-3, 0.5),
        "weight_decay": case.choice(*weight_decays),
    }


def sum_of_steps(previous, tensors):
    """A parameter or a mean is a running sum, whose terms are as large as its earlier values."""
    return [size + tensor.detach().abs() for size, tensor in zip(previous, tensors, strict=False)]


@judged
@pytest.mark.parametrize("kind", list(OPTIMIZERS)[:8])
def test_standard_step(case, kind):
    options = draw_options(case, weight_decays=[0])
    rate, factor, nesterov, beta1, beta2, epsilon, _ = options.values()
    training = Training(case, kind, options)
    (param, *state), powers, sizes = training.start, [1.0, 1.0], [1] * 4
    for _, grad, want in training.steps():
        arguments = {
            "sgd": [rate],
            "momentum": [*state, factor, rate, nesterov],
            "adagrad": [*state, rate],
            "adadelta": [*state[:1], beta2, *state[1:], rate, epsilon],
            "rmsprop": [*state, factor, beta2, rate, epsilon],
            "centered_rmsprop": [*state, factor, beta2, rate, epsilon],
            "adam": [*state, beta1, beta2, *powers, rate, epsilon],
            "adamax": [*state[:1], beta1, *powers[:1], beta2, *state[1:], rate, epsilon],
        }[kind]
        results = case.ops[kind](param, grad, *arguments)
        results = [results] if kind == "sgd" else results
        powers = [result for result in results if isinstance(result, float)]
        param, *state = (result for result in results if not isinstance(result, float))
        sizes = sum_of_steps(sizes, want)
        for got, wanted, size in zip([param, *state], want, sizes, strict=True):
            case.expect(got, wanted, size)


@judged
@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_step_in_place(case, kind):
    options = draw_options(case, weight_decays=[0, 2**-6]) if case.integer(0, 3) else {}
    training = Training(case, kind, options)
    (param, *state), sizes = training.start, [1] * 4
    assert case.ops.optimizer_state_count(kind) == len(state)
    if not options:
        assert case.ops.optimizer_defaults(kind).learning_rate == training.group["lr"]
    for step, grad, want in training.steps():
        if case.flag():
            case.ops.optimizer_step(param, grad, state, step, kind=kind, **options)
        else:
            real = "float64" if param.dtype == "float64" else "float32"
            number = polyop.tensor(step, param.device, real)
            case.ops.optimizer_guided_step(param, grad, state, number, kind=kind, **options)
        sizes = sum_of_steps(sizes, want)
        # Without momentum, PyTorch's RMSprop has no buffer for it.
        for got, wanted, size in zip([param, *state][: len(want)], want, sizes, strict=True):
            case.expect(got, wanted, size)
