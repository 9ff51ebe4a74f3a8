import math

from torch.nn import functional as fn

from .case import judged, sum_size


@judged
def test_embedding(case):
    weight = case.normal([case.length(), case.length()])
    indices = case.labels(case.shape(0, 3), len(weight))
    max_norm, norm_type = case.choice((-1, -1), (1.5, 2), (2, 1), (1, 3), (0.5, math.inf))
    output = case.ops.embedding_forward(indices, weight, max_norm, norm_type, True)
    y = fn.embedding(indices, weight, None, max_norm if max_norm > 0 else None, norm_type)
    # Each has renormalised its own copy of the weight in place.
    case.expect([output, case.upload(weight)], [y, weight], size=0)
    grad_out, size = case.backward(y), sum_size(indices.numel() / len(weight))
    case.expect(case.ops.embedding_backward(grad_out, weight), [weight.grad, 0 * indices], size)
    case.expect(case.ops.embedding_backward_explicit(grad_out, indices, weight), weight.grad, size)


@judged
def test_one_hot(case):
    classes = case.length()
    indices = case.labels(case.shape(0, 3), classes)
    case.expect(case.ops.one_hot(indices, classes), fn.one_hot(indices, classes), size=None)
