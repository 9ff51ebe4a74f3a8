"""The generators differ, so PyTorch judges polyop's values by distribution and reuses its masks."""

import math

import pytest
import torch
from torch.nn import functional as fn

from .case import judged


def expect_distribution(values, distribution):
    """Kolmogorov and Smirnov's test, which a sound generator fails once in 10^10 times."""
    count = values.numel()
    shares = distribution.cdf(values.double().flatten().sort().values)
    distance = (shares - (torch.arange(count) + 0.5) / count).abs().max()
    assert distance < 3.5 / math.sqrt(count)


@judged
def test_fill(case):
    shape, value = case.shape(), case.choice(0, -2.75, 1e9)
    dtype = case.choice("float32", "int64")
    want = torch.full(shape, value, dtype=torch.float64).to(getattr(torch, dtype))
    case.expect(case.ops.fill(case.device, dtype, shape, value), want, size=None)


@judged
@pytest.mark.parametrize("name", ["uniform", "normal"])
def test_random_fill(case, name):
    parameters, shape = (case.integer(-9, 0), case.integer(1, 9)), (case.integer(90, 110), 211)

    def fill(seed):
        case.ops.seed(5)
        return case.ops[f"fill_{name}"](case.device, "float32", shape, *parameters, seed)

    seed = case.integer(0, 2**62)
    values = case.download(fill(seed))
    assert values.shape == shape
    expect_distribution(values, getattr(torch.distributions, name.title())(*map(float, parameters)))
    case.expect(fill(seed), values, size=None)
    assert not case.download(fill(seed + 1)).equal(values)


@judged
def test_dropout(case):
    x = case.normal(case.shape(1))
    rate, seed = case.choice(0.5, 0.1, 0.75, 0, 1), case.integer(1, 2**62)
    axis = case.integer(-1, x.ndim - 1)
    case.expect(case.ops.dropout_forward(x, rate, axis, seed, False).output, x, size=None)

    output, mask = case.ops.dropout_forward(x, rate, axis, seed, True)
    kept = case.download(mask)
    y = x * kept * (1 / (1 - rate) if rate < 1 else 0)
    case.expect(output, y, size=0)
    grad_out = case.backward(y)
    for given in mask, None:
        case.expect(case.ops.dropout_backward(grad_out, rate, axis, seed, given), x.grad, size=0)

    if x.numel():
        # With an axis there is one draw for each sample and channel, as in dropout2d.
        drawn = [axis == -1 or other in (0, axis) for other in range(x.ndim)]
        draws = kept[tuple(slice(None if own else 1) for own in drawn)]
        assert (kept == draws).all()
        binomial = torch.distributions.Binomial(draws.numel(), torch.tensor(1.0 - rate).double())
        assert binomial.log_prob(draws.sum().double()) > -25


@judged
def test_label_smooth(case):
    """PyTorch smooths inside cross_entropy, whose gradient at a constant shows the labels."""
    classes, epsilon = case.length(), case.choice(0.1, 0, 0.5, 1)
    labels = case.labels([case.length()], classes)
    logits = case.operand(torch.zeros(len(labels), classes))
    fn.cross_entropy(logits, labels, reduction="sum", label_smoothing=epsilon).backward()
    want, prior = 1 / classes - logits.grad, None
    if case.flag():
        prior = case.uniform(case.choice([classes], [1, classes]), 0, 1)
        want = want + epsilon * (prior - 1 / classes)
    one_hot = fn.one_hot(labels, classes).double()
    case.expect(case.ops.label_smooth(one_hot, prior, epsilon, "float32"), want)
