import inspect

import polyop
import pytest

from .case import DRIVERS, used


@pytest.mark.parametrize("device", DRIVERS)
def test_every_operator_was_judged(device):
    """Reads what the other files have called, so it passes only in a run of the whole folder."""
    functions = inspect.getmembers(inspect.getmodule(polyop.relu_forward), inspect.isfunction)
    operators = {
        name for name, function in functions if function.__module__ == polyop.matmul.__module__
    }
    assert len(operators) > 142
    assert sorted(operators - used[device]) == []
