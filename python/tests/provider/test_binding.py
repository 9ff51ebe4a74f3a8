"""Values that stay on the device. Its memory is "gpu" to ONNX Runtime, with a number."""

import gc

import numpy as np
import polyop.onnxruntime as plugin
import pytest
from graphs.build import assert_agree, build, normal, reference
from onnxruntime import OrtValue

from .sessions import session_of


@pytest.fixture
def number(driver):
    return plugin.device_number(driver)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "uint8", "bool"])
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 3), (1,) * 8 + (3,)])
def test_there_and_back(number, dtype, shape):
    array = np.asarray(np.abs(3 * normal(*shape))).astype(dtype)
    value = OrtValue.ortvalue_from_numpy(array, "gpu", number)
    assert value.device_name() != "cpu"
    np.testing.assert_array_equal(value.numpy(), array, strict=True)


@pytest.mark.parametrize("own", [{}, {"memory_budget": 1 << 28}])
def test_a_cache_stays_on_the_device(driver, number, own):
    inputs, weights = {"x": normal(1, 8), "past": normal(0, 8)}, {"w": normal(8, 8)}
    body = "k = MatMul(x, w) present = Concat<axis = 0>(past, k) y = ReduceSum(present)"
    model = build(body, inputs, weights, outputs="y, present")
    session = session_of(model, driver, whole=True, **own)
    past = OrtValue.ortvalue_from_numpy(inputs["past"], "gpu", number)
    for _ in range(4):
        binding = session.io_binding()
        binding.bind_cpu_input("x", inputs["x"])
        binding.bind_ortvalue_input("past", past)
        binding.bind_output("y")
        binding.bind_output("present", "gpu", number)
        session.run_with_iobinding(binding)
        y, past = binding.get_outputs()
        expected = reference(model, inputs)
        assert past.device_name() != "cpu"
        assert_agree([y.numpy()], expected[:1], 1e-4)
        inputs = {"x": normal(1, 8), "past": expected[1]}
    del session, binding, y
    gc.collect()
    assert_agree([past.numpy()], [inputs["past"]])


def test_the_webgpu_providers_memory_is_left_to_it():
    plugin.devices()
    with pytest.raises(RuntimeError, match="allocate"):
        OrtValue.ortvalue_from_numpy(normal(3), "gpu", 0)


def test_an_output_over_its_input(driver, number):
    x = normal(4, 4)
    session = session_of(build("y = Add(x, x)", {"x": x}), driver)
    value, binding = OrtValue.ortvalue_from_numpy(x, "gpu", number), session.io_binding()
    copy = OrtValue.ortvalue_from_shape_and_type(x.shape, np.float32, "gpu", number)
    copy.update_inplace(value)
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    for _ in range(3):
        session.run_with_iobinding(binding)
    np.testing.assert_array_equal(value.numpy(), 8 * x)
    np.testing.assert_array_equal(copy.numpy(), x)
    value.update_inplace(-x)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(value.numpy(), -2 * x)


def run_at(session, number, dtype, count, source, destination):
    binding = session.io_binding()
    binding.bind_input("x", "gpu", number, dtype, [count], source)
    binding.bind_output("y", "gpu", number, dtype, [count], destination)
    session.run_with_iobinding(binding)


def test_parts_of_a_buffer_by_their_addresses(driver, number):
    expected = np.arange(200, dtype=np.float32)
    buffer = OrtValue.ortvalue_from_numpy(expected, "gpu", number)
    start = buffer.data_ptr()
    session = session_of(build("y = Neg(x)", {"x": expected}), driver)
    for source, destination, count in [(3, 100, 50), (120, 0, 70), (60, 65, 20), (0, 0, 200)]:
        run_at(session, number, np.float32, count, start + 4 * source, start + 4 * destination)
        expected[destination : destination + count] = -expected[source : source + count]
        np.testing.assert_array_equal(buffer.numpy(), expected)
    as_bytes = expected.view(np.uint8)
    session = session_of(build("y = BitwiseNot(x)", {"x": as_bytes}), driver)
    run_at(session, number, np.uint8, 9, start + 42, start + 17)
    as_bytes[17:26] = ~as_bytes[42:51]
    np.testing.assert_array_equal(buffer.numpy().view(np.uint8), as_bytes)


def test_an_address_from_elsewhere_is_refused(driver, number):
    x = normal(16)
    session = session_of(build("y = Neg(x)", {"x": x}), driver)
    buffer = OrtValue.ortvalue_from_numpy(x, "gpu", number)
    for source in (x.ctypes.data, buffer.data_ptr() + 4):
        with pytest.raises(RuntimeError, match="must lie within memory from polyop's allocator"):
            run_at(session, number, np.float32, 16, source, buffer.data_ptr())
    np.testing.assert_array_equal(buffer.numpy(), x)
