"""Rewrites a traced graph of ATen's operators for polyop."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule, Node

from .dispatch import aten, guarded
from .pointwise import Definition, definitions, is_number
from .storage import MAX_DIMS, NAMES, is_on_device
from .terms import Program, Term, fits_one_launch


def is_cast(node: Node) -> bool:
    return node.target is aten._to_copy.default and set(node.kwargs) == {"dtype"}


def is_fusable(node: Node) -> bool:
    values = [it.meta.get("val") for it in (node, *node.all_input_nodes)]
    return (node.target in definitions or is_cast(node)) and all(
        is_on_device(it) and it.dtype in NAMES and it.ndim <= MAX_DIMS for it in values
    )


def same_shapes(first: Node, second: Node) -> bool:
    """Compared as text, which puts no condition on symbolic sizes."""
    return str(first.meta["val"].shape) == str(second.meta["val"].shape)


class Group(Definition):
    """Element-wise nodes, of which only the last is read from outside."""

    def __init__(self, nodes: Sequence[Node], types: dict[Node, Any]) -> None:
        self.inputs: list[Node] = []
        terms: dict[Node, Term] = {}
        for node in nodes:
            for source in node.all_input_nodes:
                if source not in terms:
                    terms[source] = Term("input", source.meta["val"].dtype, source=len(self.inputs))
                    self.inputs.append(source)
            terms[node] = self.term_of(node, terms, types)
        self.root = terms[nodes[-1]]
        super().__init__(lambda: self.root, [it.name for it in self.inputs])

    @staticmethod
    def term_of(node: Node, known: Mapping[Node, Term], types: dict[Node, Any]) -> Term:
        if is_cast(node):
            return known[node.args[0]].to(node.kwargs["dtype"])
        definition = definitions[node.target]
        arguments = dict(zip(definition.names, node.args, strict=False)) | dict(node.kwargs)
        given = torch.fx.map_arg(arguments, lambda it: it.meta["val"])
        terms = [
            known[value]
            if isinstance(value, Node)
            else Term("number", None, constant=value)
            if is_number(value) and not definition.is_setting(name, value)
            else None
            for name, value in arguments.items()
        ]
        if node not in types:
            types[node] = definition.types_for(given)
        return definition.expression(given, terms, types[node])

    def program_for(self, given: Mapping[str, Any], out: Tensor | None) -> Program:
        return Program(self.root)


def gather_group(last: Node, places: Mapping[Node, int], types: dict[Node, Any]) -> list[Node]:
    """Takes nodes in from the latest back, so that all of one's readers have been decided."""
    members, waiting = [last], set(last.all_input_nodes)
    while waiting:
        node = max(waiting, key=lambda it: places.get(it, -1))
        waiting.remove(node)
        can_join = is_fusable(node) and set(node.users) <= set(members) and same_shapes(node, last)
        if can_join and fits_one_launch(Group([node, *members], types).root):
            members.insert(0, node)
            waiting.update(node.all_input_nodes)
    return members


def fuse_elementwise(module: GraphModule) -> None:
    graph, types = module.graph, dict[Node, Any]()
    places = {node: place for place, node in enumerate(graph.nodes)}
    for last in reversed(list(graph.nodes)):
        members = gather_group(last, places, types) if last.users and is_fusable(last) else []
        if len(members) < 2:
            continue
        group = Group(members, types)
        run = guarded(None, group)
        run.__name__ = "_".join(it.target.overloadpacket.__name__ for it in members[:4])
        with graph.inserting_after(last):
            fused = graph.call_function(run, tuple(group.inputs))
        fused.meta = last.meta
        last.replace_all_uses_with(fused)
        for node in reversed(members):
            graph.erase_node(node)


def is_as_strided(node: Node) -> bool:
    return bool(node.op == "call_function" and "as_strided" in str(node.target))


def with_strides(x: Tensor, strides: Sequence[int]) -> Tensor:
    if x.stride() == tuple(strides) or 0 in strides:
        return x
    return x.new_empty_strided(x.shape, strides).copy_(x)


def free_from_strides(module: GraphModule) -> None:
    """A kernel's result may lie otherwise than tracing assumed."""
    for node in module.graph.nodes:
        if node.target in (aten.view.default, aten._unsafe_view.default):
            node.target = aten.reshape.default
        elif is_as_strided(node):
            strides = node.args[0].meta["val"].stride()
            if all(isinstance(it, int) for it in strides):
                with module.graph.inserting_before(node):
                    node.update_arg(
                        0, module.graph.call_function(with_strides, (node.args[0], strides))
                    )


def drop_unread_indices(module: GraphModule) -> None:
    for node in list(module.graph.nodes):
        if node.target is aten.max_pool2d_with_indices.default and all(
            it.target is operator.getitem and it.args[1] == 0 for it in node.users
        ):
            node.target = aten.max_pool2d.default
            for reader in list(node.users):
                node.meta = reader.meta
                reader.replace_all_uses_with(node)
                module.graph.erase_node(reader)


def rewrite(module: GraphModule) -> None:
    module.graph.eliminate_dead_code()
    free_from_strides(module)
    drop_unread_indices(module)
    with unset_fake_temporarily():
        fuse_elementwise(module)
    module.recompile()
