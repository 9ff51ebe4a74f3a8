"""What makes it a device, beyond its operators' values."""

import copy
import gc
import io
import pickle
import re
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from polyop.torch import guard
from polyop.torch.cpu import FallbackError, FallbackWarning

DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.int64, torch.int32, torch.bool]
OTHER_DTYPES = [torch.float64, torch.uint8, torch.complex64, torch.complex128, torch.float8_e4m3fn]


def assert_same(got, expected):
    torch.testing.assert_close(
        torch.utils._pytree.tree_map(torch.Tensor.cpu, got), expected, rtol=0, atol=0
    )


def on_both(device, program):
    assert_same(program(device), program("cpu"))


@pytest.mark.parametrize("dtype", DTYPES + OTHER_DTYPES)
def test_views_there_and_back(device, dtype):
    x = (4 * torch.rand(2, 3, 4, 5)).to(dtype)
    for view in (
        lambda it: it,
        lambda it: it[1, ::2].mT,
        lambda it: it[:, :0],
        lambda it: it[0, 0, 0, 0],
        lambda it: it[:1].expand(2, 3, 4, 5),
    ):
        assert_same(view(x).to(device), view(x))
        assert_same(view(x.to(device)).clone(), view(x))


def test_views_alias(device):
    def program(device):
        x = torch.arange(24.0).view(2, 3, 4).to(device)
        row, column, bits = x[1, 1], x.transpose(0, 2)[2], x.view(torch.int32)
        row.mul_(2)
        column += x[:, :, 0].T
        bits[0, 0] ^= -(2**31)
        x.view(torch.uint8)[0, 1, 3] = 0
        x.diagonal(0, 1, 2).zero_()
        x.flatten()[1:] = x.flatten()[:-1].clone()
        return x, row, column, x.unfold(2, 2, 1), x.view(torch.bfloat16).view(torch.int16)

    on_both(device, program)


def test_many_dimensions(device):
    x = torch.randn((2,) * 10)
    assert_same(x.to(device).permute(*range(9, -1, -1)).contiguous(), x.permute(*range(9, -1, -1)))


def test_out_and_in_place_forms(device):
    def program(device):
        x, out = torch.arange(6.0).view(2, 3).to(device), torch.empty(0, device=device)
        assert torch.add(x, 1, out=out) is out
        column = torch.zeros(2, 2, device=device)
        torch.sum(x, 1, out=column[:, 1])
        values, places = x.new_empty(0), x.new_empty(0, dtype=torch.int64)
        torch.max(x, 0, out=(values, places))
        half = x.half().add_(x).clamp_(1, 7).tril_()
        return (
            out,
            column,
            values,
            places,
            half,
            torch.mm(x, x.T, out=x.new_empty(2, 2)),
            x.resize_(9)[:6],
        )

    on_both(device, program)
    with pytest.raises(RuntimeError, match="can't be cast"):
        torch.ones(2, dtype=torch.int32, device=device).mul_(0.5)
    with pytest.raises(RuntimeError, match="doesn't match the broadcast shape"):
        torch.ones(2, device=device).add_(torch.ones(2, 2, device=device))


def test_views_follow_a_tensor_that_grows(device):
    def program(device):
        x = torch.arange(6.0).view(2, 3).to(device)
        column, bits = x[:, 1], x.view(torch.int16)
        column += 1
        tail = x.resize_(8)[5:].fill_(7)
        kept = x.clone()
        gc.collect()
        torch.arange(12.0, out=x.resize_(0))
        column.neg_()
        return kept, x, column, bits, tail

    on_both(device, program)
    gc.collect()
    before = torch.polyop.memory_allocated(device)
    program(device)
    assert torch.polyop.memory_allocated(device) == before


def test_types_are_promoted(one_device):
    def program(device):
        operands = [torch.tensor([3, 0, 1]).to(device, it) for it in [*DTYPES, torch.float64]]
        scalars = [2, 0.5, True, torch.tensor(2.0, dtype=torch.float64), operands[-1][0]]
        return [
            function(a, b)
            for function in (torch.mul, torch.ge)
            for a in operands
            for b in operands + scalars
        ]

    on_both(one_device, program)


def test_large_integers_are_exact(device):
    def program(device):
        x = torch.full((3,), 2**62 + 1, device=device)
        return x, x - 2**62, x // 3, (x + torch.arange(3, device=device)).max(), x[:1].sum()

    on_both(device, program)


def test_two_devices():
    first, second = (
        torch.ones(3, device=f"polyop:{index}", requires_grad=True) for index in (0, 1)
    )
    (first.to(second.device) * 3 * second).sum().backward()
    assert (first.grad.device, second.grad.device) == (first.device, second.device)
    assert_same((first.grad, second.grad), (torch.full((3,), 3.0),) * 2)
    shared = first * 2
    (shared.sum() + shared.to(second.device).cpu().sum() + second.to(first.device).sum()).backward()
    assert_same((first.grad, second.grad), (torch.full((3,), 7.0), torch.full((3,), 4.0)))
    assert second.new_tensor([1]).device == second.device
    for other in (second, torch.ones(3)):
        with pytest.raises(RuntimeError, match="same device"):
            first + other
        with pytest.raises(RuntimeError, match="device"):
            first @ other
    with pytest.raises(RuntimeError, match="no device polyop:9"):
        torch.ones(1, device="polyop:9")


def test_the_current_device():
    def made_here():
        weight = torch.nn.Linear(2, 2).to("polyop").weight
        weight.sum().backward()
        tensors = (weight, weight.grad, torch.ones(1, device="polyop"), torch.ones(1).polyop())
        tensors += (torch.tensor([1], device="polyop"), torch.rand(1, device="polyop"))
        indices = torch.polyop.current_device(), torch.accelerator.current_device_index()
        return {*indices, *(it.device.index for it in tensors)}

    first = torch.ones(2, device="polyop", requires_grad=True)
    with torch.polyop.device(1):
        assert made_here() == {1}
        (first * 2).sum().backward()
        assert first.grad.device == first.new_tensor([1]).device == first.device
        assert first.to("polyop").device.index == torch.polyop.current_device() == 1
        with ThreadPoolExecutor(1) as another_thread:
            assert another_thread.submit(made_here).result() == {0}
        torch.accelerator.set_device_index(0)
        assert made_here() == {0}
        torch.polyop.set_device("polyop:1")
        with pytest.raises(RuntimeError, match="no device polyop:9"):
            torch.polyop.set_device(9)
        assert made_here() == {1}
    assert made_here() == {0}


def test_seeds(device):
    def draws():
        x = torch.ones(20_000, device=device)
        return [
            torch.rand_like(x),
            torch.randn_like(x),
            torch.dropout(x, 0.25, True),
            torch.randint_like(x, 3, 9),
            torch.randperm(20_000, device=device),
            x.clone().exponential_(2),
            torch.bernoulli(x / 4),
            torch.multinomial(torch.arange(3.0, device=device), 20_000, True),
        ]

    torch.manual_seed(5)
    first, state, second = draws(), torch.polyop.get_rng_state(device), draws()
    torch.manual_seed(5)
    assert all(map(torch.equal, first, draws()))
    assert not any(map(torch.equal, first, second))
    torch.polyop.set_rng_state(state, device)
    assert all(map(torch.equal, second, draws()))
    means = torch.stack([it.float().mean() for it in first]).cpu()
    torch.testing.assert_close(
        means, torch.tensor([0.5, 0, 1, 5.5, 9999.5, 0.5, 0.25, 5 / 3]), rtol=0, atol=0.04
    )
    assert abs(first[1].std() - 1) < 0.03
    assert torch.equal(first[4].sort().values, torch.arange(20_000, device=device))
    given = (torch.rand(5, device=device, generator=torch.Generator().manual_seed(1)) for _ in "ab")
    assert torch.equal(*given)


def through_a_file(value, is_zipped=True):
    """PyTorch 2.16 reads its old format only without weights_only."""
    torch.save(value, file := io.BytesIO(), _use_new_zipfile_serialization=is_zipped)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=is_zipped)


@pytest.mark.parametrize(
    "reproduce",
    [
        copy.deepcopy,
        through_a_file,
        lambda value: through_a_file(value, is_zipped=False),
    ],
)
def test_copies_keep_devices_and_aliases(device, reproduce):
    base = torch.arange(15.0).view(3, 5).to(device)
    saved = base, base[1:, ::2], base.bfloat16(), base > 3, base[:0], base.to(torch.complex64)
    copies = reproduce(saved)
    assert {it.device for it in copies} == {device}
    assert_same(copies, tuple(it.cpu() for it in saved))
    copies[0].zero_()
    assert not copies[1].any()
    assert base.any()


def test_loading_elsewhere(device):
    x = torch.randn(3)
    assert_same(pickle.loads(pickle.dumps(x.to(device))), x)
    for source, target in ((device, "cpu"), ("cpu", device)):
        torch.save(x.to(source), file := io.BytesIO())
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=target)
        assert loaded.device == torch.device(target)
        assert_same(loaded, x)


def test_memory_is_counted_and_given_back(device):
    gc.collect()
    torch.polyop.empty_cache()  # of earlier transforms' plans, which count as allocated
    torch.polyop.reset_peak_memory_stats(device)
    before = torch.polyop.memory_allocated(device)
    view = torch.ones(1 << 20, device=device)[5:]
    assert torch.polyop.memory_allocated(device) - before == 4 << 20
    del view
    assert torch.polyop.memory_allocated(device) == before
    assert torch.polyop.max_memory_allocated(device) - before == 4 << 20
    reserved = torch.polyop.memory_reserved(device)
    torch.polyop.empty_cache()
    assert before <= torch.polyop.memory_reserved(device) <= reserved


OUT_OF_MEMORY = """
import sys, torch, polyop.torch
torch.polyop.configure(sys.argv[1], memory_budget=64 << 20)
x = torch.ones(6 << 20, device=sys.argv[1], requires_grad=True)
attempts = lambda: [x + 1, x + 2], lambda: (x * x).sum().backward(), lambda: x.new_empty(1 << 40)
for attempt in attempts:
    try:
        attempt()
    except torch.OutOfMemoryError:
        print("out")
print(int((x * 2).max()))
"""


def test_the_program_goes_on_when_memory_runs_out(device):
    printed = subprocess.check_output([sys.executable, "-c", OUT_OF_MEMORY, str(device)], text=True)
    assert printed.split() == ["out", "out", "out", "2"]


def test_a_bad_index_shows_at_the_next_read(device):
    weight = torch.nn.Parameter(torch.ones(2, 3, device=device))
    optimizer = torch.optim.SGD([weight], 1.0)
    for labels in ([0, 3], [0, 1]):
        optimizer.zero_grad()
        loss = torch.nn.functional.nll_loss(weight * 1, torch.tensor(labels, device=device))
        loss.backward()
        optimizer.step()
        if labels == [0, 3]:
            with pytest.raises(IndexError, match=r"\b3\b"):
                loss.item()
    assert weight.tolist() == [[1.5, 1, 1], [1, 1.5, 1]]
    weight[[0], [3]]
    with pytest.raises(IndexError, match="out of bounds for its dimension"):
        torch.polyop.synchronize(device)
    torch.embedding(weight, torch.tensor([-1], device=device))
    with pytest.raises(IndexError, match="index -1 is out of bounds"):
        torch.accelerator.synchronize()


@pytest.mark.parametrize("name", ["index_add", "index_add_", "index_copy", "index_copy_"])
def test_a_negative_index_is_refused_where_the_cpu_does(one_device, name):
    x, index = torch.zeros(3, device=one_device), torch.tensor([-1], device=one_device)
    with pytest.raises(IndexError, match="out of bounds"):
        getattr(x, name)(0, index, torch.ones(1, device=one_device)).cpu()


def test_threads(device):
    x, results = torch.ones(100, device=device), {}

    def work(number):
        results[number] = sum(x * number for _ in range(20))

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert {number: it.mean().item() for number, it in results.items()} == {
        0: 0,
        1: 20,
        2: 40,
        3: 60,
    }


def test_a_loader_with_workers_and_pinning(one_device):
    loader = torch.utils.data.DataLoader(torch.arange(8.0), 4, num_workers=1, pin_memory=True)
    assert [it.to(one_device, non_blocking=True).sum().item() for it in loader] == [6, 22]


def test_an_operator_with_no_kernel(device, monkeypatch):
    x = torch.rand(3, 3) + 3 * torch.eye(3)
    with pytest.raises(FallbackError, match="aten::linalg_inv_ex"):
        x.to(device).inverse()
    monkeypatch.delenv("POLYOP_TORCH_FALLBACK")
    monkeypatch.setattr("polyop.torch.cpu._warned", set())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [x.to(device).inverse(), x.to(device).inverse(), x.to(device).lgamma_()]
    names = [str(it.message).split()[0] for it in caught if it.category is FallbackWarning]
    assert names == ["aten::linalg_inv_ex", "aten::lgamma"]
    assert {it.device for it in results} == {device}
    assert_same(results, [x.inverse(), x.inverse(), x.lgamma()])


def test_an_old_pytorch_is_refused():
    program = """
import torch.utils.backend_registration as hooks
del hooks._setup_privateuseone_for_python_backend
import polyop.torch"""
    failed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "ImportError: polyop.torch: PyTorch" in failed.stderr
    assert "it needs 2.10 or later" in failed.stderr


def test_a_later_pytorch_must_have_the_same_guard(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.99.0"))
    guard.check_methods()
    changed = guard.header_text().replace("virtual Stream getStream(", "Stream getStream(")
    monkeypatch.setattr(guard, "header_text", lambda: changed)
    with pytest.raises(ImportError, match=r"2\.99\.0 has changed its device guard"):
        guard.check_methods()


def test_the_docs_programs():
    page = (Path(__file__).parents[2] / "docs/pytorch.md").read_text()
    code = "".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.M))
    promised = re.findall(r"^print\(.*  # (.*)", code, re.MULTILINE)
    assert promised
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines() == promised


def test_moving_a_module_keeps_its_parameters(device):
    model = torch.nn.Sequential(
        torch.nn.Embedding(4, 2), torch.nn.Linear(2, 4), torch.nn.LazyLinear(1)
    )
    weight = model[1].weight = model[0].weight
    for place in (device, "cpu", device):
        model.to(place)
        assert model[0].weight is model[1].weight is weight
        model(torch.tensor([1], device=place)).sum().backward()
        assert weight.grad.device == weight.device == torch.device(place)


def test_storages_by_themselves(one_device):
    storage = torch.UntypedStorage([1, 2, 3], device=one_device)
    assert (storage.device, storage.cpu().tolist(), storage.new().nbytes()) == (
        one_device,
        [1, 2, 3],
        0,
    )


ERRORS_IN_BACKWARD = """
import signal, sys, torch, polyop.torch
x = torch.ones(3, device="polyop", requires_grad=True)
hook = x.register_hook(lambda grad: 1 / 0)
try:
    (x * 2).sum().backward()
except ZeroDivisionError:
    hook.remove()
signal.signal(signal.SIGALRM, signal.default_int_handler)
sys.unraisablehook = lambda _: signal.setitimer(signal.ITIMER_REAL, 1e-4)  # a finalizer took it
for delay in range(1, 500):
    try:
        signal.setitimer(signal.ITIMER_REAL, delay / 3e5)
        while True:
            (x + 1).view(1, 3).t().sum().backward()
    except KeyboardInterrupt:
        x.grad = None
(x * 2).sum().backward()
print(x.grad.tolist())
"""


def test_errors_and_interrupts_in_either_pass_reach_the_caller():
    printed = subprocess.check_output([sys.executable, "-c", ERRORS_IN_BACKWARD], timeout=120)
    assert printed.strip() == b"[2.0, 2.0, 2.0]"
