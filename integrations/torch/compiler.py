"""torch.compile(model, backend="polyop"): fused graphs for both passes, recorded and replayed."""

import contextlib
import operator
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import get_decompositions
from torch._dynamo import register_backend
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule, Node
from torch.utils import _pytree as pytree

from . import devices, fusion
from .dispatch import aten, guarded
from .fusion import is_on_device
from .replays import Replay

MAX_SIGNATURES = 16  # of one graph; the least recently used goes first
# Once taken apart, these fuse with what is around them.
DECOMPOSED = (aten._native_batch_norm_legit_no_training, aten.detach)


def can_be_replayed(node: Node) -> bool:
    """A replay runs no Python, and does nothing on the host."""
    tensors = [it for it in pytree.tree_leaves(node.meta.get("val")) if isinstance(it, Tensor)]
    on_host = [it for it in tensors if not is_on_device(it)]
    if node.op == "placeholder":
        return all(it.ndim == 0 for it in on_host)
    if node.op != "call_function" or not isinstance(node.target, torch._ops.OperatorBase):
        return node.target is operator.getitem or not tensors or node.op in ("get_attr", "output")
    if not isinstance(node.target, torch._ops.OpOverload) or node.target._schema.is_mutable:
        return False
    draws_on_host = on_host and torch.Tag.nondeterministic_seeded in node.target.tags
    return node.target.namespace in ("aten", "prims", "polyop") and not draws_on_host


def only_device(module: GraphModule) -> int | None:
    values = pytree.tree_leaves([node.meta.get("val") for node in module.graph.nodes])
    indices = {it.device.index or 0 for it in values if is_on_device(it)}
    return indices.pop() if len(indices) == 1 else None


def signature_of(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    return (value.shape, value.stride(), value.dtype) if is_on_device(value) else value.item()


class CompiledGraph:
    def __init__(self, module: GraphModule, example_inputs: Sequence[Any]) -> None:
        self._boxed_call = True  # AOTAutograd then hands it a list
        self.index = only_device(module) if all(map(can_be_replayed, module.graph.nodes)) else None
        fusion.rewrite(module)
        self.module = module
        self.replays: OrderedDict[Any, Replay | None] = OrderedDict()
        self.run = guarded(None, self.replay)

    def replay(self, index: int, arguments: list[Any]) -> Any:
        """Shapes after the first are recorded only when they come again, as many never do."""
        key = tuple(map(signature_of, arguments))
        is_due = key in self.replays or not self.replays
        replay = self.replays.pop(key, None)
        if replay is None and is_due:
            with contextlib.suppress(devices.NeedsHostError):
                replay = Replay(self.module.forward, arguments, index)
            self.index = replay and index
        self.replays[key] = replay
        if len(self.replays) > MAX_SIGNATURES:
            self.replays.popitem(last=False)
        return replay(arguments) if replay else self.module.forward(*arguments)

    def __call__(self, arguments: list[Any]) -> Any:
        if self.index is None:
            return self.module.forward(*arguments)
        return self.run(self.index, arguments)


register_backend(
    aot_autograd(fw_compiler=CompiledGraph, decompositions=get_decompositions(DECOMPOSED)),
    name="polyop",
)
