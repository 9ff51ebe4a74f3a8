"""Lets Ctrl-C, or any signal whose handler raises, stop a long call into the library."""

import ctypes
from collections.abc import Generator
from threading import get_ident

from ._library import check

StopCallback = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)


def answers(caught: dict[int, BaseException]) -> Generator[bool, None, None]:
    """Python runs signal handlers as soon as this is resumed, which is inside its `try`. In a plain
    function they would run before it, and ctypes would swallow their exception."""
    while True:
        try:
            while True:
                yield get_ident() in caught
        except GeneratorExit:
            return
        except BaseException as error:
            caught[get_ident()] = error


class Interrupts:
    """`address` is a PolyopStopCallback, for one call at a time."""

    def __init__(self) -> None:
        self._caught: dict[int, BaseException] = {}
        self._answers = answers(self._caught)
        next(self._answers)
        self._callback = StopCallback(self._answers.send)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p)

    def check(self, status: int) -> None:
        """Raises what stopped this thread's call, if anything did."""
        if get_ident() in self._caught:
            raise self._caught.pop(get_ident())
        check(status)
