"""Running the polyop command as a user would."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

POLYOP = os.environ["COMMAND_UNDER_TEST"]
PLANTED = os.environ["PLANTED"]
ROOT = Path(__file__).resolve().parents[2]

# Markup of every format, a terminal's escape, a line break, two alphabets, and a stray byte.
HOSTILE_NAME = "<script>x</script>&amp;\"'\\|*]]>\x1b[2J\n%s é显\U0001f680\udcff"


def relu(number, dtype="f32"):
    return f"relu_forward/{dtype}/{'last' if number % 2 else 'first'}/{number}"


def environment(**variables):
    return {**os.environ, "POLYOP_DEVICE": "opencl", **variables}


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, words, status, **variables):
        """Standard output and error, which must be UTF-8."""
        done = subprocess.run(
            words,
            env=environment(**variables),
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def polyop(self, *words, status=0, **variables):
        planted = "PLANT" in variables or "PLANT_NAME" in variables
        return self.run_program([PLANTED if planted else POLYOP, *words], status, **variables)

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def write(self, name, data):
        (self.folder / name).write_bytes(data)
        return name

    def conform(self, *words, status=0, into="report.json", **variables):
        """The JSON report, and what was printed."""
        done = self.polyop("conform", "--json", into, *words, status=status, **variables)
        return json.loads(self.read(into)), done.stdout
