"""Opens the contenders that can run here, and says why the others cannot. A new peer goes here."""

import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import polyop
import torch

from bench import host
from bench.cases import Group
from bench.contenders import (
    CLBLAST,
    COPY,
    CUDA_GRAPH,
    NCNN,
    NVIDIA_VENDOR_ID,
    ONNX_RUNTIME,
    POLYOP,
    PYTORCH,
    CannotRunError,
    Contender,
    CopyYardstick,
    CudaGraphContender,
    Judge,
    PolyopContender,
    TorchContender,
)
from bench.ncnn_peer import NcnnContender
from bench.onnxruntime_peer import OnnxRuntimeContender


def describe_cpu() -> str:
    name = platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                name = line.partition(":")[2].strip()
                break
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return f"{name}, {cores} logical cores"


def describe_device(device: polyop.Device) -> str:
    properties = device.properties
    units = f", {properties.compute_units} compute units" if properties.compute_units else ""
    return f"{properties.selector}, {properties.name}{units}"


class Lineup:
    def __init__(self, selector: str | None, groups: list[Group]) -> None:
        # A tuning file could choose CLBlast, and compare it with itself.
        self.device = polyop.Device(selector, gemm="builtin")
        properties = self.device.properties
        self.is_gpu = properties.kind != "cpu"
        is_nvidia = self.is_gpu and properties.vendor_id == NVIDIA_VENDOR_ID
        self.torch = TorchContender(use_cuda=is_nvidia and torch.cuda.is_available())
        self.polyop = PolyopContender(self.device)
        self.setup = {
            "CPU": describe_cpu(),
            "device": describe_device(self.device),
            "driver": properties.driver,
            POLYOP: f"{polyop.__version__}, built-in kernels",
        }
        if not self.is_gpu and any(group.for_gpus for group in groups):
            self.setup["float16"] = "not run: its cases are for GPUs"

        openers: dict[str, Callable[[], tuple[Contender, str]]] = {
            PYTORCH: self._open_torch,
            CUDA_GRAPH: self._open_cuda_graph,
            CLBLAST: self._open_clblast,
            NCNN: self._open_ncnn,
            ONNX_RUNTIME: self._open_onnx_runtime,
            COPY: self._open_copy,
        }
        self._peers: dict[str, Contender] = {}
        for name, opener in openers.items():
            if name == PYTORCH or any(name in (*group.peers, group.judge) for group in groups):
                try:
                    self._peers[name], self.setup[name] = opener()
                except (polyop.Error, CannotRunError) as error:
                    self.setup[name] = f"cannot run: {error}"

    def contenders(self, group: Group) -> dict[str, Contender]:
        """polyop and the peers that can run; nobody if none of those can, or the judge cannot."""
        peers = {name: self._peers[name] for name in group.peers if name in self._peers}
        if not peers or group.judge not in self._peers or (group.for_gpus and not self.is_gpu):
            return {}
        return {POLYOP: self._on_vulkan if group.on_vulkan else self.polyop, **peers}

    def judge(self, group: Group) -> Judge:
        return self._onnx_runtime if group.judge == ONNX_RUNTIME else self.torch

    @cached_property
    def _onnx_runtime(self) -> OnnxRuntimeContender:
        return OnnxRuntimeContender(torch.get_num_threads())

    @cached_property
    def _on_vulkan(self) -> PolyopContender:
        is_vulkan = self.device.properties.backend == "vulkan"
        return self.polyop if is_vulkan else PolyopContender(polyop.Device("vulkan"))

    def _open_torch(self) -> tuple[Contender, str]:
        place = f"the CPU, {torch.get_num_threads()} threads"
        if host.keep_freed_memory():
            place += ", malloc keeping freed memory"
        if self.torch.use_cuda:
            place = f"{torch.cuda.get_device_name()}, CUDA without TF32"
        elif self.is_gpu:
            place += " (not the hardware that polyop runs on)"
        return self.torch, f"{torch.__version__} on {place}"

    def _open_cuda_graph(self) -> tuple[Contender, str]:
        if not self.torch.use_cuda:
            raise CannotRunError("it needs PyTorch's CUDA, on the GPU that polyop runs on")
        return CudaGraphContender(), "PyTorch's calls, replayed as a CUDA graph"

    def _open_clblast(self) -> tuple[Contender, str]:
        if self.device.properties.backend != "opencl":
            raise CannotRunError("it needs an OpenCL device")
        device = polyop.Device(self.device.properties.selector, gemm="clblast")
        return PolyopContender(device), "as installed, on the same device, through polyop_matmul"

    def _open_ncnn(self) -> tuple[Contender, str]:
        properties = self._on_vulkan.device.properties
        ncnn = NcnnContender(properties.name)
        return (
            ncnn,
            f"{ncnn.version} on {properties.selector}, {properties.name}, {properties.driver}",
        )

    def _open_onnx_runtime(self) -> tuple[Contender, str]:
        place = f"the CPU, {torch.get_num_threads()} threads"
        if self.is_gpu:
            place += " (not the hardware that polyop runs on)"
        return self._onnx_runtime, f"ONNX Runtime {self._onnx_runtime.version} on {place}"

    def _open_copy(self) -> tuple[Contender, str]:
        if not self.is_gpu:
            raise CannotRunError("it is a yardstick for GPUs only")
        if self.torch.use_cuda:
            return CopyYardstick(self.torch), "CUDA's, of as many bytes as the operator moves"
        return CopyYardstick(self.polyop), "the driver's, of as many bytes as the operator moves"
