"""Complex numbers and spectra, where op_db's samples do not reach."""

import itertools

import pytest
import torch
from torch import nn


def on_both(device, program, **limits):
    def results(place):
        torch.manual_seed(0)
        return [it.cpu() for it in program(place)]

    torch.testing.assert_close(results(device), results("cpu"), equal_nan=True, **limits)


def test_copies_change_signs_and_types(device):
    views = [torch.clone, torch.conj, torch._neg_view, lambda z: torch._neg_view(z.conj())]

    def program(place):
        z = torch.randn(3, 4, dtype=torch.cfloat).to(place)
        for source, target in itertools.product(views, views):
            for part in (source(z), source(z).imag, source(z)[0].cpu()):
                yield target(z.clone()).copy_(part)
        yield z.clone().conj().imag.copy_(torch.arange(4, device=place))
        yield z.conj().imag.to(torch.int32)
        yield z.copy_(z.conj())

    on_both(device, program, rtol=0, atol=0)


def test_forms_and_promotion(device):
    def program(place):
        z, x = torch.randn(2, 3, dtype=torch.cfloat).to(place), torch.randn(3).to(place)
        whole = torch.arange(3, device=place)
        yield from (x * 1j, 2j - whole, x / z, z * x.half(), z + torch.tensor(2 + 1j), x.sum() * z)
        yield from (torch.cat([whole, z[0]]), x.sum(dtype=torch.cfloat), z.where(x > 0, 0))
        yield torch.mul(z, z.conj(), out=z.new_empty(0))
        z[:, 1:].mul_(z[:, :2].clone()).sub_(x[1:], alpha=2j)
        z[[1, 0], [0, 2]] = 3j
        yield z
        with pytest.raises(RuntimeError, match="cast"):
            x.mul_(1j)

    on_both(device, program)


def test_quotients_and_lengths_do_not_overflow(device):
    z = torch.tensor([3e30 + 4e30j, 3e-30 - 4e-30j, 1e30 + 1e-3j, -2j], device=device)
    assert (z / z).cpu().allclose(torch.ones(4, dtype=torch.cfloat))
    assert z.abs().cpu().allclose(torch.tensor([5e30, 5e-30, 1e30, 2]), atol=0)


def test_random_numbers(device):
    z = torch.randn(20_000, dtype=torch.cfloat, device=device)
    assert [it.var().item() for it in (z.real, z.imag)] == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize("shape", [(2, 400), (67, 1018), (3, 8192)])
def test_long_transforms(device, shape):
    x = torch.randn(shape)
    spectrum = torch.fft.rfft2(x.to(device), norm="ortho")
    limits = {"rtol": 0, "atol": 1e-5}
    torch.testing.assert_close(spectrum.cpu(), torch.fft.rfft2(x, norm="ortho"), **limits)
    torch.testing.assert_close(torch.fft.irfft2(spectrum, norm="ortho").cpu(), x, **limits)


class Spectral(nn.Module):
    """A rotary embedding as Llama's authors write it, then a learnt filter."""

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(8, 8)
        self.filter = nn.Parameter(torch.randn(4, 8, 8, dtype=torch.cfloat))

    def forward(self, x):
        angles = torch.outer(*(torch.arange(it, device=x.device) / 3 for it in (6, 4)))
        pairs = torch.view_as_complex(self.linear(x).unflatten(-1, (4, 2)))
        turned = torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles))
        spectrum = torch.fft.rfft(turned.flatten(-2), dim=1)
        return torch.fft.irfft(torch.einsum("bfi,fio->bfo", spectrum, self.filter), dim=1)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_training(device, is_compiled):
    def program(place):
        model, x = Spectral().to(place), torch.randn(2, 6, 8).to(place)
        run = torch.compile(model, backend="polyop") if is_compiled and place != "cpu" else model
        optimizer = torch.optim.AdamW(model.parameters(), 0.05)
        for _ in range(4):
            optimizer.zero_grad()
            loss = (run(x) - x).square().mean()
            loss.backward()
            optimizer.step()
            yield loss.detach()

    on_both(device, program, rtol=1e-4, atol=0)
