"""How fast polyop is meant to be."""

from dataclasses import dataclass

from bench.contenders import CLBLAST, COPY, CUDA_GRAPH, NCNN, ONNX_RUNTIME, PYTORCH
from bench.contractions import Direction
from bench.operation import Layout

SMALL_CALL_OVER_BARE = 1.3
BATCHED_MICROSECONDS = 10
START_UP_SECONDS = 1
MODEL_MEMORY_OVER_PEER = 1
FIRST_RELEASE = "0e5cee5"
HOST_TIME_OVER_FIRST_RELEASE = 0.2
REPLAY_OVER_EAGER = 0.1
ACTIVATIONS_OVER_ALIVE = 1.15
LIBRARY_MIB = 8
QUANTIZED_TIME_OVER_PEER = 1
PACKED_MEMORY_OVER_FILE = 1.2
INT8_MEMORY_OVER_FLOAT32 = 0.3
PROVIDER_TIME_OVER_RUNNER = 1.05
TORCH_SMALL_CALL_OVER_CPU = 5
# Eager and compiled. Beside CUDA only the second is a target, and the first is held to the same.
TORCH_STEP_SPEEDS = {"cpu": (1, 1.2), "cuda": (0.75, 0.75)}


@dataclass(frozen=True)
class Target:
    """The least speed over a peer's: as the geometric mean of the groups' cases, and of any one."""

    name: str
    groups: tuple[str, ...]  # patterns, as for --filter
    peer: str
    mean: float
    floor: float = 0
    floor_is_for_families: bool = False  # for each group's mean, that is

    def __str__(self) -> str:
        part = "family" if self.floor_is_for_families else "case"
        return f"{self.mean:g}" + (f", no {part} under {self.floor:g}" if self.floor else "")


_FAMILIES = ("activation", "loss", "norm", "softmax", "pooling", "optimizer")
_STREAMS = tuple(f"16M {family}" for family in _FAMILIES)
_DIRECTIONS = [direction.value for direction in Direction]
_BESIDE_NCNN = (
    Target("ResNet-18's convolutions on Vulkan", ("vulkan b1",), NCNN, 1),
    Target("ResNet-18 from ONNX on Vulkan", ("vulkan whole",), NCNN, 1),
)

ON_A_CPU = (
    Target("GEMM", ("gemm",), PYTORCH, 0.95, floor=0.6),
    *(Target(f"convolution, {way}", (f"conv {way}",), PYTORCH, 1, 0.5) for way in _DIRECTIONS),
    Target("GEMM, drawn at random", ("random products",), PYTORCH, 0.95),
    Target("convolution, drawn at random", ("random convolutions",), PYTORCH, 0.95),
    Target("16M elements", _STREAMS, PYTORCH, 1, floor=0.7, floor_is_for_families=True),
    Target("ResNet-18 inference, batch 1", ("model resnet18 inference",), PYTORCH, 1),
    Target("ResNet-18 training step, batch 16", ("model resnet18 training",), PYTORCH, 1),
    Target("2-layer LSTM", ("model lstm",), PYTORCH, 1),
    Target("ResNet-18 from ONNX, batch 1", ("onnx resnet18",), ONNX_RUNTIME, 0.8),
    Target("MiniLM from ONNX", ("onnx minilm",), ONNX_RUNTIME, 0.8, floor=0.8),
    *_BESIDE_NCNN,
    Target("GEMM, 1024 cubed", ("gemm square",), PYTORCH, 0.8),
    Target("GEMM, 1024 cubed", ("gemm square",), CLBLAST, 5),
    Target("conv_tbc", ("conv_tbc",), PYTORCH, 1),
    *(
        Target(
            f"ResNet-18 b8, {way} {at.value}", (f"conv resnet18 {way} {at.value}",), PYTORCH, 0.6
        )
        for way in _DIRECTIONS
        for at in Layout
    ),
)
ON_A_GPU = (
    Target("16M elements", _STREAMS, COPY, 0.85),
    Target("matrix-vector products", ("half matrix-vector",), COPY, 0.85),
    Target("4-bit matrix-vector product", ("packed vector",), COPY, 0.7),
    *_BESIDE_NCNN,
)
BESIDE_CUDA = (
    Target("GEMM (cuBLAS)", ("gemm",), PYTORCH, 0.8),
    *(Target(f"convolution, {way} (cuDNN)", (f"conv {way}",), PYTORCH, 0.8) for way in _DIRECTIONS),
    *(
        Target(f"float16 {kind}", (f"half {kind}",), PYTORCH, 0.6)
        for kind in ("products", "convolutions", "attention")
    ),
    Target("float16 networks, eager", ("half networks",), PYTORCH, 1.5),
    Target("float16 networks, as CUDA graphs", ("half networks",), CUDA_GRAPH, 0.8),
)


def targets_for(is_gpu: bool, has_cuda: bool) -> tuple[Target, ...]:
    if not is_gpu:
        return ON_A_CPU
    return (*(BESIDE_CUDA if has_cuda else ()), *ON_A_GPU)
