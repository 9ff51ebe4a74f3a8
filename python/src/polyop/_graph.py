"""Building a model by calls, in ONNX's terms."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Mapping, Sequence
from ctypes import byref
from numbers import Integral, Real
from typing import Any, NamedTuple, NoReturn, overload

from . import _abi as abi
from . import _arguments as convert
from ._device import DeviceLike, device_handle
from ._dtypes import DTypeLike, dtype_code
from ._errors import NotSupportedError
from ._host_arrays import dense_array
from ._library import Handle, check, library

DEFAULT_OPSET = 21
KINDS = abi.PolyopAttributeKind


class GraphHandle(Handle):
    pass


def text_array(texts: Sequence[object], label: str) -> Any:
    return (ctypes.c_char_p * len(texts))(*(convert.string(text, label) for text in texts))


def attribute(name: str, value: Any, label: str, kept: list[object]) -> abi.PolyopAttribute:
    """An array is a tensor, and a list is numbers or texts. What it points to goes into `kept`."""
    made = abi.PolyopAttribute(convert.string(name, label))
    items = list(value) if isinstance(value, list | tuple | range) else [value]
    values: Any
    if isinstance(value, Graph):
        made.kind, values = KINDS["graph"], value._handle
    elif all(isinstance(item, Integral) for item in items):
        numbers = [convert.int64(int(item), label) for item in items]
        made.kind, values = KINDS["ints"], (ctypes.c_int64 * len(items))(*numbers)
    elif all(isinstance(item, Real) for item in items):
        made.kind, values = KINDS["floats"], (ctypes.c_float * len(items))(*map(float, items))
    elif all(isinstance(item, str) for item in items):
        made.kind, values = KINDS["texts"], text_array(items, label)
    else:
        array, dtype = dense_array(value, None, label)
        kept.append(array)
        made.dtype, made.shape = abi.PolyopDataType[dtype], convert.shape(array.shape, 0, label)
        made.kind, values = KINDS["tensor"], ctypes.c_void_p(array.ctypes.data)
    kept += [made, values]
    made.count, made.values = len(items), ctypes.cast(values, ctypes.c_void_p)
    return made


def describe_node(
    label: str,
    operation: str,
    names: tuple[Sequence[object], Sequence[object]],
    attributes: Mapping[str, Any],
    kept: list[object],
) -> abi.PolyopNode:
    """`names` has the inputs' and the outputs'. An operation may begin with its domain."""
    node = convert.sized(abi.PolyopNode)
    domain, _, own = (convert.string(operation, f"{label}: operation") or b"").rpartition(b".")
    node.domain, node.operation = domain, own
    given = [attribute(name, it, f"{label}: {name}", kept) for name, it in attributes.items()]
    arrays = {
        "inputs": text_array(names[0], f"{label}: an input"),
        "outputs": text_array(names[1], f"{label}: an output"),
        "attributes": (abi.PolyopAttribute * len(given))(*given),
    }
    kept.append(arrays)
    for field, array in arrays.items():
        setattr(node, field, ctypes.addressof(array))
        setattr(node, f"{field}_len", len(array))
    return node


class Graph:
    """ONNX's nodes, joined by the names of their values. Model(graph) compiles it.

    graph = Graph()
    x = graph.input("x", "float32", [None, 3])
    graph.output(graph.node("Relu", graph.node("MatMul", x, graph.constant(weight))))
    """

    _numbers = itertools.count()  # for all graphs, as a branch sees the names around it

    def __init__(self, opset: int = DEFAULT_OPSET) -> None:
        library.release_with(GraphHandle, "polyop_graph_release")
        self._handle = GraphHandle()
        check(
            library.polyop_graph_create(convert.int32(opset, "Graph: opset"), byref(self._handle))
        )

    def _new_name(self, stem: object) -> str:
        return f"{stem}#{next(self._numbers)}"

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | None] | None = None) -> str:
        """A dimension that is None may vary; without a shape, so may the rank. Gives the name."""
        declared = abi.PolyopShape(-1)
        if shape is not None:
            declared = convert.shape([-1 if it is None else it for it in shape], 0, "input: shape")
        text, code = convert.string(name, "input: name"), dtype_code(dtype, "input: dtype")
        check(library.polyop_graph_add_input(self._handle, text, code, declared))
        return name

    def constant(self, array: Any, name: str | None = None) -> str:
        """Copies whatever polyop.tensor takes, and gives its name."""
        name = self._new_name("constant") if name is None else name
        dense, dtype = dense_array(array, None, "constant: array")
        text, code = convert.string(name, "constant: name"), abi.PolyopDataType[dtype]
        shape = convert.shape(dense.shape, 0, "constant: array")
        check(library.polyop_graph_add_constant(self._handle, text, code, shape, dense.ctypes.data))
        return name

    @overload
    def node(
        self, operation: str, /, *inputs: str | None, outputs: str | None = None, **attributes: Any
    ) -> str: ...

    @overload
    def node(
        self,
        operation: str,
        /,
        *inputs: str | None,
        outputs: int | list[str] | tuple[str, ...],
        **attributes: Any,
    ) -> list[str]: ...

    def node(
        self, operation: str, /, *inputs: str | None, outputs: Any = None, **attributes: Any
    ) -> str | list[str]:
        """Gives its output's name; or a list, if `outputs` is a count or a list of names.

        An input that is None is left out. An attribute is numbers, texts, an array or a Graph.
        """
        is_single = outputs is None or isinstance(outputs, str)
        if outputs is None or isinstance(outputs, int):
            names = [self._new_name(operation) for _ in range(1 if outputs is None else outputs)]
        else:
            names = [outputs] if is_single else list(outputs)
        kept: list[object] = []
        node = describe_node("node", operation, (inputs, names), attributes, kept)
        check(library.polyop_graph_add_node(self._handle, byref(node)))
        return names[0] if is_single else names

    def output(self, *names: str) -> None:
        for name in names:
            text = convert.string(name, "output: a name")
            check(library.polyop_graph_add_output(self._handle, text))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Graph cannot be copied or pickled; build it again instead")


class Support(NamedTuple):
    """True if the node is supported. If it is not, `reason` says why."""

    is_supported: bool
    reason: str

    def __bool__(self) -> bool:
        return self.is_supported


def supports(
    operation: str,
    /,
    *input_types: DTypeLike | None,
    outputs: int = 1,
    opset: int = DEFAULT_OPSET,
    device: DeviceLike | None = None,
    **attributes: Any,
) -> Support:
    """Whether the device can run such a node: supports("Resize", "float32", mode="cubic").

    What depends on shapes or values shows only in a run.
    """
    inputs = [None if it is None else f"input {index}" for index, it in enumerate(input_types)]
    results = [f"output {index}" for index in range(convert.int32(outputs, "supports: outputs"))]
    codes = [0 if it is None else dtype_code(it, "supports: a type") for it in input_types]
    kept: list[object] = []
    node = describe_node("supports", operation, (inputs, results), attributes, kept)
    target, types = device_handle(device, "supports: device"), (ctypes.c_int * len(codes))(*codes)
    version = convert.int32(opset, "supports: opset")
    try:
        check(library.polyop_graph_supports(target, version, byref(node), types))
    except NotSupportedError as error:
        return Support(False, str(error).removeprefix("polyop_graph_supports: "))
    return Support(True, "")
