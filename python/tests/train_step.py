"""Takes one step of a linear classifier and checks it with NumPy. It needs only the wheel."""

import sys

import numpy as np
import polyop

device = sys.argv[1]
random = np.random.default_rng(0)
x, w = random.normal(size=(8, 5)), random.normal(size=(3, 5))
y = random.integers(0, 3, 8)

images, weight = (polyop.tensor(array, device, "float32") for array in (x, w))
labels = polyop.tensor(y, device)
with polyop.batch(device):
    logits = polyop.linear_forward(images, weight)
    loss = polyop.softmax_cross_entropy_forward(logits, labels)
    grad = polyop.softmax_cross_entropy_backward(polyop.tensor(1.0, device), logits, labels)
    grads = polyop.linear_backward(grad, images, weight, skip=("grad_bias", "grad_in"))
    polyop.optimizer_step(weight, grads.grad_weight, step=1, kind="sgd", learning_rate=0.5)

p = np.exp(x @ w.T)
p /= p.sum(1, keepdims=True)
np.testing.assert_allclose(loss.item(), -np.log(p[range(8), y]).mean(), rtol=1e-5)
np.testing.assert_allclose(weight.numpy(), w - 0.5 * (p - np.eye(3)[y]).T @ x / 8, atol=1e-5)
print(polyop.__file__)
