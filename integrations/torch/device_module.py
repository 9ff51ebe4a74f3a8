"""torch.polyop, with the names of torch.cuda."""

import contextlib
import os
import secrets
import struct
from collections.abc import Iterator
from typing import Any

import polyop

import torch

from . import devices, errors, guard, seeds

_RNG_STATE = struct.Struct("<QQQ")  # its version, the seed, and the draws
_RNG_STATE_VERSION = 1
_first_process = os.getpid()
_initialized = True  # or checkpointing would not keep the state of the random numbers


def device_count() -> int:
    try:
        return len(devices.listed())
    except polyop.NotSupportedError:
        return 0


def is_available() -> bool:
    return device_count() > 0


def is_initialized() -> bool:
    return bool(devices.opened)


def _is_in_bad_fork() -> bool:
    return is_initialized() and os.getpid() != _first_process


def current_device() -> int:
    return guard.current_device()


def _index_to_set(device: Any) -> int:
    """As for torch.cuda, a negative index changes nothing."""
    return -1 if isinstance(device, int) and device < 0 else devices.index_of(device)


def set_device(device: Any) -> None:
    """What "polyop" means in this thread. Operators go to their tensors' device."""
    guard.exchange_device(_index_to_set(device))


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    is_ours = getattr(device, "type", "polyop") == "polyop"
    outer = guard.exchange_device(_index_to_set(device) if is_ours else -1)
    try:
        yield
    finally:
        guard.exchange_device(outer)


def configure(device: Any = None, **options: Any) -> None:
    """Sets options of polyop.Device, such as memory_budget, before the device's first use."""
    index = devices.index_of(device)
    if index in devices.opened:
        raise RuntimeError(f"configure: polyop:{index} is in use; configure it before that")
    devices.options[index] = options
    try:
        devices.device_at(index)
    finally:
        del devices.options[index]


def native_device(device: Any = None) -> polyop.Device:
    """The open polyop.Device, as for its kernel_stats()."""
    return devices.device_at(devices.index_of(device))


def get_device_properties(device: Any = None) -> polyop.DeviceProperties:
    return devices.listed()[devices.index_of(device)]


def get_device_name(device: Any = None) -> str:
    return get_device_properties(device).name


def synchronize(device: Any = None) -> None:
    """Waits for this thread's work on the device, or by default on all that are in use."""
    try:
        for index in list(devices.opened) if device is None else [devices.index_of(device)]:
            devices.finish(index)
    except polyop.Error as error:
        raise errors.as_pytorchs(error) from None


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_bf16_supported() -> bool:
    return True


def manual_seed(seed: int) -> None:
    seeds.set_state(current_device(), seeds.State(int(seed) & seeds.MASK))


def manual_seed_all(seed: int) -> None:
    seeds.seed_all(int(seed))


def seed() -> None:
    manual_seed(secrets.randbits(64))


def seed_all() -> None:
    manual_seed_all(secrets.randbits(64))


def initial_seed() -> int:
    return seeds.state_of(current_device()).seed


def get_rng_state(device: Any = None) -> torch.Tensor:
    state = seeds.state_of(devices.index_of(device))
    packed = _RNG_STATE.pack(_RNG_STATE_VERSION, state.seed, state.draws)
    return torch.tensor(list(packed), dtype=torch.uint8, device="cpu")


def set_rng_state(new_state: torch.Tensor, device: Any = None) -> None:
    packed = bytes(new_state.tolist()) if new_state.dtype == torch.uint8 else b""
    if len(packed) != _RNG_STATE.size or _RNG_STATE.unpack(packed)[0] != _RNG_STATE_VERSION:
        raise ValueError("set_rng_state: new_state must come from torch.polyop.get_rng_state")
    seeds.set_state(devices.index_of(device), seeds.State(*_RNG_STATE.unpack(packed)[1:]))


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: list[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


def memory_allocated(device: Any = None) -> int:
    return native_device(device).memory_stats().bytes_in_use


def max_memory_allocated(device: Any = None) -> int:
    return native_device(device).memory_stats().peak_bytes_in_use


def memory_reserved(device: Any = None) -> int:
    return native_device(device).memory_stats().bytes_reserved


def memory_stats(device: Any = None) -> dict[str, int]:
    stats = native_device(device).memory_stats()
    return {
        "allocated_bytes.all.current": stats.bytes_in_use,
        "allocated_bytes.all.peak": stats.peak_bytes_in_use,
        "reserved_bytes.all.current": stats.bytes_reserved,
        "num_device_alloc": stats.driver_allocations,
    }


def mem_get_info(device: Any = None) -> tuple[int, int]:
    """Free and total bytes. Only this process's use is known."""
    total = get_device_properties(device).memory_bytes
    return max(total - memory_reserved(device), 0), total


def reset_peak_memory_stats(device: Any = None) -> None:
    native_device(device).memory_reset_peak()


def empty_cache() -> None:
    for each in list(devices.opened.values()):
        each.memory_trim()
