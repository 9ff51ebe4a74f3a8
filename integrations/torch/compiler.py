"""torch.compile(model, backend="polyop"): fused graphs for both passes, recorded and replayed."""

import functools
import math
import operator
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._dynamo import register_backend
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import AttrSource, CallFunctionNoArgsSource
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._functorch._aot_autograd.descriptors import InputMutationAOTOutput
from torch._functorch.partitioners import default_partition, must_recompute
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx import Graph, GraphModule, Node
from torch.fx.passes.split_module import split_module
from torch.utils import _pytree as pytree
from torch.utils.checkpoint import CheckpointPolicy

from . import device_module, devices, fusion
from .dispatch import aten, guarded
from .pointwise import widened
from .replays import Replay
from .storage import NAMES, is_on_device

MAX_SIGNATURES = 16  # of one graph; the least recently used goes first
MAX_PIECES, MIN_FREED_BYTES = 32, 8 << 20


def batch_norm_in_inference(
    x: Tensor,
    weight: Any,
    bias: Any,
    mean: Tensor,
    variance: Tensor,
    momentum: float,
    epsilon: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """As element-wise operators, which fuse with those that follow."""
    dtype, shape = widened(x.dtype), (-1, *[1] * (x.ndim - 2))
    scale = (variance.to(dtype) + epsilon).rsqrt()
    scale = scale if weight is None else scale * weight
    y = (x - mean.to(dtype).view(shape)) * scale.view(shape)
    return (y if bias is None else y + bias.view(shape)).to(x.dtype), x.new_empty(0), x.new_empty(0)


def partition(joint: GraphModule, *arguments: Any, **options: Any) -> Any:
    """Checkpointing saves what is random: PyTorch can draw again only on its own devices."""
    for node in joint.graph.nodes:
        source = node.args[0] if node.target is operator.getitem else node
        if "recompute" in node.meta and is_random(source):
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    recompute_from_copies(joint.graph)
    return default_partition(joint, *arguments, **options)


def recompute_from_copies(graph: Graph) -> None:
    """Of the inputs that the forward pass goes on to change, such as running statistics."""
    outputs = graph.output_node().meta["desc"]
    changed = [it.mutated_input for it in outputs if isinstance(it, InputMutationAOTOutput)]
    for node in graph.find_nodes(op="placeholder"):
        readers = [it for it in node.users if must_recompute(it)]
        if readers and node.meta.get("desc") in changed:
            with graph.inserting_before(min(readers)):
                copy = graph.call_function(aten.clone.default, (node,))
            copy.meta = {"val": node.meta["val"].clone(), "recompute": CheckpointPolicy.MUST_SAVE}
            for reader in readers:
                reader.replace_input_with(node, copy)


def is_random(node: Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


def reaches_round_an_input(module: GraphModule) -> bool:
    """A replay sees only the part of its storage that an input lies in."""

    def storage_of(node: Node) -> Any:
        value = node.meta.get("val")
        return value.untyped_storage()._cdata if isinstance(value, Tensor) else None

    inputs = {storage_of(it) for it in module.graph.nodes if it.op == "placeholder"}
    return any(
        fusion.is_as_strided(it) and storage_of(it.args[0]) in inputs for it in module.graph.nodes
    )


def can_be_replayed(node: Node) -> bool:
    """A replay runs no Python, and does nothing on the host."""
    tensors = [it for it in pytree.tree_leaves(node.meta.get("val")) if isinstance(it, Tensor)]
    on_host = [it for it in tensors if not is_on_device(it)]
    if any(it.dtype not in NAMES for it in tensors):
        return False
    if node.op == "placeholder":
        return all(it.ndim == 0 for it in on_host)
    if node.op != "call_function" or not isinstance(node.target, torch._ops.OperatorBase):
        return node.target is operator.getitem or not tensors or node.op in ("get_attr", "output")
    if not isinstance(node.target, torch._ops.OpOverload) or node.target._schema.is_mutable:
        return False
    draws_on_host = on_host and is_random(node)
    return node.target.namespace in ("aten", "prims", "polyop") and not draws_on_host


def only_device(module: GraphModule) -> int | None:
    values = pytree.tree_leaves([node.meta.get("val") for node in module.graph.nodes])
    indices = {it.device.index or 0 for it in values if is_on_device(it)}
    return indices.pop() if len(indices) == 1 else None


def signature_of(value: Any) -> Any:
    """What is on the host goes by its text, in which the zeros differ and NaN is itself."""
    if is_on_device(value):
        return value.shape, value.stride(), value.dtype
    return repr(value.tolist() if isinstance(value, Tensor) else value)


class Piece(torch.nn.Module):  # type: ignore[misc]
    """Nodes that are one recording for each set of shapes."""

    def __init__(self, module: GraphModule, index: int) -> None:
        super().__init__()
        self.run, self.index, self.needs_host = module.forward, index, False
        self.replays: OrderedDict[Any, Replay | None] = OrderedDict()
        self.forward = guarded(None, self.replay)

    def replay(self, *arguments: Any) -> Any:
        """Shapes after the first are recorded only when they come again, as many never do."""
        key = tuple(map(signature_of, arguments))
        is_due = not self.needs_host and (key in self.replays or not self.replays)
        replay = self.replays.pop(key, None)
        if replay is None and is_due:
            try:
                replay = Replay(self.run, arguments, self.index)
            except devices.NeedsHostError:
                self.needs_host = True
        self.replays[key] = replay
        if len(self.replays) > MAX_SIGNATURES:
            self.replays.popitem(last=False)
        return replay(arguments) if replay else self.run(*arguments)


def bytes_of(node: Node) -> int:
    value = node.meta.get("val")
    if not isinstance(value, Tensor):
        return 0
    lengths = (it if isinstance(it, int) else it.node.hint or 1 for it in value.shape)
    return int(math.prod(lengths) * value.element_size())


def number_pieces(module: GraphModule, frees_inputs: bool) -> dict[Node, int]:
    """A replay holds its inputs to its end. So a backward pass is cut wherever it is done with a
    good share of what the forward one has saved."""
    inputs = [it for it in module.graph.nodes if it.op == "placeholder"]
    share = (
        max(sum(map(bytes_of, inputs)) // MAX_PIECES, MIN_FREED_BYTES) if frees_inputs else math.inf
    )
    readers_left = {it: len(it.users) for it in inputs}
    numbers, number, freed = {}, 0, 0
    for node in module.graph.nodes:
        if freed >= share and node.target is not operator.getitem:
            number, freed = number + 1, 0
        numbers[node] = number
        for source in (it for it in node.all_input_nodes if it in readers_left):
            readers_left[source] -= 1
            freed += 0 if readers_left[source] else bytes_of(source)
    for node in module.graph.nodes:  # a node's several results stay with it
        if node.target is operator.getitem:
            numbers[node] = numbers[node.args[0]]
    return numbers


def compile_graph(frees_inputs: bool, module: GraphModule, example_inputs: Sequence[Any]) -> Any:
    is_replayable = all(map(can_be_replayed, module.graph.nodes)) and not reaches_round_an_input(
        module
    )
    index = only_device(module) if is_replayable else None
    fusion.rewrite(module)
    if index is not None:
        module = split_module(
            module, module, number_pieces(module, frees_inputs).get, keep_original_order=True
        )
        for name, part in list(module.named_children()):
            setattr(module, name, Piece(part, index))
    module.graph.set_codegen(torch.fx.graph._BoxedCodeGen())  # which empties its list of arguments
    module.recompile()
    run: Any = functools.partial(module.forward)
    run._boxed_call = True
    return run


compile_both_passes = aot_autograd(
    fw_compiler=functools.partial(compile_graph, False),
    bw_compiler=functools.partial(compile_graph, True),
    partition_fn=partition,
    decompositions={aten._native_batch_norm_legit_no_training.default: batch_norm_in_inference},
)


def guard_the_current_device() -> None:
    """Tracing turns "polyop" into the device that it means at the time."""
    module = InstructionTranslator.current_tx().import_source(device_module.__name__)
    current = CallFunctionNoArgsSource(AttrSource(module, "current_device"))
    install_guard(current.make_guard(GuardBuilder.EQUALS_MATCH))


def backend(module: GraphModule, example_inputs: Sequence[Any], **options: Any) -> Any:
    if torch._guards.CompileContext.try_get():  # a graph may come from elsewhere than Dynamo
        guard_the_current_device()
    compiled = compile_both_passes(module, example_inputs, **options)
    FakeTensorMode.cache_clear()  # PyTorch 2.13's would hold to what "polyop" means now
    return compiled


register_backend(backend, name="polyop")
