"""Figures that need a process of their own: the cost of a small call, and of starting."""

import importlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polyop
import torch

from bench import host_time, targets, torch_device
from bench.contenders import CannotRunError, TorchContender
from bench.figure import BUILD_FOLDER, Figure
from bench.measure import DisagreementError, require_agreement
from bench.operation import Draw
from bench.resnet import ResNetInference


def _time_small_calls(device: polyop.DeviceProperties, rounds: int) -> dict[str, list[float]]:
    program = BUILD_FOLDER / f"bench_latency_{device.backend}"
    if not program.exists():
        raise CannotRunError(f"{program.name} is not built")
    command = [str(program), device.selector, str(rounds)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = [json.loads(line) for line in output.splitlines()]
    return {key: [line[key] * 1e6 for line in lines] for key in lines[0]}


def small_call(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    """On this device, and on the best one of the other API."""
    others = [other for other in polyop.devices() if other.backend != device.backend]
    for each in [device, *others[:1]]:
        alone = f"small call, {each.selector}", "x bare", targets.SMALL_CALL_OVER_BARE
        batched = f"small call in a batch, {each.selector}", "us", targets.BATCHED_MICROSECONDS
        try:
            times = _time_small_calls(each, rounds)
        except CannotRunError as error:
            yield Figure(*alone, note=f"cannot run: {error}")
        except subprocess.CalledProcessError as error:
            yield Figure(*alone, note=error.stderr.strip() or str(error), has_failed=True)
        else:
            ratios = [call / bare for call, bare in zip(times["call"], times["bare"], strict=True)]
            note = f"{np.median(times['call']):.0f} us beside {np.median(times['bare']):.0f} us"
            yield Figure(*alone, ratios, note)
            yield Figure(*batched, times["batched"])


def _time_first_result(selector: str, folder: str) -> tuple[float, torch.Tensor]:
    command = [sys.executable, "-m", "bench.first_result", selector, folder]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        logits = process.stdout.readline()
        seconds = time.perf_counter() - start
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command[2])
    return seconds, torch.tensor([[float(logit) for logit in logits.split()]])


def start_up(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    figure = "second process, to ResNet-18's result", "s", targets.START_UP_SECONDS
    model = ResNetInference(batch=1)
    inputs = model.inputs(Draw(model.layout))
    reference = TorchContender().prepare(model, inputs)
    assert reference.result
    expected = reference.result()
    reference.end_turn()
    with tempfile.TemporaryDirectory() as folder:
        for index, tensor in enumerate(inputs):
            np.save(Path(folder, f"{index:03}.npy"), model.layout.to_memory(tensor).numpy())
        try:
            runs = [_time_first_result(device.selector, folder) for _ in range(1 + rounds)]
            require_agreement(model, [runs[-1][1]], expected)
        except (subprocess.CalledProcessError, DisagreementError) as error:
            yield Figure(*figure, note=str(error), has_failed=True)
        else:
            # The first has filled the kernel cache.
            yield Figure(*figure, [seconds for seconds, _ in runs[1:]], "with Python's own start")


def with_onnx(file: str, name: str) -> Callable[[polyop.DeviceProperties, int], Iterator[Figure]]:
    """These need onnx and onnxruntime, which the other cases can do without."""

    def probe(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
        try:
            module = importlib.import_module(f"bench.{file}")
        except ImportError as error:
            yield Figure(name, "", 1, note=f"cannot run: {error}")
        else:
            yield from getattr(module, name)(device, rounds)

    return probe


PROBES: dict[str, Callable[[polyop.DeviceProperties, int], Iterator[Figure]]] = {
    "latency small call": small_call,
    "latency start-up": start_up,
    "card models": host_time.models,
    "card training": host_time.training_step,
    "quantized tokens": with_onnx("quantized_models", "decoding"),
    "quantized int8": with_onnx("quantized_models", "int8_resnet"),
    "provider": with_onnx("provider", "costs"),
    "torch training": torch_device.training,
    "torch small operator": torch_device.small_operator,
    "size": host_time.library_size,
}
