"""What the provider claims. Det stands for any operator that polyop lacks."""

import re

import numpy as np
import onnx
import onnxruntime
import polyop
import polyop.onnxruntime as plugin
import pytest
from graphs.build import assert_agree, build, ints, normal, reference, rng
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from .sessions import WARNING, check, fixed, islands_of, session_of

WIDTH = 256
X = {"x": normal(WIDTH, WIDTH)}
WEIGHTS = {
    "w": normal(WIDTH, WIDTH) / 16,
    "v": normal(WIDTH, WIDTH) / 16,
    "pairs": ints(WIDTH, WIDTH // 4, 2, 2),
    "back": ints(WIDTH, WIDTH // 4),
}


def on_cpu(result, value):
    """From [WIDTH, WIDTH] to a quarter of the columns."""
    return f"{result}_pairs = Reshape({value}, pairs) {result} = Det({result}_pairs)"


def test_a_whole_model_is_claimed_however_small(driver):
    inputs = {"x": normal(3)}
    assert check(build("y = Relu(x)", inputs), inputs, driver) == [["Relu"]]


def test_dimensions_vary(driver):
    model = build("h = MatMul(x, w) y = Softmax(h)", X, WEIGHTS)
    session = session_of(model, driver, whole=True)
    for rows in (1, 7, 0, 7):
        inputs = {"x": normal(rows, WIDTH)}
        assert_agree(session.run(None, inputs), reference(model, inputs))


def test_islands_are_as_few_as_can_be(driver):
    body = f"""a = MatMul(x, w) {on_cpu("d", "a")} side = MatMul(x, v)
               b = MatMul(side, d) y = Relu(b)"""
    assert check(fixed(body, X, WEIGHTS), X, driver) == [
        ["MatMul", "MatMul", "Reshape"],
        ["MatMul", "Relu"],
    ]


def test_nodes_that_nothing_reads(driver):
    body = f"{on_cpu('y', 'x')} wide = Transpose(y) unread = MatMul(wide, w)"
    assert check(fixed(body, X, WEIGHTS), X, driver, optimize=False) == [["MatMul", "Transpose"]]


def test_a_constant_that_comes_back_from_the_cpu(driver):
    body = "a = Neg(w) y = MatMul(x, a) u = Det(a) b = Add(a, u)"
    model = fixed(body, X, {"w": np.eye(WIDTH, dtype=np.float32)}, outputs="y, b")
    assert any("MatMul" in island for island in check(model, X, driver, optimize=False))


def test_a_small_island_is_left_and_the_log_says_why(driver, capfd):
    inputs = {"x": normal(2, 2, 2, 2)}
    model = fixed("d = Det(x) r = Relu(d) y = Det(r)", inputs)
    assert check(model, inputs, driver, log_level=WARNING) == []
    (line,) = (it for it in capfd.readouterr().err.splitlines() if "polyop leaves" in it)
    assert "3 of 3 nodes" in line
    assert 'Det "d": the node uses what is not supported: Det' in line
    assert 'Relu "r": too little work' in line


def test_without_the_fallback_a_lacking_operator_is_an_error(driver, capfd):
    inputs = {"x": normal(2, 2, 2)}
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        session_of(fixed("d = Det(x) y = Relu(d)", inputs), driver, whole=True, log_level=WARNING)
    assert "leaves 1 of 2 nodes" in capfd.readouterr().err


def test_what_only_shapes_or_constants_rule_out_is_left(driver):
    inputs = {"x": normal(1, 2, 4, 4, 4), "grid": normal(1, 2, 2, 2, 3)}
    assert check(build("y = GridSample(x, grid)", inputs, opset=20), inputs, driver) == []
    weights = {"ratio": 0.5, "training": np.array(True)}
    session = session_of(build("y = Dropout(x, ratio, training)", X, weights), driver)
    assert islands_of(session) == []
    assert 0.4 < np.mean(session.run(None, X)[0] == 0) < 0.6


@pytest.mark.parametrize("kind", [onnx.TensorProto.INT4, onnx.TensorProto.INT8])
def test_quantised_weights_stay_with_their_product(driver, kind):
    body = f"""a = MatMul(x, w) {on_cpu("d", "a")} wide = DequantizeLinear(small, scale)
               y = MatMul(d, wide)"""
    model = fixed(body, X, WEIGHTS | {"scale": 0.1}, opset=21)
    shape = [WIDTH // 4, 8 * WIDTH]
    model.graph.initializer.append(
        helper.make_tensor("small", kind, shape, rng.integers(-8, 8, shape).ravel())
    )
    assert ["DequantizeLinear", "MatMul"] in check(model, X, driver)


def test_sequences_and_narrow_types_stay_on_one_side(driver):
    body = """a = MatMul(x, w) rows = SplitToSequence(a) row = SequenceAt(rows, third)
              y = Add(a, row)"""
    weights = WEIGHTS | {"third": np.int64(2)}
    assert len(check(fixed(body, X, weights), X, driver, whole=True)) == 1
    model = fixed(body, X, weights, outputs="y, rows")
    session = session_of(model, driver)
    (y, rows), (expected, expected_rows) = session.run(None, X), reference(model, X)
    assert_agree([y, *rows], [expected, *expected_rows])
    assert islands_of(session) == [["MatMul"]]

    body = "q = QuantizeLinear<output_dtype = 22>(x, scale) y = DequantizeLinear(q, scale)"
    assert len(check(fixed(body, X, {"scale": 0.5}, opset=21), X, driver, whole=True)) == 1


def branching(otherwise):
    body = f"""a = Relu(x) y = If(condition) <
        then_branch = one () => (float[N, M] first) <float[1] y = {{2}}> {{
            product = MatMul(a, w) first = Mul(product, y) }},
        else_branch = other () => (float[N, M] second) {{ b = MatMul(a, v) {otherwise} }}>"""
    return fixed(body, X | {"condition": np.array(True)}, WEIGHTS)


@pytest.mark.parametrize("condition", [True, False])
def test_branches(driver, condition):
    inputs = X | {"condition": np.array(condition)}
    assert check(branching("second = Neg(b)"), inputs, driver, whole=True) == [["If", "Relu"]]
    islands = check(branching(on_cpu("second", "b")), inputs, driver)
    assert ["MatMul", "Mul"] in islands
    assert ["MatMul", "Reshape"] in islands


@pytest.mark.parametrize("rounds", [0, 3])
def test_a_loop(driver, rounds):
    body = f"""y, all = Loop(rounds, "", x) <body = step (int64 i, bool go, float[N, M] h)
        => (bool on, float[N, M] next, int64[{WIDTH}, {WIDTH}] kept) {{
            on = Identity(go) next = MatMul(h, w) signs = Sign(x) kept = Cast<to = 7>(signs) }}>"""
    inputs = X | {"rounds": np.array(rounds)}
    model = fixed(body, inputs, WEIGHTS, outputs="y, all")
    assert check(model, inputs, driver, whole=True) == [["Loop"]]


def test_an_input_with_a_default(driver):
    model = build("y = MatMul(x, w)", X | {"w": WEIGHTS["w"]}, {"w": WEIGHTS["w"]})
    check(model, X, driver, whole=True)
    check(model, X | {"w": WEIGHTS["v"]}, driver, whole=True)


def test_shapes_of_inner_values_may_be_out_of_date(driver):
    inputs = {"x": normal(WIDTH, WIDTH, 2, 2)}
    model = build("d = Det(x) y = MatMul(d, w)", inputs, WEIGHTS)
    stale = helper.make_tensor_value_info("d", onnx.TensorProto.FLOAT, [4 * WIDTH, WIDTH])
    model.graph.value_info.append(stale)
    assert check(model, inputs, driver) == [["MatMul"]]


def test_weights_in_another_file(driver, tmp_path):
    model = build("y = MatMul(x, w)", X, WEIGHTS)
    expected, file = reference(model, X), tmp_path / "model.onnx"
    onnx.save(model, file, save_as_external_data=True)
    session = onnxruntime.InferenceSession(file, plugin.session_options(device=driver))
    assert session.get_providers()[0] == "polyop"
    assert_agree(session.run(None, X), expected)


def test_the_attributes_that_onnx_runtime_fills_in_are_known():
    """It gives each node its defaults, so one unknown attribute would cost the whole operator."""
    had, unknown = 0, []
    for schema in get_all_operator_schema():
        if schema.domain == "com.microsoft":
            operation = f"com.microsoft.{schema.name}"
            attributes = dict.fromkeys([*schema.attributes, "made_up"], 0)
            reason = polyop.supports(operation, **attributes).reason
            had += "with made_up" in reason
            unknown += re.findall(rf"{operation} with (\w+)(?:,|$)", reason)
    assert unknown == had * ["made_up"]
    assert 25 < had < 50
