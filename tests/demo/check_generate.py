"""examples/generate.c on a model that counts: the likeliest token is the last one plus 1."""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from model_files import model, node, port, weight

TOKENS = 9
table = [float(column == row + 1) for row in range(TOKENS) for column in range(TOKENS)]
counting = model(
    [node("Gather", ["table", "input_ids"], "logits"), node("Neg", ["past_key"], "present_key")],
    [port("input_ids", "i8", [1, "n"]), port("past_key", "f4", [1, 1, "past", 1])],
    [port("logits"), port("present_key")],
    [weight("table", [TOKENS, TOKENS], table)],
)


def generate(*numbers):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.onnx")
        file.write_bytes(counting)
        command = [sys.argv[1], file, *map(str, numbers)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout.split(), done.stderr


assert generate(3, 0, 7, 1)[:2] == (0, ["2", "3", "4"])
assert generate(99, 5, 2)[:2] == (0, ["3", "4"])
assert generate(3, 0, "one")[0] == 2
status, _, message = generate(3, 0, TOKENS)
assert status == 1
assert "polyop_decoder_step" in message
