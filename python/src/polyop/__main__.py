"""Runs the polyop command that comes with the package."""

import os
import signal
import subprocess
import sys

from ._abi import COMMAND_FILE
from ._library import NATIVE_FOLDER


def main() -> None:
    command = NATIVE_FOLDER / COMMAND_FILE
    if sys.platform == "win32":
        sys.exit(subprocess.call([command, *sys.argv[1:]]))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command, ["polyop", *sys.argv[1:]])


if __name__ == "__main__":
    main()
