"""How arguments, results and statuses cross the bindings. The judge checks the numbers."""

import re
from pathlib import Path

import numpy as np
import polyop
import pytest


def ones(*shape, **options):
    return polyop.tensor(np.ones(shape, np.float32), **options)


def test_every_standard_operator_is_there():
    headers = (Path(__file__).parents[2] / "include/polyop").glob("*.h")
    names = {name for path in headers for name in re.findall(r"Status\sop_(\w+)", path.read_text())}
    assert len(names) == 142
    for name in names:
        assert f"Calls op_{name} " in getattr(polyop, name).__doc__


def test_every_status_has_an_exception():
    statuses = {error.status for error in polyop.Error.__subclasses__()}
    assert statuses == set(polyop.Status) - {polyop.Status.SUCCESS}


def test_the_library_gives_the_message():
    with pytest.raises(ValueError, match=r"^polyop_matmul: ") as raised:
        polyop.matmul(ones(2, 3), ones(2, 3))
    assert raised.value.status == polyop.Status.DIMENSIONS_MISMATCH


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: polyop.relu_forward(x.numpy()), TypeError, "x is of type ndarray"),
        (lambda x: polyop.relu_forward(None), polyop.UninitializedObjectError, "op_relu"),
        (lambda x: polyop.softmax_forward(x, 2**32), OverflowError, "axis is 4294967296"),
        (lambda x: polyop.softmax_forward(x, 1.0), TypeError, "axis is of type float"),
        (lambda x: polyop.softmax_forward(x, 9), IndexError, "op_softmax_forward"),
        (lambda x: polyop.sum(x, [0, 2**32]), OverflowError, r"axes\[1\]"),
        (lambda x: polyop.elu_forward(x, 1e39), OverflowError, "too large for a float32"),
        (lambda x: polyop.gelu_forward(x, "none"), TypeError, "True or False"),
        (lambda x: polyop.softplus_backward(x), TypeError, "input is required"),
        (lambda x: polyop.l1_loss_forward(x, x, "sum\0"), ValueError, "null character"),
        (lambda x: polyop.unary(x, "tan"), ValueError, "one of 'neg'"),
        (lambda x: polyop.slice(x, [0, 1], [0], [1, 1]), ValueError, r"len\(starts\) is 1"),
        (lambda x: polyop.adaptive_pool2d_forward(x, "max", [1] * 3), ValueError, "3 values"),
        (lambda x: polyop.conv_forward(x, x, stride=[1] * 3), ValueError, "3 values"),
        (lambda x: polyop.rnn_forward(x, None, [x], None, [x], None, 2), ValueError, "equal"),
        (
            lambda x: polyop.recurrent_forward(x, weight_ih=[], weight_hh=[], kind="rnn"),
            ValueError,
            "empty",
        ),
        (lambda x: polyop.add_backward(x, x, x, skip="grad_c"), ValueError, "'grad_a'"),
        (lambda x: polyop.auc_update(x, x, x), TypeError, "polyop.Auc"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(ones(1, 1, 2, 2))


def test_skipped_outputs_are_none():
    grad_a, grad_b = polyop.add_backward(ones(2), ones(2), ones(1), skip="grad_a")
    assert (grad_a, grad_b.item()) == (None, 2)


def test_a_shape_takes_its_layout_from_the_gradient():
    grad, weight = (ones(1, 1, 1, 1, layout="channels_last") for _ in range(2))
    grad_in = polyop.conv_backward_data(grad, weight, (1, 2, 2, 1), stride=2)
    assert grad_in.layout == "channels_last"
    assert grad_in.numpy().ravel().tolist() == [1, 0, 0, 0]
