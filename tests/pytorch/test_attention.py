"""Attention with dropout, which the CPU cannot judge directly, as it draws other numbers."""

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention as attention

RATE = 0.3


def kept(device, seed, *shape):
    """With equal scores and the identity for values, the result is the weights."""
    *batches, queries, keys = shape
    query, key = (torch.zeros(*batches, it, 1, device=device) for it in (queries, keys))
    torch.manual_seed(seed)
    identity = torch.eye(keys).expand(*batches, -1, -1).to(device)
    return attention(query, key, identity, dropout_p=RATE).cpu() != 0


def operands_on(device):
    torch.manual_seed(1)
    shapes = (2, 4, 19, 8), (2, 2, 23, 8), (2, 2, 23, 5)
    return [torch.randn(it).to(device).requires_grad_() for it in shapes]


def test_dropped_weights_are_independent(one_device):
    first, second = (kept(one_device, seed, 4, 4, 128, 128).double() for seed in (0, 1))
    deviation = (RATE * (1 - RATE) / first.numel()) ** 0.5
    assert abs(first.mean() - (1 - RATE)) < 4 * deviation
    others = [second, *(first.roll(step, axis) for axis in range(4) for step in (1, 3))]
    for other in (*others, first.transpose(1, 0).roll(1, 2), second.roll(1, 2)):
        correlation = torch.corrcoef(torch.stack([first.flatten(), other.flatten()]))[0, 1]
        assert abs(correlation) < 4 / first.numel() ** 0.5
    for axis in (2, 3):
        assert first.sum(axis).var() == pytest.approx(128 * RATE * (1 - RATE), rel=0.15)


@pytest.mark.parametrize("order", [1, 2])
def test_gradients_go_through_the_same_weights(device, order):
    def results(y, operands):
        grads = torch.autograd.grad(y.sin().sum(), operands, create_graph=order == 2)
        if order == 2:
            grads = torch.autograd.grad(sum(it.square().sum() for it in grads), operands)
        return [it.cpu() for it in (y, *grads)]

    query, key, value = theirs = operands_on("cpu")
    scores = query @ key.repeat_interleave(2, 1).mT / 8**0.5
    weights = scores.masked_fill(torch.ones(19, 23).triu(1) > 0, -torch.inf).softmax(-1)
    thinned = weights * kept(device, 7, 2, 4, 19, 23) / (1 - RATE)
    expected = results(thinned @ value.repeat_interleave(2, 1), theirs)

    ours = operands_on(device)
    torch.manual_seed(7)
    y = attention(*ours, dropout_p=RATE, is_causal=True, enable_gqa=True)
    torch.testing.assert_close(results(y, ours), expected, rtol=1e-4, atol=1e-4)


def test_each_replay_drops_others_and_its_gradient_follows(one_device):
    run = torch.compile(lambda x, value: attention(x, x, value, dropout_p=RATE), backend="polyop")
    x, seen = torch.zeros(1, 1, 16, 1, device=one_device), set()
    for _ in range(4):
        value = torch.eye(16, device=one_device)[None, None].requires_grad_()
        y = run(x, value)
        y.backward(value.detach())
        torch.testing.assert_close(value.grad.cpu(), y.mT.cpu())
        seen.add(tuple(y.flatten().tolist()))
    assert len(seen) == 4


def test_no_scores_are_kept_for_the_gradient(one_device):
    x = torch.ones(1, 1, 512, 4, device=one_device, requires_grad=True)
    before = torch.polyop.memory_allocated(one_device)
    y = attention(x, x, x, dropout_p=RATE)
    assert torch.polyop.memory_allocated(one_device) - before < 2 * y.nbytes


@pytest.mark.filterwarnings("ignore:aten.._scaled_dot_product_flash")
def test_the_cpus_own_attention_gives_both_its_results(one_device, monkeypatch):
    monkeypatch.delenv("POLYOP_TORCH_FALLBACK")
    run, x = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu, torch.randn(1, 2, 3, 8)
    torch.testing.assert_close([it.cpu() for it in run(*[x.to(one_device)] * 3)], run(x, x, x))
