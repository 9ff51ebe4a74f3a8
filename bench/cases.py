"""What is measured, and the targets. A new case is a line here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from bench.contenders import CLBLAST, PYTORCH
from bench.operations import ConvLayer, Convolution, ConvTbc, Direction, Gemm, Layout, Operation


@dataclass(frozen=True)
class Group:
    """Cases that are summed up by one geometric mean for each peer."""

    name: str
    cases: Mapping[str, Operation]
    peers: tuple[str, ...] = (PYTORCH,)
    targets: Mapping[str, float] = field(default_factory=dict)  # polyop's speed over the peer's
    is_partial: bool = False  # a filter dropped cases, so the targets do not apply


OTHER_GEMMS = (
    Gemm(1024, 1024, 1024, transpose_a=True),
    Gemm(1024, 1024, 1024, transpose_b=True),
    Gemm(256, 256, 256),
    Gemm(1001, 515, 771),
    Gemm(16, 4096, 1024, transpose_b=True),
    Gemm(8192, 32, 512),
    Gemm(4096, 1, 4096),
    Gemm(1, 4096, 4096),
)

RESNET18_LAYERS = (
    ConvLayer(3, 64, size=224, kernel=7, stride=2),
    ConvLayer(64, 64, size=56, kernel=3),
    ConvLayer(64, 128, size=56, kernel=3, stride=2),
    ConvLayer(64, 128, size=56, kernel=1, stride=2),
    ConvLayer(128, 128, size=28, kernel=3),
    ConvLayer(128, 256, size=28, kernel=3, stride=2),
    ConvLayer(128, 256, size=28, kernel=1, stride=2),
    ConvLayer(256, 256, size=14, kernel=3),
    ConvLayer(256, 512, size=14, kernel=3, stride=2),
    ConvLayer(256, 512, size=14, kernel=1, stride=2),
    ConvLayer(512, 512, size=7, kernel=3),
)

GROUPS = (
    Group(
        "gemm square",
        {str(gemm): gemm for gemm in [Gemm(1024, 1024, 1024)]},
        peers=(PYTORCH, CLBLAST),
        targets={PYTORCH: 0.8, CLBLAST: 5.0},
    ),
    Group("gemm other", {str(gemm): gemm for gemm in OTHER_GEMMS}, peers=(PYTORCH, CLBLAST)),
    *(
        Group(
            f"conv {direction.value} {layout_name}",
            {str(layer): Convolution(layer, 8, direction, layout) for layer in RESNET18_LAYERS},
            targets={PYTORCH: 0.6},
        )
        for direction in Direction
        for layout_name, layout in [("nchw", Layout.CHANNELS_FIRST), ("nhwc", Layout.CHANNELS_LAST)]
    ),
    Group("conv_tbc", {str(tbc): tbc for tbc in [ConvTbc(512, 16, 256, 5)]}, targets={PYTORCH: 1}),
)


def select(pattern: str) -> list[Group]:
    """The groups, cut down to the cases whose "group case" name contains the glob pattern."""
    selected = []
    for group in GROUPS:
        cases = {
            name: operation
            for name, operation in group.cases.items()
            if fnmatchcase(f"{group.name} {name}".lower(), f"*{pattern.lower()}*")
        }
        if cases:
            selected.append(replace(group, cases=cases, is_partial=len(cases) < len(group.cases)))
    return selected
