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


def test_batch_norm_in_inference_fuses_and_has_gradients(one_device):
    model, x = (
        nn.Sequential(nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4), nn.ReLU()),
        torch.randn(2, 3, 5, 5),
    )
    model(x)
    expected = model.eval()(x)
    gradients = torch.autograd.grad(expected.square().sum(), list(model.parameters()))
    y = compiled(model.to(one_device))(x.to(one_device))
    own = torch.autograd.grad(y.square().sum(), list(model.parameters()))
    torch.testing.assert_close(
        [it.cpu() for it in (y, *own)], [expected, *gradients], rtol=1e-4, atol=1e-5
    )


def test_a_checkpoint_with_dropout(one_device):
    def square_of_some(x):
        return nn.functional.dropout(x).square()

    x = torch.ones(1000, device=one_device, requires_grad=True)
    y = compiled(
        lambda x: torch.utils.checkpoint.checkpoint(square_of_some, x, use_reentrant=False)
    )(x)
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y)


def test_what_a_replay_could_not_see(one_device):
    x = torch.arange(6.0, device=one_device)
    assert compiled(lambda x: x.as_strided((2,), (1,), 1) + 1)(x[2:]).tolist() == [2, 3]
    pairs = torch.view_as_complex(x.view(3, 2).clone())
    assert compiled(lambda z: torch.view_as_real(z).sum(0))(pairs).tolist() == [6, 9]
    divide = compiled(torch.div)
    assert [divide(x[1], torch.tensor(it)).item() for it in (0.0, -0.0)] == [torch.inf, -torch.inf]


def test_constants_on_the_host(one_device, replays):
    run = compiled(lambda x: x[:, [2, 0]] * torch.tensor([1.0, 2.0]).to(x.device))
    for x in torch.randn(3, 2, 3):
        assert torch.equal(run(x.to(one_device)).cpu(), x[:, [2, 0]] * torch.tensor([1, 2]))
    assert len(replays) == 3


def test_a_checkpoint_with_running_statistics(one_device):
    def results(device, wrap):
        norm, own = nn.BatchNorm1d(3).to(device), x.to(device, copy=True).requires_grad_()
        wrap(lambda x: norm(x).sin())(own).sum().backward()
        return [it.cpu() for it in (own.grad, norm.weight.grad, *norm.buffers())]

    def checkpointed(part):
        return compiled(lambda x: torch.utils.checkpoint.checkpoint(part, x, use_reentrant=False))

    x = torch.randn(4, 3)
    torch.testing.assert_close(results(one_device, checkpointed), results("cpu", lambda it: it))


def test_the_current_device_is_followed():
    run = compiled(lambda x: x.to("polyop") * 2 + torch.ones(2, device="polyop"))
    for index in (1, 0, 1):
        with torch.polyop.device(index):
            y = run(torch.ones(2))
        assert (y.device.index, y.tolist()) == (index, [3, 3])
