import math

import pytest
import torch
from torch.nn import functional as fn

from .case import judged, sum_size

EPSILONS = (1e-5, 1e-2, 0.5)


class Norm:
    """What the four norms that subtract a mean have in common."""

    def __init__(self, case, shape, parameter_shape):
        self.case = case
        self.x = case.operand(case.normal(shape) + case.choice(0, 3))
        self.scale = case.optional(case.normal(parameter_shape), 1)
        self.bias = case.optional(case.normal(parameter_shape), 0)
        self.epsilon = case.choice(*EPSILONS)

    def expect(self, output, y, variance):
        # x - mean cancels, and a small deviation then magnifies what is left of its rounding.
        self.gain = (variance.min().item() + self.epsilon) ** -0.5
        self.size = 1 + self.gain * self.x.abs().max().item()
        self.case.expect(output, y, self.size)

    def expect_gradients(self, grads):
        terms = sum_size(self.x.numel() / self.scale.numel())
        for grad, parameter in zip(grads[:2], (self.scale, self.bias), strict=True):
            self.case.expect(grad, parameter.grad.reshape(grad.shape), self.size * terms)
        self.case.expect(grads.grad_in, self.x.grad, self.size * max(self.gain, 1))


def statistics(case, shape):
    return case.normal(shape).detach(), case.uniform(shape, 0.1, 2).detach()


@judged
@pytest.mark.parametrize("is_train", [True, False])
def test_batch_norm(case, is_train):
    shape = case.shape(2, empty=False)
    axis = case.axis(len(shape))
    shape[axis - 1 if axis > 0 else axis + 1] += 1  # PyTorch refuses to train on one value
    norm = Norm(case, shape, [shape[axis]])
    x, parameters, epsilon = norm.x, (norm.scale, norm.bias), norm.epsilon
    given = statistics(case, [shape[axis]])
    if is_train and case.flag():
        given = case.absent([shape[axis]], 0), case.absent([shape[axis]], 1)
    momentum = case.choice(0.1, 0, 0.75, 1)

    running = [statistic.detach().clone() for statistic in given]
    y = fn.batch_norm(x.movedim(axis, 1), *running, *parameters, is_train, momentum, epsilon)
    y = y.movedim(1, axis)
    output, *got_running = case.ops.batch_norm_forward(
        x, axis, *parameters, *given, epsilon, momentum, is_train
    )
    own = x.movedim(axis, 0).flatten(1).var(1, correction=0)
    norm.expect(output, y, own if is_train else given[1])
    case.expect(got_running, running)

    grad_out = case.backward(y)
    constants = (None, None) if is_train else given
    for grads in (
        case.ops.batch_norm_backward(grad_out, x, None, axis, *parameters, *given, epsilon),
        case.ops.batch_norm_backward_explicit(grad_out, x, axis, norm.scale, *constants, epsilon),
    ):
        norm.expect_gradients(grads)


@judged
@pytest.mark.parametrize("own_statistics", [True, False])
def test_group_norm(case, own_statistics):
    shape, groups = case.shape(2, empty=False), case.integer(1, 3)
    axis = case.integer(1, len(shape) - 1)
    shape[axis] *= groups
    norm = Norm(case, shape, [shape[axis]])
    x, parameters, epsilon = norm.x, (norm.scale, norm.bias), norm.epsilon

    # PyTorch has the channels second and reduces all that follows, so the rest joins its batch.
    others = [other for other in range(x.ndim) if other != axis]
    named = [other for other in others if case.flag()] or None
    reduced = named or others[1:]
    kept = [other for other in others if other not in reduced]
    order = [*kept, axis, *reduced]
    moved = x.permute(order)
    rows = moved.reshape(math.prod(moved.shape[: len(kept)]), shape[axis], -1)
    if own_statistics:
        variance, mean = torch.var_mean(rows.reshape(len(rows), groups, -1), 2, correction=0)
        y = torch.group_norm(rows, groups, *parameters, epsilon)
    else:
        mean, variance = statistics(case, [len(rows), groups])
        lines = rows.reshape(1, mean.numel(), -1)
        y = fn.batch_norm(lines, mean.flatten(), variance.flatten(), eps=epsilon)
        y = y.reshape(rows.shape) * norm.scale[:, None] + norm.bias[:, None]
    y = y.reshape(moved.shape).movedim(list(range(x.ndim)), order)
    place = sum(other < axis for other in kept)
    used = [
        s.reshape(*moved.shape[: len(kept)], groups).movedim(-1, place) for s in (mean, variance)
    ]

    given = (None, None) if own_statistics else used
    output, *got_used = case.ops.group_norm_forward(
        x, axis, named, *given, *parameters, epsilon, groups
    )
    norm.expect(output, y, variance)
    case.expect(got_used, used)
    grad_out, where = case.backward(y), (groups, axis, named)
    for grads in (
        case.ops.group_norm_backward(grad_out, x, None, *where, *parameters, *used, epsilon),
        case.ops.group_norm_backward_explicit(grad_out, x, *where, norm.scale, *given, epsilon),
    ):
        norm.expect_gradients(grads)


@judged
def test_instance_norm(case):
    shape = [side + 1 for side in case.shape(3, 4, empty=False)]
    axis = case.choice(1, -1, 2)
    norm = Norm(case, shape, [shape[axis]])
    x, parameters, epsilon = norm.x, (norm.scale, norm.bias), norm.epsilon
    y = fn.instance_norm(x.movedim(axis, 1), None, None, *parameters, eps=epsilon).movedim(1, axis)
    variance = x.movedim(axis, 1).flatten(2).var(2, correction=0)
    norm.expect(case.ops.instance_norm_forward(x, axis, *parameters, epsilon), y, variance)
    norm.expect_gradients(
        case.ops.instance_norm_backward(case.backward(y), x, None, *parameters, axis, epsilon)
    )


@judged
def test_layer_norm(case):
    shape = case.shape(1, empty=False)
    begin = case.axis(len(shape))
    row = shape[begin:]
    norm = Norm(case, shape, case.choice(row, [math.prod(row)]))
    x, parameters, epsilon = norm.x, (norm.scale, norm.bias), norm.epsilon
    y = fn.layer_norm(x, row, *(parameter.reshape(row) for parameter in parameters), epsilon)
    variance, mean = torch.var_mean(x.reshape(-1, math.prod(row)), 1, correction=0)
    output, *got_statistics = case.ops.layer_norm_forward(x, *parameters, epsilon, begin)
    norm.expect(output, y, variance)
    case.expect(got_statistics, [mean, variance])
    norm.expect_gradients(
        case.ops.layer_norm_backward(case.backward(y), x, None, *parameters, begin, epsilon)
    )


@judged
def test_lrn(case):
    """PyTorch divides alpha by the window's length."""
    case.either_layout()
    x, radius = case.normal(case.shape(3, 5, empty=False)), case.integer(0, 4)
    settings, passed = case.settings(alpha=(1e-4, 0.5), beta=(0.75, 0.5, 1.25), bias=(1, 2))
    window = 2 * radius + 1
    y = fn.local_response_norm(
        x, window, settings["alpha"] * window, settings["beta"], settings["bias"]
    )
    case.expect(case.ops.lrn_norm_forward(x, radius, **passed), y, size=0)
    case.expect(case.ops.lrn_norm_backward(case.backward(y), x, radius, **passed), x.grad)


@judged
def test_l2_norm(case):
    """Epsilon goes under the root, as it does in rms_norm, which has a mean there."""
    x, epsilon = case.normal(case.shape(1, empty=False)), case.choice(*EPSILONS)
    axis = case.axis(x.ndim)
    length = x.shape[axis]
    y = fn.rms_norm(x.movedim(axis, -1), [length], eps=epsilon / length).movedim(-1, axis)
    y = y / math.sqrt(length)
    case.expect(case.ops.l2_norm_forward(x, axis, epsilon), y, math.sqrt(length) / 8 * y.abs())
    gain = (x.square().sum(axis, keepdim=True) + epsilon).rsqrt()
    case.expect(case.ops.l2_norm_backward(case.backward(y), x, axis, epsilon), x.grad, gain)


@judged
@pytest.mark.parametrize("p", [2, 1, 3, 0.5, math.inf])
def test_lp_norm(case, p):
    x, epsilon = case.tied(case.shape(1, empty=False)), case.choice(1e-5, 0.3)
    axis = case.axis(x.ndim)
    y = fn.normalize(x, p, axis, epsilon)
    # The rounding of the sum is a share of every result, and the p-th root divides it by p.
    share = math.sqrt(x.shape[axis]) / (4 * p)
    case.expect(case.ops.lp_norm_forward(x, p, axis, epsilon), y, share * y.abs())
    norm = x.norm(p, axis, keepdim=True).clamp(min=epsilon)
    slope = torch.where(x == 0, 0, y.abs() ** (min(p, 3) - 1))
    size = (1 + share) * (1 + slope * y.norm(2, axis, keepdim=True)) / norm
    case.expect(case.ops.lp_norm_backward(case.backward(y), x, p, axis, epsilon), x.grad, size)


@judged
def test_rms_norm(case):
    shape = case.shape(1, empty=False)
    axis, epsilon = case.axis(len(shape)), case.choice(*EPSILONS)
    part, residual = case.normal(shape), case.normal(shape)
    x, scale = case.operand(part + residual), case.optional(case.normal(shape[axis:]), 1)
    y = fn.rms_norm(x, shape[axis:], scale, epsilon)
    case.expect(case.ops.rms_norm_forward(x, scale, epsilon, axis), y)
    case.expect(case.ops.rms_norm_add_forward(part, residual, scale, epsilon, axis), [y, x])
    grad_scale, grad_in = case.ops.rms_norm_backward(case.backward(y), x, scale, epsilon, axis)
    case.expect(grad_scale, scale.grad.reshape(grad_scale.shape), sum_size(*shape[:axis]))
    gain = (x.square().flatten(axis).mean(-1).min().item() + epsilon) ** -0.5
    case.expect(grad_in, x.grad, max(gain, 1))


@judged
def test_weight_norm(case):
    weight = case.normal(case.shape(1, empty=False))
    axis = case.axis(weight.ndim)
    g = torch.norm_except_dim(weight, 2, axis % weight.ndim).flatten()
    case.expect(case.ops.weight_norm(weight, axis), [g, weight], size=0)


@judged
def test_spectral_norm(case):
    """The random starts differ, so the iterations are left to converge on a dominant direction."""
    shape = case.shape(2, empty=False)
    axis = case.axis(len(shape))
    noise = case.normal(shape).movedim(axis, 0)
    u, values, v = torch.linalg.svd(noise.flatten(1), full_matrices=False)
    matrix = noise.flatten(1) + values[0] * torch.outer(u[:, 0], v[0])
    weight = case.operand(matrix.reshape(noise.shape).movedim(0, axis))
    sigma = torch.linalg.matrix_norm(weight.movedim(axis, 0).flatten(1), 2)
    case.expect(case.ops.spectral_norm(weight, axis, 20, 1e-12), weight / sigma, size=0)
