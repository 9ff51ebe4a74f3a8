"""Graphs that are built by calls, `supports`, and what a first run compiles."""

import io

import numpy as np
import polyop
import pytest
from polyop import _progress

from .build import build, ints, normal


def test_every_kind_of_attribute(driver):
    graph, branches = polyop.Graph(), [polyop.Graph(), polyop.Graph()]
    x, flag = graph.input("x", "float32", [None, 4]), graph.input("flag", bool, [])
    leaky = graph.node("LeakyRelu", x, alpha=0.5)
    padded = graph.node("Pad", leaky, graph.constant(ints(0, 1, 0, 1)), None, mode="edge")
    left, right = graph.node("Split", padded, outputs=2, axis=1, num_outputs=2)
    branches[0].output(branches[0].node("Transpose", left, perm=[1, 0]))
    branches[1].output(branches[1].node("Constant", value=np.full((3, 1), 7, "f4")))
    graph.node("If", flag, outputs="y", then_branch=branches[0], else_branch=branches[1])
    graph.output("y", right)
    model = polyop.Model(graph, driver)
    for _ in range(2):
        y, rest = model([[-2, 1, 2, -4]], True)
        assert (y.tolist(), rest.tolist()) == ([[-1], [-1], [1]], [[2, -2, -2]])
        assert model([[0] * 4], False)[0].tolist() == [[7]] * 3


def test_supports_gives_the_reason(driver):
    assert polyop.supports("Conv", "float16", "float16", device=driver, strides=[2, 2])
    assert polyop.supports("LeakyRelu", "float32", device=driver, alpha=2)
    for answer, words in [
        (polyop.supports("Pad", "float32", "int64", device=driver, mode="spiral"), "spiral"),
        (polyop.supports("Relu", "float32", device=driver, colour=1), "colour"),
        (polyop.supports("Sigmoid", "int32", device=driver), "int32"),
        (polyop.supports("Add", "float32", "int64", device=driver), "int64"),
        (polyop.supports("Add", "float32", device=driver), "missing"),
        (polyop.supports("MatMul", "float32", "float16", device=driver), "float16"),
        (polyop.supports("Gather", "float32", "float32", device=driver), "float32"),
        (polyop.supports("Cast", "float32", device=driver), "to is missing"),
        (polyop.supports("MaxPool", "float32", device=driver), "kernel_shape"),
        (polyop.supports("com.example.Relu", "float32", device=driver), "com.example"),
    ]:
        assert not answer and words in answer.reason


def two_kernels():
    graph = polyop.Graph()
    graph.output(graph.node("Softmax", graph.node("Exp", graph.input("x", "float32"))))
    return graph


def test_progress_is_told_and_may_stop_a_run(driver):
    told, x = [], normal(2, 3)
    model = polyop.Model(
        two_kernels(),
        polyop.Device(driver.properties.selector),
        progress=lambda *it: told.append(it),
    )
    model(x)
    assert told[0] == (0, 2) and told[-1] == (2, 2) and told == sorted(told)
    told.clear()
    model(x)
    assert not told

    model = polyop.Model(
        two_kernels(), polyop.Device(driver.properties.selector), progress=lambda *_: 1 / 0
    )
    with pytest.raises(ZeroDivisionError):
        model(x)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_the_bar_is_for_terminals_and_clears_itself(driver, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    polyop.Model(two_kernels(), polyop.Device(driver.properties.selector))(normal(2, 3))
    shown = screen.getvalue()
    assert ("0/2 0:00 compiling kernels" in shown and shown.endswith(" \r")) == is_terminal
    assert bool(shown) == is_terminal


@pytest.mark.parametrize("is_named", [True, False])
def test_a_growing_sequence_compiles_nothing(driver, is_named):
    body = """q = MatMul(x, w) keys = Concat<axis=1>(past, q) t = Transpose<perm=[0,2,1]>(keys)
              s = MatMul(q, t) m = Add(s, mask) p = Softmax(m) y = MatMul(p, keys)"""

    def feed(new, old):
        return {"x": normal(1, new, 32), "past": normal(1, old, 32), "mask": normal(1, new + old)}

    file = build(body, feed(1, 1), {"w": normal(32, 32)})
    for port, name in zip(file.graph.input, ["tokens", "past", "total"], strict=True):
        dims = port.type.tensor_type.shape.dim
        dims[-1].dim_value = 32
        dims[1].dim_param = name
        if not is_named:
            dims[1].Clear()
    model = polyop.Model(file.SerializeToString(), polyop.Device(driver.properties.selector))
    for new, old in [(5, 2)] if is_named else [(5, 2), (1, 7)]:
        model(feed(new, old))
    before = model.device.kernel_stats()
    for new, old in [(1, old) for old in range(0, 700, 7)] + [(new, 3) for new in range(1, 300, 5)]:
        model(feed(new, old))
    after = model.device.kernel_stats()
    assert (after.compiled, after.loaded) == (before.compiled, before.loaded)
