"""Dimensions as PyTorch numbers them."""

import math
from collections.abc import Sequence

from torch import Tensor


def axis_of(dim: int, ndim: int) -> int:
    """A scalar counts as having one."""
    count = max(ndim, 1)
    if not -count <= dim < count:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-count}, {count - 1}], "
            f"but got {dim})"
        )
    return dim % count


def axes_of(dims: int | Sequence[int] | None, ndim: int) -> tuple[int, ...]:
    """In order. None, or none, stands for all."""
    given = [dims] if isinstance(dims, int) else dims or range(ndim)
    axes = sorted(axis_of(dim, ndim) for dim in given)
    if len(set(axes)) < len(axes):
        raise RuntimeError(f"a dim appears multiple times in the list of dims {list(given)}")
    return tuple(axes) if ndim else ()


def reduced_shape(tensor: Tensor, axes: Sequence[int], keepdim: bool) -> list[int]:
    lengths = enumerate(tensor.shape)
    return [
        1 if axis in axes else length for axis, length in lengths if keepdim or axis not in axes
    ]


def as_rows(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """As [outer, those axes, inner], with no copy if they are neighbours in a dense tensor."""
    others = [axis for axis in range(tensor.ndim) if axis not in axes]
    first = axes[0] if axes else 0
    groups = others[:first], axes, others[first:]
    lengths = [math.prod(tensor.shape[axis] for axis in group) for group in groups]
    return tensor.permute([axis for group in groups for axis in group]).reshape(lengths)


def per_axis(values: Sequence[int], count: int) -> tuple[int, ...]:
    return tuple(values) * (count if len(values) == 1 else 1)
