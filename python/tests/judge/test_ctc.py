import math

import torch
from torch.nn import functional as fn

from .case import REDUCTIONS, judged


def ctc_operands(case):
    """Logits, a blank, and the targets and lengths; some targets are too long for their frames."""
    frames, batch, classes = case.length(), case.integer(1, 4), case.integer(2, 9)
    longest, blank = case.integer(1, min(frames + 1, 12)), case.integer(0, classes - 1)
    lengths = case.labels([batch], frames + 1, frames // 2), case.labels([batch], longest + 1)
    steps = case.labels([batch, longest], classes, 1)
    return case.normal([frames, batch, classes]), blank, steps, lengths


def path_size(log_p, lengths):
    """A path's log-probability is a running sum, so that is the size of what gets rounded."""
    return 1 + lengths[0].max().item() * -log_p.mean().item()


@judged
def test_softmax_ctc_loss(case):
    logits, blank, steps, lengths = ctc_operands(case)
    target = (blank + steps) % logits.shape[2]
    log_p = logits.log_softmax(2)
    arguments = target, *lengths, blank, case.choice(*REDUCTIONS)
    loss, log_alphas = case.ops.softmax_ctc_loss_forward(logits, *arguments)
    case.expect(loss, fn.ctc_loss(log_p, *arguments))

    # An impossible target keeps its infinite loss, but has the gradient of zero_infinity.
    grad_loss = case.backward(fn.ctc_loss(log_p, *arguments, zero_infinity=True))
    grad_in = case.ops.softmax_ctc_loss_backward(grad_loss, logits, *arguments, log_alphas)
    case.expect(grad_in, logits.grad, path_size(log_p, lengths))

    # PyTorch leaves what lies past a sample's lengths unset.
    _, alphas = torch._ctc_loss(log_p, target, *(length.tolist() for length in lengths), blank)
    want = torch.full(log_alphas.shape, -math.inf, dtype=torch.float64)
    for sample, (frames, labels) in enumerate(zip(*lengths, strict=True)):
        reached = sample, slice(frames), slice(2 * labels + 1)
        want[reached] = alphas[reached]
    case.expect(log_alphas, want)


@judged
def test_ctc_loss(case):
    """PyTorch's gradient holds only behind a log_softmax, so the row sums are put back after it."""
    logits, _, target, lengths = ctc_operands(case)
    p = case.operand(logits.softmax(2))
    reduction = case.choice(*REDUCTIONS)
    arguments = target, *lengths, reduction
    loss, log_alphas = case.ops.ctc_loss_forward(p, *arguments, True)
    case.expect(loss, fn.ctc_loss(p.log(), target, *lengths, reduction=reduction))

    def losses(**how):
        return fn.ctc_loss(p.log().log_softmax(2), target, *lengths, reduction="none", **how)

    counted = (torch.arange(len(p))[:, None] < lengths[0]) & losses().isfinite()
    y = losses(zero_infinity=True) - (p.sum(2).log() * counted).sum(0)
    y = {"none": y, "sum": y.sum(), "mean": (y / lengths[1].clamp(min=1)).mean()}[reduction]
    grad_in = case.ops.ctc_loss_backward(case.backward(y), p, *arguments, log_alphas)
    case.expect(grad_in, p.grad, path_size(p.log(), lengths) * (p.grad.abs() + 1))
