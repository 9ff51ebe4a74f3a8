"""Integers stay exact, rare values and old operator versions mean what ONNX says, and memory grows
no faster than the job."""

import numpy as np
import polyop
import pytest

from .build import build, check, ints, normal

f32 = np.float32
BIG = 1700000000123456789


def results(device, body, inputs, **options):
    """From the inputs as they are, and again as constants, which the host works out."""
    given = {name: np.asarray(x) for name, x in inputs.items()}
    for feed, weights in ((given, {}), ({}, given)):
        model = build(body, feed, weights, **options)
        yield list(polyop.Model(model.SerializeToString(), device).run(feed).values())


def expect(device, body, inputs, *expected, tolerance=0, **options):
    for outputs in results(device, body, inputs, **options):
        for got, wanted in zip(outputs, expected, strict=True):
            if tolerance:
                np.testing.assert_allclose(got, wanted, tolerance)
            else:
                assert got.tolist() == np.asarray(wanted).tolist()


@pytest.mark.parametrize(
    ("start", "limit", "delta"),
    [(BIG, BIG + 10, 1), (BIG, BIG - 7, -3), (-(2**63), 2**63 - 1, 2**62), (5, 5, 1)],
)
def test_range(driver, start, limit, delta):
    inputs = {"a": start, "b": limit, "c": delta}
    expect(driver, "y = Range(a, b, c)", inputs, list(range(start, limit, delta)))


def test_float16_range(driver):
    step = np.float16(0.01)
    inputs = {"a": np.float16(0), "b": np.float16(1000), "c": step}
    wanted = (np.arange(np.ceil(1000 / float(step)), dtype=f32) * f32(step)).astype(np.float16)
    expect(driver, "y = Range(a, b, c)", inputs, wanted, opset=27)


@pytest.mark.parametrize("fill", [np.int64(2**53 + 1), np.int64(-BIG), np.uint64(2**64 - 3)])
def test_pad(driver, fill):
    inputs = {"x": np.ones(1, fill.dtype), "p": ints(1, 0), "v": fill}
    expect(driver, "y = Pad(x, p, v)", inputs, np.array([fill, 1], fill.dtype))


@pytest.mark.parametrize(
    "x",
    [
        np.full(1000, 3000000, np.int32),
        np.int32([-7, 0]),
        ints(2**63 - 1, 2**63 - 2, 2**63 - 6),
        ints(6, -1, -1),
        ints(-6, 1, 1),
        np.full(3, 2**64 - 1, np.uint64),
    ],
)
def test_mean_of_integers(driver, x):
    total = sum(x.tolist())
    mean = abs(total) // x.size * (1 if total > 0 else -1)
    expect(driver, "y = ReduceMean(x)", {"x": x}, np.array([mean], x.dtype))


@pytest.mark.parametrize(
    ("base", "exponent", "power"),
    [
        (np.float16([-1, -1]), np.int32([2049, 2050]), [-1, 1]),
        (f32([-1]), ints(2**24 + 1), [-1]),
        (f32([-1, 2]), ints(2**53 + 1, -1), [-1, 0.5]),
        (np.float16([-1, -1]), f32([2049, 2050]), [-1, 1]),
        (ints(3, -3), np.int32([39, 39]), [3**39, -(3**39)]),
        (ints(3), f32([39]), [3**39]),
        (np.int32([0, 1]), ints(2**32, 2**32), [0, 1]),
    ],
)
def test_power(driver, base, exponent, power):
    expect(driver, "y = Pow(x, e)", {"x": base, "e": exponent}, power)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(
    "x",
    [
        f32([np.finfo(f32).max, np.inf, -np.inf, np.finfo(f32).min, 1, 1]),
        ints(BIG, BIG + 1, -BIG, BIG),
        np.random.default_rng(1).integers(0, 900, 6000).astype(f32),
    ],
)
def test_top_k(driver, x, largest):
    order = np.argsort(-x if largest else x, kind="stable")[:-1]
    body, inputs = f"y, i = TopK<largest={largest}>(x, k)", {"x": x, "k": ints(x.size - 1)}
    expect(driver, body, inputs, x[order], order, outputs="y, i")


def test_max_pool_points_at_the_first_nan(driver):
    body = "y, i = MaxPool<kernel_shape=[2], pads=[1, 1]>(x)"
    expect(driver, body, {"x": f32([[[1, np.nan, np.nan, 3]]])}, [[[0, 1, 1, 2, 3]]], outputs="i")


@pytest.mark.parametrize("dtype", [np.float16, f32, np.float64])
def test_small_logarithms(driver, dtype):
    gap = {np.float16: 9, f32: 18, np.float64: 40}[dtype]
    x, small = {"x": np.array([0, -gap, -gap], dtype)}, np.log1p(2 * np.exp(-gap))
    expect(driver, "y = LogSoftmax(x)", x, [-small, -gap, -gap], tolerance=1e-3)
    expect(driver, "y = ReduceLogSumExp(x)", x, [small], tolerance=1e-3)


@pytest.mark.parametrize(("fmod", "function"), [(1, np.fmod), (0, np.mod)])
def test_the_sign_of_a_zero_remainder(driver, fmod, function):
    a, b = f32([-4, 4, -0.0, 0, -4, 4]), f32([2, -2, 3, -3, -2, 2])
    for [y] in results(driver, f"y = Mod<fmod={fmod}>(a, b)", {"a": a, "b": b}):
        assert y.tobytes() == function(a, b).tobytes()


def test_a_whole_quotient_is_exact(driver):
    divisor = np.arange(1, 2001, dtype=f32)
    inputs = {"a": divisor * np.arange(1, 40, dtype=f32)[:, None], "b": divisor}
    check(driver, "d = Div(a, b) y = Floor(d)", inputs)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("scales", [(2, 0.6), (0.7, 1.5), (0.6, 0.6), (1.7, 2.5)])
def test_resize_10(driver, mode, scales):
    weights = {"s": f32([1, 1, *scales])}
    check(driver, f'y = Resize<mode="{mode}">(x, s)', {"x": normal(1, 2, 7, 9)}, weights, opset=10)


def test_batch_norm_trains_if_it_names_its_statistics(driver):
    inputs = {"x": f32([[[3]], [[5]]]), "one": f32([1]), "zero": f32([0])}
    node = "BatchNormalization<epsilon=0.0, momentum=0.5{}>(x, one, zero, zero, one)"
    trained, body = [[[-1]], [[1]]], "y, m, v, a, b = " + node.format("")
    expect(driver, body, inputs, trained, [2], [1], outputs="y, m, v", opset=9, tolerance=1e-6)
    expect(driver, "y = " + node.format(", is_test=0"), inputs, trained, opset=6, tolerance=1e-6)
    expect(driver, "y = " + node.format(""), inputs, inputs["x"], opset=9, tolerance=1e-6)
    with pytest.raises(polyop.NotSupportedError, match="output 4"):
        next(results(driver, body, inputs, outputs="b", opset=9))


@pytest.mark.parametrize("opset", [6, 13])
def test_clip_defaults_to_the_finite_range(driver, opset):
    limits, x = np.finfo(f32), f32([-np.inf, np.inf, 2])
    expect(driver, "y = Clip(x)", {"x": x}, [limits.min, limits.max, 2], opset=opset)


@pytest.mark.parametrize(
    ("side", "stride", "wanted"),
    [
        ("UPPER", 3, [0, 1, 0, 0, 2, 0]),
        ("UPPER", 2, [0, 1, 0, 2]),
        ("LOWER", 2, [1, 0, 2, 0]),
    ],
)
def test_transposed_same_padding_below_zero(driver, side, stride, wanted):
    body = f'c = ConvTranspose<auto_pad="SAME_{side}", strides=[{stride}]>(x, w, b) y = Relu(c)'
    inputs = {"x": f32([[[1, 2]]]), "w": f32([[[1]]]), "b": f32([10])}
    expect(driver, body, inputs, [[np.add(wanted, 10)]])


@pytest.mark.parametrize(("opset", "row"), [(9, [0, 0]), (11, [0, 1])])
def test_one_hot_of_a_negative_index(driver, opset, row):
    inputs = {"i": ints(-1), "d": np.int64(2), "v": f32([0, 1])}
    expect(driver, "y = OneHot(i, d, v)", inputs, [row], opset=opset)


@pytest.mark.parametrize("settings", ["", ", clip=2.0", ', direction="reverse"'])
@pytest.mark.parametrize(("kind", "gates"), [("LSTM", 4), ("GRU", 3), ("RNN", 1)])
def test_a_sample_of_no_steps(driver, kind, gates, settings):
    inputs = {"x": normal(4, 3, 2), "n": np.int32([4, 0, 2]), "h": normal(1, 3, 5)}
    weights = {"w": normal(1, 5 * gates, 2), "r": normal(1, 5 * gates, 5)}
    outputs, states = ("y, l, c", "h, h") if kind == "LSTM" else ("y, l", "h")
    body = f'{outputs} = {kind}<hidden_size=5{settings}>(x, w, r, "", n, {states})'
    check(driver, body, inputs, weights, outputs=outputs)


@pytest.mark.parametrize(
    ("body", "most"),
    [
        ("y = CumSum<reverse=1, exclusive=1>(x, last)", 3.1),
        (f"y = Sum({', '.join(['x'] * 50)})", 3.1),
        ("y = LRN<size=40>(x)", 9),
        ("m, y = MaxPool<kernel_shape=[40]>(x)", 17),
    ],
)
def test_memory_does_not_grow_with_the_rounds(driver, body, most):
    x, device = normal(1, 64, 4000), polyop.Device(driver.properties.selector)
    polyop.Model(build(body, {"x": x}, {"last": np.int64(2)}).SerializeToString(), device)(x)
    assert device.memory_stats().peak_bytes_in_use <= most * x.nbytes
