from itertools import chain

import pytest
import torch
from torch.nn import functional as fn

from .case import judged, sum_size

ALPHA, BETA = 0.25, 0.75
FUSED = {
    "none": lambda x: x,
    "relu": fn.relu,
    "leaky_relu": lambda x: fn.leaky_relu(x, ALPHA),
    "clip": lambda x: x.clamp(ALPHA, BETA),
    "hard_sigmoid": lambda x: (ALPHA * x + BETA).clamp(0, 1),
    "hard_swish": fn.hardswish,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "elu": lambda x: fn.elu(x, ALPHA),
    "gelu": fn.gelu,
    "swish": fn.silu,
}


class Convolution:
    """PyTorch has no uneven padding, so that is a pad before or a crop after."""

    def __init__(self, case, rank, transposed, pads_output=False):
        self.case = case
        case.either_layout()
        self.groups = case.choice(1, 1, 2, 3, 8)
        inputs, outputs = (case.choice(1, 2, 3, 7, 17) for _ in range(2))
        kernel, self.stride = case.integers(1, 5 - rank // 2 * 2, rank), case.integers(1, 3, rank)
        self.dilation = case.integers(1, 2, rank)
        self.pairs = [case.integers(0, 2, 2) for _ in range(rank)]
        self.output_padding, spatial = [], []
        for taps, stride, step, pair in zip(
            kernel, self.stride, self.dilation, self.pairs, strict=True
        ):
            excess = step * (taps - 1) + 1 - sum(pair)
            least = 1 - (excess - 1) // stride if transposed else excess
            spatial.append(max(least, 1) + case.integer(0, (40, 9, 4)[rank - 1]))
            self.output_padding.append(case.integer(0, max(stride, step) - 1) * pads_output)

        self.x = case.normal([case.batch(), self.groups * inputs, *spatial])
        channels = (inputs, outputs) if transposed else (outputs, inputs)
        self.filter = case.normal([self.groups * channels[0], channels[1], *kernel])
        self.sizes = sum_size(inputs, *kernel), sum_size(outputs, *kernel)
        pads = [*chain(*self.pairs[::-1])]
        geometry = {"stride": self.stride, "dilation": self.dilation, "groups": self.groups}
        if transposed:
            full = getattr(fn, f"conv_transpose{rank}d")(
                self.x, self.filter, output_padding=self.output_padding, **geometry
            )
            self.y = fn.pad(full, [-pad for pad in pads])
        else:
            self.y = getattr(fn, f"conv{rank}d")(fn.pad(self.x, pads), self.filter, **geometry)
        self.positions = (self.x if transposed else self.y)[:, 0].numel()
        self.grad_out = case.backward(self.y)

    def options(self):
        return {
            "stride": self.stride,
            "padding_begin": [begin for begin, _ in self.pairs],
            "padding_end": [end for _, end in self.pairs],
            "dilation": self.dilation,
            "groups": self.groups,
            "output_padding": self.output_padding,
        }

    def expect(self, output, grad_in, grad_filter):
        self.case.expect(output, self.y, self.sizes[0])
        self.case.expect(grad_in, self.x.grad, self.sizes[1])
        self.case.expect(grad_filter, self.filter.grad, sum_size(self.positions))


@judged
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("suffix", ["", "_transpose"])
def test_convolution(case, rank, suffix):
    conv, name = Convolution(case, rank, bool(suffix)), f"conv{rank}d{suffix}"
    geometry = conv.stride, [*chain(*conv.pairs)], conv.dilation, conv.groups
    conv.expect(
        case.ops[f"{name}_forward"](conv.x, conv.filter, *geometry),
        case.ops[f"{name}_backward_data"](conv.grad_out, conv.filter, *geometry),
        case.ops[f"{name}_backward_filter"](conv.grad_out, conv.x, *geometry),
    )


@judged
@pytest.mark.parametrize("name", ["conv", "conv_transpose"])
def test_explicit_convolution(case, name):
    transposed = name == "conv_transpose"
    conv = Convolution(case, case.integer(1, 3), transposed, pads_output=transposed)
    options = conv.options()
    bias = case.optional(case.normal([conv.y.shape[1]]), 0)
    activation = case.choice(*FUSED)
    conv.y = FUSED[activation]((conv.y.movedim(1, -1) + bias).movedim(-1, 1))
    fused = {"activation": activation, "activation_alpha": ALPHA, "activation_beta": BETA}
    input_shape, filter_shape = (
        [] if transposed else [case.stored(operand.shape)] for operand in (conv.x, conv.filter)
    )
    conv.expect(
        case.ops[f"{name}_forward"](conv.x, conv.filter, bias, **options, **fused),
        case.ops[f"{name}_backward_data"](conv.grad_out, conv.filter, *input_shape, **options),
        case.ops[f"{name}_backward_filter"](conv.grad_out, conv.x, *filter_shape, **options),
    )


@judged
def test_convolution_with_residual(case):
    conv = Convolution(case, case.integer(1, 3), False)
    bias = case.optional(case.normal([conv.y.shape[1]]), 0)
    residual = case.normal(conv.y.shape)
    expected = torch.relu((conv.y.movedim(1, -1) + bias).movedim(-1, 1) + residual)
    y = case.ops.conv_add_forward(
        conv.x, conv.filter, bias, residual, **conv.options(), activation="relu"
    )
    case.expect(y, expected, sum_size(*conv.filter.shape[1:]))


@judged
def test_convolution_large_enough_for_winograd(case):
    case.either_layout()
    inputs, outputs = case.integers(32, 40, 2)
    x = case.normal([1, inputs, *case.integers(15, 19, 2)])
    weight = case.normal([outputs, inputs, 3, 3])
    y = fn.conv2d(x, weight, padding=1)
    grad_out = case.backward(y)
    case.expect(case.ops.conv2d_forward(x, weight, 1, 1), y, sum_size(inputs, 9))
    case.expect(case.ops.conv2d_backward_data(grad_out, weight, 1, 1), x.grad, sum_size(outputs, 9))
    grad_filter = case.ops.conv2d_backward_filter(grad_out, x, 1, 1)
    case.expect(grad_filter, weight.grad, sum_size(*x.shape[2:]))


@judged
def test_conv_tbc(case):
    taps, pad = case.integer(1, 5), case.integer(0, 3)
    x = case.normal([taps - 1 + case.length(), case.integer(1, 4), case.length()])
    weight = case.normal([taps, x.shape[2], case.length()])
    bias = case.optional(case.normal(weight.shape[2:]), 0)
    y = torch.conv_tbc(x, weight, bias, pad)
    case.expect(case.ops.conv_tbc_forward(x, weight, bias, pad), y, sum_size(*weight.shape[:2]))
    *grads, grad_in = case.ops.conv_tbc_backward(case.backward(y), x, weight, pad)
    case.expect_gradients(grads, [weight, bias], sum_size(*y.shape[:2]))
    case.expect(grad_in, x.grad, sum_size(taps, len(bias)))
