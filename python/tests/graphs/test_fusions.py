"""A fused step gives what its nodes would, and falls back on them where shapes do not suit it."""

import numpy as np
import polyop
import pytest

from .build import assert_agree, build, check, ints, names, normal, reference

IMAGE = {"x": normal(2, 4, 6, 5)}
NORM = {"g": normal(4), "s": normal(4), "m": normal(4), "v": abs(normal(4)) + 0.1}
FILTER = {"w": normal(4, 4, 3, 3), "b": normal(4)}


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("operands", ["x, w", "x, w, b"])
def test_batch_norm_folds(driver, operator, operands):
    body = f"c = {operator}({operands}) n = BatchNormalization(c, g, s, m, v) y = Relu(n)"
    assert names(check(driver, body, IMAGE, FILTER | NORM)) == [f"{operator}+Relu"]


def test_folding_leaves_shared_weights_and_results(driver):
    body = """c = Conv(x, w, b) y = BatchNormalization(c, g, s, m, v) z = Conv(x, w, b)
              n = BatchNormalization(z, g, s, m, v) u = BatchNormalization(n, b, b, b, v)"""
    steps = check(driver, body, IMAGE, FILTER | NORM, outputs="y, z, u, w")
    assert names(steps) == ["Conv", "Conv"] + ["BatchNormalization"] * 2


@pytest.mark.parametrize("shape", [(2, 4, 6, 5), (4, 1, 1), (5,), (2, 4, 1, 1), (3, 1, 1, 1, 1)])
def test_any_term_after_a_convolution(driver, shape):
    body = "c = Conv<pads=[1,1,1,1]>(x, w) a = Add(t, c) y = Clip(a, low, high)"
    steps = check(driver, body, IMAGE | {"t": normal(*shape)}, FILTER | {"low": -1.0, "high": 2.0})
    assert names(steps) == ["Conv+Add+Clip"]


@pytest.mark.parametrize(
    ("tail", "operation"),
    [
        ("d = Div(a, root) e = Erf(d) f = Add(e, one) p = Mul(a, f) y = Mul(p, half)", "+Gelu"),
        ("d = Div(a, root) e = Erf(d) f = Add(one, e) p = Mul(half, f) y = Mul(a, p)", "+Gelu"),
        ("d = Mul(a, inverse) e = Erf(d) f = Add(e, one) p = Mul(a, half) y = Mul(p, f)", "+Gelu"),
        ("d = Div(a, half) e = Erf(d) f = Add(e, one) p = Mul(a, f) y = Mul(p, half)", None),
        ("s = Sigmoid(a) y = Mul(s, a)", "+Swish"),
        ("s = HardSigmoid<alpha=0.16666667>(a) y = Mul(a, s)", "+HardSwish"),
        ("s = HardSigmoid(a) y = Mul(a, s)", "+HardSigmoid+Mul"),
        ('y = Gelu<approximate="tanh">(a)', "+Gelu"),
        ("y = Add(a, a)", "+Add"),
    ],
)
def test_activations_are_recognised(driver, tail, operation):
    weights = {"w": normal(7, 9), "b": normal(9), "one": 1.0, "half": 0.5}
    weights |= {"root": 2**0.5, "inverse": 0.5**0.5}
    body = f"m = MatMul(x, w) a = Add(b, m) {tail}"
    steps = check(driver, body, {"x": normal(2, 3, 7)}, weights, opset=20)
    assert names(steps) == [f"MatMul+Add{operation or '+Div+Erf+Add+Mul+Mul'}"]


@pytest.mark.parametrize(
    ("axes", "row", "is_one_call"),
    [([-1], (5,), True), ([1, 2], (5, 5), True), ([1], (5,), False), ([-1], (5, 1), False)],
)
def test_layer_norm_written_out(driver, axes, row, is_one_call):
    body = """m = ReduceMean(x, axes) d = Sub(x, m) q = Pow(d, two) v = ReduceMean(q, axes)
              e = Add(v, tiny) r = Sqrt(e) n = Div(d, r) s = Mul(n, g) y = Add(s, b)"""
    weights = {"axes": ints(*axes), "two": 2.0, "tiny": 1e-5, "g": normal(*row), "b": normal(*row)}
    [(operation, launches)] = check(driver, body, {"x": normal(2, 5, 5)}, weights)
    assert operation == "LayerNormalization" and (launches <= 2) == is_one_call


@pytest.mark.parametrize(
    ("tail", "is_fused"),
    [
        ("y = Div(x, r)", True),
        ("i = Div(one, r) y = Mul(x, i)", True),
        ("i = Reciprocal(r) y = Mul(i, x)", True),
        ("y = Div(r, x)", False),
        ("i = Div(r, one) y = Mul(x, i)", False),
    ],
)
def test_rms_norm_written_out(driver, tail, is_fused):
    body = f"q = Pow(x, two) v = ReduceMean(q, axes) e = Add(v, tiny) r = Sqrt(e) {tail}"
    weights = {"axes": ints(-1), "one": 1.0, "two": 2.0, "tiny": 0.01}
    steps = check(driver, body, {"x": normal(2, 5, 5)}, weights)
    assert (names(steps) == ["RMSNormalization"]) == is_fused


HEADS = {"q": normal(2, 3, 5, 8), "k": normal(2, 3, 8, 6), "v": normal(2, 3, 6, 4)}
KEPT = np.tril(np.ones((5, 6), bool))
MASKS = {"scale": 0.4, "low": -1e9, "small": -2.0, "zero": 0.0, "kept": KEPT, "cut": ~KEPT}
MASKS |= {"bias": normal(2, 1, 1, 6), "wide": normal(2, 1, 1, 1, 6)}
MASKS |= {"rows": np.where(np.tril(KEPT, -1), 0, -np.inf).astype(np.float32)}
END = "p = Softmax(t) y = MatMul(p, v)"


@pytest.mark.parametrize(
    ("body", "is_one_kernel"),
    [
        (f"t = MatMul(q, k) {END}", True),
        (f"a = Mul(q, scale) b = Mul(scale, k) s = MatMul(a, b) t = Add(bias, s) {END}", True),
        (f"s = MatMul(q, k) d = Div(s, scale) t = Where(kept, d, low) {END}", True),
        (f"s = MatMul(q, k) a = Add(s, bias) t = Where(cut, low, a) {END}", True),
        (
            "s = MatMul(q, k) t = Add(s, rows) p = Softmax(t) n = IsNaN(p) g = Where(n, zero, p)"
            "c = Cast<to=1>(g) y = MatMul(c, v)",
            True,
        ),
        (f"s = MatMul(q, k) t = Where(kept, s, small) {END}", True),
        (f"s = MatMul(q, k) a = Add(s, bias) t = Mul(a, scale) {END}", False),
        (f"s = MatMul(q, k) t = Add(s, wide) {END}", False),
        (f"s = MatMul(q, k) t = Mul(s, zero) {END}", False),
        (f"b = Mul(k, bias) t = MatMul(q, b) {END}", True),
        ("t = MatMul(q, k) p = Softmax<axis=2>(t) y = MatMul(p, v)", False),
    ],
)
def test_attention(traced, body, is_one_kernel, capfd):
    assert names(check(traced, body, HEADS, MASKS)) == ["Attention"]
    trace = capfd.readouterr().err
    assert ("attention(" in trace, "polyop_matmul(" not in trace) == (is_one_kernel,) * 2


@pytest.mark.parametrize(
    "shapes",
    [
        [(5, 8), (8, 6), (6, 4)],
        [(3, 5, 8), (3, 8, 6), (3, 6, 4)],
        [(2, 3, 5, 8), (2, 1, 8, 6), (2, 1, 6, 4)],
        [(2, 1, 5, 8), (2, 3, 8, 6), (2, 3, 6, 4)],
        [(2, 3, 5, 8), (1, 3, 8, 6), (6, 4)],
    ],
)
def test_attention_broadcasts(driver, shapes):
    inputs = {name: normal(*shape) for name, shape in zip("qkv", shapes, strict=True)}
    check(driver, f"t = MatMul(q, k) {END}", inputs)


def test_a_row_that_is_replaced_whole_is_uniform(driver):
    body = f"s = MatMul(q, k) t = Where(kept, s, low) {END}"
    check(driver, body, HEADS | {"q": 20 * HEADS["q"]}, MASKS | {"kept": np.tril(KEPT, -1)})


def test_shapes_and_transposes_launch_nothing(driver):
    body = """s = Shape<end=2>(x) t = Concat<axis=0>(s, heads) r = Reshape(x, t)
              q = Transpose<perm=[0,2,1,3]>(r) k = Transpose<perm=[0,2,3,1]>(r) a = MatMul(q, k)
              p = Softmax(a) o = MatMul(p, q) b = Transpose<perm=[0,2,1,3]>(o) f = Shape(x)
              y = Reshape(b, f)"""
    assert check(driver, body, {"x": normal(2, 5, 24)}, {"heads": ints(3, 8)}) == [("Attention", 1)]


def test_memory_is_reused(driver):
    body = " ".join(f"v{i + 1} = Tanh(v{i})" for i in range(40))
    x = normal(1 << 16)
    device = polyop.Device(driver.properties.selector)
    model = polyop.Model(build(body, {"v0": x}, outputs="v40").SerializeToString(), device)
    model(x)
    assert device.memory_stats().peak_bytes_in_use <= 4 * x.nbytes


def test_float16_keeps_the_types_and_the_masks(driver):
    body = """f = Cast<to=1>(cut) m = Mul(f, lowest) s = MatMul(q, k) t = Add(s, m) p = Softmax(t)
              o = MatMul(p, v) y = MatMul(o, w)"""
    inputs = HEADS | {"cut": ~KEPT}
    model = build(body, inputs, {"lowest": float(np.finfo(np.float32).min), "w": normal(4, 30)})
    [y] = polyop.Model(model.SerializeToString(), driver, float16=True).run(inputs).values()
    assert_agree([y], reference(model, inputs), 1e-2)
    assert (y == y.astype(np.float16)).all()


def test_a_failed_first_run_leaves_the_weights_sound(driver):
    inputs = {"i": ints(1, 2)}
    model = build(
        "x = Gather(e, i) y = MatMul(x, w)", inputs, {"e": normal(9, 9), "w": normal(9, 9)}
    )
    loaded = polyop.Model(model.SerializeToString(), driver)
    with pytest.raises(polyop.InvalidArgumentError, match="is 9"):
        loaded(ints(1, 9))
    assert_agree(loaded.run(inputs).values(), reference(model, inputs))


@pytest.mark.parametrize("length", [1, 3])
def test_a_chain_on_numbers_that_the_host_knows(driver, length):
    body = """n = Size(x) r = Range(zero, n, one) f = Cast<to=1>(r) a = Add(f, two)
              l = Log(a) t = Tanh(l) y = Mul(t, two)"""
    weights = {"zero": np.int64(0), "one": np.int64(1), "two": 2.0}
    check(driver, body, {"x": normal(length)}, weights)
