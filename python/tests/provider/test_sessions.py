"""Devices, options, threads and failures."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import polyop
import polyop.onnxruntime as plugin
import pytest
from graphs.build import assert_agree, build, ints, normal, reference

from .sessions import check, session_of

X, WEIGHTS = {"x": normal(8, 512)}, {"w": normal(512, 512) / 16}
LAYER = build("h = MatMul(x, w) y = Relu(h)", X, WEIGHTS)
INFO = 1


def session_with(own, devices=slice(1)):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = INFO
    options.add_provider_for_devices(plugin.devices()[devices], own)
    return onnxruntime.InferenceSession(LAYER.SerializeToString(), options)


def test_each_device_is_listed_best_first():
    listed = [(it.ep_metadata["selector"], it.ep_metadata["name"]) for it in plugin.devices()]
    assert listed == [(it.selector, it.name) for it in polyop.devices()]


def test_the_option_chooses_another_device(driver, capfd):
    assert_agree(session_with({"device": driver}).run(None, X), reference(LAYER, X))
    assert f"({driver}:0)" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"fp16": "1"}, 'no option "fp16"; it has device, float16'),
        ({"float16": "yes"}, 'float16 is "yes"; it must be 0 or 1'),
        ({"memory_budget": "-1"}, 'memory_budget is "-1"; it must be a whole number of bytes'),
        ({"memory_budget": "2GB"}, 'memory_budget is "2GB"'),
        ({"device": "abacus"}, "abacus"),
        ({"device": "vulkan:99"}, "vulkan:99"),
    ],
)
def test_a_bad_option_is_an_error(own, message):
    with pytest.raises(Exception, match=message):
        session_with(own)


def test_the_helper_names_the_devices_that_there_are():
    with pytest.raises(polyop.InvalidArgumentError, match=r"'abacus'; there are .*vulkan:0"):
        plugin.session_options(device="abacus")


def test_no_compiled_model_is_saved():
    options = plugin.session_options()
    options.add_session_config_entry("ep.context_enable", "1")
    with pytest.raises(Exception, match="polyop saves no compiled models"):
        onnxruntime.InferenceSession(LAYER.SerializeToString(), options)


def test_two_devices_are_an_error():
    with pytest.raises(Exception, match=r"device_memory_info|it must have one"):
        session_with({}, slice(2))


def test_half_precision(driver):
    (half,) = session_of(LAYER, driver, float16=True).run(None, X)
    (expected,) = reference(LAYER, X)
    assert_agree([half], [expected], 2e-3)
    assert np.abs(half - expected).max() > 1e-5


def test_the_cache_folder(tmp_path):
    """Only on OpenCL, as lavapipe gives nothing to keep."""
    check(LAYER, X, "opencl", cache_dir=tmp_path / "é")
    assert any(it.is_file() for it in (tmp_path / "é").rglob("*"))


def test_the_session_goes_on_after_a_bad_index(driver):
    inputs = {"x": normal(100, 4), "at": ints(*range(100))}
    model = build("y = Gather(x, at)", inputs)
    session = session_of(model, driver, whole=True, log_level=4)
    for _ in range(2):
        with pytest.raises(Exception, match=r"INVALID_ARGUMENT.*\b100\b"):
            session.run(None, inputs | {"at": inputs["at"] + 1})
        assert_agree(session.run(None, inputs), reference(model, inputs))


def test_the_budget_is_shared_and_its_end_is_an_error(driver):
    budget = {"memory_budget": 48 << 20, "log_level": 4}
    session = session_of(LAYER, driver, **budget)
    with pytest.raises(Exception, match="STATUS_ALLOC_FAILED"):
        session.run(None, {"x": np.zeros((20_000, 512), np.float32)})
    assert_agree(session.run(None, X), reference(LAYER, X))

    heavy = build("y = Gather(w, at)", {"at": ints(0)}, {"w": normal(7 << 20)})
    first = session_of(heavy, driver, **budget)
    with pytest.raises(Exception, match="STATUS_ALLOC_FAILED"):
        session_of(heavy, driver, **budget)
    del first
    check(heavy, {"at": ints(5)}, driver, **budget)


def test_threads_share_sessions_and_make_their_own(driver):
    shared = session_of(LAYER, driver)

    def work(seed):
        inputs = {"x": np.random.default_rng(seed).standard_normal((1 + seed % 3, 512), "f")}
        session = shared if seed % 4 else session_of(LAYER, driver)
        for _ in range(5):
            assert_agree(session.run(None, inputs), [(inputs["x"] @ WEIGHTS["w"]).clip(0)])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(36)))


SESSIONS = """
import ctypes, os, sys, numpy, onnxruntime, polyop.onnxruntime as plugin

class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped f g used i j".split()]

statistics = ctypes.CDLL(None).mallinfo2
statistics.restype = Heap
model, inputs = sys.stdin.buffer.read(), {"x": numpy.ones((2, 16), "f")}

def held_after(sessions):
    for _ in range(sessions):
        options = plugin.session_options(device=sys.argv[1])
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options)
        assert session.get_providers()[0] == "polyop"
        session.run(None, inputs)
    heap = statistics()
    return heap.mapped + heap.used, len(os.listdir("/proc/self/fd"))

before, after = held_after(100), held_after(1000)
print(after[0] - before[0], after[1] - before[1])
"""


def test_a_thousand_sessions_leak_nothing(driver, monkeypatch):
    """The CPU drivers' memory is the heap's too. The validation layer keeps records of its own."""
    monkeypatch.delenv("POLYOP_VALIDATION", raising=False)
    model = build("h = MatMul(x, w) y = Relu(h)", X, {"w": normal(16, 16)}).SerializeToString()
    growth = subprocess.check_output([sys.executable, "-c", SESSIONS, driver], input=model)
    heap, files = map(int, growth.split())
    assert files == 0
    assert heap < 1000 * 200  # ONNX Runtime 1.32 keeps about 70 bytes of any session
