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
    if values["causal"] and case.flag():
        options["window"] = case.length()
    # PyTorch's is_causal has no offset, and takes no mask beside it.
    is_causal = values["causal"] and mask is None and values["causal_offset"] == 0
    is_causal &= "window" not in options
    added = added.expand(scores)
    if values["causal"]:
        ahead = torch.arange(keys) - torch.arange(queries)[:, None] - values["causal_offset"]
        unseen = (ahead > 0) | (ahead <= -options.get("window", math.inf))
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
    grad_out = case.backward(want)
    tensors = [query, key, value, want, grad_out, query.grad, key.grad, value.grad]
    if values["heads_last"]:
        tensors = [x.transpose(1, 2) for x in tensors]
    query, key, value, want, grad_out, *grads = tensors
    # A score's error is its weight's relative error.
    size = 1 + sum_size(depth) * (values["scale"] or depth**-0.5)
    case.expect(case.ops.attention(query, key, value, mask, **options), want, size)
    got = case.ops.attention_backward(grad_out, query, key, value, mask, **options)
    case.expect(got, grads, size * sum_size(width) * sum_size(group, queries))


@judged
def test_attention_dropout(case):
    heads, queries, keys = case.integer(1, 3), case.length(), case.length()
    shapes = [(queries, depth := case.length()), (keys, depth), (keys, case.integer(1, 32))]
    query, key, value = (case.normal([2, heads, *it]) for it in shapes)
    rate, seed = case.choice(0, 0.25, 0.5), case.labels([], 2**30)
    # With equal scores and the identity for values, the result shows which weights are kept.
    identity = torch.eye(keys, dtype=torch.float64).expand(2, heads, -1, -1)
    shown = case.ops.attention_dropout(query * 0, key, identity, None, rate, seed)
    is_kept = torch.from_numpy(shown.numpy() != 0)
    want = (query @ key.mT / depth**0.5).softmax(-1) * is_kept / (1 - rate) @ value
    grad_out, size = case.backward(want), 2 + 2 * sum_size(depth) * depth**-0.5
    case.expect(case.ops.attention_dropout(query, key, value, None, rate, seed), want, size)
    got = case.ops.attention_dropout_backward(grad_out, query, key, value, None, rate, seed)
    grads = [query.grad, key.grad, value.grad]
    case.expect(got, grads, size * sum_size(value.shape[-1]) * sum_size(queries))


@judged
def test_rotary_embedding(case):
    batch, length, pairs = case.batch(), case.length(), case.length()
    x = case.normal([batch, case.integer(1, 3), length, 2 * pairs + case.choice(0, 0, 3, 8)])
    values, options = case.settings(
        interleaved=(False, True), heads_last=(False, True), inverse=(False, True)
    )
    positions = case.labels([case.choice(batch, 1), length], 9, -9) if case.flag() else None
    shape = [9] if positions is not None else case.choice([length], [1, length], [batch, length])
    cosines, sines = (case.normal([*shape, pairs]) for _ in range(2))
    turns = torch.complex(cosines, -sines if values["inverse"] else sines)
    turns = turns if positions is None else turns[positions]
    firsts = torch.arange(pairs) * (2 if values["interleaved"] else 1)
    seconds = firsts + (1 if values["interleaved"] else pairs)
    turned = torch.complex(x[..., firsts], x[..., seconds]) * turns.unsqueeze(-3)
    want = x.clone()
    want[..., firsts], want[..., seconds] = turned.real, turned.imag
    if values["heads_last"]:
        x, want = x.transpose(1, 2), want.transpose(1, 2)
    case.expect(case.ops.rotary_embedding(x, cosines, sines, positions, **options), want)
