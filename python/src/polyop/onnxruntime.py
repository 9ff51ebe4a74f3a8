"""polyop as an execution provider of ONNX Runtime 1.24.4 or later.

session = onnxruntime.InferenceSession("model.onnx", polyop.onnxruntime.session_options())
"""

import importlib
import os
import re
import threading
from typing import Any

from ._device import devices as list_devices
from ._errors import InvalidArgumentError, NotSupportedError
from ._library import NATIVE_FOLDER

_NAME = "polyop"
_OLDEST_VERSION = (1, 24, 4)
_registering = threading.Lock()


def get_ep_name() -> str:
    """The provider's name, as ONNX Runtime's devices and sessions give it."""
    return _NAME


def get_library_path() -> str:
    """The file for onnxruntime.register_execution_provider_library."""
    for path in NATIVE_FOLDER.glob("libpolyop_onnxruntime.*"):
        return str(path)
    raise NotSupportedError(
        "get_library_path: this polyop was built without the provider for ONNX Runtime; "
        "build it again where ONNX Runtime's headers can be had"
    )


def _runtime() -> Any:
    runtime = importlib.import_module("onnxruntime")
    if tuple(map(int, re.findall(r"\d+", runtime.__version__))) < _OLDEST_VERSION:
        oldest = ".".join(map(str, _OLDEST_VERSION))
        raise NotSupportedError(
            f"this is ONNX Runtime {runtime.__version__}; polyop's provider needs {oldest} or later"
        )
    return runtime


def devices() -> list[Any]:
    """polyop's devices as ONNX Runtime's, best first. Registers the provider if need be."""
    runtime = _runtime()

    def listed() -> list[Any]:
        return [device for device in runtime.get_ep_devices() if device.ep_name == _NAME]

    with _registering:
        if not listed():
            list_devices()  # without any, this says what to install
            runtime.register_execution_provider_library(_NAME, get_library_path())
        return listed()


def _find(device: str | None) -> Any:
    found = [(it, it.ep_metadata["selector"], it.ep_metadata["name"]) for it in devices()]
    wanted = (device or os.environ.get("POLYOP_DEVICE", "")).lower()
    for listed, selector, _ in found:
        if wanted in (selector, selector.partition(":")[0]):
            return listed
    for listed, _, name in found:
        if wanted in name.lower():
            return listed
    names = ", ".join(f"{selector} ({name})" for _, selector, name in found)
    raise InvalidArgumentError(f"device is {wanted!r}; there are {names}")


def device_number(device: str | None = None) -> int:
    """A device's id beside "gpu" in IOBinding and OrtValue.

    The device is a selector such as "vulkan"; by default $POLYOP_DEVICE, or else the best.
    """
    return int(_find(device).memory_info(_runtime().OrtDeviceMemoryType.DEFAULT).device_id)


def session_options(
    options: Any = None,
    /,
    *,
    device: str | None = None,
    float16: bool = False,
    memory_budget: int = 0,
    cache_dir: str | os.PathLike[str] | None = None,
) -> Any:
    """Adds the provider to onnxruntime.SessionOptions, or to new ones, and returns them."""
    chosen = _find(device)
    own = {"float16": str(float16), "memory_budget": str(memory_budget)}
    if cache_dir is not None:
        own["cache_dir"] = os.fspath(cache_dir)
    options = _runtime().SessionOptions() if options is None else options
    options.add_provider_for_devices([chosen], own)
    return options
