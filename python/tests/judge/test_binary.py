import pytest
import torch

from .case import judged

# polyop's names, and PyTorch's.
EXACT = {
    "min": torch.minimum,
    "max": torch.maximum,
    "fmod": torch.fmod,
    "equal": torch.eq,
    "less": torch.lt,
    "less_or_equal": torch.le,
    "greater": torch.gt,
    "greater_or_equal": torch.ge,
}
ROUNDED = {"add": torch.add, "sub": torch.sub, "mul": torch.mul, "mod": torch.remainder}
BITWISE = {"and": torch.bitwise_and, "or": torch.bitwise_or, "xor": torch.bitwise_xor}
SHIFTS = {"shift_left": torch.bitwise_left_shift, "shift_right": torch.bitwise_right_shift}


def shapes(case, count):
    shape = case.shape(max_rank=5)
    return [case.broadcastable(shape) for _ in range(count)]


@judged
def test_floating(case):
    a, b = (case.extreme(shape) for shape in shapes(case, 2))
    for name, function in EXACT.items():
        case.expect(case.ops.binary(a, b, name), function(a, b), size=None)
    for name, function in {**ROUNDED, "div": torch.div, "pow": torch.pow}.items():
        case.expect(case.ops.binary(a, b, name), function(a, b), size=0)


@judged
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
def test_integers(case, dtype):
    limit = case.choice(5, 1000, torch.iinfo(dtype).max)
    a, b = (case.labels(shape, limit, -limit).to(dtype) for shape in shapes(case, 2))
    b = b + (b == 0)  # PyTorch refuses to divide by zero
    for name, function in {**EXACT, **ROUNDED, **BITWISE}.items():
        case.expect(case.ops.binary(a, b, name), function(a, b), size=None)
    case.expect(case.ops.binary(a, b, "div"), a.div(b, rounding_mode="trunc"), size=None)
    small = b % 70
    for name, function in {**SHIFTS, "pow": torch.pow}.items():
        case.expect(case.ops.binary(a, small, name), function(a, small), size=None)


@judged
def test_logic(case):
    a, b = (case.labels(shape, 2) == 0 for shape in shapes(case, 2))
    for name, function in {**BITWISE, "equal": torch.eq}.items():
        case.expect(case.ops.binary(a, b, name), function(a, b), size=None)


@judged
def test_where(case):
    first, *others = shapes(case, 3)
    condition, (a, b) = case.labels(first, 2) == 0, (case.extreme(shape) for shape in others)
    case.expect(case.ops.where(condition, a, b), torch.where(condition, a, b), size=None)
