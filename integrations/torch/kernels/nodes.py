"""What polyop has only as a node of its graphs."""

import functools
from typing import Any

import polyop

from torch import Tensor

from .. import devices
from ..storage import name_of, view, wrap


@functools.cache
def model_of(index: int, operation: str, types: tuple[str, ...], **attributes: Any) -> polyop.Model:
    graph = polyop.Graph()
    inputs = [graph.input(f"x{place}", dtype) for place, dtype in enumerate(types)]
    graph.output(graph.node(operation, *inputs, outputs="y", **attributes))
    return polyop.Model(graph, devices.device_at(index), progress=False)


def run_node(operation: str, *inputs: Tensor, **attributes: Any) -> Tensor:
    types = tuple(name_of(it.dtype) for it in inputs)
    model = model_of(inputs[0].get_device(), operation, types, **attributes)
    return wrap(model.run_on_device(*map(view, inputs))["y"], inputs[0])
