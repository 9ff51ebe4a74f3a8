"""Operators that change only what PyTorch keeps of a tensor, which the CPU's kernels do for any."""

import functools
import math
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ..dispatch import KEY, aten, composite, instead_of_composite, kernel, library, operator_named

CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
METADATA_ONLY = (
    *("as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex"),
    *("is_set_to", "set_.source_Storage", "set_.source_Storage_storage_offset"),
    "set_.source_Tensor",
)

for name in METADATA_ONLY:
    operator = operator_named(name)
    library.impl(operator, functools.partial(operator._handle.redispatch_boxed, CPU), KEY)


@instead_of_composite("_has_compatible_shallow_copy_type")
def can_take_data_of(tensor: Tensor, other: Tensor) -> bool:
    """So `parameter.data = moved` works, as on CUDA. Otherwise Module.to would make new parameters,
    one for each place where a shared one is used."""
    return all(
        it.layout == torch.strided
        and it.device.type in ("cpu", "polyop")
        and not (it.is_quantized or it.is_nested)
        and not torch._C._dispatch_keys(it).has(torch._C.DispatchKey.Python)
        for it in (tensor, other)
    ) or bool(composite("_has_compatible_shallow_copy_type", tensor, other))


@kernel("set_")
def set_to_nothing(tensor: Tensor) -> Tensor:
    return aten.set_.source_Tensor.redispatch(CPU, tensor, tensor.new_empty(0))


def move_contents(old: UntypedStorage, new: UntypedStorage) -> None:
    """The old storage, and any that it has replaced, become the start of the new one's memory. So
    views of them go on aliasing the tensor."""

    def start_for(storage: UntypedStorage) -> Any:
        own = storage.polyop_memory.root
        return new.polyop_memory.root.as_strided((own.size,), (1,), 0, dtype=own.dtype)

    if old.nbytes() == 0:
        return
    root = old.polyop_memory.root
    start_for(old).write(root.as_strided((root.size,), (1,), 0))
    new.polyop_replaced = weakref.WeakSet([old, *getattr(old, "polyop_replaced", ())])
    for storage in new.polyop_replaced:
        storage.polyop_memory.root, storage.polyop_memory.views = start_for(storage), {}


@kernel("resize_")
def resize(tensor: Tensor, size: Sequence[int], *, memory_format: Any = None) -> Tensor:
    """A storage cannot grow, so the tensor moves to a larger one."""
    offset, count = tensor.storage_offset(), math.prod(size)
    held = tensor.untyped_storage().nbytes() // tensor.element_size()
    if count > 0 and offset + count > held and min(size, default=0) >= 0:
        larger = tensor.new_empty(offset + count)
        move_contents(tensor.untyped_storage(), larger.untyped_storage())
        aten.set_.source_Tensor.redispatch(CPU, tensor, larger[offset:])
    return aten.resize_.default.redispatch(CPU, tensor, size, memory_format=memory_format)
