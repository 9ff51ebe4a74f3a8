"""ONNX Runtime's CPU provider, with all its optimizations."""

import importlib
from typing import Any

import torch

from bench import host
from bench.contenders import CannotRunError, Prepared
from bench.onnx_models import OnnxModel
from bench.operation import Operation, Tensors, Work


class OnnxRuntimeContender:
    def __init__(self, threads: int) -> None:
        try:
            self._runtime: Any = importlib.import_module("onnxruntime")
        except ImportError as error:
            raise CannotRunError(f"{error}; it is onnxruntime on PyPI") from error
        self._threads = threads
        self.version = self._runtime.__version__

    def prepare(self, operation: Operation, inputs: Tensors, work: Work | None = None) -> Prepared:
        if not isinstance(operation, OnnxModel):
            raise CannotRunError("it is set up only for ONNX models")
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = self._threads
        session = self._runtime.InferenceSession(
            operation.onnx(), options, providers=["CPUExecutionProvider"]
        )
        feed = {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs, strict=True)}

        def run(calls: int) -> None:
            for _ in range(calls):
                session.run(None, feed)

        def result() -> Tensors:
            return [torch.from_numpy(output) for output in session.run(None, feed)]

        return Prepared(run, result, host.wait_for_spinning_threads)
