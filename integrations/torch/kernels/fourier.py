"""Fourier transforms, an axis at a time."""

import math
from collections.abc import Sequence

import polyop

import torch
from torch import Tensor

from ..dispatch import kernel
from .complex_numbers import pairs_of
from .nodes import run_node


def along(x: Tensor, axis: int, **options: int) -> Tensor:
    """The last axis of x has the real part alone, or both. An inverse is divided by its length."""
    if x.dtype not in (torch.float32, torch.float64):
        raise polyop.NotSupportedError(f"it has no transforms of {x.dtype}")
    moved = x.movedim(axis, -2)
    rows = run_node("DFT", moved.reshape(-1, *moved.shape[-2:]), **options)
    return rows.view(*moved.shape[:-2], *rows.shape[1:]).movedim(-2, axis)


def normalized(x: Tensor, lengths: Sequence[int], normalization: int, is_inverse: bool) -> Tensor:
    """PyTorch's normalization is how often it divides by the root of the size."""
    roots = 2 * is_inverse - normalization
    return x * math.prod(lengths) ** (roots / 2) if roots else x


@kernel("_fft_c2c")
def transform(z: Tensor, axes: Sequence[int], normalization: int, forward: bool) -> Tensor:
    pairs = pairs_of(z if axes else z.clone())
    for axis in axes:
        pairs = along(pairs, axis, inverse=int(not forward))
    lengths = [z.shape[axis] for axis in axes]
    return torch.view_as_complex(
        normalized(pairs, lengths, normalization, not forward).contiguous()
    )


@kernel("_fft_r2c")
def of_reals(x: Tensor, axes: Sequence[int], normalization: int, is_one_sided: bool) -> Tensor:
    pairs = along(x[..., None], axes[-1], onesided=int(is_one_sided))
    for axis in axes[:-1]:
        pairs = along(pairs, axis)
    lengths = [x.shape[axis] for axis in axes]
    return torch.view_as_complex(normalized(pairs, lengths, normalization, False).contiguous())


@kernel("_fft_c2r")
def to_reals(z: Tensor, axes: Sequence[int], normalization: int, length: int) -> Tensor:
    *others, last = axes
    half = transform(z, others, 2, False) if others else z
    between = half.narrow(last, 1, (length - 1) // 2)
    ends = half.narrow(last, 0, 1), half.narrow(last, length // 2, 1 - length % 2)
    whole = torch.cat([ends[0].real, between, ends[1].real, between.flip(last).conj()], last)
    x = along(pairs_of(whole), last, inverse=1)[..., 0]
    return normalized(x, [x.shape[axis] for axis in axes], normalization, True).contiguous()
