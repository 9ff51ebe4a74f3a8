"""PyTorch has no metrics, so these are their definitions in its operators."""

import pytest
import torch

from .case import judged


@judged
def test_accuracy(case):
    scores = case.choice(case.tied, case.extreme)(case.shape(1, 3, empty=False))
    labels, k = case.labels(scores.shape[:-1], scores.shape[-1]), case.integer(1, 6)
    best = scores.argsort(dim=-1, descending=True, stable=True)[..., :k]
    correct = (best == labels[..., None]).sum().reshape(1)
    total = torch.tensor([labels.numel()])
    got = case.ops.accuracy(scores, case.choice(labels, labels[..., None]), k)
    case.expect(got, [correct, total, correct.double() / total], size=0)


def area(curve, bins, labels):
    positives, negatives = bins[labels == 1], bins[labels == 0]
    if not len(positives) or not len(negatives):
        return torch.zeros(1)
    if curve == "ROC":
        # The chance that a positive outranks a negative, a tie counting half.
        return ((positives[:, None] - negatives).sign().mean().reshape(1) + 1) / 2
    thresholds = bins.unique().flip(0)[:, None]
    found, chosen = (positives >= thresholds).sum(1).double(), (bins >= thresholds).sum(1)
    precision = torch.cat([torch.ones(1), found / chosen])
    recall = torch.cat([torch.zeros(1), found / len(positives)])
    return torch.trapezoid(precision, recall).reshape(1)


@judged
@pytest.mark.parametrize("curve", ["ROC", "PR"])
def test_auc(case, curve):
    thresholds, window = case.choice(4095, 1, 10, 200), case.integer(0, 3)
    case.ops.auc_reset()
    own_history = case.ops.auc_create(case.device, curve, thresholds, window)
    history = []
    for _ in range(case.integer(1, 4)):
        # Multiples of 1/1024 find their bin without rounding.
        scores = case.labels([case.length(), case.integer(1, 2)], 1025).double() / 1024
        labels = case.labels([len(scores)], 2)
        history.append(((scores[:, -1] * thresholds).floor(), labels))
        want = area(curve, *map(torch.cat, zip(*history[-window:], strict=True)))
        case.expect(case.ops.auc(scores, labels, curve, thresholds, window), want, size=0)
        case.expect(case.ops.auc_update(own_history, scores, labels), want, size=0)
    case.ops.auc_reset()
