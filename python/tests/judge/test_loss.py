import math

import pytest
import torch
from torch.nn import functional as fn

from .case import REDUCTIONS, judged, sum_size


def reduce(losses, reduction):
    return losses if reduction == "none" else getattr(losses, reduction)()


def judge_loss(case, name, loss, inputs, *others, **settings):
    """loss takes the reduction and gives PyTorch's result. Only the inputs have gradients."""
    chosen, passed = case.settings(reduction=REDUCTIONS)
    y, count = loss(**chosen), max(loss(reduction="none").numel(), 1)
    share = 1 / count if chosen["reduction"] == "mean" else 1
    size = sum_size(count if chosen["reduction"] == "sum" else 1)
    case.expect(case.ops[f"{name}_forward"](*inputs, *others, **settings, **passed), y, size)
    grads = case.ops[f"{name}_backward"](case.backward(y), *inputs, *others, **settings, **passed)
    case.expect_gradients(grads if len(inputs) > 1 else [grads], inputs, share)


def signs(case, shape):
    return 2.0 * case.labels(shape, 2).double() - 1


@judged
@pytest.mark.parametrize("name", ["l1_loss", "mse_loss", "smooth_l1_loss", "soft_margin_loss"])
def test_element_loss(case, name):
    case.either_layout()
    x = case.tied(case.shape(), case.choice(1, 30))
    target = signs(case, x.shape) if name == "soft_margin_loss" else case.tied(x.shape).detach()
    judge_loss(case, name, lambda **how: getattr(fn, name)(x, target, **how), [x], target)


@judged
def test_log_loss(case):
    settings, passed = case.settings(epsilon=(1e-4, 0, 0.25))
    x = case.uniform(case.shape(), 1e-3, 1 - 1e-3)
    target = case.uniform(x.shape, 0, 1).detach()

    def loss(reduction):
        # PyTorch has no epsilon: x + ε and 1 - x + ε are a pair of probabilities times 1 + 2ε.
        total = 1 + 2 * settings["epsilon"]
        losses = fn.binary_cross_entropy(
            (x + settings["epsilon"]) / total, target, reduction="none"
        )
        return reduce(losses - math.log(total), reduction)

    judge_loss(case, "log_loss", loss, [x], target, **passed)


@judged
def test_kldiv_loss(case):
    x = case.uniform(case.shape(), -4, 0)
    target = case.tied(x.shape, 0.5).detach()

    def loss(reduction):
        # A negative target counts as 0, where PyTorch gives NaN.
        return reduce(fn.kl_div(x, target.relu(), reduction="none"), reduction)

    judge_loss(case, "kldiv_loss", loss, [x], target)


@judged
def test_margin_ranking_loss(case):
    settings, passed = case.settings(margin=(0, 0.5, -1))
    shape = case.shape()
    inputs, target = [case.tied(shape), case.tied(shape)], signs(case, shape)

    def loss(reduction):
        return fn.margin_ranking_loss(*inputs, target, **settings, reduction=reduction)

    judge_loss(case, "margin_ranking_loss", loss, inputs, target, **passed)


def class_scores(case):
    """Logits [N,C,...] or [C], their class axis, and labels."""
    shape = case.shape(1)
    axis = min(1, len(shape) - 1)
    shape[axis] = max(shape[axis], 1)
    return case.normal(shape, 2), axis, case.labels(shape[:axis] + shape[axis + 1 :], shape[axis])


@judged
def test_cross_entropy(case):
    """polyop takes probabilities, and a weight for each class or each element."""
    logits, axis, _ = class_scores(case)
    p = case.operand(logits.softmax(axis))
    target = case.operand(case.tied(p.shape).relu()).detach()
    weight = case.optional(case.uniform(case.choice(p.shape, [p.shape[axis]]), 0, 2), 1)
    spread = weight.reshape(-1, *[1] * (p.ndim - axis - 1)) if weight.ndim == 1 else weight

    def loss(reduction):
        return reduce(-torch.xlogy(spread * target, p).sum(axis), reduction)

    judge_loss(case, "cross_entropy", loss, [p], target, weight)


@judged
@pytest.mark.parametrize("name", ["sparse_cross_entropy", "softmax_cross_entropy"])
def test_cross_entropy_of_labels(case, name):
    """Weights belong to samples, not classes, and the mean does not divide by their sum."""
    x, axis, labels = class_scores(case)
    if name == "sparse_cross_entropy":
        x = case.operand(x.softmax(axis))
    weight = case.optional(case.uniform(labels.shape, 0, 2), 1)

    def loss(reduction):
        log_p = x.log() if name == "sparse_cross_entropy" else x.log_softmax(axis)
        return reduce(weight * fn.nll_loss(log_p, labels, reduction="none"), reduction)

    judge_loss(case, name, loss, [x], labels, weight)


@judged
def test_nll_loss(case):
    logits, axis, labels = class_scores(case)
    x = case.operand(logits.log_softmax(axis))
    weight = case.optional(case.uniform([x.shape[axis]], 0.1, 2), 1)
    settings, passed = case.settings(ignore_index=(-100, 0, 2))
    labels = labels.masked_fill(case.labels(labels.shape, 4) == 0, settings["ignore_index"])

    def loss(reduction):
        return fn.nll_loss(x, labels, weight.detach(), **settings, reduction=reduction)

    judge_loss(case, "nll_loss", loss, [x], labels, weight, **passed)
