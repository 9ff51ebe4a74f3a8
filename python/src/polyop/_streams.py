"""Streams: work that goes on while Python does."""

from contextlib import suppress
from ctypes import byref
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _arguments as convert
from ._batch import Event, NativeExit, after_end, exit_function, open_block
from ._device import DeviceLike, device_handle
from ._errors import Error
from ._library import Handle, check, library


class StreamHandle(Handle):
    pass


library.release_with(StreamHandle, "polyop_stream_release")


class Stream:
    """Within `with stream:`, this thread's calls on the device only enqueue their work.

    Unlike a batch, it does not wait at the block's end, and it can be entered again.
    """

    def __init__(self, device: DeviceLike | None = None) -> None:
        self._handle = StreamHandle()
        target = device_handle(device, "Stream: device")
        check(library.polyop_stream_create(target, byref(self._handle)))

    def mark(self) -> Event:
        """Starts the work so far, and gives an event for its end."""
        event = Event()
        check(library.polyop_stream_mark(self._handle, byref(event._handle)))
        return event

    def follow(self, event: Event) -> None:
        """Has later work come after the event. Python waits only for another device's."""
        handle = convert.instance(event, Event, "follow: event")._handle
        check(library.polyop_stream_follow(self._handle, handle))

    def finish(self) -> None:
        """Waits, and raises the first error that the device has found since the last finish."""
        with suppress(Error):  # only this wait can be interrupted; the next has the same error
            self.mark().wait()
        check(library.polyop_stream_finish(self._handle))

    def _native_exit(self) -> Any:
        return partial(exit_function("polyop_stream_leave", after_end), self._handle)

    def __enter__(self) -> "Stream":
        enter, leave = library.polyop_stream_enter, library.polyop_stream_leave
        return open_block(enter, leave, self._handle, self)

    if TYPE_CHECKING:

        def __exit__(self, *exception: object) -> None: ...

    else:
        __exit__ = NativeExit()
