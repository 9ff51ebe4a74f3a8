"""Scaled dot-product attention."""

import functools
from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import instead_of_composite
from ..fused import Fused
from ..storage import optional_view, view, wrap


def forward(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool, scale: float
) -> Tensor:
    operands = view(query), view(key), view(value), optional_view(mask)
    return wrap(polyop.attention(*operands, causal=causal, scale=scale), query)


def backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
) -> list[Tensor]:
    operands = view(grad), view(query), view(key), view(value), optional_view(mask)
    return [
        wrap(it, query) for it in polyop.attention_backward(*operands, causal=causal, scale=scale)
    ]


def with_scores(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float | None,
    **options: Any,
) -> Tensor:
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=query.dtype).masked_fill(~mask, -torch.inf)
    run = torch.ops.aten._scaled_dot_product_attention_math
    return run(query, key, value, mask, is_causal=causal, scale=scale, **options)[0]


attend = Fused(
    "attention(Tensor query, Tensor key, Tensor value, Tensor? mask, bool causal, float scale)",
    forward,
    backward,
    functools.partial(with_scores, enable_gqa=True),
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
    """Dropout, and a mask that is learnt, need the scores."""
    operands = query, key, value
    is_plain = (
        dropout == 0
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
        return with_scores(*operands, mask, causal, scale, dropout_p=dropout, enable_gqa=enable_gqa)
    missing = (None,) * (4 - query.ndim)
    y = attend(
        *(it[missing] if missing else it for it in operands),
        mask,
        causal,
        scale or query.shape[-1] ** -0.5,
    )
    return y[(0,) * len(missing)] if missing else y
