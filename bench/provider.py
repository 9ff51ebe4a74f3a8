"""What a model costs through ONNX Runtime with polyop's provider, beside polyop's own runner."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnxruntime
import polyop
import polyop.onnxruntime as plugin

from bench import targets
from bench.contenders import CannotRunError
from bench.figure import Figure
from bench.language_model import LanguageModel
from bench.onnx_models import MiniLm, PretrainedResNet18
from bench.quantized_models import ratio_figure

RUNS, WARM_UP_RUNS, CACHED_TOKENS = 20, 3, 64

Call = Callable[[], object]
Calls = tuple[Call, Call]  # through the provider, and through the runner


def open_both(file: bytes, selector: str) -> tuple[Any, polyop.Model]:
    options = plugin.session_options(device=selector)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return onnxruntime.InferenceSession(file, options), polyop.Model(file, polyop.Device(selector))


def on_the_host(file: bytes, selector: str, *arrays: Any) -> Calls:
    session, model = open_both(file, selector)
    feed = {port.name: array for port, array in zip(model.inputs, arrays, strict=True)}
    return lambda: session.run(None, feed)[0], lambda: model.run(None, feed)[0]


def resnet18(selector: str) -> Calls:
    image = np.random.default_rng(0).random((1, 3, 224, 224), np.float32)
    return on_the_host(PretrainedResNet18().onnx(), selector, image)


def minilm(selector: str) -> Calls:
    ids = np.arange(1000, 1128)[None]
    return on_the_host(MiniLm(1, 128).onnx(), selector, ids, np.ones_like(ids), 0 * ids)


def token(selector: str) -> Calls:
    """The cache stays on the device for both."""
    sizes = LanguageModel(bits=4)
    session, model = open_both(sizes.onnx(), selector)
    number = plugin.device_number(selector)
    feed = {"input_ids": np.array([[1]]), "attention_mask": np.ones((1, CACHED_TOKENS + 1), "i8")}
    past = np.ones((1, sizes.key_heads, CACHED_TOKENS, sizes.head_width), sizes.dtype)
    cache = {name: polyop.tensor(past, device=model.device) for name in sizes.empty_cache()}
    binding = session.io_binding()
    binding.bind_output("logits")
    for name in cache:
        binding.bind_ortvalue_input(
            name, onnxruntime.OrtValue.ortvalue_from_numpy(past, "gpu", number)
        )
        binding.bind_output(name.replace("past_key_values", "present"), "gpu", number)

    def through_provider() -> object:
        for name, array in feed.items():
            binding.bind_cpu_input(name, array)
        session.run_with_iobinding(binding)
        return binding.get_outputs_as_ortvaluevector()[0].numpy()

    return through_provider, lambda: model.run_on_device(feed | cache)["logits"].numpy()


def time_in_turns(calls: Calls) -> tuple[float, float]:
    """Each call's median. Turn by turn, as the difference is less than a machine's drift."""
    ends = [time.perf_counter()]
    for call in calls * RUNS:
        call()
        ends.append(time.perf_counter())
    first, second = np.median(np.diff(ends).reshape(RUNS, 2), axis=0)
    return first, second


def costs(device: polyop.DeviceProperties, rounds: int) -> Iterator[Figure]:
    unit, at_most = "x the runner's time", targets.PROVIDER_TIME_OVER_RUNNER
    for name, prepare in ("ResNet-18", resnet18), ("MiniLM", minilm), ("an int4 token", token):
        name = f"{name} through ONNX Runtime"
        try:
            calls = prepare(device.selector)
        except (CannotRunError, polyop.NotSupportedError) as error:
            yield Figure(name, unit, at_most, note=f"cannot run: {error}")
            continue
        for _ in range(WARM_UP_RUNS):
            got, expected = (np.asarray(call()) for call in calls)
        if np.abs(got - expected).max() <= 1e-4 * np.abs(expected).max():
            yield ratio_figure(name, unit, [time_in_turns(calls) for _ in range(rounds)], at_most)
        else:
            yield Figure(name, unit, at_most, note="the results differ", has_failed=True)
