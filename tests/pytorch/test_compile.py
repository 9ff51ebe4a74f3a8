"""torch.compile(backend="polyop")."""

import functools

import polyop
import pytest
import torch
from torch import nn

from . import networks
from .networks import assert_same_training, losses_of

compiled = functools.partial(torch.compile, backend="polyop")


@pytest.fixture(autouse=True)
def replays(monkeypatch):
    """A list with an entry for each."""
    torch._dynamo.reset()
    seen, call = [], polyop.RecordedFunction.__call__
    monkeypatch.setattr(
        polyop.RecordedFunction, "__call__", lambda *its, **own: seen.append(1) or call(*its, **own)
    )
    return seen


@pytest.mark.parametrize("network", networks.NETWORKS)
def test_both_passes_are_replayed_with_the_cpus_losses(device, network, replays):
    task = network()
    assert_same_training(losses_of(task, device, wrap=compiled), losses_of(task, "cpu"))
    assert len(replays) >= 2 * 4 or network is networks.lstm_ctc  # which Dynamo does not trace


def launches_of(device, function, *arguments):
    native = torch.polyop.native_device(device)
    before = native.kernel_stats().launches
    function(*arguments)
    return native.kernel_stats().launches - before


def test_a_chain_is_one_launch(device):
    def chain(x, y):
        return torch.where(x > y, (x * 2 + y).tanh(), x.exp() - 1).half()

    x, y, run = torch.randn(50, 7, device=device), torch.randn(7, device=device), compiled(chain)
    torch.testing.assert_close(run(x, y), chain(x, y))
    assert launches_of(device, run, x, y) == 1


def test_results_are_new_and_inputs_may_be_any_views(device):
    def function(x, y):
        y.add_(1)
        return x.T[1:], (x * y).relu(), (x + 1)[:, ::2], x > 0

    run, base = compiled(function, dynamic=False), torch.randn(9, 6)
    views = [lambda it: it[:3], lambda it: it[3:6], lambda it: it[::3], lambda it: it[6:]] * 2
    own = [base.to(device) for _ in views]
    results = [run(view(x), x.new_ones(6)) for view, x in zip(views, own, strict=True)]
    for view, got in zip(views, results, strict=True):
        torch.testing.assert_close(
            [it.cpu() for it in got], list(function(view(base), torch.ones(6)))
        )
    results[-1][0].zero_()
    assert not own[-1][6:, 1:].any()


def test_one_tensor_as_two_inputs(device):
    run, x = compiled(lambda a, b: a * 2 - b), torch.randn(8, device=device)
    for a, b in [(x[:4], x[:4]), (x[:4], x[4:]), (x[4:], x[:4])]:
        torch.testing.assert_close(run(a, b), a * 2 - b)


def test_shapes_and_numbers_that_vary(device):
    def function(x, scale):
        return (x.view(len(x), 2, -1) * scale / len(x)).softmax(-1).sum(0)

    run = compiled(function)
    for rows, scale in [(3, 1.0), (5, 2.0), (5, 3.0), (5, 3.0), (9, 3.0), (5, 3.0)]:
        x = torch.randn(rows, 6, requires_grad=True)
        own = x.detach().to(device).requires_grad_()
        got, expected = run(own, scale), function(x, scale)
        got[0, 0].backward(), expected[0, 0].backward()
        torch.testing.assert_close((got.cpu(), own.grad.cpu()), (expected, x.grad))


def test_each_replay_draws_anew(device):
    run, x = compiled(nn.Dropout()), torch.ones(1000, device=device, requires_grad=True)
    torch.manual_seed(1)
    first, second = run(x), run(x)
    second.sum().backward()
    assert not torch.equal(first, second)
    assert torch.equal(x.grad, second)
    torch.manual_seed(1)
    assert torch.equal(run(x), first)


def test_what_needs_the_host_is_not_replayed(device, monkeypatch, replays):
    monkeypatch.delenv("POLYOP_TORCH_FALLBACK")
    run = compiled(lambda x: (x + 1).lgamma() * 2)
    with pytest.warns(UserWarning, match="lgamma"):
        monkeypatch.setattr("polyop.torch.cpu._warned", set())
        for x in torch.rand(3, 4):
            torch.testing.assert_close(run(x.to(device)).cpu(), (x + 1).lgamma() * 2)
    assert not replays


def test_inference_with_autocast(device):
    model, (x, _), _ = networks.vit()
    expected = model.eval()(x)
    run = compiled(model.to(device))
    with torch.inference_mode(), torch.autocast("polyop"):
        for _ in range(3):
            torch.testing.assert_close(
                run(x.to(device)).float().cpu(), expected.detach(), rtol=0, atol=5e-3
            )
