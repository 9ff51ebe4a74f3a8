"""polyop keeps the gates and directions as axes, and the LSTM's (h, c) as one tensor."""

import hypothesis
import pytest
import torch
from torch.nn import functional as fn
from torch.nn.utils import rnn as sequences

from .case import TOLERANCE, judged, sum_size

pytestmark = pytest.mark.parametrize("kind", ["rnn", "lstm", "gru"])

GATES = {"rnn": [], "lstm": [4], "gru": [3]}
USUAL = "tanh", "sigmoid"


def off_kinks(x, *kinks):
    """Drops an example in which float32's rounding could put a value across a kink."""
    for kink in kinks:
        hypothesis.assume(not ((x != kink) & ((x - kink).abs() < 4 * TOLERANCE)).any())
    return x


ACTIVATIONS = {
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": lambda x: off_kinks(x, 0).relu(),
    "hard_sigmoid": lambda x: fn.hardtanh(0.2 * off_kinks(x, -2.5, 2.5) + 0.5, 0, 1),
    "identity": lambda x: x,
}


class Recurrence:
    """A kind of cell and its activations. PyTorch's own layers have only the usual ones."""

    def __init__(self, case, kind):
        self.case, self.kind = case, kind
        self.names = case.choice(USUAL, USUAL, ("relu", "hard_sigmoid"), ("identity", "sigmoid"))
        self.options = {"activation": self.names[0]}
        if kind != "rnn":
            self.options["recurrent_activation"] = self.names[1]
        self.pair = [2] if kind == "lstm" else []

    def weights(self, inputs, width, directions=()):
        """weight_ih, bias_ih, weight_hh and bias_hh, small enough that errors do not grow."""
        case, shape = self.case, [*directions, *GATES[self.kind], width]
        return [
            case.normal([*shape, inputs], inputs**-0.5),
            case.optional(case.normal(shape, 0.5), 0),
            case.normal([*shape, width], 0.4 * width**-0.5),
            case.optional(case.normal(shape, 0.5), 0),
        ]

    @staticmethod
    def flat(weights):
        """One direction's weights in PyTorch's order and shapes."""
        w_ih, b_ih, w_hh, b_hh = weights
        return [w_ih.flatten(0, -2), w_hh.flatten(0, -2), b_ih.flatten(), b_hh.flatten()]

    def native(self, suffix):
        return getattr(torch, self.kind.replace("rnn", "rnn_tanh") + suffix)

    def step(self, x, state, weights):
        w_ih, w_hh, b_ih, b_hh = flat = self.flat(weights)
        if self.names == USUAL:
            cell = self.native("_cell")
            return torch.stack(cell(x, list(state), *flat)) if self.pair else cell(x, state, *flat)
        a, s = (ACTIVATIONS[name] for name in self.names)
        from_x = fn.linear(x, w_ih, b_ih)
        from_h = fn.linear(state[0] if self.pair else state, w_hh, b_hh)
        if self.kind == "rnn":
            return a(from_x + from_h)
        if self.kind == "gru":
            r, z, _ = s(from_x + from_h).chunk(3, 1)
            return (1 - z) * a(from_x.chunk(3, 1)[2] + r * from_h.chunk(3, 1)[2]) + z * state
        i, f, g, o = (from_x + from_h).chunk(4, 1)
        c = s(f) * state[1] + s(i) * a(g)
        return torch.stack([s(o) * a(c), c])

    def unrolled(self, x, lengths, first, weights):
        """Every state [T,(2),D,B,H] and the last ones, from one cell a step."""
        states, lasts = [], []
        for direction, own in enumerate(weights):
            state, by_time = first.select(-3, direction), {}
            for time in range(len(x))[:: -1 if direction else 1]:
                running = (time < lengths)[:, None]
                state = torch.where(running, self.step(x[time], state, own), state)
                by_time[time] = state * running
            states.append(torch.stack([by_time[time] for time in range(len(x))]))
            lasts.append(state)
        return torch.stack(states, -3), torch.stack(lasts, -3)

    def layer(self, x, lengths, first, weights):
        """PyTorch's own layer wherever it can serve; its LSTM does not give every step's c."""
        states, last = self.unrolled(x, lengths, first, weights)
        if self.names != USUAL or lengths.min() == 0:
            return states, last
        packed = sequences.pack_padded_sequence(x, lengths, enforce_sorted=False)
        first = first.index_select(-2, packed.sorted_indices)
        data, *last = self.native("")(
            packed.data,
            packed.batch_sizes,
            list(first) if self.pair else first,
            [weight for own in weights for weight in self.flat(own)],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=True,
            bidirectional=len(weights) == 2,
        )
        h, _ = sequences.pad_packed_sequence(packed._replace(data=data), total_length=len(x))
        h = h.unflatten(2, (len(weights), -1)).transpose(1, 2)
        last = torch.stack(last).index_select(-2, packed.unsorted_indices)
        return (torch.stack([h, states[:, 1]], 1), last) if self.pair else (h, last[0])


class Network(Recurrence):
    def __init__(self, case, kind):
        super().__init__(case, kind)
        self.directions, self.rate = case.integer(1, 2), case.choice(0, 0, 0.25)
        self.x = case.normal([case.integer(1, 6), case.integer(1, 5), case.length()])
        self.stacked = self.directions == 2 and case.flag()
        self.layers, self.first = [], []
        inputs = self.x.shape[2]
        for _ in range(case.integer(1, 3)):
            width = case.length()
            self.layers.append(self.weights(inputs, width, [2] * self.stacked))
            state = case.normal([*self.pair, self.directions, self.x.shape[1], width])
            self.first.append(case.optional(state, 0))
            inputs = self.directions * width
        self.arguments = self.first, *zip(*self.layers, strict=True)
        self.options |= {"num_layers": len(self.layers), "bidirectional": self.directions == 2}

    def expect(self, got, lengths):
        """Runs the network with polyop's dropout mask. Returns its output and last states."""
        x, mask, lasts = self.x, self.case.download(got.mask), []
        for weights, first in zip(self.layers, self.first, strict=True):
            if lasts and self.rate:
                kept, mask = mask[: x.numel()], mask[x.numel() :]
                x = x * kept.reshape(x.shape) / (1 - self.rate)
            own = list(zip(*weights, strict=True)) if self.stacked else [weights] * self.directions
            states, last = self.layer(x, lengths, first, own)
            x = (states[:, 0] if self.pair else states).transpose(1, 2).flatten(2)
            lasts.append(last)
        assert len(mask) == 0
        self.case.expect(
            [got.output, got.out_hiddens], [states, lasts], sum_size(len(x), len(lasts))
        )
        return states, lasts

    def expect_gradients(self, grads):
        # A weight's gradient sums over steps and samples, and an input's over a layer's units.
        size = sum_size(*self.x.shape[:2], self.directions, len(self.layers))
        units = sum_size(max(state.shape[-1] for state in self.first), self.directions)
        for got, operands in zip(grads[:-1], self.arguments, strict=True):
            self.case.expect_gradients(got, operands, 2 * size + units)
        self.case.expect(grads.grad_in, self.x.grad, size + units)


@judged
def test_cell(case, kind):
    cell = Recurrence(case, kind)
    x, width = case.normal([case.length(), case.length()]), case.length()
    state, weights = case.normal([*cell.pair, len(x), width]), cell.weights(x.shape[1], width)
    y = cell.step(x, state, weights)
    grad_out = case.backward(y)
    forward, backward = case.ops[f"{kind}_cell_forward"], case.ops[f"{kind}_cell_backward"]
    explicit = {"kind": kind, **cell.options}
    for output, grads in (
        (
            forward(x, state, *weights, **cell.options, is_train=True),
            backward(grad_out, state, *weights, **cell.options),
        ),
        (
            case.ops.recurrent_cell_forward(x, state, *weights, **explicit),
            case.ops.recurrent_cell_backward(grad_out, x, state, *weights, **explicit),
        ),
    ):
        case.expect(output, y, size=4)
        case.expect_gradients(grads, [state, *weights, x], sum_size(len(x) + width) + 4)


@judged
def test_network(case, kind):
    net = Network(case, kind)
    case.ops.seed(case.integer(0, 99))
    got = case.ops[f"{kind}_forward"](
        net.x, *net.arguments, **net.options, dropout_rate=net.rate, is_train=True
    )
    y, _ = net.expect(got, torch.full([net.x.shape[1]], len(net.x)))
    grads = case.ops[f"{kind}_backward"](
        case.backward(y), *net.arguments, got.mask, **net.options, output_hiddens=got.out_hiddens
    )
    net.expect_gradients(grads)


@judged
def test_network_over_lengths(case, kind):
    net = Network(case, kind)
    lengths = case.labels([net.x.shape[1]], len(net.x) + 1, case.choice(1, 0))
    options = {"kind": kind, "dropout_rate": net.rate, "seed": case.integer(1, 99), **net.options}
    got = case.ops.recurrent_forward(net.x, lengths, *net.arguments, **options)
    y, lasts = net.expect(got, lengths)
    grad_out, *grad_lasts = (case.normal(output.shape).detach() for output in (y, *lasts))
    torch.autograd.backward([y, *lasts], [grad_out, *grad_lasts])
    saved = {"mask": got.mask, "workspace": got.workspace if case.flag() else None}
    grads = case.ops.recurrent_backward(
        grad_out, grad_lasts, net.x, lengths, *net.arguments, **options, **saved
    )
    net.expect_gradients(grads)
