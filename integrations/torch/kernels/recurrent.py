"""Recurrent layers and cells."""

import functools
from collections.abc import Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from ..dispatch import decomposition_of, guarded, instead_of_composite
from ..fused import needs_plain_operators
from ..storage import optional_view, view, wrap

# polyop's kind and activation, and the number of gates.
KINDS = {
    "lstm": ("lstm", "tanh", 4),
    "gru": ("gru", "tanh", 3),
    "rnn_tanh": ("rnn", "tanh", 1),
    "rnn_relu": ("rnn", "relu", 1),
}


def operands_of(
    name: str, x: Tensor, lengths: Tensor | None, state: Tensor, *weights: Tensor | None
) -> dict[str, Any]:
    kind, activation, _ = KINDS[name]
    names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
    return {
        "input": view(x),
        "lengths": optional_view(lengths),
        "hidden0": [view(state)],
        "kind": kind,
        "activation": activation,
        "bidirectional": state.shape[-3] == 2,
    } | {key: [optional_view(it)] for key, it in zip(names, weights, strict=True)}


def forward(name: str, is_training: bool, *tensors: Any) -> tuple[Tensor, Tensor, Tensor | None]:
    skip = ("mask",) if is_training else ("mask", "workspace")
    _, workspace, output, (last,) = polyop.recurrent_forward(
        **operands_of(name, *tensors), skip=skip
    )
    x = tensors[0]
    return wrap(output, x), wrap(last, x), wrap(workspace, x) if is_training else None


def backward(
    name: str, grad: Tensor, grad_last: Tensor, workspace: Tensor, *tensors: Any
) -> list[Tensor | None]:
    x, skip = tensors[0], ("grad_bias_ih", "grad_bias_hh") if tensors[-1] is None else ()
    found = polyop.recurrent_backward(
        view(grad),
        [view(grad_last)],
        workspace=view(workspace),
        skip=skip,
        **operands_of(name, *tensors),
    )
    lists = (
        found.grad_hidden0,
        found.grad_weight_ih,
        found.grad_weight_hh,
        found.grad_bias_ih,
        found.grad_bias_hh,
    )
    return [wrap(found.grad_in, x), None, *(it and wrap(it[0], x) for it in lists)]


class Layer(torch.autograd.Function):  # type: ignore[misc]
    """One layer, in one direction or both, with polyop's shapes."""

    @staticmethod
    def forward(context: Any, name: str, *tensors: Any) -> tuple[Tensor, Tensor]:
        run = guarded(None, forward)
        output, last, workspace = run(name, any(context.needs_input_grad), *tensors)
        context.name = name
        context.save_for_backward(workspace, *tensors)
        return output, last

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, grad: Tensor, grad_last: Tensor) -> tuple[Tensor | None, ...]:
        return None, *guarded(None, backward)(context.name, grad, grad_last, *context.saved_tensors)


def run_layer(
    name: str,
    x: Tensor,
    lengths: Tensor | None,
    states: Sequence[Tensor],
    weights: Sequence[Sequence[Tensor]],
) -> tuple[Tensor, Sequence[Tensor]]:
    """`weights` has each direction's."""
    gates = KINDS[name][2]
    own = [torch.stack(it) if len(it) > 1 else it[0] for it in zip(*weights, strict=True)]
    own = [it.unflatten(len(weights) - 1, (gates, -1)) if gates > 1 else it for it in own]
    state = torch.stack(tuple(states)) if name == "lstm" else states[0]
    output, last = Layer.apply(name, x, lengths, state, *own, *[None] * (4 - len(own)))
    return side_by_side(name, output), last.unbind() if name == "lstm" else [last]


def side_by_side(name: str, output: Tensor) -> Tensor:
    return (output[:, 0] if name == "lstm" else output).transpose(1, 2).flatten(2)


def run_network(
    name: str,
    x: Tensor,
    lengths: Tensor | None,
    first: Any,
    parameters: Sequence[Tensor],
    *settings: Any,
) -> tuple[Tensor, ...]:
    has_biases, layers, dropout, is_training, is_bidirectional = settings
    directions, each = 1 + is_bidirectional, 4 if has_biases else 2
    firsts, lasts = first if name == "lstm" else [first], []
    for layer in range(layers):
        own = range(layer * directions, (layer + 1) * directions)
        weights = [parameters[each * it : each * (it + 1)] for it in own]
        x = torch.dropout(x, dropout, is_training) if layer else x
        x, last = run_layer(name, x, lengths, [it[own.start : own.stop] for it in firsts], weights)
        lasts.append(last)
    return x.contiguous(), *(torch.cat(it) for it in zip(*lasts, strict=True))


def suits(x: Tensor, first: Any) -> bool:
    """Not with a projection, nor while torch.compile traces it."""
    is_projected = isinstance(first, list) and first[0].shape != first[1].shape
    is_traced = torch._C._dispatch_keys(x).has(torch._C.DispatchKey.Python)
    return not (is_projected or is_traced or needs_plain_operators())


def network(name: str, x: Tensor, first: Any, parameters: Sequence[Tensor], *settings: Any) -> Any:
    if not suits(x, first):
        return decomposition_of(f"{name}.input")(x, first, parameters, *settings)
    *own, is_batch_first = settings
    output, *lasts = run_network(
        name, x.transpose(0, 1) if is_batch_first else x, None, first, parameters, *own
    )
    return output.transpose(0, 1) if is_batch_first else output, *lasts


def packed_network(name: str, data: Tensor, batch_sizes: Tensor, first: Any, *others: Any) -> Any:
    if not suits(data, first):
        return decomposition_of(f"{name}.data")(data, batch_sizes, first, *others)
    is_there = torch.arange(int(batch_sizes[0]), device="cpu") < batch_sizes[:, None]
    rows = (is_there.flatten().cumsum(0) - 1).to(data.device)  # past a sample's end, any will do
    x = data.index_select(0, rows).unflatten(0, is_there.shape)
    output, *lasts = run_network(name, x, is_there.sum(0).to(data.device), first, *others)
    return output.flatten(0, 1).index_select(
        0, is_there.flatten().nonzero()[:, 0].to(data.device)
    ), *lasts


def cell(
    name: str,
    x: Tensor,
    state: Any,
    weight_ih: Tensor,
    weight_hh: Tensor,
    bias_ih: Any = None,
    bias_hh: Any = None,
) -> Any:
    """A network of one step. Its results are copied, as a view refuses `detach_`."""
    biases = [x.new_zeros(len(weight_ih)) if it is None else it for it in (bias_ih, bias_hh)]
    first = [it[None] for it in state] if name == "lstm" else state[None]
    _, *lasts = network(
        name, x[None], first, [weight_ih, weight_hh, *biases], True, 1, 0.0, False, False, False
    )
    return tuple(it[0].clone() for it in lasts) if name == "lstm" else lasts[0][0].clone()


for kind in KINDS:
    instead_of_composite(f"{kind}.input")(functools.partial(network, kind))
    instead_of_composite(f"{kind}.data")(functools.partial(packed_network, kind))
    instead_of_composite(f"{kind}_cell")(functools.partial(cell, kind))
