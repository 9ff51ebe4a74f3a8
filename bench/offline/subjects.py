"""The kernels that each vendor's GPUs get by default."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from matrix import card
from matrix.drivers import Driver, conform, lavapipe
from matrix.variants import (
    PLAIN_CONSTANTS,
    TYPE_CODES,
    Variant,
    declared_constants,
    modules_of,
    variants_in,
)
from matrix.workspace import ROOT, Workspace

# How a and b are fetched, and how they lie along k: GemmFetch and GemmDepth in shaders/gemm/.
LAYOUTS = {"gemm": (3, 1, 0, 0), "conv last": (3, 3, 2, 0), "conv first": (3, 0, 0, 2)}
MATRIX_LAYOUTS = {
    "linear": (3, 3, 0, 0),
    "gemm": LAYOUTS["gemm"],
    "conv last": LAYOUTS["conv last"],
}
THIN_LAYOUTS = {"linear": (3, 3, 0, 0), "gemm": (3, 1, 0, 0)}
KERNELS = {
    "SLABS": "gemm_gpu",
    "REGISTERS": "gemm_gpu_registers",
    "FEW_ROWS": "gemm_gpu_rows",
    "MATRICES": "gemm_gpu_matrices",
    "BLOCKS": "gemm_gpu_blocks",
}
INTEGER_KERNELS = {
    "SLABS": "gemm_integers",
    "REGISTERS": "gemm_integer_rows",
    "FEW_ROWS": "gemm_integer_rows",
    "MATRICES": "gemm_integer_matrices",
}
BYTE_BUFFERS = dict.fromkeys(("a_zero_type", "b_zero_type", "c_type"), 12)  # they come as bool
FEW_REGISTERS = ("INTEL", "ADRENO", "MALI")
# Where the library, by device_family, gives a vendor other constants than it gives lavapipe.
OWN_CONSTANTS = {
    **{(vendor, "attention_gpu"): {"VECTORS": 2} for vendor in ("INTEL", "ADRENO")},
    **{
        (it, kernel): {"RUN": 4}
        for it in ("INTEL", "MALI")
        for kernel in ("depthwise", "depthwise_integers")
    },
    **{(vendor, "project"): {"TURNS": 4} for vendor in FEW_REGISTERS},
    ("MALI", "attention_gpu"): {"VECTORS": 2, "PARKS_SUMS": 1},
    ("MALI", "attention_rows"): {"VECTORS": 2},
    ("MALI", "held_norm"): {"HELD": 2},
    ("MALI", "softmax_held"): {"HELD": 2},
}
UNUSED = {("MALI", "attention_gradient")}
OTHER_CASES = (
    "relu_forward/f32/*/0",
    "add/f32/*/0",
    "sum/f32/*/0",
    "mse_loss_forward/f32/*/0",
    "softmax_forward/f32/*/12",
    "softmax_forward/f32/*/16",
    "layer_norm_forward/f16/*/10",
    "rotary_embedding/f16/*/10",
    "batch_norm_forward/f32/last/0",
    "pool2d_forward/f32/last/0",
    "conv2d_forward/f16/last/34",
    "lstm_forward/f32/*/0",
    "adam/f32/*/0",
    "attention/f16/*/32",
    "attention/f16/*/53",
    "attention_backward/f16/*/24",
    "lstm_backward/f32/*/25",
    "quantized_conv/f32/last/15",
    "packed_linear/f16/*/10",
    "packed_linear/f16/*/17",
    "cached_attention/f16/*/8",
)
MATRIX_ATTENTION_CASES = (
    "attention/f16/*/15,attention/f16/*/52,attention/f16/*/53,attention_backward/f16/*/23"
)


@dataclass(frozen=True)
class Subject:
    name: str
    variant: Variant
    is_gemm: bool = False  # whose main loop should be nearly all multiply-adds

    @property
    def uses_matrix_units(self) -> bool:
        return "matrices" in self.variant.kernel


@dataclass(frozen=True)
class Tile:
    name: str
    method: str
    constants: dict[str, int]
    families: str


def read_tiles() -> Iterator[Tile]:
    """From the library's own table. The matrices are RDNA3's."""
    table = (ROOT / "host/engines/gemm/contraction_gpu_tiles.c").read_text()
    row = r'\{"(\S+)", +BY_(\w+),((?: +\d+,){6}) +([^,]+),'
    for name, method, numbers, families in re.findall(row, table):
        m, n, own_m, own_n, words, buffers = map(int, re.findall(r"\d+", numbers))
        team = 128 if method == "FEW_ROWS" else m * n // (own_m * own_n)
        constants = {"GROUP_SIZE": max(team, 128), "TEAM": team, "TILE_M": m, "TILE_N": n}
        constants |= {"THREAD_M": own_m // 4, "THREAD_N": own_n // 4}
        constants |= {"SLAB_WORDS": words, "BUFFERS": buffers, "OWN_ROWS": own_m}
        constants |= dict.fromkeys(("MATRIX_M", "MATRIX_N", "MATRIX_K"), 16)
        constants |= {"SUBGROUPS_M": team // 128, "SUBGROUPS_N": 2}
        yield Tile(name, method, constants, families)


def forms_of(tile: Tile) -> list[tuple[str, tuple[int, ...], str]]:
    integers = [("conv last", LAYOUTS["conv last"], "i8")]
    if tile.method in ("FEW_ROWS", "MATRICES"):
        layouts = THIN_LAYOUTS if tile.method == "FEW_ROWS" else MATRIX_LAYOUTS
        return [*((*layout, "f16") for layout in layouts.items()), *integers]
    if tile.method == "BLOCKS":
        return [(*layout, dtype) for dtype in ("f32", "f16") for layout in MATRIX_LAYOUTS.items()]
    halves = [(name, LAYOUTS[name], "f16") for name in ("gemm", "conv last")]
    return [*((*layout, "f32") for layout in LAYOUTS.items()), *halves, *integers]


def slab_quads(values: dict[str, int], rows: str, fetch: str) -> int:
    """As gpu_tile_slab_quads has it."""
    words, is_along_k = values["SLAB_WORDS"], values[fetch] in (0, 3)
    lines = values[rows] * (words // 4 + 1) if is_along_k else 2 * words * (values[rows] // 8 + 1)
    return values["BUFFERS"] * lines


def products(workspace: Workspace, vendor: str, has_matrices: bool) -> Iterator[Subject]:
    for tile in read_tiles():
        families = tile.families.replace("EVERY", "BUT_MALI MALI")
        is_default = vendor in families.replace("BUT_MALI", "AMD INTEL NVIDIA ADRENO")
        # Adreno's images are for its OpenCL, whose compiler is not at hand.
        if (
            not is_default
            or tile.method == "IMAGES"
            or (tile.method == "MATRICES" and not has_matrices)
        ):
            continue
        for layout, ways, dtype in forms_of(tile):
            sums = 16 * tile.constants["THREAD_M"] * tile.constants["THREAD_N"]
            if (tile.method, dtype) == ("SLABS", "i8") and sums > (16 if vendor == "INTEL" else 32):
                continue
            kernel = (INTEGER_KERNELS if dtype == "i8" else KERNELS)[tile.method]
            values = dict(PLAIN_CONSTANTS) | tile.constants | {"ACTIVATION": 0, "PHASED": 0}
            values |= zip(("A_FETCH", "B_FETCH", "A_DEPTH", "B_DEPTH"), ways, strict=True)
            values["SHARED_QUADS"] = slab_quads(values, "TILE_M", "A_FETCH")
            values["SHARED_QUADS"] += slab_quads(values, "TILE_N", "B_FETCH")
            values |= {"DOT_PRODUCTS": int(vendor != "MALI")} | (
                BYTE_BUFFERS if dtype == "i8" else {}
            )
            form = "f32" if dtype == "i8" else dtype
            model = "gemm_gpu_rows" if tile.method == "BLOCKS" else kernel  # it has no module
            names = declared_constants(modules_of(workspace, model, form)[-1])
            constants = [(name, values.get(name, TYPE_CODES[form])) for name in names]
            constants += (
                [("SUBGROUP", 8), ("MULTIPLIES_BLOCKS", 1)] if tile.method == "BLOCKS" else []
            )
            is_gemm = tile.method in ("SLABS", "REGISTERS", "BLOCKS") and dtype != "i8"
            yield Subject(
                f"{tile.name} {layout} {dtype}", Variant(kernel, tuple(constants)), is_gemm
            )


@cache
def other_kernels(workspace: Workspace) -> list[Variant]:
    """Those that the other operators really launch."""
    run = conform(workspace, "offline", lavapipe(workspace), ["--case", ",".join(OTHER_CASES)])
    found = sorted(variants_in(run.log))
    largest_teams = {name_of(variant): variant for variant in found if "gemm" not in variant.kernel}
    return list(largest_teams.values())


def name_of(variant: Variant) -> str:
    """Some constants choose between what are really different kernels."""
    constants = dict(variant.constants)
    told = (
        f" {name.lower()} {constants[name]}"
        for name in ("ROLE", "TILED", "DEPTH")
        if name in constants
    )
    if variant.kernel == "project" and constants["ROWS"] > 1:
        return "project, several rows"
    return variant.kernel + "".join(told)


def others(workspace: Workspace, vendor: str) -> Iterator[Subject]:
    for variant in other_kernels(workspace):
        own = dict(variant.constants) | OWN_CONSTANTS.get((vendor, variant.kernel), {})
        if vendor == "NVIDIA" and "SUBGROUP" in own:  # its OpenCL has no shuffles
            own["SUBGROUP"] = 0
        if variant.kernel == "project" and vendor in FEW_REGISTERS:
            own["ROWS"] = min(own["ROWS"], 2)
        if (vendor, variant.kernel) not in UNUSED:
            yield Subject(name_of(variant), Variant(variant.kernel, tuple(own.items())))


def matrix_attention(workspace: Workspace) -> Iterator[Subject]:
    """As the card that executes nothing gets it, for heads of 64, 128 and 256."""
    driver = Driver("vulkan", "radv", card.environment(workspace))
    options = ["--case", MATRIX_ATTENTION_CASES, "--no-guards"]
    for variant in variants_in(conform(workspace, "offline-card", driver, options).log):
        if variant.kernel.startswith("attention") and variant.kernel.endswith("matrices"):
            yield Subject(name_of(variant), variant)


def subjects_for(workspace: Workspace, vendor: str, has_matrices: bool) -> list[Subject]:
    found = [*products(workspace, vendor, has_matrices), *others(workspace, vendor)]
    return [*found, *matrix_attention(workspace)] if has_matrices else found
