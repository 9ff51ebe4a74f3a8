"""A fusion may change rounding and nothing else, whatever values it meets.

The judge is polyop itself on the same nodes: a value that is also an output cannot be fused away.
"""

import re

import numpy as np
import polyop
import pytest

from .build import build, ints, normal

LOWEST = float(np.finfo(np.float32).min)
JUNK = [np.nan, np.inf, -np.inf, 1e12, -1e30]


def fused_and_apart(device, body, inputs, weights):
    every = sorted(re.findall(r"(\w+) = [A-Z]", body), key=lambda name: name != "y")
    fused, apart = (
        polyop.Model(build(body, inputs, weights, outputs, 20).SerializeToString(), device)
        for outputs in ("y", ", ".join(every))
    )
    assert len(fused.steps()) < len(apart.steps())
    return fused, apart


def assert_alike(fused, apart, inputs, note):
    """Each element is held to the size of its own row, which one huge row must not set."""
    got, expected = fused.run(inputs)["y"], apart.run(inputs)["y"]
    is_finite = np.isfinite(expected)
    np.testing.assert_array_equal(got[~is_finite], expected[~is_finite], err_msg=note)
    sizes = np.abs(np.where(is_finite, expected, 0)).max(-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        assert (np.abs(got - expected) <= 1e-4 * sizes + 1e-6)[is_finite].all(), note


def check_with_junk(device, body, inputs, weights):
    fused, apart = fused_and_apart(device, body, inputs, weights)
    places = np.random.default_rng(len(body))
    for name, x in inputs.items():
        for junk in JUNK if x.dtype.kind == "f" and f"{name}" in re.findall(r"\w+", body) else []:
            for at in (x.size - 1, places.integers(x.size)):
                spoiled = x.copy()
                spoiled.flat[at] = junk
                assert_alike(fused, apart, inputs | {name: spoiled}, f"{junk} in {name} at {at}")


GUARD = "n = IsNaN(p) g = Where(n, zero, p) y = MatMul(g, v)"


@pytest.mark.parametrize("queries", [1, 40])
@pytest.mark.parametrize("end", ["y = MatMul(p, v)", GUARD])
@pytest.mark.parametrize(
    "masking",
    [
        "t = Mul(s, scale)",
        "t = Where(pad, lowest, s)",
        "t = Where(kept, s, billion)",
        "t = Where(kept, s, never)",
        "t = Where(kept, s, bias)",
        "t = Add(s, bias)",
        "t = Add(s, cut)",
        "a = Add(s, bias) t = Where(pad, billion, a)",
        "a = Where(kept, s, scale) t = Add(a, bias)",
        "a = Where(pad, lowest, s) b = Add(a, bias) t = Where(kept, b, never)",
    ],
)
def test_attention(driver, masking, end, queries):
    kept = np.tri(queries, 37, -1 if queries > 1 else 20, bool)
    inputs = {"q": normal(1, 2, queries, 8), "k": normal(1, 2, 8, 37), "v": normal(1, 2, 37, 4)}
    inputs |= {"bias": normal(1, 1, 1, 37), "pad": np.arange(37) >= 30, "kept": kept}
    weights = {"scale": 0.4, "lowest": LOWEST, "billion": -1e9, "never": -np.inf, "zero": 0.0}
    weights["cut"] = np.where(kept, 0, -np.inf).astype(np.float32)
    check_with_junk(driver, f"s = MatMul(q, k) {masking} p = Softmax(t) {end}", inputs, weights)


@pytest.mark.parametrize(
    "body",
    [
        """m = ReduceMean(x, axes) d = Sub(x, m) q = Pow(d, two) v = ReduceMean(q, axes)
           e = Add(v, tiny) r = Sqrt(e) n = Div(d, r) s = Mul(n, g) y = Add(s, g)""",
        "q = Pow(x, two) v = ReduceMean(q, axes) e = Add(v, tiny) r = Sqrt(e) y = Div(x, r)",
        """q = Pow(x, two) v = ReduceMean(q, axes) e = Add(v, tiny) r = Sqrt(e) i = Reciprocal(r)
           y = Mul(x, i)""",
    ],
)
def test_norms(driver, body):
    weights = {"axes": ints(-1), "two": 2.0, "tiny": 1e-5, "g": normal(20)}
    check_with_junk(driver, body, {"x": normal(3, 20)}, weights)


@pytest.mark.parametrize("product", ["MatMul(x, w)", "Conv(x, f)"])
@pytest.mark.parametrize(
    "tail",
    [
        *(f"y = {name}(a)" for name in ("Relu", "LeakyRelu", "Clip", "HardSigmoid", "HardSwish")),
        *(f"y = {name}(a)" for name in ("Sigmoid", "Tanh", "Elu", "Gelu")),
        "s = Sigmoid(a) y = Mul(a, s)",
        "s = HardSigmoid<alpha=0.16666667>(a) y = Mul(a, s)",
        "d = Div(a, root) e = Erf(d) o = Add(e, one) p = Mul(a, o) y = Mul(p, half)",
        """c = Pow(a, three) k = Mul(c, small) s = Add(a, k) u = Mul(s, slope) t = Tanh(u)
           o = Add(t, one) h = Mul(a, half) y = Mul(h, o)""",
    ],
)
def test_activations(driver, product, tail):
    weights = {"w": normal(6, 6), "f": normal(4, 4, 1, 1), "one": 1.0, "half": 0.5, "three": 3.0}
    weights |= {"root": 2**0.5, "small": 0.044715, "slope": 0.7978845608028654}
    inputs = {"x": normal(1, 4, 5, 6), "r": normal(1, 4, 5, 6)}
    check_with_junk(driver, f"m = {product} a = Add(m, r) {tail}", inputs, weights)


@pytest.mark.parametrize("variance", [0.5, 0.0])
def test_batch_norm_after_a_convolution(driver, variance):
    body = "c = Conv(x, w) n = BatchNormalization<epsilon=0.0>(c, g, g, g, v) y = Relu(n)"
    weights = {"w": normal(3, 4, 3, 3), "g": normal(3), "v": np.float32([1, variance, 2])}
    inputs = {"x": normal(1, 4, 6, 6)}
    if variance:
        check_with_junk(driver, body, inputs, weights)
    else:
        every = build(body, inputs, weights, "y, c, n").SerializeToString()
        only = build(body, inputs, weights).SerializeToString()
        assert_alike(polyop.Model(only, driver), polyop.Model(every, driver), inputs, "")


def test_a_scale_before_the_product_stays_there(driver):
    body = "a = Mul(q, tiny) s = MatMul(a, k) p = Softmax(s) y = MatMul(p, v)"
    for rows in (1, 40):
        inputs = {"q": 1e30 * normal(rows, 8), "k": 1e10 * normal(8, 9), "v": normal(9, 4)}
        assert_alike(*fused_and_apart(driver, body, inputs, {"tiny": 1e-10}), inputs, "")
