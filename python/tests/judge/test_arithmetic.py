import pytest
import torch

from .case import judged, sum_size

UNARY = "neg abs sign exp log sqrt rsqrt reciprocal square floor ceil round sin cos"


@judged
@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
def test_binary(case, name):
    shape = case.shape(max_rank=5)
    a, b = (case.normal(case.broadcastable(shape)) for _ in range(2))
    if name == "div":
        b = case.operand(b + b.sign())
    y = getattr(torch, name)(a, b)
    case.expect(case.ops[name](a, b), y, size=0)
    grads = case.ops[f"{name}_backward"](case.backward(y), a, b)
    for grad, operand in zip(grads, (a, b), strict=True):
        case.expect(grad, operand.grad, sum_size(y.numel() / max(operand.numel(), 1)))


@judged
@pytest.mark.parametrize("name", UNARY.split())
def test_unary(case, name):
    x = case.tied(case.shape(), case.choice(2, 1e6 if name in ("sin", "cos") else 10))
    # At -0 the gradient of PyTorch's rsqrt has the opposite sign to that of its x ** -0.5.
    y = x**-0.5 if name == "rsqrt" else getattr(torch, name)(x)
    case.expect(case.ops.unary(x, name), y, size=0)
    case.expect(case.ops.unary_backward(case.backward(y), x, name), x.grad, size=0)

    x = case.extreme([20])
    case.expect(case.ops.unary(x, name), getattr(torch, name)(x), size=0)


@judged
def test_pow(case):
    x = case.tied(case.shape())
    exponent = case.choice(2, 3, 1, 0, -1, -2, -3, 5, 0.5, -0.5, 1.75, -1.25)
    y = x**exponent
    case.expect(case.ops.pow(x, exponent), y, size=0)
    case.expect(case.ops.pow_backward(case.backward(y), x, exponent), x.grad, size=0)


@judged
@pytest.mark.parametrize("name", ["sum", "mean", "max"])
def test_reduction(case, name):
    x = case.choice(case.tied, case.tied, case.extreme)(case.shape(1, 5, empty=name != "max"))
    axes = [case.choice(axis, axis - x.ndim) for axis in range(x.ndim) if case.flag()] or None
    keep_dims = case.flag()
    reference = torch.amax if name == "max" else getattr(torch, name)
    y = reference(x, axes or list(range(x.ndim)), keep_dims)
    terms = max(x.numel(), 1) / max(y.numel(), 1)
    size = {"sum": sum_size(terms), "mean": sum_size(terms) / terms, "max": None}[name]
    case.expect(case.ops[name](x, axes, keep_dims), y, size)
    case.expect(case.ops[f"{name}_backward"](case.backward(y), x, axes), x.grad, size=0)


@judged
def test_argmax(case):
    x = case.choice(case.tied, case.extreme)(case.shape(1, empty=False))
    axis, keep_dims = case.axis(x.ndim), case.flag()
    case.expect(case.ops.argmax(x, axis, keep_dims), x.argmax(axis, keep_dims), size=None)


@judged
def test_top_k(case):
    x = case.choice(case.tied, case.extreme)(case.shape(1, empty=False))
    axis, smallest = case.axis(x.ndim), case.flag()
    k = case.choice(*range(x.shape[axis] + 1))
    values, indices = x.sort(dim=axis, descending=not smallest, stable=True)
    got = case.ops.top_k(x, k, axis, smallest)
    case.expect(got[0], values.narrow(axis, 0, k), size=None)
    case.expect(got[1], indices.narrow(axis, 0, k), size=None)


@judged
def test_cumulative(case):
    x = case.tied(case.shape(1, empty=False))
    axis = case.axis(x.ndim)
    case.expect(case.ops.cumulative_sum(x, axis), x.cumsum(axis), size=1 + x.abs().cumsum(axis))
    signs = x.sign()
    backwards = signs.flip(axis).cumprod(axis).flip(axis)
    case.expect(case.ops.cumulative_product(signs, axis, reverse=True), backwards)
