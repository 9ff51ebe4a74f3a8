"""A random graph gives, compiled, what its nodes give one by one; and its chain is one launch."""

import os

import numpy as np
import polyop
import pytest

SEED = int(os.environ.get("POLYOP_TEST_SEED", "0"))
GRAPHS = int(os.environ.get("POLYOP_TEST_EXAMPLES", "12"))
UNARY = "Relu Neg Abs Sigmoid Tanh Exp Sqrt Erf Floor Softplus HardSwish Elu Sin Reciprocal Gelu"
BINARY = "Add Sub Mul Div Min Max PRelu"
SPECIAL = [np.nan, np.inf, -np.inf, 0, -0.0, 3e4]
STARTS = ("input", "MatMul", "Gemm", "Conv", "depthwise")


class Builder:
    def __init__(self, seed, dtype):
        self.rng, self.dtype = np.random.default_rng([SEED, seed]), dtype
        self.graph, self.feed, self.values = polyop.Graph(), {}, []

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def draw(self, shape):
        return np.asarray(self.rng.standard_normal(shape), self.dtype)

    def input(self, shape, has_specials=True):
        array = self.draw(shape)
        if has_specials and array.size > 20:
            array.flat[self.rng.integers(array.size, size=len(SPECIAL))] = SPECIAL
        self.feed[name := f"x{len(self.feed)}"] = array
        return self.graph.input(name, self.dtype, shape)

    def node(self, operation, *inputs, **attributes):
        self.values.append(self.graph.node(operation, *inputs, **attributes))
        return self.values[-1]

    def start(self, kind):
        """Gives the first value, and its shape."""
        n, c, h, w = map(int, self.rng.integers([1, 2, 2, 2], [4, 20, 9, 19]))
        if kind == "input":
            return self.input((n, c, h, w)), (n, c, h, w)
        if kind in ("MatMul", "Gemm"):
            rows = (n, h) if kind == "MatMul" else (h,)
            weight = self.graph.constant(self.draw((w, c)))
            return self.node(kind, self.input((*rows, w), False), weight), (*rows, c)
        groups = c if kind == "depthwise" else 1
        weight = self.graph.constant(self.draw((c, c // groups, 3, 3)))
        x = self.input((n, c, h, w), False)
        return self.node("Conv", x, weight, pads=[1] * 4, group=groups), (n, c, h, w)

    def extend(self, last, earlier, operands):
        graph, other = self.graph, self.pick(self.pick([earlier, operands]))
        match self.rng.integers(8):
            case 0 | 1 | 2:
                return self.node(self.pick(UNARY.split()), last)
            case 3:
                choice = self.node(self.pick(["Less", "Equal", "GreaterOrEqual"]), last, other)
                return self.node("Where", choice, other, last)
            case 4:
                return self.node("Clip", last, *map(graph.constant, np.sort(self.draw(2))))
        operation = self.pick(BINARY.split())
        swaps = operation != "PRelu" and self.rng.integers(2)
        return self.node(operation, *((other, last) if swaps else (last, other)))

    def chain(self, kind):
        last, shape = self.start(kind)
        smaller = [size if self.rng.integers(2) else 1 for size in shape]
        operands = [self.input(smaller[self.rng.integers(len(shape)) :])]
        operands += self.graph.constant(self.draw(shape[-1:])), self.graph.constant(self.draw(()))
        earlier = [last]
        for _ in range(self.rng.integers(2, 12)):
            earlier.append(last := self.extend(last, earlier, operands))
        return last


def launches_of_a_run(model, feed):
    before = model.device.kernel_stats().launches
    model.run(feed)
    return model.device.kernel_stats().launches - before


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_a_chain_gives_what_its_nodes_do(driver, seed):
    dtype = np.float16 if seed % 4 == 3 else np.float32
    builder, kind = Builder(seed, dtype), STARTS[seed % len(STARTS)]
    graph, result = builder.graph, builder.chain(kind)
    graph.output(result)
    fused = polyop.Model(graph, driver)
    graph.output(*builder.values[:-1])  # so that each must be stored
    unfused = polyop.Model(graph, driver)
    assert len(fused.steps()) == 1
    expected = unfused.run(builder.feed)[result]
    size = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    for _ in range(3):
        tolerance = 16 * np.finfo(dtype).eps
        np.testing.assert_allclose(
            fused(builder.feed), expected, tolerance, tolerance * min(size, 8)
        )
    if kind == "input":
        assert launches_of_a_run(fused, builder.feed) == 1


@pytest.mark.parametrize("operation", ["MatMul", "Conv"])
def test_a_chain_after_a_product_costs_no_launch(driver, operation):
    counts = []
    for has_chain in (False, True):
        builder = Builder(0, np.float32)
        y, _ = builder.start(operation)
        if has_chain:
            y = builder.node("Mul", builder.node("Tanh", builder.node("Exp", y)), y)
        builder.graph.output(y)
        model = polyop.Model(builder.graph, driver)
        counts.append([launches_of_a_run(model, builder.feed) for _ in range(4)][-1])
    assert counts[0] == counts[1]


def test_integers_and_casts_are_part_of_a_chain(driver):
    graph = polyop.Graph()
    x, big = graph.input("x", "int64"), graph.constant(np.int64(2**53 + 1))
    total = graph.node("Add", graph.node("Mul", x, x), big)
    rest = graph.node("Cast", graph.node("Mod", total, graph.constant(np.int64(1000))), to=1)
    graph.output(
        graph.node(
            "Where", graph.node("Less", x, graph.node("Neg", x)), rest, graph.node("Neg", rest)
        )
    )
    model, feed = polyop.Model(graph, driver), {"x": np.arange(-50, 50) * 10**6 + 3}
    expected = ((feed["x"] ** 2 + 2**53 + 1) % 1000) * np.where(feed["x"] < 0, 1, -1)
    np.testing.assert_array_equal(model(feed), expected)
    assert launches_of_a_run(model, feed) == 1
