"""The progress bar of a model's first run."""

import shutil
import sys
import time

BAR_COLUMNS = 20
QUIET_SECONDS = 0.3  # kernels from the cache are there sooner


class TerminalBar:
    """Draws on standard error if that is a terminal, and leaves nothing behind."""

    def __init__(self) -> None:
        self._started = 0.0
        self._shown = 0

    def __call__(self, done: int, total: int) -> None:
        if done == 0:
            self._started = time.monotonic()
        seconds = time.monotonic() - self._started
        is_due = done < total and seconds >= QUIET_SECONDS
        if not (is_due or self._shown) or not (sys.stderr and sys.stderr.isatty()):
            return
        bar, (minutes, rest) = "#" * (done * BAR_COLUMNS // total), divmod(int(seconds), 60)
        line = f"[{bar:{BAR_COLUMNS}}] {done}/{total} {minutes}:{rest:02} compiling kernels"
        line = line[: shutil.get_terminal_size().columns - 1] if is_due else ""
        sys.stderr.write(f"\r{line:{self._shown}}" + ("" if line else "\r"))
        sys.stderr.flush()
        self._shown = len(line)
