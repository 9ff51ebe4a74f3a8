"""One example of a test: it draws operands, hands them to polyop and compares the results."""

import collections
import functools
import inspect
import math
import os

import hypothesis
import numpy as np
import polyop
import pytest
import torch
from hypothesis import strategies as st

DRIVERS = ("opencl", "vulkan")
SEED = int(os.environ.get("POLYOP_TEST_SEED", "0"))
EXAMPLES = int(os.environ.get("POLYOP_TEST_EXAMPLES", "40"))

# The one tolerance: 16 float32 roundings of the value and of the terms that it is made of.
TOLERANCE = 16 * 2.0**-24

LAYOUTS = ("channels_first", "channels_last")
REDUCTIONS = ("mean", "sum", "none")

# For each driver, the names in polyop that the tests have used.
used = collections.defaultdict(set)

torch.set_num_threads(1)


def judged(test):
    """Runs test(case, ...) on each driver, over examples that depend on SEED and its name."""

    @functools.wraps(test)
    def run(device, **parameters):
        @hypothesis.seed(f"{SEED} {test.__name__} {parameters}")
        @hypothesis.settings(
            max_examples=EXAMPLES,
            database=None,
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=[hypothesis.HealthCheck.too_slow],
        )
        @hypothesis.given(data=st.data())
        def example(data):
            test(Case(device, data), **parameters)

        example()

    signature = inspect.signature(test)
    first, *others = signature.parameters.values()
    run.__signature__ = signature.replace(parameters=[first.replace(name="device"), *others])
    return pytest.mark.parametrize("device", DRIVERS)(run)


class Operators:
    """polyop's functions, taking PyTorch's tensors as well as its own."""

    def __init__(self, case):
        self._case = case

    def __getitem__(self, name):
        def call(*arguments, **keywords):
            upload = self._case.upload
            used[self._case.device].add(name)
            return getattr(polyop, name)(
                *upload(arguments), **{key: upload(value) for key, value in keywords.items()}
            )

        return call

    __getattr__ = __getitem__


class Case:
    """Operands are channels-first float64 tensors of PyTorch's that hold float32 values."""

    def __init__(self, device, data):
        self.device = device
        self.draw = data.draw
        self.ops = Operators(self)
        self.layout = "channels_first"
        self._random = np.random.default_rng([SEED, self.integer(0, 2**32)])
        # By id, with the operand to keep that id taken. Forward notes need the same handle twice.
        self._uploads = {}

    # Arguments

    def integer(self, low, high):
        return self.draw(st.integers(low, high))

    def integers(self, low, high, count):
        return [self.integer(low, high) for _ in range(count)]

    def choice(self, *options):
        return self.draw(st.sampled_from(options))

    def flag(self):
        return self.draw(st.booleans())

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def batch(self):
        return self.choice(1, 2, 3, 2, 3, 0)

    def length(self):
        """Mostly short, and sometimes enough to cross a vector, a tile or a workgroup."""
        return self.integer(*self.choice((1, 6), (2, 9), (10, 70)))

    def shape(self, min_rank=0, max_rank=4, empty=True):
        """Short axes, of which one may be long or empty."""
        shape = self.integers(1, 5, self.integer(min_rank, max_rank))
        spans = [(2, 9), (2, 9), (10, 70), (10, 70), (71, 1100)] + [(0, 0)] * empty
        if shape:
            shape[self.integer(0, len(shape) - 1)] = self.integer(*self.choice(*spans))
        return shape

    def broadcastable(self, shape):
        dropped = self.choice(0, 0, 1, 2, len(shape))
        return [self.choice(side, side, 1) for side in shape[dropped:]]

    def settings(self, **options):
        """Takes (default, others...) by name. Gives the values, and those that must be passed."""
        values = {name: self.choice(*choices) for name, choices in options.items()}
        return values, {name: value for name, value in values.items() if value != options[name][0]}

    def either_layout(self):
        """From here on, tensors of rank 3 or more may reach polyop with their channels last."""
        self.layout = self.choice(*LAYOUTS)

    def stored(self, shape):
        """A channels-first shape as polyop has it."""
        moved = self.layout == "channels_last" and len(shape) >= 3
        return (shape[0], *shape[2:], shape[1]) if moved else tuple(shape)

    # Operands

    def operand(self, values):
        return torch.as_tensor(values).detach().float().double().requires_grad_()

    def normal(self, shape, deviation=1.0):
        return self.operand(self._random.normal(0, deviation, tuple(shape)))

    def uniform(self, shape, low, high):
        return self.operand(self._random.uniform(low, high, tuple(shape)))

    def tied(self, shape, deviation=1.0):
        """Normal, with half rounded to multiples of 0.5, so that they tie and land on kinks."""
        values = self.normal(shape, deviation)
        return self.operand(
            torch.where(self.labels(shape, 2) == 0, values, (2 * values).round() / 2)
        )

    def extreme(self, shape, deviation=1.0):
        """As tied, with some infinities and NaN."""
        specials = torch.tensor([math.inf, -math.inf, math.nan])[self.labels(shape, 3)]
        plain = self.tied(shape, deviation)
        return self.operand(torch.where(self.labels(shape, 6) == 0, specials, plain))

    def labels(self, shape, end, start=0):
        return torch.as_tensor(self._random.integers(start, end, tuple(shape)))

    def optional(self, operand, neutral):
        """The operand, or a constant one that polyop receives as None."""
        return operand if self.flag() else self.absent(operand.shape, neutral)

    def absent(self, shape, neutral):
        operand = self.operand(torch.full(tuple(shape), neutral))
        self._uploads[id(operand)] = operand, None
        return operand

    def backward(self, output):
        """Runs autograd on a random gradient of the output, which it returns."""
        grad_out = self.normal(output.shape).detach()
        output.backward(grad_out)
        return grad_out

    # To polyop and back

    def upload(self, value, as_is=False):
        if isinstance(value, list | tuple) and not isinstance(value, torch.Size):
            return [self.upload(item) for item in value]
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) not in self._uploads:
            array = (value.float() if value.dtype == torch.float64 else value).detach().numpy()
            layout = "channels_first" if as_is or array.ndim < 3 else self.layout
            if layout == "channels_last":
                array = np.moveaxis(array, 1, -1)
            self._uploads[id(value)] = value, polyop.tensor(array, self.device, layout=layout)
        return self._uploads[id(value)][1]

    def download(self, tensor, as_is=False):
        values = torch.from_numpy(np.array(tensor.numpy()))
        if as_is or values.ndim < 3:
            return values
        assert tensor.layout == self.layout
        return values.movedim(-1, 1) if self.layout == "channels_last" else values

    def expect(self, got, want, size=1.0, as_is=False):
        """got is within TOLERANCE * (|want| + size) of want. Both may be sequences.

        size is that of the terms which may cancel in a result: 1 like the operands, 0 if there
        are none, or a sum_size. None demands equality.
        """
        if isinstance(want, list | tuple):
            for one_got, one_want in zip(got, want, strict=True):
                self.expect(one_got, one_want, size, as_is)
            return
        got, want = self.download(got, as_is), want.detach()
        rounded = want.float() if want.dtype == torch.float64 else want
        assert (got.dtype, got.shape) == (rounded.dtype, rounded.shape)
        right = (got == rounded) | (got.isnan() & want.isnan())
        if size is not None:
            right |= want.isfinite() & ((got - want).abs() <= TOLERANCE * (want.abs() + size))
        if not right.all():
            first = tuple((~right).nonzero()[0].tolist())
            raise AssertionError(
                f"{(~right).sum()} of {list(want.shape)} differ; at {first} polyop has "
                f"{got[first].item()} and PyTorch {want[first].item()}"
            )

    def expect_gradients(self, got, operands, size=1.0):
        self.expect(got, [operand.grad for operand in operands], size)


def sum_size(*counts):
    """The size for a sum of this many terms of size 1 and either sign.

    The sum grows as √n, and a running one rounds n totals of that size, so its error grows as n.
    """
    terms = max(math.prod(counts), 1)
    return math.sqrt(terms) + terms / 8
