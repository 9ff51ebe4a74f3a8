"""Ctrl-C is never swallowed, leaves no batch open, and stops a model."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.parametrize("driver", ["opencl", "vulkan"])

# A timer stands in for the keyboard, as it can strike thousands of times and at any instant.
PRELUDE = """
import random, signal, sys, time, numpy, polyop
signal.signal(signal.SIGALRM, signal.default_int_handler)
sys.unraisablehook = lambda lost: print("swallowed", lost.exc_value)
device = polyop.Device(sys.argv[1])
"""

BATCHES = """
bad = polyop.tensor([5], device)
def is_batch_open():
    try:
        return polyop.one_hot(bad, 3) is not None
    except polyop.InvalidArgumentError:
        return False
assert not is_batch_open()
for turn in range(1500):
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 3e-4))
        for _ in range(100000):
            with (polyop.batch_submit if turn % 4 == 0 else polyop.batch)(device):
                bad.reshape(1), bad.reshape(1)
        print("missed")
    except KeyboardInterrupt:
        assert not is_batch_open()
print("done")
"""

MODEL = """
from graphs.build import build
x = numpy.eye(512, dtype="f")
body = " ".join(f"x{i + 1} = MatMul(x{i}, w)" for i in range(3000))
source = build(body, {"x0": x}, {"w": x}, "x3000").SerializeToString()
model = polyop.Model(source, device)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    model(x)
except KeyboardInterrupt:
    print(device.kernel_stats().launches < 3000, model(x[:0]).shape)
"""


def printed(script, driver):
    command = [sys.executable, "-c", PRELUDE + script, driver]
    done = subprocess.run(
        command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_batches_and_finalizers(driver):
    assert printed(BATCHES, driver) == "done\n"


def test_a_long_run_stops_and_leaves_the_model_usable(driver):
    assert printed(MODEL, driver) == "True (0, 512)\n"
