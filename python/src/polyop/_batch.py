"""Batches of calls, and the events of those that are not waited for."""

import ctypes
import math
import time
from collections.abc import Callable
from contextlib import ContextDecorator
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _arguments as convert
from ._device import DeviceLike, device_handle
from ._errors import InvalidArgumentError, UninitializedObjectError
from ._library import Handle, check, library

WAIT_SLICE_SECONDS = 0.1  # Python handles Ctrl-C only between calls


class EventHandle(Handle):
    pass


library.release_with(EventHandle, "polyop_event_release")


class Event:
    """The end of a submitted batch, or a stream's mark. Dropping it does not stop the work."""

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


def after_end(status: int, _: object, arguments: tuple[Any, ...]) -> bool:
    """The block's own exception comes first; poisoned tensors still raise when they are used."""
    if arguments[-3] is None:
        check(status)
    return False


def after_submit(status: int, function: object, arguments: tuple[Any, ...]) -> bool:
    try:
        return after_end(status, function, arguments)
    finally:
        if status == InvalidArgumentError.status:  # it is nested, and so is still open
            library.polyop_batch_end(arguments[0])


@cache
def exit_function(name: str, afterwards: Callable[..., bool]) -> Any:
    function = library.declared(name, *[ctypes.py_object] * 3)
    function.errcheck = afterwards
    return function


class NativeExit:
    """An __exit__ that reaches the library before any Python runs.

    Ctrl-C can strike at the first line of a Python function, which would leave the batch open.
    """

    def __get__(self, block: Any, owner: type) -> Any:
        if block is None:  # as contextlib.ExitStack asks
            return lambda block, *exception: block._native_exit()(*exception)
        return block._native_exit()


Entered = TypeVar("Entered")


def open_block(begin: Any, end: Any, handle: object, entered: Entered) -> Entered:
    statuses: list[int] = []
    try:
        # No exception can come between this call and the noting of its status.
        statuses.extend(map(begin, [handle]))
        check(statuses[0])
        return entered
    except BaseException:
        if statuses == [0]:
            end(handle)
        raise


class Batch(ContextDecorator, Generic[Entered]):
    def __init__(self, device: DeviceLike | None, label: str, entered: Entered) -> None:
        self._device, self._label, self._entered = device, label, entered

    @cached_property
    def _handle(self) -> ctypes.c_void_p | None:
        return device_handle(self._device, self._label)

    def _native_exit(self) -> Any:
        if not isinstance(self._entered, Event):
            return partial(exit_function("polyop_batch_end", after_end), self._handle)
        submit = exit_function("polyop_batch_submit", after_submit)
        return partial(submit, self._handle, ctypes.byref(self._entered._handle))

    def _recreate_cm(self) -> Any:
        """For each call of a decorated function."""
        entered = Event() if isinstance(self._entered, Event) else None
        return Batch(self._device, self._label, entered)

    def __enter__(self) -> Entered:
        begin, end = library.polyop_batch_begin, library.polyop_batch_end
        return open_block(begin, end, self._handle, self._entered)

    if TYPE_CHECKING:

        def __exit__(self, *exception: object) -> None: ...

    else:
        __exit__ = NativeExit()


def batch(device: DeviceLike | None = None) -> Batch[None]:
    """Within the block, this thread's calls on the device only enqueue their work.

    Blocks nest, and the outermost waits at its end. Reading a result waits too. An error found on
    the device, such as a label out of range, is raised there, and by any result that it spoiled.
    """
    return Batch(device, "batch: device", None)


def batch_submit(device: DeviceLike | None = None) -> Batch[Event]:
    """An outermost batch whose end starts the work without waiting: `with ... as event`."""
    return Batch(device, "batch_submit: device", Event())
