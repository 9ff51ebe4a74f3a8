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


def test_narrow_operands_are_promoted_first(one_device):
    def program(place):
        z = torch.ones(3, dtype=torch.cfloat, device=place)
        small, large = torch.full((3,), 100, device=place), torch.full((3,), 6e4, device=place)
        yield from (z - small.byte(), 1j - small.byte(), z.add(small.char(), alpha=2))
        yield from (z.add(large.half(), alpha=2), z.addcmul(small.char(), small.char()))

    on_both(one_device, program)


def test_results_lie_where_and_as_the_operands_do(one_device):
    z = torch.ones(2, 3, 4, 5, dtype=torch.cfloat, device=one_device)
    for view in (z.mT, z.contiguous(memory_format=torch.channels_last)):
        assert (
            (view * 2j).stride() == (view + view).stride() == view.exp().stride() == view.stride()
        )
    assert torch.cat([torch.empty(0), z]).device == z.device
    assert torch.complex(torch.tensor(1.0), z.real).device == z.device
    with pytest.raises(RuntimeError, match="same device"):
        torch.where(torch.ones(5, dtype=torch.bool), z, z)


def test_what_is_not_finite(device):
    nan, inf = torch.nan, torch.inf

    def program(place):
        z = torch.tensor([complex(1, nan), 1j, complex(-inf, inf)], device=place)
        yield from (z.exp(), z.nan_to_num(0, 2, -2), torch.fft.irfft(z[:2], 3))
        yield z.conj_physical_()

    on_both(device, program)
    z = torch.full((1, 1), complex(nan, inf), device=device)
    assert z.addmm(z, z, beta=0, alpha=0).item() == 0


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
@pytest.mark.parametrize(
    "call",
    [
        lambda x, z: x.add(x, alpha=2j),
        lambda x, z: x.addcmul(x, x, value=2j),
        lambda x, z: x.scatter(0, x.long(), z),
        lambda x, z: z.scatter_add(0, x.long(), x),
        lambda x, z: z.index_put((x[0].long(),), x[0]),
        lambda x, z: z.abs_(),
        lambda x, z: x.addmm(z, z),
        lambda x, z: z.view(4).addmm(z, z, beta=0),
        lambda x, z: z.masked_fill(x.byte(), 1),
    ],
)
def test_what_the_cpu_refuses_is_refused(one_device, call, monkeypatch):
    monkeypatch.delenv("POLYOP_TORCH_FALLBACK")
    for place in ("cpu", one_device):
        x = torch.ones(2, 2, device=place)
        with pytest.raises(RuntimeError):
            call(x, x * 1j)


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


@pytest.mark.parametrize(("kind", "is_compiled"), [("SGD", False), ("AdamW", True)])
def test_training(device, kind, is_compiled):
    def program(place):
        model, x = Spectral().to(place), torch.randn(2, 6, 8).to(place)
        run = torch.compile(model, backend="polyop") if is_compiled and place != "cpu" else model
        optimizer = getattr(torch.optim, kind)(model.parameters(), 0.05)
        for _ in range(4):
            optimizer.zero_grad()
            loss = (run(x) - x).square().mean()
            loss.backward()
            optimizer.step()
            yield loss.detach()

    on_both(device, program, rtol=1e-4, atol=0)
