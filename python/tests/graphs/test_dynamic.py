"""Shapes that depend on data, loops, spectra and high ranks, past the sizes of ONNX's own tests."""

import numpy as np
import polyop
import pytest

from .build import assert_agree, build, check, ints, normal, reference, rng


def run(driver, body, inputs, weights=None, **options):
    return polyop.Model(build(body, inputs, weights, **options).SerializeToString(), driver).run(
        None, inputs
    )


def test_shapes_follow_the_data_from_run_to_run(driver):
    body = """p = Greater(x, limit) y = NonZero(p) f = Reshape(p, flat) c = Compress(x, f)
    r = Round(x) u, i, v, n = Unique<sorted=0>(r)"""
    example = {"x": normal(30, 70, 5), "limit": np.float32([0])}
    model = build(body, example, {"flat": ints(-1)}, "y, c, u, i, v, n")
    loaded = polyop.Model(model.SerializeToString(), driver)
    for limit in (1, 99, -99, 2):
        inputs = {"x": normal(30, 70, 5) + 9, "limit": np.float32([limit + 9])}
        assert_agree(loaded.run(None, inputs), reference(model, inputs))


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize("axis", [None, 1])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64, np.float16, np.float32])
def test_unique_rows(driver, dtype, axis, is_sorted):
    x = rng.integers(-128, 128, (2, 3000)).astype(dtype)
    x[0] //= 64
    y, firsts, numbers, counts = np.unique(x, True, True, True, axis)
    order = np.arange(len(firsts)) if is_sorted else np.argsort(firsts)
    wanted = y.take(order, axis), firsts[order], np.argsort(order)[numbers.ravel()], counts[order]
    body = f"y, i, v, n = Unique<sorted={is_sorted}{'' if axis is None else ', axis=1'}>(x)"
    assert_agree(run(driver, body, {"x": x}, outputs="y, i, v, n"), wanted, 0)


def test_unique_joins_the_nans_and_the_zeros(driver):
    x = np.float32([np.nan, 0, np.inf, -0.0, -np.nan, -np.inf, -1e-30, 0])
    _, firsts, _, counts = run(driver, "y, i, v, n = Unique(x)", {"x": x}, outputs="y, i, v, n")
    assert (firsts.tolist(), counts.tolist()) == ([5, 6, 1, 2, 0], [1, 1, 3, 1, 2])


def test_unique_of_empty_rows(driver):
    body, x = "y, i, v, n = Unique<axis=0>(x)", np.zeros((5000, 0), np.float32)
    wanted = x[:1], ints(0), np.zeros(5000, np.int64), ints(5000)
    assert_agree(run(driver, body, {"x": x}, outputs="y, i, v, n"), wanted)


def test_too_much_work_for_the_host_is_refused(driver):
    inputs = {"x": np.int32([7]), "size": ints(160_000_000)}
    with pytest.raises(polyop.Error, match=r"Unique .* more than 4096 MiB on the host"):
        run(driver, "all = Expand(x, size) y, i, v = Unique(all)", inputs, outputs="y, v")


def test_a_loop_does_not_keep_what_its_rounds_read(driver):
    """Together they read more than the host's limit."""
    body = """y = Loop(rounds, , start) <body = round (int64 i, bool go, int64 sum) => (go, more) {
        kept = NonMaxSuppression(boxes, scores) none = Size(kept) both = Add(none, i)
        more = Add(sum, both) }>"""
    inputs = {"boxes": np.zeros((1, 2**20, 4), np.float32), "scores": normal(1, 1, 2**20)}
    assert run(driver, body, inputs, {"rounds": np.int64(210), "start": np.int64(0)}) == [21945]


@pytest.mark.parametrize("centred", [0, 1])
def test_suppression_of_many_boxes(driver, centred):
    inputs = {"boxes": np.abs(normal(2, 900, 4)), "scores": normal(2, 3, 900)}
    settings = {"most": ints(2**62), "overlap": np.float32([0.3]), "least": np.float32([-1])}
    check(
        driver,
        f"y = NonMaxSuppression<center_point_box={centred}>(boxes, scores, most, overlap, least)",
        inputs,
        settings,
    )


@pytest.mark.parametrize(("length", "k"), [(50000, 10), (9000, 9000)])
@pytest.mark.parametrize("largest", [0, 1])
def test_sorting(driver, length, k, largest):
    x = np.round(normal(2, length), 2)
    check(driver, f"y, i = TopK<largest={largest}>(x, k)", {"x": x}, {"k": ints(k)}, outputs="y, i")


@pytest.mark.parametrize("reduction", ["add", "mul", "max", "min"])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_scatters_combine_repeats_alike_on_every_run(driver, reduction, dtype):
    inputs = {
        "x": normal(40, 3).astype(dtype),
        "i": rng.integers(-9, 9, (300, 3)),
        "u": (1 + normal(300, 3) / 3).astype(dtype),
    }
    body = f"""y = ScatterElements<reduction="{reduction}">(x, i, u) r = Slice(i, zero, one, one)
    z = ScatterND<reduction="{reduction}">(x, r, u)"""
    given = inputs, {"zero": ints(0), "one": ints(1)}
    check(driver, body, *given, outputs="y, z")
    assert_agree(
        run(driver, body, *given, outputs="y, z"), run(driver, body, *given, outputs="y, z"), 0
    )


@pytest.mark.parametrize("length", [1, 64, 400, 67, 2 * 509, 8192])
def test_spectra_of_any_length(driver, length):
    x = normal(3, length, 2)
    wanted = np.fft.fft(x[..., 0].astype(np.float64) + 1j * x[..., 1])
    y, back = run(
        driver, "y = DFT(x) back = DFT<inverse=1>(y)", {"x": x}, outputs="y, back", opset=20
    )
    assert_agree([y, back], [np.stack([wanted.real, wanted.imag], -1).astype(np.float32), x], 2e-6)


@pytest.mark.parametrize("name", ["Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh"])
def test_inverse_functions_keep_their_digits(driver, name):
    sizes = np.concatenate(
        [
            10.0 ** np.arange(-30, 38, 0.25),
            1 + 2.0 ** -np.arange(24),
            1 - 2.0 ** -np.arange(24),
            [0, np.inf, np.nan],
        ]
    )
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    with np.errstate(all="ignore"):
        wanted = getattr(np, "arc" + name[1:])(x.astype(np.float64))
    np.testing.assert_allclose(run(driver, f"y = {name}(x)", {"x": x})[0], wanted, rtol=1e-6)


DOUBLING = """y, all = Loop(most, go, x) <body = body (int64 i, bool c, float[3] v)
    => (bool on, float[3] w, float[3] seen) {
    w = Add(v, v) seen = Identity(v) top = ReduceMax<keepdims=0>(w) on = Less(top, limit) }>"""


@pytest.mark.parametrize(("most", "go"), [(99, True), (3, True), (0, True), (5, False)])
def test_a_loop_ends_by_its_count_or_its_condition(driver, most, go):
    inputs = {"most": np.array(most), "go": np.array(go), "x": np.float32([1, 2, 3])}
    check(driver, DOUBLING, inputs, {"limit": 1000.0}, outputs="y, all")


def test_a_long_loop_builds_a_sequence(driver):
    body = """e = SequenceEmpty() s = Loop(most, , e)
    <body = body (int64 i, bool c, seq(float[n]) before) => (bool on, seq(float[n]) after) {
        on = Identity(c) f = Cast<to=1>(i) v = Mul(x, f) after = SequenceInsert(before, v) }>
    t = SequenceErase(s, first) y = ConcatFromSequence<axis=0, new_axis=1>(t)"""
    x = normal(70)
    (y,) = run(driver, body, {"x": x}, {"most": np.array(1100), "first": np.array(0)})
    assert_agree([y], [np.arange(1, 1100, dtype=np.float32)[:, None] * x])


def test_a_scan_along_other_axes_and_backwards(driver):
    body = """y, all = Scan(start, x) <num_scan_inputs=1, scan_input_axes=[1],
    scan_input_directions=[1], scan_output_axes=[-1],
    scan_output_directions=[1], body = body (float[70] s, float[70] v)
    => (float[70] t, float[70] u) { t = Add(s, v) u = Neg(t) }>"""
    check(driver, body, {"start": normal(70), "x": normal(70, 6)}, outputs="y, all")


@pytest.mark.parametrize("condition", ["Identity(c)", "Or(c, c)"])
def test_an_endless_loop_is_refused(driver, condition):
    body = f"""y = Loop(, go, x) <body = body (int64 i, bool c, float[1] v)
    => (bool on, float[1] w) {{ on = {condition} w = Identity(v) }}>"""
    with pytest.raises(polyop.NotSupportedError, match=r'Loop "y".*the limit is 100000'):
        run(driver, body, {"x": normal(1)}, {"go": np.array(True)})


def test_ranks_above_eight(driver):
    body = """a = Reshape(x, shape) b = Transpose<perm=[0,3,6,4,7,2,1,5,8,9]>(a)
    c = Unsqueeze(b, axes) d = Expand(c, wide)
    e = Mul(d, row) f = Softmax<axis=3>(e) g = Concat<axis=-2>(f, e) h = ReduceSum(g, axes)
    i = Gather<axis=2>(h, axes)
    s = Shape(i) j = Squeeze(i) y = Flatten<axis=4>(j)"""
    weights = {
        "shape": ints(2, 3, 2, 2, 2, 3, 2, 2, 2, -1),
        "axes": ints(0, 1),
        "wide": ints(2, *[1] * 11),
        "row": normal(2, 5),
    }
    check(driver, body, {"x": normal(2, 3, 960)}, weights, outputs="y, s")
    with pytest.raises(polyop.NotSupportedError, match="more than 32 dimensions"):
        run(
            driver,
            "a = Reshape(x, shape) y = Flatten(a)",
            {"x": normal(1)},
            {"shape": ints(*[1] * 33)},
        )


def test_a_high_rank_leaves_a_loop_in_half_precision(driver):
    body = """m = MatMul(x, w) t = Reshape(m, shape)
    l = Loop(one, , x) <body = body (int64 i, bool c, a) => (bool on, o) {
        on = Identity(c) o = Transpose(t) }>
    b = Transpose(l) y = Flatten<axis=0>(b)"""
    weights = {"w": normal(64, 64), "shape": ints(2, 1, 2, 2, 2, 2, 2, 2, -1), "one": np.array(1)}
    inputs = {"x": normal(64, 64)}
    model = polyop.Model(build(body, inputs, weights).SerializeToString(), driver, float16=True)
    assert_agree(model.run(None, inputs), [(inputs["x"] @ weights["w"]).reshape(1, -1)], 2e-3)


def test_updates_of_another_shape_are_refused(driver):
    with pytest.raises(polyop.DimensionsMismatchError, match=r"they must be \[2,3\]"):
        run(
            driver,
            "y = ScatterND(x, i, u)",
            {"x": normal(5, 3), "i": ints([0], [1]), "u": normal(3, 2)},
        )
