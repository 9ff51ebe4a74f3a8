"""Collectives, which pass through the host to the process group's backend for the CPU: Gloo."""

from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from .dispatch import KEY, guarded
from .forms import Kernel, Operator
from .pinning import allow_pinned_allocations

# Each writes its first argument.
COLLECTIVES = """allreduce_ allreduce_coalesced_ broadcast_ reduce_ allgather_ _allgather_base_
    allgather_coalesced_ allgather_into_tensor_coalesced_ gather_ scatter_ reduce_scatter_
    _reduce_scatter_base_ reduce_scatter_tensor_coalesced_ alltoall_ alltoall_base_ barrier"""


def finished_work(result: Any) -> Any:
    future: Any = torch.futures.Future()
    future.set_result(result)
    return torch._C._distributed_c10d._create_work_from_future(future).boxed()


def through_the_host(operator: Operator) -> Kernel:
    """It waits, even if it is asked not to."""

    def run(written: Any, *others: Any, **keywords: Any) -> Any:
        allow_pinned_allocations()
        on_host = pytree.tree_map_only(Tensor, lambda it: it.cpu().contiguous(), (written, *others))
        result = operator(*on_host, **keywords)
        work = result[-1] if isinstance(result, tuple) else result
        torch.distributed.Work.unbox(work).wait()
        tensors = pytree.tree_leaves(written)
        for tensor, copy in zip(tensors, pytree.tree_leaves(on_host[0]), strict=True):
            tensor.copy_(copy)
        return (
            (written, finished_work(tensors))
            if isinstance(result, tuple)
            else finished_work(tensors)
        )

    return run


library = torch.library.Library("c10d", "IMPL")
for name in COLLECTIVES.split() if torch.distributed.is_available() else ():
    collective = getattr(torch.ops.c10d, name).default
    library.impl(name, guarded(collective, through_the_host(collective)), KEY)
