"""Forms that the backend tests of Debian's ONNX 1.12 leave out, and values that lie transposed."""

import itertools

import numpy as np
import polyop
import pytest

from .build import assert_agree, build, check, ints, normal, reference, rng

WEIGHTS = {
    "one": ints(1),
    "two": np.int64(2),
    "pair": ints(1, 3),
    "pads": ints(0, 1, -1, 2, 0, 0, 2, 1),
    "wraps": ints(0, 0, 7, 1, 0, 0, 2, 3),
    "back": ints(-1, -2),
    "ends": ints(-9, 0),
    "merged": ints(2, 4, 36),
    "regrouped": ints(4, 2, 3, 12),
    "repeats": ints(1, 2, 1, 2),
    "channels": normal(4),
    "slopes": normal(4, 1, 1),
    "row": normal(6),
    "scales": np.float32([1, 1, 1.5, 2]),
    "uneven": np.float32([1, 1, 0.6, 1.4]),
    "three": ints(3),
    "sizes": ints(9, 4),
    "grid": 1.3 * normal(2, 3, 5, 2),
    "filter": normal(4, 2, 3, 2),
    "tuples": ints(1, -1, 0, 2).reshape(2, 2),
    "planes": normal(2, 6, 6),
    "theta": normal(2, 2, 3),
}
SAMPLING = itertools.product(["linear", "nearest"], ["zeros", "border", "reflection"], [0, 1])
OPERATORS = [
    "y = Reshape(x, merged)",
    "y = Reshape(x, regrouped)",
    "y = Tile(x, repeats)",
    "y = Slice(x, back, ends, pair, back)",
    "y = Pad(x, pads)",
    'y = Pad<mode="wrap">(x, wraps)',
    "a, b, y = Split<axis=3, num_outputs=3>(x)",
    "s = SplitToSequence<axis=1, keepdims=0>(x) y = SequenceAt(s, two)",
    "s = SplitToSequence<axis=2>(x, two) y = ConcatFromSequence<axis=1, new_axis=1>(s)",
    "y = Concat<axis=1>(x, given)",
    "y = Gather<axis=1>(x, two)",
    "y = GatherND(x, tuples)",
    "y = ScatterND(x, tuples, planes)",
    "y = Add(x, given)",
    "c = Less(x, row) y = Where(c, slopes, given)",
    "y = PRelu(x, slopes)",
    "y = PRelu(x, row)",
    "y = Mish(x)",
    "y = Softmax<axis=1>(x)",
    "y = ReduceMin<keepdims=0>(x, pair)",
    "y = ReduceProd(x, pair)",
    "i = Cast<to=7>(x) y = ReduceSum<keepdims=0>(i, pair)",
    "i = Cast<to=6>(x) y = ArgMin<axis=2, select_last_index=1>(i)",
    "i = Cast<to=6>(x) n = BitwiseNot(i) y = BitwiseAnd(n, i)",
    "y = CumSum<reverse=1, exclusive=1>(x, two)",
    "y = LayerNormalization(x, row, row)",
    "y = LayerNormalization<axis=2>(x, row)",
    "y = RMSNormalization(x, row)",
    "y = GroupNormalization<num_groups=2>(x, channels, channels)",
    "y = InstanceNormalization(x, channels, channels)",
    "y = LpNormalization<axis=1>(x)",
    "y = MatMul(x, given)",
    "y = MatMul(x, row)",
    'y = Einsum<equation="bchw,bdhw,w->dbc">(x, given, row)',
    'y = Einsum<equation="...ij,...kj">(x, planes_by_sample)',
    'y = Conv<group=2, auto_pad="SAME_LOWER", strides=[2,3]>(x, filter)',
    "y = ConvTranspose<group=2, strides=[2,3], output_shape=[12,16]>(x, filter)",
    "y = AveragePool<kernel_shape=[3,2], strides=[2,3], pads=[2,1,2,1], ceil_mode=1>(x)",
    "y = AveragePool<kernel_shape=[2,2], dilations=[2,1], pads=[1,1,1,0], count_include_pad=1>(x)",
    "y = LpPool<kernel_shape=[3,3], strides=[2,2], p=3, ceil_mode=1>(x)",
    "m, y = MaxPool<kernel_shape=[3,2], strides=[2,2], pads=[1,0,1,1], ceil_mode=1>(x)",
    'y = Resize<mode="linear">(x, , scales)',
    'y = Resize<axes=[2,3], keep_aspect_ratio_policy="not_larger">(x, , , sizes)',
    'y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, , uneven)',
    "p, i = MaxPool<kernel_shape=[4,4], strides=[4,4]>(x) s = Shape(x)"
    "y = MaxUnpool<kernel_shape=[4,4], strides=[4,4]>(p, i, s)",
    "r = Round(x) v, y = TopK<axis=1, largest=0>(r, three)",
    "y, i = TopK(x, three)",
    'y = DepthToSpace<blocksize=2, mode="CRD">(x)',
    "s = Shape(x) y = AffineGrid(theta, s)",
    *(
        f'y = GridSample<mode="{mode}", padding_mode="{padding}", align_corners={aligned}>(x, grid)'
        for mode, padding, aligned in SAMPLING
    ),
    "y = Attention<is_causal=1>(x, given, given)",
]


@pytest.mark.parametrize("body", OPERATORS)
def test_operator(driver, body):
    given = normal(2, 4, 6, 6)
    weights = WEIGHTS | {"planes_by_sample": normal(2, 1, 3, 6)}
    for order in [(0, 2, 3, 1), (3, 1, 0, 2)]:
        inverse = np.argsort(order).tolist()
        inputs = {"stored": 3 * normal(2, 4, 6, 6).transpose(order).copy(), "given": given}
        check(driver, f"x = Transpose<perm={inverse}>(stored) {body}", inputs, weights, opset=23)


def test_reshapes_of_transposes(driver):
    x = normal(2, 3, 1, 4, 6)
    for _ in range(60):
        factors = rng.permutation([2, 3, 1, 2, 2, 2, 3])
        shape = [int(part.prod()) for part in np.split(factors, np.sort(rng.integers(0, 8, 3)))]
        body = f"t = Transpose<perm={rng.permutation(5).tolist()}>(x) y = Reshape(t, shape)"
        check(driver, body, {"x": x}, {"shape": ints(*shape)})


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("operator", "settings", "more"),
    [
        ("RNN", "", ""),
        ("RNN", ", clip=0.7", ""),
        ("GRU", ", linear_before_reset=1", ""),
        ("GRU", ", linear_before_reset=1, clip=0.7", ""),
        ("GRU", "", ""),
        ("LSTM", "", ", c"),
        ("LSTM", "", ", c, p"),
        ("LSTM", ", input_forget=1", ""),
    ],
)
def test_recurrent_layer(driver, operator, settings, more, direction):
    gates, count = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator], 1 + (direction == "bidirectional")
    outputs = "y, last, cell" if operator == "LSTM" else "y, last"
    body = f"""{outputs} = {operator}<hidden_size=5, direction="{direction}"{settings}>
               (x, w, r, b, lengths, h{more})"""
    inputs = {"x": normal(4, 3, 6), "lengths": np.int32([4, 1, 3]), "h": normal(count, 3, 5)}
    weights = {"w": normal(count, 5 * gates, 6) / 2, "r": normal(count, 5 * gates, 5) / 2}
    weights |= {"b": normal(count, 10 * gates), "c": normal(count, 3, 5), "p": normal(count, 15)}
    check(driver, body, inputs, weights, outputs=outputs)


def test_attention_with_a_past_and_rotation(driver):
    body = """r = RotaryEmbedding<num_heads=4, interleaved=1, rotary_embedding_dim=4>
                  (q, cos, sin, at)
              y, keys, values = Attention<q_num_heads=4, kv_num_heads=2, is_causal=1>
                                (r, k, v, mask, past, past)"""
    inputs = {"q": normal(2, 3, 32), "k": normal(2, 3, 16), "v": normal(2, 3, 16)}
    inputs |= {"past": normal(2, 2, 4, 8), "mask": normal(3, 7), "at": rng.integers(0, 9, (2, 3))}
    weights = {"cos": normal(9, 2), "sin": normal(9, 2)}
    check(driver, body, inputs, weights, outputs="y, keys, values", opset=23)


@pytest.mark.parametrize("length", [1, 3])
def test_branches_read_outer_values(driver, length):
    body = """t = Tanh(x) n = Size(x) c = Greater(n, two)
              y = If(c) <then_branch = a () => (p) { m = Mul(t, w) p = Add(m, x) },
                         else_branch = b () => (q) { q = If(c) <
                             then_branch = d () => (u) { u = Neg(w) },
                             else_branch = e () => (v) { v = Sub(t, w) }> }>"""
    check(driver, body, {"x": normal(length)}, {"two": np.int64(2), "w": normal(1)})


def test_functions_are_inlined(driver):
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    functions = f"""{header} Inner<slope>(a) => (b) {{ b = LeakyRelu<alpha: float = @slope>(a) }}
                    {header} Outer<s>(a, b) => (y) {{
                        x = local.Inner<slope: float = @s>(a) y = Add(x, b) }}"""
    body = "t = local.Outer<s=0.5>(x, x) y = local.Outer<s=0.25>(t, x)"
    check(driver, body, {"x": normal(9)}, functions=functions)


def test_long_range(driver):
    inputs = {"start": np.array(5), "limit": np.array(30011), "step": np.array(3)}
    check(driver, "y = Range(start, limit, step)", inputs)


def run(driver, body, inputs, weights=None, **options):
    """For opset 29, which ONNX Runtime may not have."""
    model = build(body, inputs, weights, opset=29)
    return polyop.Model(model.SerializeToString(), driver, **options)(inputs)


@pytest.mark.parametrize(("operator", "function"), [("Expm1", np.expm1), ("Log1p", np.log1p)])
def test_functions_near_zero(driver, operator, function):
    x = np.float32([0, 1e-20, -1e-9, 3e-7, -1e-4, 0.3, -0.9, 2, 80, np.inf, np.nan])
    np.testing.assert_allclose(run(driver, f"y = {operator}(x)", {"x": x}), function(x), rtol=1e-5)


def test_gemm_of_any_rank(driver):
    x, w, b = normal(2, 5, 3), normal(5, 4), normal(4)
    y = run(driver, "y = Gemm<transA=1>(x, w, b)", {"x": x}, {"w": w, "b": b})
    np.testing.assert_allclose(y, x.swapaxes(1, 2) @ w + b, atol=1e-5)


def test_cropping_past_the_end_leaves_padding(driver):
    y = run(driver, "y = Pad(x, pads, fill)", {"x": normal(3)}, {"pads": ints(-4, 3), "fill": 7.0})
    assert y.tolist() == [7, 7]


@pytest.mark.parametrize("size", [4, 9, 12])
def test_keeping_the_aspect_ratio_takes_one_scale(driver, size):
    body = 'y = Resize<mode="linear", axes=[2,3], keep_aspect_ratio_policy="not_larger">(x, , , s)'
    check(driver, body, {"x": normal(1, 2, 5, 7)}, {"s": ints(size, size)})


def test_old_nearest_shrinking(driver):
    check(driver, "y = Resize(x, s)", {"x": normal(10)}, {"s": np.float32([0.6])}, opset=10)


@pytest.mark.parametrize(
    "body",
    [
        "y = ReduceL2(x)",
        "y = GlobalLpPool(x)",
        "y = LpPool<kernel_shape=[2,2]>(x)",
        "y = MeanVarianceNormalization(x)",
        "y = BatchNormalization(x, ones, ones, ones, variances)",
        "q = Pow(x, two) m = ReduceMean(q, last) e = Add(m, tiny) r = Sqrt(e) y = Div(x, r)",
        "y = Div(x, million)",
        "z = Sub(x, x) c = Clip(z, tiny) a = Add(z, tiny) q = Div(z, c) y = Div(q, a)",
        "z = Sub(x, x) m = Mul(z, lowest) y = Add(x, m)",
    ],
)
def test_float16_neither_overflows_nor_underflows(driver, body):
    weights = {"ones": np.ones(2, np.float32), "variances": np.float32([1e6, 2e6]), "two": 2.0}
    weights |= {"last": ints(-1), "tiny": 1e-12, "million": 1e6}
    weights["lowest"] = np.full((9, 9), np.finfo(np.float32).min)
    inputs = {"x": 300 * normal(2, 2, 9, 9)}
    model = build(body, inputs, weights)
    results = polyop.Model(model.SerializeToString(), driver, float16=True).run(inputs)
    assert_agree(results.values(), reference(model, inputs), 4e-3)
