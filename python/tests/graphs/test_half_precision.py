"""float16=True gives float32's answers but for rounding, in about half the memory."""

import numpy as np
import polyop
import pytest

from .build import assert_agree, build, ints, normal, reference

f32 = np.float32
WIDE = normal(300, 300) / 17  # enough weights to be worth halving


def load(device, body, inputs, weights, **options):
    model = build(body, inputs, weights, **options)
    return model, polyop.Model(model.SerializeToString(), device, float16=True)


def check_half(device, body, inputs, weights=None, tolerance=4e-3, **options):
    """Gives the first output, and how much more work the first run did than the later ones."""
    model, loaded = load(device, body, inputs, weights, **options)
    expected, work = reference(model, inputs), []
    for _ in range(3):
        before = device.kernel_stats().multiply_adds
        outputs = list(loaded.run(inputs).values())
        work.append(device.kernel_stats().multiply_adds - before)
        assert_agree(outputs, expected, tolerance)
    assert work[1] == work[2]
    return outputs[0], work[0] / max(work[1], 1)


def is_rounded(y):
    return bool((y == y.astype(np.float16)).all())


@pytest.mark.parametrize(
    "body",
    [
        "p = Cast<to=1>(i) a = Mul(p, rates) y = Cos(a)",
        "p = Cast<to=1>(i) r = Reshape(rates, row) a = MatMul(p, r) y = Sin(a)",
        "e = Gather(times, i) a = Mul(e, rates) y = Sin(a)",
        "p = Cast<to=1>(i) d = Div(p, eighty) f = Floor(d) y = Cast<to=7>(f)",
        "e = Gather(times, i) y = Cast<to=7>(e)",
        "e = Gather(times, i) y = Greater(e, edge)",
        "p = Cast<to=1>(i) y = Mod<fmod=1>(p, eighty)",
    ],
)
def test_phases_and_indices_are_exact(driver, body):
    weights = {"rates": f32(1e4 ** -(np.arange(80) / 80)), "times": np.arange(8200, dtype=f32)}
    weights |= {"row": ints(1, -1), "eighty": 80.0, "edge": 8158.5}
    check_half(driver, body, {"i": ints(79, 4079, 7001, 8159)[:, None]}, weights, 1e-3)


@pytest.mark.parametrize(
    "tail",
    [
        "q = Mul(h, h) m = ReduceMean(q, last) s = Sqrt(m) y = Div(h, s)",
        "q = Pow(h, two) t = ReduceSum(q) n = Sqrt(t) y = Div(h, n)",
        "q = Pow(h, two) v = ReduceMean(q, last) e = Add(v, tiny) r = Sqrt(e) y = Div(h, r)",
        "y = Mul(h, million)",
        "y = Mul(h, tiny)",
        "y = Div(h, million)",
        "a = Mul(h, uneven) y = Div(a, uneven)",
        "y = Add(h, lowest)",
        "y = Gemm<alpha=1e-9>(h, w)",
        "y = MatMul(h, faint)",
    ],
)
def test_squares_and_constants_that_do_not_fit_are_foreseen(driver, tail):
    weights = {"w": WIDE, "last": ints(-1), "two": 2.0, "tiny": 1e-12, "million": 1e6}
    weights |= {"uneven": f32([1e-9, 1] * 150), "lowest": np.full(300, np.finfo(f32).min)}
    weights["faint"] = WIDE * f32(1e-8)
    inputs = {"x": 300 * normal(4, 300)}
    assert check_half(driver, f"h = MatMul(x, w) {tail}", inputs, weights)[1] == 1


@pytest.mark.parametrize(
    ("size", "body"),
    [
        (90, "h = MatMul(x, large) y = MatMul(h, small)"),
        (90, "h = MatMul(x, large) m = MatMul(h, small) t = Mul(m, milli) y = Tanh(t)"),
        (90, "h = MatMul(x, large) r = Relu(h) a = Add(r, r) y = MatMul(a, small)"),
        (20, "h = MatMul(x, large) a = Add(h, h) y = MatMul(a, small)"),
        (1e6, "y = MatMul(x, small)"),
        (1e-7, "y = MatMul(x, large)"),
        (1e-4, "h = MatMul(x, small) m = MatMul(h, small) y = MatMul(m, large)"),
        (90, "h = MatMul(x, large) m = MatMul(h, small) y = Gather(m, first)"),
    ],
)
def test_what_does_not_fit_runs_again_and_is_remembered(driver, size, body):
    weights = {"large": np.full((64, 64), 40, f32), "small": np.full((64, 64), 1e-4, f32)}
    weights |= {"milli": 5e-4, "first": ints(0)}
    assert check_half(driver, body, {"x": np.full((4, 64), size, f32)}, weights)[1] == 2


@pytest.mark.parametrize(
    "product",
    [
        "p = MatMul(x, vector)",
        "m = MatMul(x, column) p = Add(m, row)",
        "m = Gemm(x, column, small) p = Add(m, row)",
        "m = MatMul(x, column) r = Relu(m) p = Add(r, row)",
        "m = MatMul(x, square) t = Transpose(m) p = Add(t, m)",
        "m = MatMul(x, square) a = Add(m, x) b = Max(a, row) d = Sub(b, column) p = Max(d, square)",
        "i = Reshape(x, image) p = Conv<pads=[1, 1, 1, 1]>(i, filter)",
        "i = Reshape(x, image) p = Conv<group=64>(i, depthwise)",
    ],
)
def test_a_later_node_of_the_step_hides_no_overflow(driver, product):
    shapes = {"vector": 64, "column": (64, 1), "row": 64, "square": (64, 64)}
    weights = {name: np.ones(shape, f32) for name, shape in shapes.items()}
    weights |= {"filter": np.ones((64, 64, 3, 3), f32), "depthwise": np.ones((64, 1, 7, 7), f32)}
    weights |= {"small": f32([1e-3]), "high": 30000.0, "image": ints(1, 64, 8, 8)}
    body = f"{product} s = Mul(p, small) y = Min(s, high)"
    check_half(driver, body, {"x": np.full((64, 64), 2000, f32)}, weights)


def test_an_input_that_is_only_added_stays_wide(driver):
    body = "p = MatMul(x, w) a = Add(p, far) y = LayerNormalization(a, g)"
    inputs = {"x": normal(4, 300), "far": 2000 + normal(4, 300)}
    check_half(driver, body, inputs, {"w": WIDE, "g": np.ones(300, f32)})


def test_only_the_part_that_overflowed_stays_wide(driver):
    weights = {
        "large": np.full((64, 64), 40, f32),
        "small": normal(64, 64) / 1e3,
        "w": normal(64, 9) / 8,
    }
    inputs = {"x": np.full((4, 64), 90, f32)}
    body = "h = MatMul(x, large) m = MatMul(h, small) y = MatMul(m, w)"
    assert is_rounded(check_half(driver, body, inputs, weights)[0])


def test_nan_and_zeros_pass_and_change_nothing(driver):
    inputs = {"x": normal(4, 300)}
    model, loaded = load(driver, "y = MatMul(x, w)", inputs, {"w": WIDE})
    for junk in (np.nan, np.inf):
        spoiled = inputs["x"].copy()
        spoiled[1, 5] = junk
        assert_agree([loaded(spoiled)], reference(model, {"x": spoiled}), 4e-3)
    assert not loaded(0 * inputs["x"]).any()
    assert is_rounded(loaded(inputs))


def test_a_run_on_zeros_hides_no_later_underflow(driver):
    weights = {"w": np.eye(64, dtype=f32) * f32(1.5e-4), "v": np.eye(64, dtype=f32) * f32(3e4)}
    inputs = {"x": np.full((2, 64), 1.5e-4, f32)}
    model, loaded = load(driver, "h = MatMul(x, w) y = MatMul(h, v)", inputs, weights)
    assert not loaded(0 * inputs["x"]).any()
    assert_agree([loaded(inputs)], reference(model, inputs), 4e-3)


@pytest.mark.parametrize("body", ["y = Equal(g, x)", "y = ArgMax(g)", "d = Sub(g, x) y = Exp(d)"])
def test_a_large_table_that_is_compared_stays_exact(driver, body):
    inputs = {"i": ints(4096, 4097), "x": f32([4096, 4097])}
    table = {"table": np.arange(100000, dtype=f32) % 50000}
    check_half(driver, f"g = Gather(table, i) {body}", inputs, table)


def test_tiny_weights_that_meet_huge_factors(driver):
    scales = f32([1e8] * 8 + [1] * 56)
    weights = {"rows": normal(64, 64) / scales[:, None], "columns": normal(64, 64) / scales}
    check_half(driver, "y = MatMul(x, rows)", {"x": normal(4, 64) * scales}, weights)
    body = "h = MatMul(x, columns) y = Mul(h, s)"
    check_half(driver, body, {"x": normal(4, 64)}, weights | {"s": scales})


def test_settings_and_branches(driver):
    body = """h = MatMul(x, w) r = Resize(h, "", scales)
              y = If(flag) <then_branch = a () => (p) { p = MatMul(r, w) },
                            else_branch = b () => (q) { q = Exp(r) }>"""
    for flag in (True, False):
        inputs = {"x": normal(1000, 300), "scales": f32([0.6001, 1]), "flag": np.array(flag)}
        assert is_rounded(check_half(driver, body, inputs, {"w": WIDE})[0]) == flag


def test_weights_round_as_numpy_does(driver):
    bits = np.arange(0x7BFF, dtype=np.uint16)
    low, high = bits.view(np.float16).astype(f32), (bits + 1).view(np.float16).astype(f32)
    ties = (low + high) / 2
    table = np.concatenate([low, ties, -np.nextafter(ties, low), np.nextafter(ties, high)])
    inputs = {"i": np.arange(table.size)}
    _, loaded = load(driver, "y = Gather(table, i)", inputs, {"table": table})
    assert loaded(inputs).tobytes() == table.astype(np.float16).astype(f32).tobytes()


def layers(pattern, count):
    return " ".join(pattern.format(i=i, next=i + 1) for i in range(count))


@pytest.mark.parametrize(
    ("body", "shape", "weights"),
    [
        (
            layers("m{i} = MatMul(x{i}, w{i}) x{next} = Relu(m{i})", 8) + " y = Softmax(x8)",
            (2, 512),
            {f"w{i}": normal(512, 512) / 16 for i in range(8)},
        ),
        (
            layers("c{i} = Conv(x{i}, w{i}) x{next} = BatchNormalization(c{i}, g, g, g, g)", 12)
            + " y = GlobalAveragePool(x12)",
            (1, 256, 4, 4),
            {f"w{i}": normal(256, 256, 1, 1) / 16 for i in range(12)} | {"g": np.ones(256, f32)},
        ),
        (
            "i = ArgMax<axis=1>(x0) e = Gather(w, i) t = Transpose(w) y = MatMul(e, t)",
            (2, 50),
            {"w": normal(4000, 256)},
        ),
    ],
    ids=["products", "folded norms", "a tied table"],
)
def test_peak_memory_halves(driver, body, shape, weights):
    inputs, peaks, outputs = {"x0": normal(*shape)}, [], []
    for float16 in (False, True):
        device = polyop.Device(driver.properties.selector, kernels="gpu")
        model = polyop.Model(
            build(body, inputs, weights).SerializeToString(), device, float16=float16
        )
        outputs.append(model(inputs))
        peaks.append(device.memory_stats().peak_bytes_in_use)
    assert_agree(outputs[1:], outputs[:1], 1e-2)
    assert peaks[1] <= 0.6 * peaks[0]


@pytest.mark.parametrize("float16", [False, True])
def test_an_input_may_replace_an_initializer(driver, float16):
    inputs = {"x": normal(2, 300), "w": normal(300, 300) * 1e5}
    model = build("y = MatMul(x, w)", inputs, {"w": WIDE})
    loaded = polyop.Model(model.SerializeToString(), driver, float16=float16)
    assert [[port.name for port in ports] for ports in (loaded.inputs, loaded.optional_inputs)] == [
        ["x"],
        ["w"],
    ]
    for feed in ({"x": inputs["x"]}, inputs, {"x": inputs["x"]}):
        assert_agree([loaded(feed)], reference(model, feed), 4e-3)
