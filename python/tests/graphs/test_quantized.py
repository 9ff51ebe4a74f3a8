"""Quantised models, and ONNX Runtime's own operators."""

import ml_dtypes
import numpy as np
import onnxruntime
import polyop
import pytest
from onnxruntime import quantization

from .build import assert_agree, build, check, ints, names, normal, rng


def bytes_of(*shape, dtype=np.uint8):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, dtype)


def scales_of(*shape):
    return rng.uniform(0.01, 0.02, shape).astype(np.float32)


def packed_product(bits, block, depth=96, zeros=None, rows=1):
    blocks = -(-depth // block)
    weights = {
        "w": bytes_of(10, blocks, block * bits // 8),
        "s": scales_of(10 * blocks),
        "b": normal(10),
    }
    if zeros:
        weights["z"] = (
            bytes_of(10, -(-blocks * bits // 8)) if zeros == "packed" else normal(10, blocks)
        )
    settings = f"K={depth}, N=10, bits={bits}, block_size={block}"
    return (
        f"y = com.microsoft.MatMulNBits<{settings}>(x, w, s, {'z' if zeros else ''}, , b)",
        {"x": normal(rows, depth)},
        weights,
    )


@pytest.mark.parametrize(
    "form",
    [
        (4, 32),
        (4, 16, 100, "packed", 20),
        (4, 64, 96, "float", 3),
        (8, 32, 96, "packed"),
        (2, 32, 64),
    ],
)
def test_packed_products(driver, form):
    check(driver, *packed_product(*form))


@pytest.mark.parametrize(
    ("name", "value", "rule"),
    [
        ("s", scales_of(29), r"\[10,3\]"),
        ("w", bytes_of(10, 2, 16), "48 bytes"),
        ("z", bytes_of(10, 3), "20 elements"),
    ],
)
def test_what_does_not_fit_names_the_node_and_the_rule(driver, name, value, rule):
    body, inputs, weights = packed_product(4, 32, zeros="packed")
    model = build(body, inputs, {**weights, name: value}).SerializeToString()
    with pytest.raises(polyop.DimensionsMismatchError, match=f'MatMulNBits "y".*{rule}'):
        polyop.Model(model, driver).run(inputs)


@pytest.mark.parametrize(
    ("dtype", "settings", "each"),
    [
        (ml_dtypes.int4, "<axis=0, block_size=32>", (8, 300)),
        (ml_dtypes.uint4, "<axis=0, block_size=100>", (3, 300)),
        (np.int8, "<axis=1>", (300,)),
        (np.uint8, "", ()),
    ],
)
@pytest.mark.parametrize("zero", ["", ", z"])
def test_dequantised_weights_stay_packed(driver, dtype, settings, each, zero):
    low, high = ml_dtypes.iinfo(dtype).min, ml_dtypes.iinfo(dtype).max + 1
    weights = {"q": rng.integers(low, high, (256, 300)).astype(dtype), "s": scales_of(*each)}
    weights |= {"z": rng.integers(low, high, each).astype(dtype)} if zero else {}
    body, inputs = (
        f"w = DequantizeLinear{settings}(q, s{zero}) y = MatMul(x, w)",
        {"x": normal(2, 256)},
    )
    assert names(check(driver, body, inputs, weights, opset=21)) == ["com.microsoft.MatMulNBits"]
    before = driver.memory_stats().bytes_in_use
    model = polyop.Model(build(body, inputs, weights, opset=21).SerializeToString(), driver)
    assert (
        model.device.memory_stats().bytes_in_use - before
        < 256 * 300 * (ml_dtypes.iinfo(dtype).bits + 2) / 8
    )


@pytest.mark.parametrize(
    ("table", "settings", "each"),
    [
        (bytes_of(9, 16), "bits=4", (9, 2)),
        (bytes_of(9, 2, 32), "bits=8, quantize_axis=2", (9, 2, 2)),
        (rng.integers(-8, 8, (9, 32)).astype(ml_dtypes.int4), "gather_axis=0", (9, 2)),
        (
            rng.integers(0, 16, (32, 9)).astype(ml_dtypes.uint4),
            "gather_axis=1, quantize_axis=0",
            (2, 9),
        ),
    ],
)
def test_packed_tables(driver, table, settings, each):
    body = f"y = com.microsoft.GatherBlockQuantized<block_size=16, {settings}>(table, x, s)"
    check(
        driver,
        body,
        {"x": ints(8, 0, -2, 3).reshape(2, 2)},
        {"table": table, "s": scales_of(*each)},
        opset=21,
    )


NETWORK = """a = Conv<pads=[1,1,1,1]>(x, w1, b1) b = Relu(a)
    c = Conv<pads=[1,1,1,1], group=8>(b, w2) d = Add(b, c)
e = MaxPool<kernel_shape=[2,2]>(d) f = Sigmoid(e) g = Mul(e, f) h = Concat<axis=1>(g, e)
    i = GlobalAveragePool(h)
j = Flatten(i) y = Gemm<transB=1>(j, w3, b3)"""


class Samples(quantization.CalibrationDataReader):
    def __init__(self, *samples):
        self.left = iter(samples)

    def get_next(self):
        return next(self.left, None)


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_statically_quantised_networks(driver, tmp_path, form, per_channel):
    weights = {
        "w1": normal(8, 3, 3, 3),
        "b1": normal(8),
        "w2": normal(8, 1, 3, 3),
        "w3": normal(5, 16),
        "b3": normal(5),
    }
    inputs, file = {"x": normal(2, 3, 9, 9)}, tmp_path / "model.onnx"
    quantization.quantize_static(
        build(NETWORK, inputs, weights, "float[n,5] y"),
        file,
        Samples(inputs),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        activation_type=quantization.QuantType.QUInt8,
    )
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")  # else its sums saturate
    model, one_step = polyop.Model(file, driver), 2 / 255
    assert_agree(
        model.run(None, inputs),
        onnxruntime.InferenceSession(file, options).run(None, inputs),
        one_step,
    )
    operations = [step.operation for step in model.steps()]
    assert (operations.count("QLinearConv"), operations.count("QLinearMatMul")) == (2, 1)


def test_dynamically_quantised_products(driver):
    body = """q, s, z = DynamicQuantizeLinear(x) y = MatMulInteger(q, w, z, wz)
    c = ConvInteger<pads=[1,1]>(q, f, z)
    d = com.microsoft.DynamicQuantizeMatMul(x, w, ws, wz, b)
    e = com.microsoft.MatMulIntegerToFloat(q, w, s, ws, z, wz)"""
    weights = {
        "w": bytes_of(20, 6),
        "wz": bytes_of(6),
        "ws": scales_of(6),
        "b": normal(6),
        "f": bytes_of(4, 3, 3),
    }
    check(driver, body, {"x": normal(2, 3, 20)}, weights, outputs="y, c, d, e")


@pytest.mark.parametrize("each", [(2,), (2, 24)])
def test_dynamically_quantised_lstm(driver, each):
    settings = '<hidden_size=6, direction="bidirectional">'
    weights = {
        "w": bytes_of(2, 5, 24),
        "r": bytes_of(2, 6, 24),
        "b": normal(2, 48),
        "s": scales_of(*each) / 4,
        "z": np.full(each, 120, np.uint8),
    }
    body = f"y, h = com.microsoft.DynamicQuantizeLSTM{settings}(x, w, r, b, , , , , s, z, s, z)"
    check(driver, body, {"x": normal(4, 1, 5)}, weights, outputs="y, h")


X, ROW, MASK = normal(2, 5, 16), normal(16), (np.arange(5) < [[5], [3]]).astype(np.int32)
FUSED = {
    "BiasGelu(x, row)": {},
    "FastGelu(x, row)": {},
    "QuickGelu(x)": {},
    "FusedMatMul<transB=1, alpha=0.5>(x, x)": {},
    "FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(x, x)": {},
    "SkipLayerNormalization(x, x, row, row, row)": {},
    "SkipSimplifiedLayerNormalization<epsilon=0.1>(x, x, row)": {},
    "Attention<num_heads=2>(x, w, b, mask)": {
        "w": normal(16, 48) / 4,
        "b": normal(48),
        "mask": MASK,
    },
    "Attention<num_heads=2, unidirectional=1, qkv_hidden_sizes=[8,8,4]>(x, w, b, ends, , bias)": {
        "w": normal(16, 20) / 4,
        "b": normal(20),
        "ends": MASK.sum(1, np.int32),
        "bias": normal(1, 2, 5, 5),
    },
    "MultiHeadAttention<num_heads=4>(x, x, x, b, mask)": {"b": normal(48), "mask": MASK},
    "MultiHeadAttention<num_heads=4>(x, k, k)": {"k": normal(2, 4, 7, 4)},
    "MultiHeadAttention<num_heads=4, unidirectional=1>(x, k, k)": {"k": normal(2, 7, 16)},
    "MultiHeadAttention<num_heads=4, unidirectional=1>(q, x, x, , mask)": {
        "q": normal(2, 1, 16),
        "mask": MASK,
    },
    "RotaryEmbedding<num_heads=2>(x, at, t, t)": {"at": ints(3), "t": normal(9, 4)},
}


@pytest.mark.parametrize("node", FUSED)
def test_the_optimizers_nodes(driver, node):
    check(driver, f"y = com.microsoft.{node}", {"x": X}, {"row": ROW, **FUSED[node]})


def test_the_optimizers_embedding(driver):
    body = "y, ends = com.microsoft.EmbedLayerNormalization(ids, mask, t, t, t, row, row, mask)"
    inputs = {"ids": rng.integers(0, 6, (2, 5), np.int32), "mask": MASK}
    check(driver, body, inputs, {"t": normal(6, 16), "row": ROW}, outputs="y, ends")


def test_a_branch_may_multiply_what_was_dequantised_outside(driver):
    body = """a = QuantizeLinear(x, s, z) d = DequantizeLinear(a, s, z)
    y = If(go) <then_branch = one () => (o) { w = DequantizeLinear(q, s, z) o = MatMul(d, w) },
    else_branch = other () => (p) { p = Identity(d) }>"""
    weights = {"s": 0.05, "z": np.int8(0), "q": bytes_of(8, 4, dtype=np.int8)}
    check(driver, body, {"x": normal(2, 8), "go": np.array(True)}, weights)


def test_a_quantised_softmax_has_an_opset_of_its_own(driver):
    body = "y = com.microsoft.QLinearSoftmax<axis=1, opset=11>(x, s, z, t, z)"
    inputs = {"x": np.tile(np.uint8([3, 9]), (2, 2, 2))}
    check(driver, body, inputs, {"s": 0.1, "t": 1 / 256, "z": np.uint8(0)})
