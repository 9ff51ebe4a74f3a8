"""torch.save, torch.load, pickle and copy.deepcopy, which handle storages themselves.

PyTorch has no hook for a device's allocator in Python, so the few methods that need one, or read a
storage's address, are replaced for polyop's storages alone.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, UntypedStorage

BEFORE_PYTORCHS_OWN = 9  # of the functions that restore a storage
Method = Callable[..., Any]


def words_of(storage: UntypedStorage) -> Tensor:
    """In the widest type that fits, as a tensor has fewer than 2^31 elements."""
    sizes = (torch.int64, torch.int32, torch.int16, torch.uint8)
    dtype = next(it for it in sizes if storage.nbytes() % it.itemsize == 0)
    return torch.empty(0, dtype=dtype, device=storage.device).set_(storage)


def copied(storage: UntypedStorage, device: Any) -> UntypedStorage:
    return words_of(storage).to(device, copy=True).untyped_storage()


def restore(storage: UntypedStorage, location: str) -> UntypedStorage | None:
    return copied(storage, location) if location.partition(":")[0] == "polyop" else None


def replace(name: str) -> Callable[[Method], Method]:
    def decorate(function: Method) -> Method:
        original = getattr(UntypedStorage, name)

        @functools.wraps(original)
        def method(storage: UntypedStorage, *arguments: Any, **keywords: Any) -> Any:
            target = torch.device(keywords.get("device") or storage.device)
            is_ours = "polyop" in (storage.device.type, target.type)
            return (function if is_ours else original)(storage, *arguments, **keywords)

        setattr(UntypedStorage, name, method)
        return function

    return decorate


@replace("clone")
def clone(storage: UntypedStorage) -> UntypedStorage:
    return copied(storage, storage.device)


@replace("new")
def new_empty(storage: UntypedStorage) -> UntypedStorage:
    return copied(UntypedStorage(), storage.device)


def construct(kind: type, *arguments: Any, **keywords: Any) -> Any:
    device = keywords.get("device")
    if device is None or isinstance(device, int) or torch.device(device).type != "polyop":
        return torch._C.StorageBase.__new__(kind, *arguments, **keywords)
    return copied(UntypedStorage(*arguments), device)


@replace("to")
def move(storage: UntypedStorage, *, device: Any, non_blocking: bool = False) -> UntypedStorage:
    return words_of(storage).to(device).untyped_storage()


@replace("_write_file")
def write(storage: UntypedStorage, *arguments: Any) -> None:
    copied(storage, "cpu")._write_file(*arguments)


@replace("_set_from_file")
def read(storage: UntypedStorage, *arguments: Any) -> UntypedStorage:
    host = UntypedStorage(storage.nbytes())._set_from_file(*arguments)
    words_of(storage).copy_(words_of(host))
    return storage


UntypedStorage.__new__ = construct
torch.serialization.register_package(BEFORE_PYTORCHS_OWN, lambda _: None, restore)
