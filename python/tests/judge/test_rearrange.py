from itertools import chain

import pytest
import torch
from hypothesis import strategies as st
from torch.nn import functional as fn

from .case import judged


@judged
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int8", "int64", "bool"])
def test_cast_and_back(case, dtype):
    # PyTorch leaves a value outside an integer's range undefined; polyop holds it to the range.
    x = case.tied(case.shape(), case.choice(1, 100))
    held = x.clamp(-128, 127) if dtype == "int8" else x
    want = held.to(getattr(torch, dtype)).double()
    case.expect(case.ops.cast(case.ops.cast(x, dtype), "float32"), want, size=None)


@judged
def test_permute(case):
    x = case.normal(case.shape(1, 5))
    axes = [case.choice(axis, axis - x.ndim) for axis in case.draw(st.permutations(range(x.ndim)))]
    case.expect(case.ops.permute(x, axes, "channels_first"), x.permute(axes), size=None)


@judged
def test_slice(case):
    want = x = case.normal(case.shape(1))
    axes = case.draw(st.permutations(range(x.ndim)))[: case.integer(1, x.ndim)]
    parts = [case.draw(st.slices(x.shape[axis] + 2)) for axis in axes]
    starts, ends, steps = [], [], []
    for axis, part in zip(axes, parts, strict=True):
        # PyTorch has no negative steps, so Python picks the positions.
        want = want.index_select(axis, torch.tensor(range(x.shape[axis])[part], dtype=torch.int64))
        steps.append(part.step or 1)
        first, last = (-(2**63), 2**63 - 1)[:: 1 if steps[-1] > 0 else -1]
        starts.append(first if part.start is None else part.start)
        ends.append(last if part.stop is None else part.stop)
    case.expect(case.ops.slice(x, axes, starts, ends, steps), want, size=None)


@judged
def test_concat(case):
    shape = case.shape(1)
    axis = case.axis(len(shape))
    parts = []
    for length in case.integers(0, 9, case.integer(1, 5)):
        shape[axis] = length
        parts.append(case.normal(shape))
    case.expect(case.ops.concat(parts, axis), torch.cat(parts, axis), size=None)


@judged
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_pad(case, mode):
    x = case.normal(case.shape(1, 3, empty=mode == "constant"))
    pairs = [case.integers(0, min(side - 1, 9) if mode == "reflect" else 4, 2) for side in x.shape]
    value = case.choice(0, -1.5) if mode == "constant" else 0
    # PyTorch lists the last axis first, wants a leading axis, and calls "edge" "replicate".
    want = fn.pad(x[None], [*chain(*pairs[::-1])], mode.replace("edge", "replicate"), value)[0]
    case.expect(case.ops.pad(x, [*chain(*pairs)], mode, value), want, size=None)


@judged
def test_gather(case):
    x = case.normal(case.shape(1, 3, empty=False))
    axis = case.axis(x.ndim)
    indices = case.labels(case.integers(0, 5, case.integer(0, 2)), x.shape[axis], -x.shape[axis])
    want = x[(slice(None),) * (axis % x.ndim) + (indices,)]
    case.expect(case.ops.gather(x, indices, axis), want, size=None)


@judged
def test_broadcast(case):
    shape = case.shape(max_rank=5)
    x, other = case.normal(case.broadcastable(shape)), case.broadcastable(shape)
    # As in ONNX, and unlike PyTorch's expand, a 1 in the shape keeps the input's dimension.
    want = x.expand(torch.broadcast_shapes(x.shape, other))
    case.expect(case.ops.broadcast(x, other), want, size=None)


@judged
def test_gather_and_scatter_elements(case):
    x = case.normal(case.shape(1, empty=False))
    axis = case.axis(x.ndim)
    shape = [case.integer(1, side) for side in x.shape]
    shape[axis] = case.length()
    indices, updates = case.labels(shape, x.shape[axis], -x.shape[axis]), case.normal(shape)
    # PyTorch has no negative indices. On one thread it too lets the last update stand.
    wrapped = indices % x.shape[axis]
    case.expect(case.ops.gather_elements(x, indices, axis), x.gather(axis, wrapped), size=None)
    want = x.scatter(axis, wrapped, updates)
    case.expect(case.ops.scatter_elements(x, indices, updates, axis), want, size=None)
