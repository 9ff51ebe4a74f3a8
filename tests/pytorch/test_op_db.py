"""PyTorch's own samples of its operators. native.txt lists the entries that need no CPU."""

import re
from pathlib import Path

import pytest
import torch
from polyop.torch.cpu import FallbackError

from .judge import ENTRIES, judge

NATIVE = set((Path(__file__).parent / "native.txt").read_text().split())
# A CPU's Vulkan driver takes long to compile, and each type has kernels of its own.
SAMPLES_ON_VULKAN, SAMPLES_IN_OTHER_TYPES = 6, 4
EVERYDAY = re.compile(
    r"add|sub|mul|div\..*|neg|abs|eq|lt|where|clamp|maximum|pow|remainder|sum|cumsum|amax|argmin|any"
    r"|cat|gather|scatter_add|__getitem__|index_put|masked_fill|nonzero|tril|arange|full|to"
    r"|matmul|addmm|mean|var|softmax|log_softmax|exp|rsqrt|tanh|bitwise_and|logical_not"
    r"|nn\.functional\.(relu|gelu|silu|conv2d|linear|layer_norm|embedding|nll_loss|max_pool2d)"
)
OF_COMPLEX_NUMBERS = re.compile(
    r"add|sub|rsub|mul|div\.no_rounding_mode|reciprocal|neg|abs|angle|sgn|exp|log|square|eq|ne|isnan"
    r"|conj|conj_physical|real|imag|to|sum|mean|cumsum|cat|flip|roll|tril|where|masked_fill|gather"
    r"|__getitem__|index_select|index_put|scatter_add|addcmul|addcdiv|matmul|addmm|baddbmm|vdot"
    r"|einsum|istft|fft\.(i?fftn|irfftn|hfft)|nn\.functional\.(conv1d|linear)"
)
TOLERANCES = {
    torch.float16: 2e-3,
    torch.bfloat16: 2e-2,
    torch.int64: 1e-5,
    torch.int32: 1e-5,
    torch.bool: 1e-5,
}


def test_the_list_is_of_entries_and_the_docs_count_it():
    assert ENTRIES.keys() >= NATIVE
    page = (Path(__file__).parents[2] / "docs/pytorch.md").read_text()
    assert f"| native | {len(NATIVE)} |" in page


@pytest.mark.parametrize("name", sorted(NATIVE))
def test_native(device, name):
    is_vulkan = torch.polyop.get_device_properties(device).backend == "vulkan"
    assert judge(name, device, most=SAMPLES_ON_VULKAN if is_vulkan else None) > 0


@pytest.mark.parametrize("name", sorted(ENTRIES.keys() - NATIVE))
def test_the_others_are_right_on_the_cpu(one_device, name, monkeypatch):
    try:
        assert judge(name, one_device) == 0, "it is native now, and belongs in the list"
    except FallbackError:
        monkeypatch.delenv("POLYOP_TORCH_FALLBACK")
        if "sparse" not in name:
            assert judge(name, one_device, most=8) > 0


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_everyday_operators_in_other_types(one_device, dtype):
    names = [it for it in sorted(NATIVE) if EVERYDAY.fullmatch(it)]
    if not dtype.is_floating_point:  # for which polyop has neither
        names = [it for it in names if not re.search("matmul|addmm|conv2d|linear|pool", it)]
    counts = [
        judge(it, one_device, dtype, SAMPLES_IN_OTHER_TYPES, TOLERANCES[dtype]) for it in names
    ]
    assert sum(map(bool, counts)) >= 20


def test_complex_numbers(device):
    names = [it for it in ENTRIES if OF_COMPLEX_NUMBERS.fullmatch(it)]
    assert len(names) == 49
    assert all(judge(it, device, torch.complex64, SAMPLES_IN_OTHER_TYPES) for it in names)
