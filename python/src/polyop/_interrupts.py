"""Lets Ctrl-C, or any signal whose handler raises, stop a long call into the library, and tells of
that call's progress."""

import ctypes
import operator
from collections.abc import Callable, Generator
from threading import get_ident
from typing import Any

from ._library import check

Progress = Callable[[int, int], object]
StopCallback = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)
ProgressCallback = ctypes.CFUNCTYPE(None, ctypes.py_object, ctypes.c_int, ctypes.c_int)

# It only notes the total under the count, as any Python that it ran would swallow Ctrl-C.
note_progress = ProgressCallback(operator.setitem)


def tell(progress: Progress, noted: dict[int, int]) -> None:
    for done in list(noted):
        if total := noted.pop(done, 0):
            progress(done, total)


def answers(
    caught: dict[int, BaseException], progress: Progress, noted: dict[int, int]
) -> Generator[bool, None, None]:
    """Python runs signal handlers as soon as this is resumed, which is inside its `try`. In a plain
    function they would run before it, and ctypes would swallow their exception."""
    while True:
        try:
            while True:
                if get_ident() not in caught:
                    tell(progress, noted)
                yield get_ident() in caught
        except GeneratorExit:
            return
        except BaseException as error:
            caught[get_ident()] = error


class Interrupts:
    """The callbacks of a PolyopModelOptions, for one call at a time."""

    def __init__(self, options: Any, progress: Progress) -> None:
        self._caught: dict[int, BaseException] = {}
        self._noted: dict[int, int] = {}
        self._progress = progress
        self._answers = answers(self._caught, progress, self._noted)
        next(self._answers)
        self._callback = StopCallback(self._answers.send)
        options.should_stop = ctypes.cast(self._callback, ctypes.c_void_p)
        options.on_progress = ctypes.cast(note_progress, ctypes.c_void_p)
        options.progress_user_data = id(self._noted)

    def check(self, status: int) -> None:
        """Raises what stopped this thread's call, if anything did."""
        error = self._caught.pop(get_ident(), None)
        try:
            if self._noted:
                tell(self._progress, self._noted)
        finally:
            self._noted.clear()
            if error:
                raise error
        check(status)
