"""The open devices, and each thread's queue on them."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

import polyop

import torch

from . import guard

opened: dict[int, polyop.Device] = {}
options: dict[int, dict[str, Any]] = {}  # for those that are not open yet
_opening = threading.Lock()


@functools.cache
def listed() -> list[polyop.DeviceProperties]:
    """Best first, but for the one that $POLYOP_DEVICE names."""
    found = polyop.devices()
    if os.environ.get("POLYOP_DEVICE"):
        first = polyop.Device().properties.selector
        found.sort(key=lambda device: device.selector != first)
    return found


def index_of(device: Any) -> int:
    """Of whatever names a device to PyTorch; None is the current one."""
    if isinstance(device, str):
        device = torch.device(device)
    if isinstance(device, torch.device):
        if device.type != "polyop":
            raise ValueError(f"device is {device}; it must be one of polyop's")
        device = device.index
    index: int = guard.current_device() if device is None else device
    if index not in opened and not 0 <= index < len(listed()):
        raise RuntimeError(f"there is no device polyop:{index}; there are {len(listed())}")
    return index


def device_at(index: int) -> polyop.Device:
    if index not in opened:
        with _opening:
            if index not in opened:
                guard.count_device(index)
                selector = listed()[index].selector
                opened[index] = polyop.Device(selector, **options.get(index, {}))
        join_queues()
    return opened[index]


class Queue:
    """A stream that its thread stays in for life, so that calls only enqueue."""

    def __init__(self, device: polyop.Device) -> None:
        self.stream = polyop.Stream(device)
        self.stream.__enter__()
        self.thread = threading.get_ident()

    def __del__(self) -> None:
        if self.thread == threading.get_ident():
            with contextlib.suppress(polyop.Error):  # as after a fork
                self.stream.__exit__(None, None, None)


class ThreadState(threading.local):
    def __init__(self) -> None:
        self.queues: dict[int, Queue] = {}
        self.is_recording = False


thread = ThreadState()


def join_queues() -> None:
    for index, device in list(opened.items()):
        if index not in thread.queues:
            thread.queues[index] = Queue(device)


class NeedsHostError(Exception):
    """What is being recorded waits for the device."""


@contextlib.contextmanager
def recording() -> Iterator[None]:
    thread.is_recording = True
    try:
        yield
    finally:
        thread.is_recording = False


def finish(index: int) -> None:
    """Waits, and raises what the device has found, such as a bad label. Until that is raised,
    optimizers skip their steps; so each read by the host begins with this."""
    if thread.is_recording:
        raise NeedsHostError
    device_at(index)
    join_queues()
    thread.queues[index].stream.finish()
