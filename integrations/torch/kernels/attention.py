"""Scaled dot-product attention."""

from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import instead_of_composite, kernel
from ..fused import Fused, needs_plain_operators
from ..storage import optional_view, wrap


def call(direction: str, tensors: tuple[Tensor | None, ...], *settings: Any) -> Any:
    """The last tensor is the seed of dropout, if there is any."""
    *operands, seed = map(optional_view, tensors)
    causal, scale, rate = settings
    if seed is None:
        return getattr(polyop, f"attention{direction}")(*operands, causal=causal, scale=scale)
    function = getattr(polyop, f"attention_dropout{direction}")
    return function(*operands, rate, seed, causal=causal, scale=scale)


def forward(*arguments: Any) -> Tensor:
    return wrap(call("", arguments[:5], *arguments[5:]), arguments[0])


def backward(*arguments: Any) -> list[Tensor]:
    return [wrap(it, arguments[0]) for it in call("_backward", arguments[:6], *arguments[6:])]


def with_scores(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float | None,
    **options: Any,
) -> Any:
    """The result and the weights."""
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=query.dtype).masked_fill(~mask, -torch.inf)
    run = torch.ops.aten._scaled_dot_product_attention_math
    return run(query, key, value, mask, is_causal=causal, scale=scale, **options)


def plain(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    seed: Tensor | None,
    causal: bool,
    scale: float,
    rate: float,
) -> Tensor:
    y, weights = with_scores(query, key, value, mask, causal, scale, enable_gqa=True)
    if seed is None:
        return y
    # With equal scores and the identity for values, the kernel shows which weights it drops.
    batches, heads, queries, keys = weights.shape
    zeros = (query.new_zeros(batches, heads, it, 1, dtype=torch.float32) for it in (queries, keys))
    identity = torch.eye(keys, dtype=torch.float32, device=query.device).expand(
        batches, heads, -1, -1
    )
    is_kept = attend.forward(*zeros, identity, None, seed.detach(), False, 1.0, rate) != 0
    thinned = weights * is_kept / (1 - rate or 1)
    return thinned @ value.repeat_interleave(heads // value.shape[1], 1)


attend = Fused(
    "attention(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? seed, bool causal, "
    "float scale, float rate)",
    forward,
    backward,
    plain,
    fake=lambda query, key, value, *_: query.new_empty(*query.shape[:-1], value.shape[-1]),
    learnt=3,
)


@instead_of_composite("scaled_dot_product_attention")
def choose_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """A mask that is learnt needs the scores."""
    operands = query, key, value
    is_plain = (
        (dropout == 0 or (0 < dropout <= 1 and not needs_plain_operators()))
        and scale != 0
        and query.is_floating_point()
        and all(it.ndim == query.ndim and it.dtype == query.dtype and it.numel() for it in operands)
        and 2 <= query.ndim <= 4
        and query.shape[:-3] == key.shape[:-3]
        and key.shape[:-1] == value.shape[:-1]
        and (enable_gqa or query.shape[:-2] == key.shape[:-2])
        and (mask is None or not (causal or (mask.requires_grad and torch.is_grad_enabled())))
    )
    if not is_plain:
        options = {"dropout_p": dropout, "enable_gqa": enable_gqa}
        return with_scores(*operands, mask, causal, scale, **options)[0]
    missing = (None,) * (4 - query.ndim)
    y = attend(
        *(it[missing] if missing else it for it in operands),
        mask,
        torch.rand(2, dtype=torch.float32, device=query.device) if dropout else None,
        causal,
        scale or query.shape[-1] ** -0.5,
        dropout,
    )
    return y[(0,) * len(missing)] if missing else y


@kernel("_scaled_dot_product_flash_attention_for_cpu")
def for_the_cpu(*_: Any, **__: Any) -> None:
    """PyTorch's decomposition gives the weights in place of the logarithms of their sums."""
    raise polyop.NotSupportedError("it is the CPU's own")
