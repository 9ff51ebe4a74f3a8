"""Quantised models: tokens a second, int8 beside float32, and the memory of packed weights."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import polyop
from onnxruntime import quantization

from bench import host, networks, targets
from bench.figure import Figure
from bench.language_model import LanguageModel, SessionDecoder

PROMPT, TOKENS = list(range(20)), 48
IMAGE, RUNS = (1, 3, 224, 224), 10


def median_seconds(call: Callable[[], object], count: int) -> float:
    ends = [time.perf_counter()]
    for _ in range(count):
        call()
        ends.append(time.perf_counter())
    return float(np.median(np.diff(ends)))


def seconds_a_token(decoder: polyop.Decoder | SessionDecoder) -> float:
    decoder.step(PROMPT)
    seconds = median_seconds(partial(decoder.step, [1]), TOKENS)
    host.wait_for_spinning_threads()
    return seconds


def ratio_figure(
    name: str,
    unit: str,
    times: list[tuple[float, float]],
    at_most: float = targets.QUANTIZED_TIME_OVER_PEER,
) -> Figure:
    ours, other = np.median(times, axis=0) * 1e3
    note = f"{ours:.1f} ms beside {other:.1f} ms"
    return Figure(name, unit, at_most, [a / b for a, b in times], note)


def decoding(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    """SmolLM2-135M's shape, beside ONNX Runtime's CPU provider."""
    for name, sizes in (("float32", LanguageModel()), ("int4", LanguageModel(bits=4))):
        file = sizes.onnx()
        model = polyop.Model(file, polyop.Device(device.selector))
        memory = model.device.memory_stats().bytes_in_use / len(file)
        session, decoder, times = onnxruntime.InferenceSession(file), polyop.Decoder(model), []
        for _ in range(1 + rounds):
            decoder.rewind(0)
            times.append(
                (seconds_a_token(decoder), seconds_a_token(SessionDecoder(session, sizes)))
            )
        yield ratio_figure(f"a token, {name}", "x ONNX Runtime's time", times[1:])
        if sizes.bits:
            yield Figure(
                "int4 model on the device", "x its file", targets.PACKED_MEMORY_OVER_FILE, [memory]
            )


class OneImage(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feed: dict[str, Any]) -> None:
        self._left = [feed]

    def get_next(self) -> dict[str, Any] | None:
        return self._left.pop() if self._left else None


def int8_resnet(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    image = np.random.default_rng(0).random(IMAGE, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        plain, small = (
            networks.exported(networks.resnet(18).eval(), IMAGE, folder),
            Path(folder, "int8.onnx"),
        )
        exact = polyop.Model(plain, polyop.Device(device.selector))
        quantization.quantize_static(
            plain, small, OneImage({exact.inputs[0].name: image}), per_channel=True
        )
        int8 = polyop.Model(small, polyop.Device(device.selector))
    memory = int8.device.memory_stats().bytes_in_use / exact.device.memory_stats().bytes_in_use
    times = [
        (median_seconds(partial(int8, image), RUNS), median_seconds(partial(exact, image), RUNS))
        for _ in range(1 + rounds)
    ]
    yield ratio_figure("int8 ResNet-18", "x float32's time", times[1:])
    yield Figure(
        "int8 ResNet-18's weights", "x float32's", targets.INT8_MEMORY_OVER_FLOAT32, [memory]
    )
