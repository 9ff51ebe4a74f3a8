import functools

import pytest
import torch
from torch import nn, optim

OPTIMIZERS = [
    (optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    (optim.SGD, {"momentum": 0.9, "dampening": 0.5, "maximize": True}),
    (optim.SGD, {}),
    (optim.Adam, {"weight_decay": 0.1}),
    (optim.Adam, {"amsgrad": True, "maximize": True}),
    (optim.AdamW, {"weight_decay": 0.3, "betas": (0.0, 0.9)}),
    (optim.AdamW, {"amsgrad": True, "betas": (0.5, 0.5)}),
]
FUSED = [*OPTIMIZERS, (optim.Adagrad, {"lr_decay": 0.1, "weight_decay": 0.1, "eps": 0.5})]
OTHERS = [
    *((it, {}) for it in (optim.RMSprop, optim.Adagrad, optim.Adamax, optim.NAdam, optim.Adadelta)),
    (optim.RMSprop, {"centered": True, "alpha": 0.8, "eps": 0.1}),
    (optim.RMSprop, {"centered": True, "momentum": 0.5, "weight_decay": 0.1, "maximize": True}),
    (optim.Adadelta, {"rho": 0.5, "eps": 0.1, "weight_decay": 0.1}),
]
FORMS = [(*it, form) for it in FUSED for form in ({"foreach": False}, {}, {"fused": True})]
FORMS += [(*it, {}) for it in OTHERS]
ONE_LAUNCH = [
    functools.partial(optim.SGD, momentum=0.9),
    functools.partial(optim.Adam, amsgrad=True),
    *(optim.AdamW, optim.RMSprop, optim.Adagrad, optim.Adadelta),
]


@pytest.mark.parametrize(("kind", "options", "form"), FORMS)
def test_optimizers(one_device, kind, options, form):
    def weights_after_steps(device, form):
        torch.manual_seed(1)
        weights = [nn.Parameter(torch.randn(shape).to(device)) for shape in ((5, 7), (3,), ())]
        optimizer = kind(weights, 0.05, **options, **form)
        for _ in range(4):
            for weight in weights:
                weight.grad = torch.randn(weight.shape).to(device)
            optimizer.step()
        state = [it for own in optimizer.state.values() for _, it in sorted(own.items())]
        return [it.detach().cpu() for it in (*weights, *state)]

    torch.testing.assert_close(
        weights_after_steps(one_device, form), weights_after_steps("cpu", {})
    )


@pytest.mark.parametrize("kind", ONE_LAUNCH)
def test_a_default_optimizer_takes_a_launch_for_each_weight(device, kind):
    weights = [nn.Parameter(torch.ones(100, device=device)) for _ in range(5)]
    optimizer, native = kind(weights, lr=0.1), torch.polyop.native_device(device)
    stale = (weights[0] * weights[0]).sum()
    for weight in weights:
        weight.grad = torch.ones_like(weight)
    optimizer.step()
    before = native.kernel_stats().launches
    optimizer.step()
    assert native.kernel_stats().launches - before == len(weights)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        stale.backward()


@pytest.mark.parametrize("form", [{}, {"fused": True}])
def test_a_scaler_skips_a_step_that_overflows(one_device, form):
    weight = nn.Parameter(torch.ones(4, device=one_device))
    optimizer = optim.AdamW([weight], 0.5, weight_decay=0, **form)
    scaler = torch.amp.GradScaler("polyop", init_scale=2.0**17, growth_interval=1)
    seen = []
    for _ in range(3):
        optimizer.zero_grad()
        scaler.scale(weight.half().sum().float()).backward()
        scaler.step(optimizer)
        scaler.update()
        seen.append((round(weight[0].item(), 4), scaler.get_scale()))
    assert seen == [(1, 2**16), (1, 2**15), (0.5, 2**16)]


@pytest.mark.parametrize(("kind", "options"), FUSED)
def test_a_fused_optimizer_takes_its_rate_and_scale_from_the_device(one_device, kind, options):
    def weight_after_steps(device, rate, form):
        weight = nn.Parameter(torch.arange(6.0, device=device))
        optimizer = kind([weight], rate, **options, **form)
        scaler = torch.amp.GradScaler("polyop", enabled=bool(form))
        for _ in range(3):
            optimizer.zero_grad()
            scaler.scale(weight.sin().sum()).backward()
            scaler.step(optimizer)
            scaler.update()
        return weight.detach().cpu(), weight.grad.cpu()

    rate = torch.tensor(0.125, device=one_device)
    torch.testing.assert_close(
        weight_after_steps(one_device, rate, {"fused": True}), weight_after_steps("cpu", 0.125, {})
    )


@pytest.mark.parametrize(
    ("kind", "form"),
    [(it, {}) for it in ONE_LAUNCH] + [(it, {"fused": True}) for it in (optim.SGD, optim.AdamW)],
)
def test_a_bad_label_leaves_the_weights_alone(one_device, kind, form):
    weight = nn.Parameter(torch.ones(2, 3, device=one_device))
    optimizer = kind([weight], lr=0.1, weight_decay=0.5, **form)
    nn.functional.cross_entropy(weight, torch.tensor([0, 7], device=one_device)).backward()
    optimizer.step()
    with pytest.raises(IndexError):
        torch.polyop.synchronize(one_device)
    assert weight.tolist() == [[1] * 3] * 2
