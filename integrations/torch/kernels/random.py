"""Random numbers. A generator that is given, of any device, supplies the seed."""

import math
from collections.abc import Callable
from typing import Any

import polyop

import torch
from torch import Tensor

from .. import devices, errors, seeds, storage
from ..dispatch import kernel
from ..pointwise import formula, widened
from ..storage import name_of, view_in, wrap_in
from .arithmetic import log1p

PART_BITS = 21  # of an integer, from each float32


def drawn(
    function: Callable[..., polyop.Tensor], x: Tensor, first: float, second: float, generator: Any
) -> Tensor:
    if not x.is_floating_point() and not x.is_complex():
        raise errors.needs_floating("this distribution", x.dtype)
    index, target = x.get_device(), view_in(x, storage.order_of(x))
    seed = seeds.next_seed(index, generator)
    function(
        devices.device_at(index), name_of(x.dtype), target.shape, first, second, seed, out=target
    )
    return x


@kernel("uniform_")
def uniform(x: Tensor, low: float = 0.0, high: float = 1.0, *, generator: Any = None) -> Tensor:
    return drawn(polyop.fill_uniform, x, low, high, generator)


@kernel("normal_")
def normal(
    x: Tensor, mean: float = 0.0, deviation: float = 1.0, *, generator: Any = None
) -> Tensor:
    return drawn(polyop.fill_normal, x, mean, deviation, generator)


def fractions(like: Tensor, generator: Any) -> Tensor:
    dtype = widened(like.dtype) if like.is_floating_point() else torch.float32
    return uniform(torch.empty_like(like, dtype=dtype), generator=generator)


@kernel("normal.Tensor_float", "normal.float_Tensor", "normal.Tensor_Tensor")
def normal_around(mean: Any, deviation: Any = 1.0, *, generator: Any = None) -> Tensor:
    if not isinstance(deviation, Tensor) and deviation < 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {deviation}")
    drawn_into = (mean + deviation).contiguous()
    return normal(drawn_into, generator=generator).mul_(deviation).add_(mean)


@kernel("bernoulli_.float", "bernoulli_.Tensor")
def bernoulli(x: Tensor, probability: Any = 0.5, *, generator: Any = None) -> Tensor:
    if not isinstance(probability, Tensor) and not 0 <= probability <= 1:
        raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], but got p={probability}")
    return x.copy_(fractions(x, generator) < probability)


waiting_time = formula(lambda fraction, rate: -log1p(-(fraction + 2**-25)) / rate)


@kernel("exponential_")
def exponential(x: Tensor, rate: float = 1.0, *, generator: Any = None) -> Tensor:
    """Never 0, as samplers divide by it."""
    if not rate > 0:
        raise RuntimeError(f"exponential_ expects lambda > 0.0, but found lambda={rate}")
    return x.copy_(waiting_time(fractions(x, generator).clamp_(max=1 - 2**-23), rate))


@kernel("geometric_")
def trials(x: Tensor, probability: float, *, generator: Any = None) -> Tensor:
    if not 0 < probability < 1:
        raise RuntimeError(f"geometric_ expects p to be in (0, 1), but got p={probability}")
    times = torch.empty_like(x, dtype=torch.float32)
    return x.copy_(exponential(times, -math.log1p(-probability), generator=generator).ceil_())


def random_bits(like: Tensor, generator: Any) -> Tensor:
    """63 of them, as int64."""
    parts = [(fractions(like, generator) * 2**PART_BITS).long() for _ in range(3)]
    return parts[0] | parts[1] << PART_BITS | parts[2] << 2 * PART_BITS


@kernel("random_.from")
def integers_between(x: Tensor, low: int, high: int | None, *, generator: Any = None) -> Tensor:
    if high is None:
        is_real = x.is_floating_point()
        high = 1 + (
            2 / torch.finfo(x.dtype).eps
            if is_real
            else 1
            if x.dtype == torch.bool
            else torch.iinfo(x.dtype).max
        )
    span = int(high) - low
    if span <= 0:
        raise RuntimeError(f"random_ expects 'from' to be less than 'to', but got {low} and {high}")
    if span > 2**63:
        raise polyop.NotSupportedError("its range has more than 63 bits")
    bits = random_bits(x, generator)
    return x.copy_((bits if span == 2**63 else bits % span) + low)


@kernel("random_", "random_.to")
def integers_below(x: Tensor, high: int | None = None, *, generator: Any = None) -> Tensor:
    return integers_between(x, 0, high, generator=generator)


@kernel("randperm.generator_out")
def permutation(count: int, *, generator: Any, out: Tensor) -> Tensor:
    return out.copy_(random_bits(out.resize_(count), generator).argsort())


@kernel("multinomial")
def choices(
    weights: Tensor, count: int, replacement: bool = False, *, generator: Any = None
) -> Tensor:
    if weights.ndim not in (1, 2) or count < 1 or (count > weights.shape[-1] and not replacement):
        raise RuntimeError(f"cannot sample {count} from probabilities of {list(weights.shape)}")
    wide = weights.to(widened(weights.dtype))
    if not ((wide >= 0) & wide.isfinite()).all() & (wide.sum(-1) > 0).all():
        raise RuntimeError("probability tensor contains either `inf`, `nan` or element < 0")
    if count == 1 or not replacement:  # the first of independent clocks to ring
        return (wide / exponential(torch.empty_like(wide), generator=generator)).topk(count).indices
    totals = wide.cumsum(-1)
    draws = uniform(wide.new_empty(*wide.shape[:-1], count), generator=generator)
    return torch.searchsorted(totals / totals[..., -1:], draws, right=True)


@kernel("native_dropout")
def dropout(x: Tensor, rate: float, is_training: bool | None) -> tuple[Tensor, Tensor]:
    order, seed = storage.order_of(x), seeds.next_seed(x.get_device())
    y, mask = polyop.dropout_forward(
        view_in(x, order), rate, -1, seed, is_train=is_training is not False
    )
    return wrap_in(y, x, order), wrap_in(mask, x, order).view(torch.bool)
