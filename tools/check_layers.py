"""Checks that includes point one way: python3 tools/check_layers.py FILE..., from the root."""

import re
import sys
from pathlib import Path

# Folders of host/, lowest first. A file may include from its own and from those before it.
CORE = ("core/memory", "core/device", "core/tensor", "kernels", "core/exec", "core/replay")
ENGINES = ("elementwise", "random", "reduce", "scatter", "norm", "pool", "resize")
PRODUCTS = ("gemm", "conv", "attention", "recurrent", "quantized")
LAYERS = (
    "base",
    "backend",
    *CORE,
    *(f"engines/{name}" for name in ENGINES + PRODUCTS),
    "ops",
    "private",
    "acl",
    "onnx",
)

# The other libraries cannot link with what libpolyop hides.
CLIENTS = ("acl", "onnx")
FOR_CLIENTS = (
    "base/",
    "private/",
    "kernels/chain.names.h",
    *(f"core/tensor/{name}.h" for name in ("dtype", "given", "shape")),
)


def layer_of(path: str) -> str | None:
    return next((layer for layer in LAYERS if path.startswith(f"{layer}/")), None)


def objection(path: str, included: str) -> str | None:
    """Both are relative to host/."""
    own, other = layer_of(path), layer_of(included)
    if own is None or other is None:
        return f"{included if own else path} is in none of the folders of {Path(__file__).name}"
    if own == other:
        return None
    if LAYERS.index(other) > LAYERS.index(own):
        return f"{own} must not include {included}, as {other} stands on it"
    if own in CLIENTS and not included.startswith(FOR_CLIENTS):
        return f"{own} must reach libpolyop through its public headers and private/, not {included}"
    if re.match("backend/(vulkan|opencl)/", included):
        return f"{own} must know of the APIs only through backend/backend.h"
    return None


def main(files: list[str]) -> int:
    failures = 0
    for file in files:
        for number, line in enumerate(Path(file).read_text("utf-8").splitlines(), 1):
            found = re.match(r'#include "(.+/.+)"', line)
            if found and (reason := objection(file.removeprefix("host/"), found[1])):
                print(f"{file}:{number}: {reason}", file=sys.stderr)
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
