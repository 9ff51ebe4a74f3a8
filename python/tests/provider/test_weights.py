"""Weights that a session's options put in place of the file's."""

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs.build import assert_agree, build, ints, normal

from .sessions import WARNING, islands_of, session_of

X, IN_FILE, GIVEN = {"x": normal(8, 16)}, {"w": normal(16, 16)}, normal(16, 16)
PRODUCT = X["x"] @ GIVEN


def options_with(values):
    """The values must outlast the session."""
    options = onnxruntime.SessionOptions()
    for name, value in values.items():
        options.add_initializer(name, value)
    return options


def values_of(arrays):
    return {name: onnxruntime.OrtValue.ortvalue_from_numpy(it) for name, it in arrays.items()}


def test_replaced_weights_run_on_the_device(driver):
    long_name, kept = 200 * "n", normal(16)
    body = f"h = MatMul(x, w) i = Add(h, kept) y = Gather(i, {long_name})"
    model = build(body, X, IN_FILE | {"kept": kept, long_name: ints(0, 1)})
    values = values_of({"w": GIVEN, long_name: ints(7, 2), "unknown": kept})
    session = session_of(model, driver, options_with(values), whole=True)
    assert_agree(session.run(None, X), [(PRODUCT + kept)[[7, 2]]])


def test_in_branches(driver):
    body = """y = If(condition) <
        then_branch = one () => (float[N, M] first) { first = MatMul(x, w) },
        else_branch = other () => (float[N, M] second) <float[1] own = {2}> {
            second = Mul(x, own) }>"""
    model = build(body, X | {"condition": np.array(True)}, IN_FILE)
    values = values_of({"w": GIVEN, "own": np.float32([3])})
    session = session_of(model, driver, options_with(values), whole=True)
    for condition, expected in ((True, PRODUCT), (False, 3 * X["x"])):
        assert_agree(session.run(None, X | {"condition": np.array(condition)}), [expected])


@pytest.mark.parametrize(("inputs", "given"), [(X | IN_FILE, GIVEN), (X, normal(16, 3))])
def test_a_default_or_another_shape_is_left_to_the_cpu(driver, inputs, given, capfd):
    model, values = build("y = MatMul(x, w)", inputs, IN_FILE), values_of({"w": given})
    session = session_of(model, driver, options_with(values), log_level=WARNING)
    assert islands_of(session) == []
    assert 'add_initializer replaces "w"' in capfd.readouterr().err
    assert_agree(session.run(None, X), [X["x"] @ given])


def test_external_initializers(driver):
    model, value = build("y = MatMul(x, w)", X, IN_FILE), values_of({"w": GIVEN})["w"]
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "absent.bin")
    model.graph.initializer[0].ClearField("raw_data")
    options = onnxruntime.SessionOptions()
    options.add_external_initializers(["w"], [value])
    assert_agree(session_of(model, driver, options, whole=True).run(None, X), [PRODUCT])
