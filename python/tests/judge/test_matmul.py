from torch.nn import functional as fn

from .case import judged, sum_size


@judged
def test_matmul(case):
    batch = case.integers(1, 3, case.integer(0, 2))
    m, k, n = case.length(), case.choice(1, 1, 1, 9, 0) * case.length(), case.length()
    a, b = (
        case.normal([*case.broadcastable(batch), *sides] if case.integer(0, 4) else [k])
        for sides in ((m, k), (k, n))
    )
    transposes = case.flag(), case.flag()
    stored = [
        x.mT if flip and x.ndim > 1 else x for x, flip in zip((a, b), transposes, strict=True)
    ]
    case.expect(case.ops.matmul(*stored, *transposes), a @ b, sum_size(k))


@judged
def test_linear(case):
    x = case.normal([*case.shape(0, 2), case.length()])
    weight = case.normal([case.length(), x.shape[-1]])
    bias = case.optional(case.normal(weight.shape[:1]), 0)
    y = fn.linear(x, weight, bias)
    case.expect(case.ops.linear_forward(x, weight, bias), y, sum_size(x.shape[-1]))
    *grads, grad_in = case.ops.linear_backward(case.backward(y), x, weight)
    case.expect_gradients(grads, [weight, bias], sum_size(*x.shape[:-1]))
    case.expect(grad_in, x.grad, sum_size(len(weight)))


@judged
def test_linear_with_residual_and_activation(case):
    # Each tile is another kernel to compile for each activation, so these sizes keep to one.
    x = case.normal([case.integer(2, 3), case.integer(33, 45), case.integer(3, 70)])
    weight = case.normal([case.integer(57, 64), x.shape[-1]])
    bias = case.optional(case.normal(weight.shape[:1]), 0)
    residual = case.optional(case.normal([*x.shape[:-1], len(weight)]), 0)
    y = fn.linear(x, weight, bias) + residual
    activation = case.choice("none", "gelu")
    got = case.ops.linear_add_forward(x, weight, bias, residual, activation=activation)
    case.expect(got, fn.gelu(y) if activation == "gelu" else y, sum_size(x.shape[-1] + 2))
