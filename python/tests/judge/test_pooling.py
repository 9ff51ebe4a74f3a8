import math
from itertools import chain

import pytest
import torch
from torch.nn import functional as fn

from .case import judged, sum_size

pytestmark = [
    pytest.mark.parametrize("rank", [1, 2, 3]),
    pytest.mark.parametrize("mode", ["max", "avg"]),
]


def images(case, spatial, special):
    case.either_layout()
    shape = [case.batch(), case.choice(1, 2, 3, 8, 19), *spatial]
    return case.extreme(shape) if special else case.tied(shape)


def judge_pool(case, name, x, y, mode, *arguments, **settings):
    forward, size = case.ops[f"{name}_forward"], None if mode == "max" else 1
    case.expect(forward(x, mode, *arguments, **settings), y, size)
    if len(x) and case.layout == "channels_first":
        case.expect(forward(x[0], mode, *arguments, **settings), y[0], size)
    grad_in = case.ops[f"{name}_backward"](case.backward(y), x, mode, *arguments, **settings)
    case.expect(grad_in, x.grad, sum_size(y.shape[2:].numel() / x.shape[2:].numel()))


def windows(case, rank, dilated, special):
    """Kernel, stride and dilation, their spans, and images that hold at least one window."""
    kernel, stride = case.integers(1, 4, rank), case.integers(1, 3, rank)
    dilation = case.integers(1, 2 if dilated else 1, rank)
    spans = [step * (taps - 1) + 1 for taps, step in zip(kernel, dilation, strict=True)]
    x = images(case, [span + case.integer(0, 18 // rank) for span in spans], special)
    return x, kernel, stride, dilation, spans


@judged
def test_pool(case, mode, rank):
    x, kernel, stride, dilation, _ = windows(case, rank, dilated=mode == "max", special=case.flag())
    padding = [case.integer(0, taps // 2) for taps in kernel]
    settings, passed = case.settings(ceil_mode=(False, True), exclusive=(True, False))
    own = (
        {"dilation": dilation}
        if mode == "max"
        else {"count_include_pad": not settings["exclusive"]}
    )
    pool = getattr(fn, f"{mode}_pool{rank}d")
    y = pool(x, kernel, stride, padding, ceil_mode=settings["ceil_mode"], **own)
    judge_pool(case, f"pool{rank}d", x, y, mode, kernel, stride, padding, dilation, **passed)


@judged
def test_pool_beyond_pytorch(case, mode, rank):
    """Uneven padding is a pad before the pool, and a dilated average a convolution with ones."""
    x, kernel, stride, dilation, spans = windows(case, rank, dilated=True, special=False)
    begins = [case.integer(0, span - 1) for span in spans]
    pairs = [[b, case.integer(0, span - max(b, 1))] for b, span in zip(begins, spans, strict=True)]
    pads, exclusive = [*chain(*pairs[::-1])], case.flag()
    if mode == "max":
        padded = fn.pad(x, pads, value=-math.inf)
        y = getattr(fn, f"max_pool{rank}d")(padded, kernel, stride, dilation=dilation)
    else:
        ones = x.new_ones(x.shape[1], 1, *kernel)
        sums, counts = (
            getattr(fn, f"conv{rank}d")(padded, ones, None, stride, 0, dilation, len(ones))
            for padded in (fn.pad(x, pads), fn.pad(torch.ones_like(x), pads, value=not exclusive))
        )
        y = sums / counts
    geometry = kernel, stride, [*chain(*pairs)], dilation
    judge_pool(case, f"pool{rank}d", x, y, mode, *geometry, exclusive=exclusive)


@judged
def test_adaptive_pool(case, mode, rank):
    x = images(case, case.integers(1, 27 // rank, rank), special=case.flag())
    sizes = case.integers(1, 18 // rank, rank)
    y = getattr(fn, f"adaptive_{mode}_pool{rank}d")(x, sizes)
    if case.flag():
        judge_pool(case, f"pool{rank}d", x, y, mode, sizes, adaptive=True)
    else:
        judge_pool(case, f"adaptive_pool{rank}d", x, y, mode, sizes)
