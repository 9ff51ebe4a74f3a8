"""Batches of calls, and the events of those that are not waited for."""

import ctypes
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from . import _arguments as convert
from ._device import DeviceLike, device_handle
from ._errors import InvalidArgumentError, UninitializedObjectError
from ._library import Handle, check, library

WAIT_SLICE_SECONDS = 0.1  # Python handles Ctrl-C only between calls


class EventHandle(Handle):
    _destructor = "polyop_event_release"


class Event:
    """The end of a batch that batch_submit started. Dropping it does not stop the work."""

    def __init__(self) -> None:
        self._handle = EventHandle()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the batch was done within `timeout` seconds: 0 only looks, None has no limit.

        Once it is done, each call raises the batch's error, if it had one.
        """
        left = math.inf if timeout is None else convert.float64(timeout, "wait: timeout")
        if not left >= 0:
            raise InvalidArgumentError(f"wait: timeout is {timeout}; it must be 0 or more")
        if not self._handle:
            raise UninitializedObjectError("wait: the batch has not been submitted; end its block")
        deadline = time.monotonic() + left
        done = ctypes.c_bool()
        while True:
            seconds = min(left, WAIT_SLICE_SECONDS)
            check(library.polyop_event_wait(self._handle, seconds, ctypes.byref(done)))
            left = deadline - time.monotonic()
            if done.value or left <= 0:
                return done.value


@contextmanager
def batch(device: DeviceLike | None = None) -> Iterator[None]:
    """Within the block, this thread's calls on the device only enqueue their work.

    Blocks nest, and the outermost waits at its end. Reading a result waits too. An error found on
    the device, such as a label out of range, is raised by whatever waits.
    """
    handle = device_handle(device, "batch: device")
    check(library.polyop_batch_begin(handle))
    try:
        yield
    finally:
        status = library.polyop_batch_end(handle)
    check(status)  # the block's own exception comes first; poisoned tensors still raise when used


@contextmanager
def batch_submit(device: DeviceLike | None = None) -> Iterator[Event]:
    """An outermost batch whose end starts the work without waiting: `with ... as event`."""
    handle = device_handle(device, "batch_submit: device")
    event = Event()
    check(library.polyop_batch_begin(handle))
    is_open = True
    try:
        yield event
        status = library.polyop_batch_submit(handle, ctypes.byref(event._handle))
        is_open = status == InvalidArgumentError.status
        check(status)
    finally:
        if is_open:
            library.polyop_batch_end(handle)
