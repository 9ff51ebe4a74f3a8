"""Copies and conversions, within a device and to and from the host."""

import itertools
from collections.abc import Sequence
from typing import Any

import polyop

import torch
from torch import Tensor

from .. import devices, storage
from ..dispatch import kernel
from ..storage import NAMES, Ints, view, view_in
from .axes import axes_of, axis_of
from .factories import BITS, check_count, empty_strided


def order_for(tensor: Tensor, memory_format: Any) -> Ints:
    if memory_format in (None, torch.preserve_format):
        return storage.order_of(tensor)
    if memory_format == torch.contiguous_format:
        return tuple(range(tensor.ndim))
    rank = 4 if memory_format == torch.channels_last else 5
    if tensor.ndim != rank:
        raise RuntimeError(f"required rank {rank} tensor to use {memory_format} format")
    return storage.channels_last_order(rank)


def is_plain(tensor: Tensor) -> bool:
    """Whether polyop can see it as it is."""
    return tensor.dtype in NAMES and tensor.ndim <= storage.MAX_DIMS and not tensor.is_neg()


def converted(
    source: polyop.Tensor, dtype: torch.dtype, out: polyop.Tensor | None
) -> polyop.Tensor:
    """polyop holds a real to a short integer's range, where PyTorch wraps round."""
    if dtype in (torch.uint8, torch.int8, torch.int16) and "float" in source.dtype:
        source = polyop.cast(source, "int64")
    return polyop.cast(source, NAMES[dtype], out=out)


def all_bits(tensor: Tensor) -> Tensor:
    """Its whole storage as a vector, in the type that it was made with."""
    root = storage.memory_of(tensor).root
    geometry = storage.geometry_of(
        tensor.get_device(), storage.DTYPES[root.dtype], (root.size,), (1,)
    )
    return storage.tensor_of(root, geometry)


def laid_over(bits: Tensor, like: Tensor) -> Tensor:
    """The view of a storage on the host that `like` is of its own."""
    tensor = torch.empty(0, dtype=like.dtype, device="cpu")
    tensor.set_(bits.untyped_storage(), like.storage_offset(), like.shape, like.stride())
    tensor = tensor._conj() if like.is_conj() else tensor
    return torch._neg_view(tensor) if like.is_neg() else tensor


def download(tensor: Tensor, order: Ints) -> Tensor:
    """What polyop cannot see, and the bytes that torch.save asks for, come with their storage."""
    is_whole = tensor.dtype == torch.uint8 and tensor.numel() == tensor.untyped_storage().nbytes()
    if not is_plain(tensor) or (is_whole and storage.memory_of(tensor).root.dtype != "uint8"):
        return laid_over(download(all_bits(tensor), (0,)), tensor)
    devices.finish(tensor.get_device())
    own = view_in(tensor, order)
    host = (
        torch.from_dlpack(own) if tensor.dtype == torch.bfloat16 else torch.from_numpy(own.numpy())
    )
    return host.permute(storage.inverse_of(order))


def for_upload(source: Tensor, dtype: torch.dtype, order: Ints) -> Any:
    """NumPy's arrays pass faster than DLPack's, but have no bfloat16."""
    dense = source.detach().to("cpu", dtype).resolve_neg().permute(order).contiguous()
    return dense if dtype == torch.bfloat16 else dense.numpy()


def copy_by_the_host(target: Tensor, source: Tensor) -> None:
    bits = all_bits(target)
    host = download(bits, (0,))
    is_ours = source.device.type == "polyop"
    laid_over(host, target).copy_(download(source, storage.order_of(source)) if is_ours else source)
    view(bits).write(host)


def plain_parts(tensor: Tensor) -> list[tuple[Tensor, bool]]:
    """Its real and any imaginary part as they are stored, each with whether it is read negated."""
    is_negated, is_conjugated = tensor.is_neg(), tensor.is_conj()
    tensor = torch._neg_view(tensor) if is_negated else tensor
    if not tensor.is_complex():
        return [(tensor, is_negated)]
    pairs = torch.view_as_real(tensor._conj() if is_conjugated else tensor)
    return [(pairs[..., 0], is_negated), (pairs[..., 1], is_negated != is_conjugated)]


def copy_by_parts(target: Tensor, source: Tensor) -> None:
    for to, part in itertools.zip_longest(plain_parts(target), plain_parts(source)):
        if to and part:
            copy(to[0], part[0] if to[1] == part[1] else part[0].to(to[0].dtype).neg())
        elif to:
            to[0].zero_()


def copy_unseen(target: Tensor, source: Tensor) -> None:
    """Where polyop lacks the type or the rank, or the signs are yet to be changed."""
    both = target, source
    has_flags = any(it.is_conj() or it.is_neg() for it in both)
    has_room = all(it.ndim < storage.MAX_DIMS for it in both)
    has_parts = all(it.dtype in NAMES or it.is_complex() for it in both)
    if target.dtype == source.dtype and target.dtype not in NAMES and not has_flags:
        if target.dtype == torch.complex128:
            copy(torch.view_as_real(target), torch.view_as_real(source.expand(target.shape)))
        else:
            copy(*(it.view(BITS[it.element_size()]) for it in both))
    elif has_room and has_parts and target.dtype != torch.bool:
        copy_by_parts(target, source)
    else:
        copy_by_the_host(target, source)


@kernel("copy_")
def copy(target: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    if target.device.type != "polyop":
        return target.copy_(download(source, storage.order_of(source)))
    is_upload = source.device.type != "polyop"
    if not is_plain(target) or not (is_upload or is_plain(source)):
        copy_unseen(target, source)
        return target
    order = storage.order_of(target)
    if is_upload and source.shape == target.shape:
        view_in(target, order).write(for_upload(source, target.dtype, order))
        return target
    if is_upload or source.device != target.device:
        source = to_copy(source, dtype=target.dtype, device=target.device)
    source = source if source.shape == target.shape else source.expand(target.shape)
    if source.dtype == target.dtype:
        view_in(target, order).write(view_in(source, order))
    else:
        converted(view_in(source, order), target.dtype, view_in(target, order))
    return target


@kernel("_to_copy", "clone")
def to_copy(
    source: Tensor,
    *,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    pin_memory: Any = None,
    non_blocking: bool = False,
    memory_format: Any = None,
) -> Tensor:
    if layout not in (None, torch.strided):
        raise NotImplementedError(f"polyop has no tensors of {layout}")
    dtype, device = dtype or source.dtype, device or source.device
    order = order_for(source, memory_format)
    shape = tuple(source.size())  # a lazy module's parameter hides `shape`
    strides = storage.dense_strides(shape, order)
    if device.type == "meta":
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)
    if device.type != "polyop":
        host = download(source, order)
        return torch.empty_strided(shape, strides, dtype=dtype, device=device).copy_(host)
    if dtype not in NAMES or not is_plain(source):
        return copy(empty_strided(shape, strides, dtype=dtype, device=device), source)
    index = devices.index_of(device)
    if source.device.type != "polyop":
        check_count(source.numel())
        root = polyop.tensor(for_upload(source, dtype, order), devices.device_at(index))
    else:
        root = view_in(source, order)
        root = root if dtype == source.dtype else converted(root, dtype, None)
        if dtype == source.dtype or index != source.get_device():
            root = root.to_device(devices.device_at(index))
    return storage.tensor_of(root, storage.geometry_of(index, dtype, shape, strides))


@kernel("_local_scalar_dense")
def item(tensor: Tensor) -> Any:
    return download(tensor, tuple(range(tensor.ndim))).item()


@kernel("cat")
def concatenate(tensors: list[Tensor], dim: int = 0) -> Tensor:
    dtype = tensors[0].dtype
    for each in tensors:
        dtype = torch.promote_types(dtype, each.dtype)
    parts = [each for each in tensors if each.shape != (0,)] or tensors[:1]
    if any(each.ndim != parts[0].ndim or each.ndim == 0 for each in parts):
        raise RuntimeError("Tensors must have the same number of dimensions, and at least one")
    order, last = tuple(range(parts[0].ndim)), storage.channels_last_order(parts[0].ndim)
    if len(order) > 3 and all(storage.order_of(each) == last for each in parts):
        order = last
    axis = order.index(axis_of(dim, len(order)))
    joined = polyop.concat([view_in(each.to(dtype), order) for each in parts], axis)
    return storage.wrap_in(joined, parts[0], order)


@kernel("flip")
def flip(tensor: Tensor, dims: list[int]) -> Tensor:
    if not dims or tensor.numel() < 2:
        return tensor.clone()
    order = storage.order_of(tensor)
    axes, count = [order.index(it) for it in axes_of(dims, tensor.ndim)], len(dims)
    flipped = polyop.slice(
        view_in(tensor, order), axes, [-1] * count, [-(2**63)] * count, [-1] * count
    )
    return storage.wrap_in(flipped, tensor, order)


@kernel("roll")
def roll(tensor: Tensor, shifts: list[int], dims: Sequence[int] = ()) -> Tensor:
    if len(shifts) != max(len(dims), 1):
        raise RuntimeError(f"shifts and dimensions must align. shifts: {shifts}, dims: {dims}")
    if tensor.numel() == 0:
        return tensor.clone()
    rolled = tensor if dims else tensor.flatten()
    for shift, dim in zip(shifts, dims or (0,), strict=True):
        rolled = concatenate(rolled.tensor_split([-shift % rolled.shape[dim]], dim)[::-1], dim)
    return rolled.view(tensor.shape)
