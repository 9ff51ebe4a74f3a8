"""Pretrained models as ONNX files. A call takes arrays on the host, and gives arrays there."""

import io
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import polyop
import torch

from bench import pretrained
from bench.contenders import CannotRunError
from bench.operation import Draw, Operation, PolyopCall, Tensors, TorchCall, Work
from bench.resnet import ResNetInference


@contextmanager
def _fetching(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client and the exporter have many kinds
        reason = str(error).strip().partition("\n")[0]
        raise CannotRunError(f"{repository} cannot be had: {reason}") from error


class OnnxModel(Operation):
    @abstractmethod
    def onnx(self) -> bytes: ...

    def torch_call(self, inputs: Tensors) -> TorchCall:
        raise CannotRunError("it does not run ONNX")

    def polyop_call(self, inputs: Sequence[polyop.Tensor]) -> PolyopCall:
        model, arrays = polyop.Model(self.onnx(), inputs[0].device), [x.numpy() for x in inputs]

        def call() -> list[polyop.Tensor]:
            outputs = list(model.run_on_device(*arrays).values())
            for output in outputs:
                output.numpy()
            return outputs

        return call


@dataclass
class PretrainedResNet18(OnnxModel):
    image_size: int = 224

    @cached_property
    def network(self) -> torch.nn.Sequential:
        with _fetching(pretrained.RESNET18[0]):
            return pretrained.resnet18()

    def onnx(self) -> bytes:
        network, file = self.network, io.BytesIO()
        example = torch.zeros(1, 3, self.image_size, self.image_size)
        with _fetching(pretrained.RESNET18[0]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the newer exporter gives the same, ten times slower
            torch.onnx.export(network, (example,), file, dynamo=False)
        return file.getvalue()

    def inputs(self, draw: Draw) -> Tensors:
        return [draw.normal((1, 3, self.image_size, self.image_size))]

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        return Work(ResNetInference(1, self.image_size).forward_flops())


@dataclass
class MiniLm(OnnxModel):
    batch: int
    tokens: int
    layers, width, inner_width = 6, 384, 1536

    def __str__(self) -> str:
        return f"b{self.batch} T{self.tokens}"

    def onnx(self) -> bytes:
        with _fetching(pretrained.MINILM[0]):
            return pretrained.download(*pretrained.MINILM).read_bytes()

    def inputs(self, draw: Draw) -> Tensors:
        """The tokens, the attention mask, and the tokens' types."""
        ids = draw.labels((self.batch, self.tokens), pretrained.MINILM_VOCABULARY)
        return ids, torch.ones_like(ids), torch.zeros_like(ids)

    def work(self, inputs: Tensors, outputs: Tensors) -> Work:
        columns = 4 * self.width + 2 * self.inner_width + 2 * self.tokens
        return Work(2 * self.layers * self.batch * self.tokens * self.width * columns)
