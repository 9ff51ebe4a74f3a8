"""polyop.Model itself, on models of a node or two."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import polyop
import pytest
import torch

from .support import parsed

WEIGHT = np.arange(-6, 6, dtype=np.float32).reshape(4, 3)
X = np.array([[0.5, -1, 2], [3, 0.25, -4]], np.float32)
ROWS = np.array([3, 0])
EXPECTED = {"sum": WEIGHT[ROWS] + X, "picked": WEIGHT[ROWS]}
TAKES = r"the model takes 'x' \(float32\[batch, 3\]\), 'self' \(int64\[\?\]\)"


def lookup():
    return parsed(
        """lookup (float[batch, 3] x, int64[?] self) => (float[batch, 3] sum, float[] picked) {
            picked = Gather(weight, self)
            sum = Add(picked, x)
        }""",
        weight=WEIGHT,
    )


@pytest.fixture
def model(driver):
    return polyop.Model(lookup().SerializeToString(), driver)


def assert_expected(outputs):
    assert list(outputs) == list(EXPECTED)
    for name, expected in EXPECTED.items():
        np.testing.assert_array_equal(outputs[name], expected, strict=True)


def test_ports(model, driver):
    assert model.inputs == (("x", np.float32, ("batch", 3)), ("self", "int64", (None,)))
    assert model.outputs == (("sum", "float32", ("batch", 3)), ("picked", "float32", None))
    assert model.device == polyop.Device.shared(driver)
    assert f"'picked' (float32[...]) on {driver}" in repr(model)


def test_sources(tmp_path):
    data, file = lookup().SerializeToString(), tmp_path / "modèle.onnx"
    onnx.save(lookup(), file, save_as_external_data=True, location="weights", size_threshold=0)
    for source in file, str(file), data, bytearray(data), memoryview(data):
        assert_expected(polyop.Model(source).run(X, ROWS))
    assert_expected(polyop.Model(file.read_bytes(), data_folder=tmp_path).run(X, ROWS))
    with pytest.raises(polyop.InvalidArgumentError, match="external"):
        polyop.Model(file.read_bytes())


def test_bad_sources(tmp_path):
    with pytest.raises(polyop.InvalidArgumentError, match=r"absent\.onnx"):
        polyop.Model(tmp_path / "absent.onnx")
    for data in b"", lookup().SerializeToString()[:-9]:
        with pytest.raises(polyop.InvalidArgumentError):
            polyop.Model(data)
    with pytest.raises(TypeError, match="Model: source is of type ModelProto"):
        polyop.Model(lookup())
    odd = parsed("odd (float[2, 2] x) => (float y) { t = Frobnicate(x) y = Det(t) }")
    with pytest.raises(polyop.NotSupportedError, match=r"(?=.*Frobnicate)(?=.*Det)"):
        polyop.Model(odd.SerializeToString())


def test_inputs_go_by_position_name_or_dict(model):
    assert_expected(model.run(X, ROWS))
    assert_expected(model.run(X, self=ROWS))
    assert_expected(model.run(self=ROWS, x=X))
    assert_expected(model.run({"self": ROWS, "x": X}))
    assert_expected(model.run({"self": ROWS}, x=X))


def test_a_call_gives_the_outputs_themselves(model, driver):
    assert_expected(dict(zip(EXPECTED, model(X, ROWS), strict=True)))
    relu = parsed("relu (float[n, 3] x) => (float[n, 3] y) { y = Relu(x) }").SerializeToString()
    np.testing.assert_array_equal(polyop.Model(relu, driver)(X), X.clip(0), strict=True)


def test_inputs_as_people_have_them(model, driver):
    other = "vulkan" if driver == "opencl" else "opencl"
    for x, rows in [
        (np.asfortranarray(X), ROWS[::-1].copy()[::-1]),
        (X.astype(">f4"), ROWS.astype(">i8")),
        (X.astype(np.float64), ROWS.astype(np.int32)),
        (X.tolist(), ROWS.tolist()),
        (torch.from_numpy(X).bfloat16(), torch.from_numpy(ROWS)),
        (polyop.tensor(X, driver, layout="channels_last"), polyop.tensor(ROWS, other)),
        (polyop.tensor(X, driver, "float16"), polyop.tensor(ROWS, driver, "uint8")),
    ]:
        assert_expected(model.run(x, rows))
    np.testing.assert_array_equal(model([[1, 2, 3]], [0])[0], [WEIGHT[0] + [1, 2, 3]])


def test_onnx_runtimes_way_to_run(model):
    feed = {"x": X, "self": ROWS}
    np.testing.assert_array_equal(model.run(None, feed), list(EXPECTED.values()))
    for outputs in (model.run(["picked"], feed), model.run(["picked"], input_feed=feed)):
        np.testing.assert_array_equal(outputs, [EXPECTED["picked"]])
    with pytest.raises(polyop.InvalidArgumentError, match="there is no output 'y'"):
        model.run(["y"], feed)


def test_outputs_may_stay_on_the_device(model):
    first = model.run_on_device(X, ROWS)["sum"]
    second = model.run_on_device(first, ROWS)["sum"]
    assert second.device == model.device
    np.testing.assert_array_equal(first.numpy(), EXPECTED["sum"])
    np.testing.assert_array_equal(second.numpy(), EXPECTED["sum"] + WEIGHT[ROWS])


def test_a_wrong_input_names_what_is_expected(model):
    for inputs, named, fault in [
        ((X,), {}, "nothing is given for 'self'"),
        ((None, ROWS), {}, "nothing is given for 'x'"),
        ((X,), {"rows": ROWS}, "there is no input 'rows'"),
        ((X, ROWS), {"x": X}, "'x' is given twice"),
        ((X, ROWS, X), {}, r"too many inputs were given \(3\)"),
    ]:
        with pytest.raises(polyop.InvalidArgumentError, match=f"^run: {fault}; {TAKES}$"):
            model.run(*inputs, **named)
    with pytest.raises(polyop.TypeMismatchError, match=r"'x' \(float32\[batch, 3\]\) .* uint8\[2"):
        model.run(np.zeros((2, 3), np.uint8), ROWS)
    with pytest.raises(polyop.TypeMismatchError, match=r"'self' \(int64\[\?\]\) .* float64\[2\]"):
        model.run(X, [0.5, 1])
    with pytest.raises(TypeError, match=r"input 'x' .* is of type str"):
        model.run("x.npy", ROWS)
    with pytest.raises(OverflowError, match="does not fit int64"):
        model.run(X, np.array([2**63, 0], np.uint64))
    for x in X.T, X[0]:
        with pytest.raises(polyop.DimensionsMismatchError, match=r"x.*float32 ?\[batch, ?3\]"):
            model.run(x, ROWS)
    assert_expected(model.run(X, ROWS))


def test_steps_are_timed_only_when_asked(model, driver):
    profiled = polyop.Model(lookup().SerializeToString(), driver, profile=True)
    for each in model, profiled:
        assert_expected(each.run(X, ROWS))
    assert model.steps() == [("picked", "Gather", 0, 0), ("sum", "Add", 0, 0)]
    assert [(step.launches > 0, step.seconds > 0) for step in profiled.steps()] == [
        (True, True)
    ] * 2


def test_it_frees_itself_and_outlives_its_device(driver):
    device = polyop.Device(driver)
    witness = polyop.tensor([], device)
    model = polyop.Model(lookup().SerializeToString(), device)
    device.close()
    assert_expected(model.run(X, ROWS))
    assert witness.device.memory_stats().bytes_in_use > 0
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(model)
    del model
    assert witness.device.memory_stats().bytes_in_use == 0


def test_threads_share_a_model(model):
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: model(X + n, ROWS)[0], range(32)))
    np.testing.assert_array_equal(sums, [EXPECTED["sum"] + n for n in range(32)])


def test_a_build_without_onnx_says_so():
    code = "import polyop; polyop._library.ONNX_LIBRARY_FILE = ''; polyop.Model(b'')"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "NotSupportedError: Model: this polyop was built without ONNX" in errors
