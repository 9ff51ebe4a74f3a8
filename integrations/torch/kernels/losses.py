"""Losses."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import polyop

import torch
from torch import Tensor

from ..dispatch import decomposition_of, kernel
from ..errors import NOT_A_PROBABILITY
from ..pointwise import formula
from ..storage import optional_view, view, wrap, wrap_as

REDUCTIONS = ("none", "mean", "sum")
MEAN = 1


def define_elementwise(name: str) -> None:
    """What polyop's kernels do not take, PyTorch's decompositions do."""

    def run(direction: str, *arguments: Any) -> Tensor:
        tensors = [it for it in arguments if isinstance(it, Tensor)]
        reduction, *settings = arguments[len(tensors) :] or (MEAN,)
        x, target = tensors[-2:]
        is_plain = x.shape == target.shape and all(it.dtype == x.dtype for it in tensors)
        if not is_plain or settings not in ([], [1.0]):
            return decomposition_of(name if direction == "forward" else f"{name}_backward")(
                *arguments
            )
        function = getattr(polyop, f"{name}_{direction}")
        return wrap(function(*map(view, tensors), REDUCTIONS[reduction]), x)

    kernel(name)(functools.partial(run, "forward"))
    kernel(f"{name}_backward")(functools.partial(run, "backward"))


for loss in ("mse_loss", "smooth_l1_loss", "soft_margin_loss"):
    define_elementwise(loss)


is_outside = formula(lambda x, target: ~((x >= 0) & (x <= 1) & (target >= 0) & (target <= 1)))


@kernel("binary_cross_entropy")
def checked_cross_entropy(x: Tensor, target: Tensor, *others: Any) -> Tensor:
    """PyTorch's decomposition would take logits, and give NaN."""
    index = is_outside(x, target).any() * NOT_A_PROBABILITY
    index.view(1).index_select(0, index)
    return decomposition_of("binary_cross_entropy")(x, target, *others)


@kernel("nll_loss_forward", "nll_loss2d_forward")
def likelihood(
    x: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignored: int
) -> tuple[Tensor, Tensor]:
    loss = polyop.nll_loss_forward(
        view(x), view(target), optional_view(weight), ignored, REDUCTIONS[reduction]
    )
    if reduction == 0 and x.ndim > 1:
        return wrap(loss, x), x.new_zeros(())
    counts = target != ignored
    shares = (
        counts if weight is None else weight[target.where(counts, 0).flatten()] * counts.flatten()
    )
    return wrap_as(loss, x, ()), shares.sum(dtype=x.dtype)


@kernel("nll_loss_backward", "nll_loss2d_backward")
def likelihood_backward(
    grad: Tensor,
    x: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignored: int,
    _total: Tensor,
) -> Tensor:
    operands = view(grad), view(x), view(target), optional_view(weight)
    return wrap(polyop.nll_loss_backward(*operands, ignored, REDUCTIONS[reduction]), x)


Lengths: TypeAlias = Sequence[int] | Tensor


def ctc_operands(
    x: Tensor, targets: Tensor, frames: Lengths, labels: Lengths
) -> tuple[Tensor, Tensor, Tensor]:
    """Targets that are joined end to end are laid out in rows."""
    frame_counts, label_counts = (torch.as_tensor(it, dtype=torch.int64) for it in (frames, labels))
    targets = targets.to(x.device)
    if targets.ndim == 1:
        lengths = label_counts.cpu()
        if lengths.sum() != len(targets):
            raise RuntimeError(f"Expected {int(lengths.sum())} targets, but got {len(targets)}")
        places = (lengths.cumsum(0) - lengths)[:, None] + torch.arange(
            int(lengths.max()), device="cpu"
        )
        targets = targets[places.clamp(max=len(targets) - 1)]
    return targets, frame_counts.to(x.device), label_counts.to(x.device)


def is_within(x: Tensor, frames: Tensor) -> Tensor:
    return torch.arange(len(x), device=x.device)[:, None] < frames


@kernel("_ctc_loss", "_ctc_loss.Tensor")
def ctc(
    x: Tensor,
    targets: Tensor,
    frames: Lengths,
    labels: Lengths,
    blank: int = 0,
    zero_infinity: bool = False,
) -> tuple[Tensor, Tensor]:
    """polyop normalises each frame, and PyTorch does not."""
    rows, frame_counts, label_counts = ctc_operands(x, targets, frames, labels)
    operands = view(x), view(rows), view(frame_counts), view(label_counts)
    loss, alphas = polyop.softmax_ctc_loss_forward(*operands, blank, "none")
    excess = x.logsumexp(2).where(is_within(x, frame_counts), 0).sum(0)
    return wrap(loss, x) - excess, wrap(alphas, x)


@kernel("_ctc_loss_backward", "_ctc_loss_backward.Tensor")
def ctc_backward(
    grad: Tensor,
    x: Tensor,
    targets: Tensor,
    frames: Lengths,
    labels: Lengths,
    loss: Tensor,
    alphas: Tensor,
    blank: int,
    zero_infinity: bool = False,
) -> Tensor:
    """PyTorch's is exp(x) less the share of the paths, where polyop's has softmax(x)."""
    rows, frame_counts, label_counts = ctc_operands(x, targets, frames, labels)
    operands = view(x), view(rows), view(frame_counts), view(label_counts)
    own = polyop.softmax_ctc_loss_backward(view(grad), *operands, blank, "none", view(alphas))
    counts = is_within(x, frame_counts) & loss.isfinite()
    return wrap(own, x) + ((x.exp() - x.softmax(2)) * grad[:, None]).where(counts[..., None], 0)
