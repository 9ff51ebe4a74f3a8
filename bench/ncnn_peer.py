"""ncnn on Vulkan, in float32."""

import importlib
import tempfile
from pathlib import Path
from typing import Any

import torch

from bench import ncnn_network
from bench.contenders import CannotRunError, Prepared
from bench.contractions import HostConvolution
from bench.onnx_models import PretrainedResNet18
from bench.operation import Operation, Tensors, Work

NARROW_TYPES = ("use_fp16_", "use_bf16_", "use_int8_")


def _network(operation: Operation, inputs: Tensors) -> ncnn_network.Network:
    if isinstance(operation, HostConvolution):
        return ncnn_network.convolution(operation.layer, inputs[1])
    if isinstance(operation, PretrainedResNet18):
        return ncnn_network.resnet18(operation.network, operation.image_size)
    raise CannotRunError("it is set up only for ResNet-18 and convolutions, from and to the host")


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

    def _load(self, network: ncnn_network.Network) -> Any:
        net = self._ncnn.Net()
        for option in dir(net.opt):
            if option.startswith(NARROW_TYPES):
                setattr(net.opt, option, False)
        net.opt.use_vulkan_compute = True
        net.opt.openmp_blocktime = 0
        net.set_vulkan_device(self._index)
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "weights.bin")
            model.write_bytes(network.weights)
            if net.load_param_mem(network.text) or net.load_model(str(model)):
                raise CannotRunError("it could not load the network")
        # ncnn falls back on its CPU code without a word.
        if not net.opt.use_vulkan_compute or not all(it.support_vulkan for it in net.layers()[1:]):
            raise CannotRunError("it would not use Vulkan for every layer")
        return net

    def prepare(self, operation: Operation, inputs: Tensors, work: Work) -> Prepared:
        network = _network(operation, inputs)
        net, names = self._load(network), (network.input.name, network.output.name)
        image = inputs[0][0].numpy()
        x = self._ncnn.Mat(image).clone()

        def call() -> Any:
            with net.create_extractor() as extractor:
                extractor.input(names[0], x)
                status, y = extractor.extract(names[1])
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
