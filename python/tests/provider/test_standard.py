"""ONNX's node tests, through ONNX Runtime with no CPU to fall back on, beside polyop's runner."""

import re

import numpy as np
import polyop
from graphs.test_standard import VULKAN_TAKES_ONE_IN, array_of, cases  # noqa: F401

from .sessions import session_of

LEAST_ANSWERED = 1600


def answers(case, inputs, driver):
    """None if ONNX Runtime or the provider refuses the model, as either may."""
    try:
        session = session_of(case.model, driver, whole=True, log_level=4)
    except Exception as error:
        assert not re.search("polyop_", str(error)), case.name
        return None
    return session.run(None, inputs)


def test_the_answers_are_the_runners(driver, cases):  # noqa: F811
    step, device = VULKAN_TAKES_ONE_IN if driver == "vulkan" else 1, polyop.Device(driver)
    answered, wrong = 0, {}
    for case in cases[::step]:
        given, wanted = case.data_sets[0]
        if any(isinstance(it, list | None) for it in (*given, *wanted)):
            continue  # sequences and optionals, which neither takes as a model's ports
        if any(array_of(it).dtype.type.__module__ == "ml_dtypes" for it in (*given, *wanted)):
            continue  # ONNX Runtime's Python has no arrays of them
        inputs = dict(
            zip((it.name for it in case.model.graph.input), map(array_of, given), strict=True)
        )
        try:
            results = answers(case, inputs, driver)
            if results is None:
                continue
            own = polyop.Model(case.model.SerializeToString(), device).run(None, inputs)
            for got, expected in zip(results, own, strict=True):
                np.testing.assert_allclose(got, expected, case.rtol, case.atol, strict=True)
            answered += 1
        except Exception as error:
            wrong[case.name] = str(error)[:300]
    assert wrong == {}
    assert answered >= (LEAST_ANSWERED if step == 1 else 0.9 * LEAST_ANSWERED // step)
