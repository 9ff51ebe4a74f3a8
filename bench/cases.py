"""What is measured. A new case is a line here, or in families.py."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice, product

from bench import layers, networks, random_shapes
from bench.contenders import CLBLAST, COPY, CUDA_GRAPH, NCNN, ONNX_RUNTIME, PYTORCH
from bench.contractions import (
    Convolution,
    ConvTbc,
    Direction,
    Gemm,
    HostConvolution,
    MatrixVector,
    PackedVector,
)
from bench.families import FAMILIES
from bench.half import HalfNetwork, InHalf
from bench.layers import ConvLayer
from bench.lstm import Lstm
from bench.onnx_models import MiniLm, PretrainedResNet18
from bench.operation import Layout, Operation
from bench.resnet import ResNetInference, ResNetTraining
from bench.transformer import Attention, FusedLinear


@dataclass(frozen=True)
class Group:
    """Cases that are summed up by one geometric mean for each peer."""

    name: str
    cases: Mapping[str, Operation]
    peers: tuple[str, ...] = (PYTORCH,)
    on_vulkan: bool = False  # whatever device the others run on
    judge: str = PYTORCH
    for_gpus: bool = False


def named(operations: Iterable[Operation]) -> dict[str, Operation]:
    """A layer that a network repeats counts once."""
    return {str(operation): operation for operation in operations}


OTHER_GEMMS = (
    Gemm(1024, 1024, 1024, transpose_a=True),
    Gemm(1024, 1024, 1024, transpose_b=True),
    Gemm(256, 256, 256),
    Gemm(2048, 2048, 2048),
    Gemm(1001, 515, 771),
    Gemm(16, 4096, 1024, transpose_b=True),
    Gemm(8192, 32, 512),
    Gemm(64, 64, 16384, transpose_a=True),
    Gemm(4096, 1, 4096),
    Gemm(1, 4096, 4096),
)

# all-MiniLM-L6-v2's, and then ViT-B's, BERT's and a decoder's.
ATTENTIONS = (
    *(Attention(batch, 12, 32, 128, is_padded=True) for batch in (1, 8)),
    Attention(1, 12, 64, 197),
    Attention(1, 12, 64, 512),
    Attention(1, 8, 128, 1024, is_causal=True),
    Attention(1, 8, 128, 2048, is_step=True),
)
FUSED_LINEARS = tuple(
    FusedLinear(rows, inputs, outputs, has_gelu=outputs > inputs)
    for rows in (128, 1024)
    for inputs, outputs in ((384, 384), (384, 1536), (1536, 384))
)

CONVOLUTIONS = (
    ("resnet18", 8, layers.resnet(18)),
    *(("resnet50", batch, layers.resnet(50)) for batch in (1, 16)),
    *(("mobilenetv2", batch, layers.mobilenet_v2()) for batch in (1, 16)),
    (
        "other",
        4,
        [
            ConvLayer(256, 256, size=1024, kernel=5, rank=1),
            ConvLayer(32, 64, size=16, kernel=3, rank=3),
            ConvLayer(256, 128, size=16, kernel=4, stride=2, transposed=True),
        ],
    ),
)


HALF_GEMMS = (
    *(Gemm(side, side, side) for side in (1024, 2048, 4096)),
    Gemm(512, 3072, 768, transpose_b=True),
    Gemm(197, 768, 3072, transpose_b=True),
    Gemm(1001, 515, 771),
)
MATRIX_VECTORS = (
    MatrixVector(1, 4096, 4096),
    *(MatrixVector(rows, 4096, 4096, transpose_b=True) for rows in (1, 4)),
)
HALF_NETWORKS: dict[str, Operation] = {
    "resnet50": HalfNetwork(partial(networks.resnet, 50)),
    "mobilenetv2": HalfNetwork(networks.mobilenet_v2),
    "vit-b": HalfNetwork(partial(networks.VisionTransformer, width=768, heads=12)),
}


def _half_groups() -> Iterator[Group]:
    def halves(name: str, operations: Iterable[Operation], *more_peers: str) -> Group:
        cases = named(map(InHalf, operations))
        return Group(f"half {name}", cases, (PYTORCH, *more_peers), for_gpus=True)

    yield halves("products", HALF_GEMMS)
    yield halves("matrix-vector", MATRIX_VECTORS, COPY)
    yield Group("packed vector", named([PackedVector(4096, 14336)]), (COPY,), for_gpus=True)
    yield halves("attention", ATTENTIONS)
    for way in Direction:
        cases = (Convolution(it, 8, way, Layout.CHANNELS_LAST) for it in layers.resnet(18))
        yield halves(f"convolutions {way.value}", cases)
    yield Group("half networks", HALF_NETWORKS, (PYTORCH, CUDA_GRAPH), for_gpus=True)


def _groups() -> Iterator[Group]:
    """The longest come last, so that a time limit cuts only those short."""
    yield Group("gemm square", named([Gemm(1024, 1024, 1024)]), (PYTORCH, CLBLAST))
    yield Group("gemm other", named(OTHER_GEMMS), (PYTORCH, CLBLAST))
    yield from _half_groups()
    yield Group("transformer attention", named(ATTENTIONS))
    yield Group("transformer linear", named(FUSED_LINEARS))
    yield Group("conv_tbc", named([ConvTbc(512, 16, 256, 5)]))
    yield Group("model resnet18 inference", {"b1": ResNetInference(batch=1)})
    yield Group("model resnet18 training", {"b16": ResNetTraining(batch=16)})
    yield Group(
        "model lstm", named(Lstm(64, 32, 256, is_training) for is_training in (False, True))
    )
    resnet18: dict[str, Operation] = {"b1": PretrainedResNet18()}
    for name, cases in ("resnet18", resnet18), ("minilm", named(MiniLm(n, 128) for n in (1, 8))):
        yield Group(f"onnx {name}", cases, (ONNX_RUNTIME,), judge=ONNX_RUNTIME)
    for family, make_cases in FAMILIES.items():
        yield Group(f"16M {family}", dict(make_cases()), (PYTORCH, COPY))
    on_host = named(HostConvolution(layer, 1) for layer in layers.resnet(18))
    yield Group("vulkan resnet18 b1", on_host, (NCNN,), on_vulkan=True)
    yield Group("vulkan resnet18 whole", resnet18, (NCNN,), on_vulkan=True, judge=ONNX_RUNTIME)
    yield Group("random products", named(islice(random_shapes.gemms(), random_shapes.COUNT)))
    drawn = islice(random_shapes.convolutions(), random_shapes.COUNT)
    yield Group("random convolutions", {f"{it} b{it.batch} {it.layout.value}": it for it in drawn})
    for (network, batch, shapes), direction, layout in product(CONVOLUTIONS, Direction, Layout):
        yield Group(
            f"conv {direction.value} {layout.value} {network} b{batch}",
            named(Convolution(layer, batch, direction, layout) for layer in shapes),
        )


GROUPS = tuple(_groups())


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether all the words of some pattern, which are globs, are words of the name."""

    def words(text: str) -> list[str]:
        return re.findall(r"[^\s/]+", text.lower())

    have = words(name)
    return any(
        all(any(fnmatchcase(word, wanted) for word in have) for wanted in words(pattern))
        for pattern in patterns
    )


def select(patterns: Sequence[str]) -> list[Group]:
    """The groups, cut down to the cases whose "group case" name matches."""
    selected = []
    for group in GROUPS:
        cases = group.cases.items()
        kept = {name: case for name, case in cases if matches(f"{group.name} {name}", patterns)}
        if kept:
            selected.append(replace(group, cases=kept))
    return selected
