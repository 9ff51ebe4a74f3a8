"""What op_db's samples do not reach."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils import _pytree as pytree


def assert_as_on_the_cpu(device, function, *tensors):
    """Its results, and the gradients of a function of them."""

    def results(device):
        own = [it.to(device, copy=True).requires_grad_(it.is_floating_point()) for it in tensors]
        outputs = pytree.tree_leaves(function(*own))
        learnt = [it.sin().sum() for it in outputs if it.requires_grad]
        needy = [it for it in own if it.requires_grad]
        return [it.cpu() for it in (*outputs, *(learnt and torch.autograd.grad(learnt, needy)))]

    torch.testing.assert_close(results(device), results("cpu"), equal_nan=True)


CONTIGUOUS = [
    lambda x: x.masked_fill(x > 0, 1),
    functional.logsigmoid,
    torch.tril,
    lambda x: x.softmax(0),
    lambda x: torch.normal(x, 0.0),
    lambda x: functional.avg_pool3d(x, 2),
    lambda x: functional.adaptive_avg_pool3d(x, 2),
    lambda x: functional.adaptive_max_pool3d(x, 2),
    lambda x: functional.max_pool1d(x.flatten(2), 2),
    lambda x: functional.conv_transpose3d(x, x.new_ones(3, 2, 1, 1, 1)),
    lambda x: functional.grid_sample(x[:, :, 0], x.new_zeros(1, 2, 2, 2), align_corners=True),
    lambda x: nn.LSTM(4, 2).to(x.device)(x[0, 0])[0],
]


@pytest.mark.parametrize("function", CONTIGUOUS)
def test_results_that_are_contiguous_on_the_cpu_are_so_here(one_device, function):
    def flattened(device):
        torch.manual_seed(0)
        return function(torch.randn(1, 4, 4, 4, 3).to(device).movedim(-1, 1)).view(-1).cpu()

    torch.testing.assert_close(flattened(one_device), flattened("cpu"))


def test_a_cells_state_can_be_detached_in_place(one_device):
    x = torch.ones(1, 2, device=one_device)
    for state in (nn.GRUCell(2, 2).to(one_device)(x), *nn.LSTMCell(2, 2).to(one_device)(x)):
        assert not state.detach_().requires_grad


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_ties(device, dtype):
    def places(x):
        orders = [x.sort(stable=True, descending=it) for it in (False, True)]
        picked = x.max(1), x.min(1), x.median(1), x.nanmedian(1), x.cummax(1), x.cummin(1)
        return [it.indices for it in (*orders, *picked)], x.T.argmax(), x.T.argmin()

    x = torch.randint(-1, 2, (3, 300)).to(dtype)
    if dtype.is_floating_point:
        x[0, ::2] *= -1  # the zeros are equal
        x[1, 5::7] = torch.nan
    assert_as_on_the_cpu(device, places, x)


@pytest.mark.parametrize(("shape", "dim"), [((3, 2, 4), 0), ((3, 2, 4), 2), ((3,), 0)])
def test_weight_norm(one_device, shape, dim):
    tensors = torch.randn(shape), torch.norm_except_dim(torch.randn(shape), 2, dim)
    assert_as_on_the_cpu(one_device, lambda *its: torch._weight_norm(*its, dim), *tensors)


@pytest.mark.parametrize("order", [1, 2])
def test_distances_in_parts(one_device, order, monkeypatch):
    monkeypatch.setattr("polyop.torch.kernels.distances.MAX_DIFFERENCES", 48)
    a = torch.randn(2, 5, 3)
    assert_as_on_the_cpu(one_device, lambda a, b: torch.cdist(a, b, order), a, a[0, :4])


def test_an_assertion(one_device):
    torch._assert_async(torch.tensor(True, device=one_device))
    with pytest.raises(RuntimeError, match="too long"):
        torch._assert_async(torch.tensor(0, device=one_device), "too long")


@pytest.mark.parametrize("settings", [(2,), (3, 2, 1), (2, 1, 0, 2, True)])
def test_a_gradient_penalty_through_pooling(one_device, settings):
    def slopes(x):
        total = functional.max_pool2d(x, *settings).square().sum()
        return torch.autograd.grad(total, x, create_graph=True)

    assert_as_on_the_cpu(one_device, slopes, torch.randn(1, 2, 5, 5))


def test_a_triangle_of_several_blocks(one_device):
    def solve(a, b):
        return torch.linalg.solve_triangular(a, b, upper=False)

    a = torch.randn(2, 70, 70) / 20 + 2 * torch.eye(70)
    assert_as_on_the_cpu(one_device, solve, a, torch.randn(70, 3))


def test_an_axis_that_every_operand_repeats(one_device):
    assert_as_on_the_cpu(one_device, lambda x: x[:2, None] * x[1].expand(2, 3), torch.arange(9.0))


@pytest.mark.parametrize(("x", "target"), [(1.5, 1), (-0.1, 0), (torch.nan, 0), (0.5, 2)])
def test_a_cross_entropy_of_what_is_no_probability(device, x, target):
    def loss(x, target):
        pair = (torch.tensor([0.5, it], device=device) for it in (x, target))
        return torch.nn.functional.binary_cross_entropy(*pair).item()

    with pytest.raises(RuntimeError, match="between 0 and 1"):
        loss(x, target)
    assert loss(1, 1) == pytest.approx(0.693147 / 2)
