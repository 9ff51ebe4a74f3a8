import numpy as np
import polyop
import torch
from torch.nn import functional as fn

from .case import judged


def on_device(case, *arrays):
    return [polyop.tensor(array, device=case.device) for array in arrays]


def generator_of(case):
    return np.random.default_rng(case.integer(0, 999))


def packed(case, rows, blocks):
    """Four-bit weights in blocks of 32, their scales, and the matrix that they stand for."""
    random = generator_of(case)
    values, scales = (
        random.integers(0, 16, (rows, 32 * blocks), np.uint8),
        random.random((rows, blocks), np.float32),
    )
    matrix = (values - 8.0) * scales.repeat(32, 1)
    return *on_device(case, values[:, ::2] | values[:, 1::2] << 4, scales), torch.tensor(matrix)


@judged
def test_packed_linear(case):
    weights, scales, matrix = packed(case, 2 * case.length(), case.integer(1, 5))
    x, gain = (
        generator_of(case).random(shape, np.float32) + 0.1
        for shape in ((case.integer(1, 20), matrix.shape[1]), matrix.shape[1])
    )
    got = case.ops.packed_linear(
        on_device(case, x)[0],
        weights,
        scales,
        norm_scale=on_device(case, gain)[0],
        bits=4,
        block_size=32,
        gated=True,
    )
    gate, up = fn.linear(
        fn.rms_norm(torch.tensor(x).double(), gain.shape, torch.tensor(gain).double(), 0), matrix
    ).chunk(2, -1)
    np.testing.assert_allclose(got.numpy(), fn.silu(gate) * up, 1e-4, 1e-2)


@judged
def test_packed_gather(case):
    weights, scales, matrix = packed(case, 9, case.integer(1, 3))
    indices = generator_of(case).integers(-9, 9, (2, 3))
    got = case.ops.packed_gather(
        weights, scales, None, *on_device(case, indices), bits=4, block_size=32
    )
    np.testing.assert_allclose(got.numpy(), matrix[indices], 1e-6)


@judged
def test_cached_attention(case):
    random, length, width = generator_of(case), case.integer(2, 30), case.integer(1, 40)
    parts = [random.standard_normal((2, length, heads, width), np.float32) for heads in (4, 2, 2)]
    caches = on_device(case, *np.zeros((2, 2, 2, 32, width), np.float32))
    pieces = [
        case.ops.cached_attention(
            *on_device(case, *(part[:, start:end] for part in parts)),
            *caches,
            *on_device(case, np.int32([end - 1] * 2)),
        ).numpy()
        for start, end in ((0, length - 1), (length - 1, length))
    ]
    wanted = fn.scaled_dot_product_attention(
        *(torch.tensor(part).transpose(1, 2) for part in parts), is_causal=True, enable_gqa=True
    )
    np.testing.assert_allclose(np.concatenate(pieces, 1), wanted.transpose(1, 2), atol=1e-5)


@judged
def test_sample(case):
    logits, draws = generator_of(case).standard_normal(case.integer(3, 50), np.float32), 1000
    evenly = (np.arange(draws, dtype=np.float32) + 0.5) / draws
    tokens = case.ops.sample(
        *on_device(case, np.tile(logits, (draws, 1)), evenly), temperature=0.5, top_k=3
    ).numpy()
    best = torch.tensor(logits).topk(3)
    np.testing.assert_allclose(
        [(tokens == it).mean() for it in best.indices.tolist()],
        (2 * best.values).softmax(0),
        atol=2 / draws,
    )


@judged
def test_roi_align(case):
    """A box around the whole image, with a sample on each pixel, is a pooling."""
    x = generator_of(case).standard_normal((2, case.length(), 6, 8), np.float32)
    got = case.ops.roi_align(
        *on_device(case, x, np.float32([[0, 0, 8, 6]]), np.array([1])),
        height=3,
        width=2,
        aligned=True,
    )
    np.testing.assert_allclose(got.numpy(), fn.avg_pool2d(torch.tensor(x[1:]), (2, 4)), atol=1e-6)
