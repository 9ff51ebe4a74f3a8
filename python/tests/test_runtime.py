"""Devices, lifetimes, batches, threads and processes."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import polyop
import pytest

pytestmark = pytest.mark.parametrize("driver", ["opencl", "vulkan"])


def test_a_selector_is_one_device(driver):
    device = polyop.tensor(1.0, driver).device
    assert device.properties.backend == driver
    assert polyop.tensor(1.0, device.properties.selector).device == device
    assert polyop.Device(driver) != device
    listed = next(each for each in polyop.devices() if each.backend == driver)
    assert polyop.tensor(1.0, listed).device == polyop.fill(listed, shape=1).device == device


def test_options_are_checked(driver):
    assert not polyop.Device(driver, restrictions="no-float64").properties.float64
    with pytest.raises(TypeError, match="Device: restrictions is None"):
        polyop.Device(driver, restrictions=None)


def test_tensors_free_themselves_and_outlive_their_device(driver):
    with polyop.Device(driver, memory_budget=1 << 24) as device:
        kept = polyop.tensor([1.0], device)
        before = device.memory_stats().bytes_in_use
        polyop.relu_forward(polyop.tensor(np.ones(1000, np.float32), device))
        with pytest.raises(MemoryError):
            polyop.fill(device, shape=1 << 23)
        assert device.memory_stats().bytes_in_use == before
    with pytest.raises(polyop.UninitializedObjectError, match="closed"):
        polyop.tensor(1.0, device)
    assert polyop.add(kept, polyop.tensor([2.0], kept.device)).item() == 3


def test_a_batch_raises_at_its_end(driver):
    label = polyop.tensor([5], driver)
    results = []
    with pytest.raises(polyop.InvalidArgumentError, match="one_hot"), polyop.batch(driver):
        results.append(polyop.one_hot(label, 3))
    with pytest.raises(polyop.InvalidArgumentError):
        results[0].numpy()


@pytest.mark.parametrize("block", [polyop.batch, polyop.batch_submit])
def test_an_exception_ends_a_batch(driver, block):
    with pytest.raises(KeyError), block(driver):
        raise KeyError
    with pytest.raises(polyop.InvalidArgumentError):  # at once, so no batch is open
        polyop.one_hot(polyop.tensor([5], driver), 3)


def test_a_batch_is_a_decorator_and_suits_an_exit_stack(driver):
    label, returned = polyop.tensor([5], driver), []

    def encode():
        returned.append(polyop.one_hot(label, 3))

    for _ in range(2):
        with pytest.raises(polyop.InvalidArgumentError):
            polyop.batch(driver)(encode)()
    with pytest.raises(polyop.InvalidArgumentError), ExitStack() as stack:
        stack.enter_context(polyop.batch(driver))
        encode()
    assert len(returned) == 3


def test_tensors_compare_element_by_element(driver):
    a, b = polyop.tensor([[1.0], [np.nan]], driver), polyop.tensor([1.0, np.nan], driver)
    assert (a == b).numpy().tolist() == [[True, False], [False, False]]
    assert (a != b).numpy().tolist() == [[False, True], [True, True]]
    assert (polyop.tensor([0, 1], driver) == 0.5).numpy().tolist() == [False, False]
    assert polyop.tensor(2, driver) == polyop.tensor(2.0, driver)
    assert a != None and len({a, b, a}) == 2  # noqa: E711
    with pytest.raises(polyop.InvalidArgumentError, match="one element"):
        bool(a == b)


def test_events(driver):
    with polyop.batch_submit(driver) as event:
        y = polyop.relu_forward(polyop.tensor([2.0], driver))
        with pytest.raises(polyop.UninitializedObjectError):
            event.wait()
        with pytest.raises(polyop.InvalidArgumentError), polyop.batch_submit(driver):
            pass
    assert (event.wait(), event.wait(0), y.item()) == (True, True, 2)
    with polyop.batch_submit(driver) as event:
        polyop.one_hot(polyop.tensor([5], driver), 3)
    with pytest.raises(polyop.InvalidArgumentError, match="one_hot"):
        event.wait(60)


def test_threads(driver):
    def count(step):
        total, increment = polyop.tensor([0], driver, "float32"), polyop.tensor([step], driver)
        with polyop.batch(driver):
            for _ in range(50):
                total = polyop.add(total, increment)
        return total

    with ThreadPoolExecutor(4) as pool:
        assert [total.item() for total in pool.map(count, [1.0, 2.0, 3.0])] == [50, 100, 150]


FORK_AND_EXIT = """
import os, sys, polyop
def fork(work):
    if os.fork() == 0:
        try:
            print(work(), flush=True)
        except polyop.NotSupportedError:
            print("refused", flush=True)
        held.clear()
        os._exit(0)
    assert os.wait()[1] == 0
held = []
fork(lambda: polyop.tensor(7, sys.argv[1]).item())
held += [polyop.tensor(8, polyop.Device(sys.argv[1])), held]
fork(held[0].item)
print(held[0].item())
"""


def test_fork_and_exit(driver):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORK_AND_EXIT, driver]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert done.stdout.split() == ["7", "refused", "8"]
    assert "Exception" not in done.stderr
