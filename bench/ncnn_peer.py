"""ncnn's Vulkan convolution, in float32."""

import importlib
import tempfile
from pathlib import Path
from typing import Any

import torch

from bench.contenders import CannotRunError, Prepared
from bench.contractions import HostConvolution
from bench.operation import Operation, Tensors, Work

NARROW_TYPES = ("use_fp16_", "use_bf16_", "use_int8_")
FLOAT32_WEIGHTS_TAG = bytes(4)


def _network_text(convolution: HostConvolution, weight_count: int) -> str:
    layer = convolution.layer
    settings = {0: layer.out_channels, 1: layer.kernel, 3: layer.stride, 4: layer.padding}
    fields = " ".join(f"{key}={value}" for key, value in {**settings, 6: weight_count}.items())

    def shape_hint(size: int, channels: int) -> str:
        """As ncnnoptimize writes them. They let ncnn compile its shaders for the shape."""
        return f"-23330=4,3,{size},{size},{channels}"

    return (
        f"7767517\n2 2\nInput x 0 1 x {shape_hint(layer.size, layer.in_channels)}\n"
        f"Convolution y 1 1 x y {shape_hint(layer.out_size, layer.out_channels)} {fields}\n"
    )


class NcnnContender:
    def __init__(self, device_name: str) -> None:
        try:
            self._ncnn: Any = importlib.import_module("ncnn")
        except ImportError as error:
            raise CannotRunError(f"{error}; it is ncnn on PyPI") from error
        count = self._ncnn.get_gpu_count() if hasattr(self._ncnn, "get_gpu_count") else 0
        names = [self._ncnn.get_gpu_info(index).device_name() for index in range(count)]
        if device_name not in names:
            raise CannotRunError(f"its Vulkan devices are {names}, without {device_name}")
        self._index = names.index(device_name)
        self.version = self._ncnn.__version__

    def _load(self, convolution: HostConvolution, weight: torch.Tensor) -> Any:
        net = self._ncnn.Net()
        for option in dir(net.opt):
            if option.startswith(NARROW_TYPES):
                setattr(net.opt, option, False)
        net.opt.use_vulkan_compute = True
        net.opt.openmp_blocktime = 0
        net.set_vulkan_device(self._index)
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "weights.bin")
            model.write_bytes(FLOAT32_WEIGHTS_TAG + weight.numpy().tobytes())
            text = _network_text(convolution, weight.numel())
            if net.load_param_mem(text) or net.load_model(str(model)):
                raise CannotRunError("it could not load the layer")
        # ncnn falls back on its CPU code without a word.
        if not net.opt.use_vulkan_compute or not net.layers()[1].support_vulkan:
            raise CannotRunError("it would not use Vulkan for this layer")
        return net

    def prepare(self, operation: Operation, inputs: Tensors, work: Work) -> Prepared:
        if not isinstance(operation, HostConvolution):
            raise CannotRunError("it is set up only for convolutions from and to the host")
        net = self._load(operation, inputs[1])
        image = inputs[0][0].numpy()
        x = self._ncnn.Mat(image).clone()

        def call() -> Any:
            with net.create_extractor() as extractor:
                extractor.input("x", x)
                status, y = extractor.extract("y")
            if status:
                raise CannotRunError(f"extract gave {status}")
            return y

        def run(calls: int) -> None:
            for _ in range(calls):
                call()

        def result() -> Tensors:
            y = call()
            return [torch.from_numpy(y.numpy().copy())[None]]

        return Prepared(run, result)
