"""The node tests of the installed onnx package."""

import re
import warnings

import numpy as np
import onnx
import polyop
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

from .build import assert_agree, reference

LEAST_PASSING = 2040
# A CPU's Vulkan driver compiles for too long to take them all each time.
VULKAN_TAKES_ONE_IN = 8


def by_onnx_itself(model, inputs):
    return ReferenceEvaluator(model).run(None, inputs)


# Tests that are themselves at fault, and who judges in their place.
OTHER_JUDGES = {
    # They expect more of the function's nodes than those give, as log(1 + tiny) is 0.
    r"logsoftmax_small_log_probability_.*_expanded(_ver18)?": by_onnx_itself,
    # It averages over what ceil_mode lets hang over, unlike ONNX's other tests.
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": reference,
}
# These allow less than the type's own rounding of their largest terms, and are held to that.
TOO_TIGHT = r"dft_inverse(_opset19)?|attention_4d_causal_fp16_expanded"


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def array_of(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def compare(case, model):
    name = case.name.removeprefix("test_")
    for given, wanted in case.data_sets:
        inputs = dict(zip((port.name for port in model.inputs), map(array_of, given), strict=True))
        results, expected = model.run(None, inputs), list(map(array_of, wanted))
        if re.fullmatch(TOO_TIGHT, name):
            assert_agree(results, expected, np.finfo(expected[0].dtype).eps)
            continue
        for pattern, judge in OTHER_JUDGES.items():
            if re.fullmatch(pattern, name):
                other = judge(case.model, inputs)
                assert not np.allclose(other[0], expected[0], case.rtol, case.atol)
                expected = other
        for got, exact in zip(results, expected, strict=True):
            is_narrow = exact.dtype.type.__module__ == "ml_dtypes"
            assert got.shape == exact.shape
            assert is_narrow or got.dtype == exact.dtype
            tolerance = (
                2**-6 if exact.dtype.name == "bfloat16" else case.rtol
            )  # as in ONNX's runner
            np.testing.assert_allclose(got, exact.astype(got.dtype), tolerance, case.atol)


def test_each_passes_or_is_refused(driver, cases):
    step = VULKAN_TAKES_ONE_IN if driver.properties.selector.startswith("vulkan") else 1
    passed, wrong = 0, {}
    for case in cases[::step]:
        try:
            compare(case, polyop.Model(case.model.SerializeToString(), driver))
            passed += 1
        except polyop.NotSupportedError:
            continue
        except (AssertionError, polyop.Error) as error:
            wrong[case.name] = str(error)[:300]
    assert wrong == {}
    assert passed >= (LEAST_PASSING if step == 1 else 0.9 * len(cases) // step)
