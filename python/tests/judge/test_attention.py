import math

import torch
from torch.nn import functional as fn

from .case import judged, sum_size


def draw_mask(case, scores):
    """polyop's mask, and what it adds to the scores."""
    kind, shape = case.choice("none", "bool", "added"), case.broadcastable(scores)
    allowed = case.labels(shape, 4) > 0
    if kind == "none":
        return None, torch.zeros((), dtype=torch.float64)
    added = case.normal(shape) if kind == "added" else torch.zeros(shape, dtype=torch.float64)
    added = added.masked_fill(~allowed, -math.inf)
    return (added if kind == "added" else allowed), added


@judged
def test_attention(case):
    batch, key_heads, group = case.batch(), case.integer(1, 3), case.integer(1, 3)
    queries, keys, depth, width = case.length(), case.length(), case.length(), case.integer(1, 32)
    query = case.normal([batch, key_heads * group, queries, depth])
    key, value = (case.normal([batch, key_heads, keys, size]) for size in (depth, width))
    scores = [*query.shape[:3], keys]
    mask, added = draw_mask(case, scores)
    values, options = case.settings(
        scale=(None, 0.125),
        causal=(False, True),
        causal_offset=(0, keys - queries, -2),
        heads_last=(False, True),
    )
    # PyTorch's is_causal has no offset, and takes no mask beside it.
    is_causal = values["causal"] and mask is None and values["causal_offset"] == 0
    added = added.expand(scores)
    if values["causal"]:
        unseen = torch.ones(queries, keys, dtype=torch.bool).triu(values["causal_offset"] + 1)
        added = added.masked_fill(unseen, -math.inf)
    want = fn.scaled_dot_product_attention(
        query,
        key,
        value,
        None if is_causal else added,
        is_causal=is_causal,
        scale=values["scale"],
        enable_gqa=True,
    )
    if values["heads_last"]:
        query, key, value, want = (x.transpose(1, 2) for x in (query, key, value, want))
    # A score's error is its weight's relative error.
    size = 1 + sum_size(depth) * (values["scale"] or depth**-0.5)
    case.expect(case.ops.attention(query, key, value, mask, **options), want, size)
