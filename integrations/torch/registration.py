"""Tells PyTorch of the device. What is here rests on hooks that PyTorch has not made public."""

import importlib
from typing import Any

import torch
from torch.utils import backend_registration

OLDEST_TORCH = "2.10"


def check_hooks() -> None:
    has_hooks = hasattr(backend_registration, "_setup_privateuseone_for_python_backend")
    if not has_hooks:
        raise ImportError(
            f"polyop.torch: PyTorch {torch.__version__} lacks the hooks for a device that is "
            f"written in Python; it needs {OLDEST_TORCH} or later"
        )
    taken = torch._C._get_privateuse1_backend_name()
    if taken != "privateuseone":
        raise ImportError(
            f"polyop.torch: PyTorch has room for one outside device, and {taken!r} has taken it"
        )


def load(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}")


def register() -> None:
    check_hooks()
    backend_registration._setup_privateuseone_for_python_backend(
        "polyop", load("device_module"), *load("hooks").create()
    )
    with load("dispatch").quiet_overrides():
        for name in ("kernels", "fallback", "autocast", "saving", "distributed", "compiler"):
            load(name)
    # Its fused layers and nested tensors are only for the CPU and CUDA, but it would give us them.
    torch.backends.mha.set_fastpath_enabled(False)
