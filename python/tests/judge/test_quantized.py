import numpy as np
import polyop
import torch
from torch.nn import functional as fn

from .case import judged


def quantized(case, shape, channels=()):
    """Its values and zero points for polyop, and their difference."""
    dtype = case.choice(np.int8, np.uint8)
    random, limits = np.random.default_rng(case.integer(0, 999)), np.iinfo(dtype)
    values, zeros = (
        random.integers(limits.min, limits.max + 1, s, dtype) for s in (shape, channels)
    )
    centred = values - zeros.reshape(-1, *[1] * (len(shape) - 1)).astype(np.float64)
    return *(polyop.tensor(x, device=case.device) for x in (values, zeros)), torch.tensor(centred)


@judged
def test_quantized_matmul(case):
    m, k, n = case.length(), case.length(), case.length()
    a, a_zero, left = quantized(case, (2, m, k))
    b, b_zero, right = quantized(case, (n, k), case.choice((), (n,)))
    got = case.ops.quantized_matmul(
        a, None, a_zero, b, None, b_zero, transpose_b=True, dtype="int32"
    )
    np.testing.assert_array_equal(got.numpy(), left @ right.T)


@judged
def test_quantized_conv(case):
    groups, inputs, outputs = case.integers(1, 3, 3)
    x, x_zero, image = quantized(case, (2, groups * inputs, case.integer(5, 9), 7))
    w, w_zero, filters = quantized(case, (groups * outputs, inputs, 3, 2), (groups * outputs,))
    options = {"stride": case.integer(1, 2), "dilation": case.integer(1, 2), "groups": groups}
    padding = case.integer(0, 2)
    got = case.ops.quantized_conv(
        x,
        None,
        x_zero,
        w,
        None,
        w_zero,
        dtype="int32",
        padding_begin=padding,
        padding_end=padding,
        **options,
    )
    np.testing.assert_array_equal(
        got.numpy(), fn.conv2d(image, filters, padding=padding, **options)
    )
