"""What people run on GPUs: operations and whole networks in float16."""

import copy
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import polyop
import torch

from bench.networks import exported
from bench.operation import Draw, Operation, PolyopCall, Tensors, TorchCall, Work, Wrapper

HALF = torch.finfo(torch.float16)


class InHalf(Wrapper):
    tolerance = 4 * HALF.eps  # each side rounds its result, and PyTorch some partial sums too

    def inputs(self, draw: Draw) -> Tensors:
        return [x.clamp(HALF.min, HALF.max).half() for x in super().inputs(draw)]


@dataclass
class HalfNetwork(Operation):
    """PyTorch runs the module, and polyop its ONNX export. The data stays on the device."""

    make: Callable[[], torch.nn.Module]
    shape: tuple[int, ...] = (1, 3, 224, 224)
    tolerance = 0.02  # each layer rounds

    @cached_property
    def network(self) -> torch.nn.Module:
        torch.manual_seed(0)
        return self.make().eval()

    def inputs(self, draw: Draw) -> Tensors:
        return [draw.normal(self.shape)]

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(10**9 * self.shape[0], "images/s")

    def torch_call(self, inputs: Tensors) -> TorchCall:
        how = {"dtype": torch.float16, "memory_format": torch.channels_last}
        network = copy.deepcopy(self.network).to(inputs[0].device, **how)
        return partial(network, inputs[0].to(**how))

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        with tempfile.TemporaryDirectory() as folder:
            file = exported(self.network, self.shape, folder)
            model = polyop.Model(file, inputs[0].device, float16=True)
        for _ in range(2):  # in which its plan is made
            model.run_on_device(*inputs)
        return lambda: list(model.run_on_device(*inputs).values())
