"""What the host pays for a GPU's work, measured on the card that executes nothing."""

import importlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polyop
import torch
from matrix import card
from matrix.workspace import ROOT, CannotRunError, Workspace, output_of

from bench import networks, targets
from bench.figure import BUILD_FOLDER, Figure
from bench.networks import exported

NETWORKS: dict[str, Callable[[], torch.nn.Module]] = {
    "ResNet-50": lambda: networks.resnet(50),
    "MobileNetV2": networks.mobilenet_v2,
    "ViT-S": networks.VisionTransformer,
}
IMAGE = 3, 224, 224
MEMORY_BATCHES = 8, 16  # the difference leaves the weights out


def first_release() -> Path:
    """Its libraries' folder. They are built from the project's history, once."""
    folder = BUILD_FOLDER / targets.FIRST_RELEASE
    build = folder / "build"
    if not (build / "libpolyop_onnx.so").exists():
        print(f"building {targets.FIRST_RELEASE} to compare with", file=sys.stderr)
        folder.mkdir(exist_ok=True)
        output_of(["git", "archive", "-o", folder / "source.tar", targets.FIRST_RELEASE], ROOT)
        output_of(["tar", "xf", "source.tar"], folder)
        output_of(["cmake", "-S", folder, "-B", build, "-DPOLYOP_BUILD_TESTS=OFF"])
        output_of(["cmake", "--build", build, "-t", "polyop_onnx", "-j", str(os.cpu_count() or 1)])
    return build


def on_card(command: list[str], libraries: Path = BUILD_FOLDER) -> list[dict[str, float]]:
    """The JSON objects that it prints."""
    settings = card.environment(Workspace(BUILD_FOLDER))
    settings["LD_LIBRARY_PATH"] += f":{libraries}"
    process = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, check=True
    )
    return [json.loads(line) for line in process.stdout.splitlines()]


def run_model(file: Path, libraries: Path = BUILD_FOLDER) -> dict[str, float]:
    program = BUILD_FOLDER / "bench_model_time"
    if not program.exists():
        raise CannotRunError(f"{program.name} is not built")
    return on_card([str(program), str(file)], libraries)[0]


def most_alive_bytes(file: Path) -> int:
    """Of the float32 values that depend on the input, as the file's nodes run in turn."""
    onnx: Any = importlib.import_module("onnx")
    graph = onnx.shape_inference.infer_shapes(onnx.load(file), data_prop=True).graph
    sizes = {
        value.name: 4 * math.prod(dim.dim_value for dim in value.type.tensor_type.shape.dim)
        for value in (*graph.input, *graph.value_info, *graph.output)
    }
    last_use = {name: time for time, node in enumerate(graph.node) for name in node.input}
    given = graph.input[0].name  # which the caller keeps
    alive, most = {given}, 0
    for time, node in enumerate(graph.node):
        if alive.intersection(node.input):
            alive.update(node.output)
        most = max(most, sum(sizes.get(name, 0) for name in alive))
        alive = {name for name in alive if last_use.get(name, math.inf) > time or name == given}
    return most


def guarded(
    figure: tuple[str, str, float], measure: Callable[[], tuple[list[float], str]]
) -> Figure:
    if not (BUILD_FOLDER / "CMakeCache.txt").exists():
        return Figure(*figure, note="cannot run: it needs the project's own build folder")
    try:
        return Figure(*figure, *measure())
    except (CannotRunError, ImportError, torch.onnx.OnnxExporterError) as error:
        return Figure(*figure, note=f"cannot run: {error}")
    except subprocess.CalledProcessError as error:
        return Figure(*figure, note=error.stderr.strip() or str(error), has_failed=True)


def model_figures(
    name: str, network: torch.nn.Module, rounds: int, folder: str
) -> Iterator[Figure]:
    def host_time() -> tuple[list[float], str]:
        before, file = first_release(), exported(network, (1, *IMAGE), folder)
        pairs = [(run_model(file), run_model(file, before)) for _ in range(rounds)]
        own, old = (
            statistics.median(run["seconds"] for run in runs) for runs in zip(*pairs, strict=True)
        )
        note = f"{own * 1e6:.0f} us beside {old * 1e6:.0f} us; {pairs[0][0]['launches']} launches"
        return [now["seconds"] / then["seconds"] for now, then in pairs], note

    def memory() -> tuple[list[float], str]:
        small, large = (exported(network, (batch, *IMAGE), folder) for batch in MEMORY_BATCHES)
        taken = run_model(large)["bytes"] - run_model(small)["bytes"]
        alive = most_alive_bytes(large) - most_alive_bytes(small)
        return [taken / alive], f"{taken / 2**20:.1f} MiB beside {alive / 2**20:.1f} MiB"

    unit = f"x {targets.FIRST_RELEASE}"
    yield guarded((f"host time, {name}", unit, targets.HOST_TIME_OVER_FIRST_RELEASE), host_time)
    yield guarded((f"activations, {name}", "x alive", targets.ACTIVATIONS_OVER_ALIVE), memory)


def models(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    for name, make in NETWORKS.items():
        with tempfile.TemporaryDirectory() as folder:
            yield from model_figures(name, make().eval(), rounds, folder)


def training_step(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    def measure() -> tuple[list[float], str]:
        lines = on_card([sys.executable, "-m", "bench.replayed_step", str(rounds)])
        own, eager = (statistics.median(it[key] for it in lines) for key in ("replayed", "eager"))
        note = f"{own * 1e6:.0f} us beside {eager * 1e6:.0f} us, from Python"
        return [line["replayed"] / line["eager"] for line in lines], note

    name = "host time, replayed ResNet-18 step"
    yield guarded((name, "x eager", targets.REPLAY_OVER_EAGER), measure)


def library_size(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    def measure() -> tuple[list[float], str]:
        with tempfile.TemporaryDirectory() as folder:
            stripped = Path(folder, "stripped")
            output_of(["strip", "-o", stripped, BUILD_FOLDER / "libpolyop.so"])
            return [stripped.stat().st_size / 2**20], ""

    yield guarded(("stripped libpolyop.so", "MiB", targets.LIBRARY_MIB), measure)
