"""Whole networks give ONNX Runtime's results."""

import polyop
import pytest

from .exports import EXPORTS
from .support import TOLERANCE, assert_agrees, judge_for, random_input, sentences

# These try the importer, which is the same for both drivers, and need many kernels.
ON_ONE_DRIVER = ("gru", "image_to_image")
CASES = [(it, "vulkan") for it in EXPORTS]
CASES += [(it, "opencl") for it in EXPORTS if not it.startswith(ON_ONE_DRIVER)]


@pytest.mark.parametrize(("export", "driver"), CASES)
def test_exported_network(export, file, driver):
    model, judge = polyop.Model(file, driver), judge_for(file)
    for shape in EXPORTS[export].shapes:
        assert_agrees(model, judge, random_input(shape))


def test_minilm(minilm, driver):
    model, judge = polyop.Model(minilm, driver), judge_for(minilm)
    for lengths in [7], [33, 2, 20]:
        assert_agrees(model, judge, sentences(lengths))


@pytest.mark.parametrize("export", ["transformer.script"])
def test_float16_is_near_and_takes_less_memory(file):
    taken = []
    for float16, tolerance in (False, TOLERANCE), (True, 1e-2):
        model = polyop.Model(file, polyop.Device("vulkan"), float16=float16)
        assert_agrees(model, judge_for(file), random_input((1, 9, 64)), tolerance)
        taken.append(model.device.memory_stats().bytes_in_use)
    assert taken[1] < 0.6 * taken[0]
