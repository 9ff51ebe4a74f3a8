"""Whole models and optimizers, beside the CPU."""

import pytest
import torch
from torch import nn

from . import networks
from .networks import assert_same_training, losses_of


@pytest.mark.parametrize("network", networks.NETWORKS)
def test_the_losses_are_the_cpus(device, network):
    task = network()
    assert_same_training(losses_of(task, device), losses_of(task, "cpu"))


def small_network():
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.GroupNorm(2, 8)
    return networks.classifying(nn.Sequential(*layers, nn.Flatten(), nn.Linear(128, 10)), 10)


def test_channels_last_stays_so(device):
    model, (x, y), loss_of = small_network()
    model, x = (it.to(memory_format=torch.channels_last) for it in (model, x))
    task = model, (x, y), loss_of
    assert_same_training(losses_of(task, device), losses_of(task, "cpu"))
    features = model.to(device)[:5](x.to(device))
    assert features.is_contiguous(memory_format=torch.channels_last)
    features.square().sum().backward()
    assert model[0].weight.grad.stride() == model[0].weight.stride()


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float16, 5e-3), (torch.bfloat16, 4e-2)])
def test_autocast(device, dtype, tolerance):
    model, data, loss_of = task = small_network()

    def narrow_loss(model, x, y):
        with torch.autocast("polyop", dtype):
            assert model(x).dtype == dtype
            return loss_of(model, x, y)

    losses = losses_of((model, data, narrow_loss), device)
    assert losses.dtype == torch.float32
    assert_same_training(losses, losses_of(task, "cpu"), tolerance)


RECURRENT = [
    lambda: nn.GRU(5, 6, 2, batch_first=True, bidirectional=True),
    lambda: nn.RNN(5, 6, 2, "relu", bias=False),
    lambda: nn.LSTM(5, 6, proj_size=3),
    lambda: nn.Sequential(nn.Flatten(0, 1), nn.LSTMCell(5, 6)),
    lambda: nn.Sequential(nn.Flatten(0, 1), nn.GRUCell(5, 6, bias=False)),
    lambda: nn.TransformerEncoderLayer(5, 1, 8, 0.0, batch_first=True).eval(),
]


@pytest.mark.parametrize("make", RECURRENT)
def test_layers_and_their_gradients(device, make):
    def results(layer, x):
        outputs = torch.utils._pytree.tree_leaves(layer(x.requires_grad_()))
        total = sum((it * it.sin()).sum() for it in outputs)
        return [
            it.cpu() for it in (*outputs, *torch.autograd.grad(total, [x, *layer.parameters()]))
        ]

    layer, x = make(), torch.randn(4, 3, 5)
    expected = results(layer, x.clone())
    torch.testing.assert_close(
        results(layer.to(device), x.to(device)), expected, rtol=1e-4, atol=1e-5
    )


def test_gradients_of_gradients_and_transforms(one_device):
    def results(device):
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(8, 2, 8, 0.0, "gelu").to(device)
        x = torch.randn(3, 2, 8).to(device).requires_grad_()
        (grad,) = torch.autograd.grad(layer(x).sin().sum(), x, create_graph=True)
        (second,) = torch.autograd.grad(grad.square().sum(), layer.linear1.weight)
        each = torch.func.vmap(torch.func.grad(lambda row: layer.norm1(row).sin().sum()))(x)
        return second.cpu(), each.cpu()

    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        expected = results("cpu")
    torch.testing.assert_close(results(one_device), expected, rtol=1e-3, atol=1e-5)


def test_a_checkpoint_draws_the_same_dropout(device):
    x = torch.ones(1000, device=device, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(
        lambda x: nn.functional.dropout(x).square(), x, use_reentrant=False
    )
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y)
