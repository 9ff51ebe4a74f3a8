from torch.nn import functional as fn

from .case import judged


@judged
def test_cosine_similarity(case):
    """Epsilon bounds the product of the norms, where PyTorch's bounds each norm."""
    shape = case.shape(1, empty=False)
    a, b = case.normal(shape), case.normal(shape)
    axis, epsilon = case.axis(len(shape)), case.choice(1e-8, 2)
    norm_a, norm_b = (x.norm(dim=axis, keepdim=True) for x in (a, b))
    shrink = (norm_a * norm_b / epsilon).clamp(max=1).squeeze(axis)
    y = fn.cosine_similarity(a, b, axis, eps=0) * shrink
    case.expect(case.ops.cosine_similarity(a, b, axis, epsilon), y)
    grad_a, grad_b = case.ops.cosine_similarity_backward(case.backward(y), a, b, axis, epsilon)
    case.expect(grad_a, a.grad, 1 / norm_a)
    case.expect(grad_b, b.grad, 1 / norm_b)
