"""`./run bench --offline`: what AMD's and Intel's compilers make of the hot kernels, with no GPU.

Exits with 1 if a kernel misses a target. It needs neither PyTorch nor the Python package."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from matrix import amd, intel
from matrix.drivers import conform, lavapipe
from matrix.table import print_table
from matrix.variants import (
    PLAIN_CONSTANTS,
    TYPE_CODES,
    Compiled,
    Variant,
    declared_constants,
    modules_of,
    usual_shader,
    variants_in,
)
from matrix.workspace import ROOT, CannotRunError, Workspace

MIN_WAVES = 4  # of 64 lanes, on navi21
MIN_SHARE = 70  # percent of the main loop's vector ALU instructions that are multiply-adds
TARGETS = {"navi21": "AMD", "gfx1100": "AMD", "polaris10": "AMD", "dg2": "INTEL", "tgllp": "INTEL"}
USUAL_TARGETS = ("navi21", "dg2")

# How a and b are fetched; see GemmFetch in shaders/gemm/gemm_operands.inc.
LAYOUTS = {"gemm": (3, 1), "conv last": (3, 3), "conv first": (3, 0)}
STREAMING_CASES = (
    "relu_forward/f32/*/0",
    "add/f32/*/0",
    "sum/f32/*/0",
    "mse_loss_forward/f32/*/0",
    "softmax_forward/f32/*/?",
    "layer_norm_forward/f32/*/0",
    "batch_norm_forward/f32/last/0",
    "pool2d_forward/f32/last/0",
    "adam/f32/*/0",
)


@dataclass(frozen=True)
class Subject:
    name: str
    variant: Variant
    is_gemm: bool


@dataclass(frozen=True)
class Tile:
    name: str
    kernel: str
    constants: dict[str, int]
    families: str


def read_tiles() -> Iterator[Tile]:
    """From the library's own table. Debian's compilers know no cooperative matrices."""
    kernels = {"SLABS": "gemm_gpu", "REGISTERS": "gemm_gpu_registers"}
    table = (ROOT / "host/engines/gemm/contraction_gpu_tiles.c").read_text()
    row = r'\{"(\S+)", +BY_(SLABS|REGISTERS),((?: +\d+,){6}) +([^,]+),'
    for name, method, numbers, families in re.findall(row, table):
        m, n, own_m, own_n, words, buffers = map(int, re.findall(r"\d+", numbers))
        team = m * n // (own_m * own_n)
        constants = {"GROUP_SIZE": max(team, 128), "TEAM": team, "TILE_M": m, "TILE_N": n}
        constants |= {"THREAD_M": own_m // 4, "THREAD_N": own_n // 4}
        constants |= {"SLAB_WORDS": words, "BUFFERS": buffers}
        yield Tile(name, kernels[method], constants, families)


def gemm_subjects(workspace: Workspace, vendor: str) -> Iterator[Subject]:
    """The vendor's tiles in float32, and as plain GEMMs in float16."""
    forms = [*((layout, "f32") for layout in LAYOUTS), ("gemm", "f16")]
    for tile in read_tiles():
        for layout, dtype in forms if vendor in tile.families else ():
            values = dict(PLAIN_CONSTANTS) | tile.constants | {"ACTIVATION": 0}
            values["A_FETCH"], values["B_FETCH"] = LAYOUTS[layout]
            names = declared_constants(modules_of(workspace, tile.kernel, dtype)[-1])
            constants = tuple(
                (name, TYPE_CODES[dtype] if name.lower().endswith("_type") else values[name])
                for name in names
            )
            yield Subject(f"{tile.name} {layout} {dtype}", Variant(tile.kernel, constants), True)


def streaming_subjects(workspace: Workspace) -> list[Subject]:
    """The kernels that the bandwidth-bound operators really launch, each with its largest team."""
    run = conform(workspace, "offline", lavapipe(workspace), ["--case", ",".join(STREAMING_CASES)])
    launched = {variant.kernel: variant for variant in sorted(variants_in(run.log))}
    return [Subject(kernel, variant, False) for kernel, variant in launched.items()]


def loops_in(listing: str) -> Iterator[list[str]]:
    """The instructions from each label to each jump back to it."""
    lines = [re.sub(r"(//|;).*", "", line).strip() for line in listing.splitlines()]
    labels: dict[str, int] = {}
    for number, line in enumerate(lines):
        if line.endswith(":"):
            labels[line[:-1]] = number
        elif re.search(r"\b(s_c?branch\w*|jmpi|goto(\.b)?|while)\b", line):
            yield from (lines[labels[word] : number] for word in line.split() if word in labels)


def count_amd(loop: Sequence[str]) -> tuple[int, int]:
    alu = [line for line in loop if line.startswith("v_")]
    return sum(bool(re.match(r"v_(fmac?|ma[cd]|fma_mix)_f32", line)) for line in alu), len(alu)


def count_intel(loop: Sequence[str]) -> tuple[int, int]:
    """Scalar instructions count too, as they take the same slots."""
    operations = [re.sub(r"^\([^)]*\) *", "", line) for line in loop if "|M" in line]
    alu = [line for line in operations if not re.match(r"send|sync|jmpi|goto|join|while", line)]
    return sum(line.startswith("mad") and ":f " in line for line in alu), len(alu)


def multiply_add_share(listing: str, target: str) -> int:
    """In the shortest loop that has the most of them. Both sides of a branch count."""
    count = count_intel if target in intel.DEVICES else count_amd
    counts = [count(loop) for loop in loops_in(listing)]
    multiply_adds, all_alu = max(counts, key=lambda each: (each[0], -each[1]), default=(0, 0))
    return 100 * multiply_adds // max(all_alu, 1)


def compile_subject(workspace: Workspace, subject: Subject, target: str) -> tuple[Compiled, str]:
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder) / "listing"
        listing.touch()
        if target in intel.DEVICES:
            compiled = intel.compile_variant(workspace, subject.variant, target, listing)
        else:
            compiler = amd.Compiler(workspace, target)
            shader = usual_shader(workspace, subject.variant)
            compiled = compiler.compile([shader])[0]
            if subject.is_gemm:
                compiler.write_assembly(shader, listing)
        if compiled.error:
            raise CannotRunError(f"{subject.variant} for {target}: {compiled.error}")
        return compiled, listing.read_text()


def measure(workspace: Workspace, subject: Subject, target: str) -> dict[str, object]:
    compiled, listing = compile_subject(workspace, subject, target)
    found = compiled.statistics
    row: dict[str, object] = {"kernel": subject.name}
    misses = ["spills"] if compiled.spills else []
    if target in intel.DEVICES:
        row |= {"SIMD": found["SIMD width"], "registers": found["registers named"]}
    else:
        # From navi10 on, RADV counts a wave of 64 lanes as two of 32.
        waves = found["waves per SIMD"] // (1 if target == "polaris10" else 2)
        row |= {"registers": found["vector registers"], "shared": found["shared bytes"]}
        row["waves"] = waves
        misses += ["waves"] if target == "navi21" and waves < MIN_WAVES else []
    row["scratch"] = found["scratch bytes"] + found.get("spill bytes", 0)
    share = multiply_add_share(listing, target) if subject.is_gemm else None
    row["multiply-add %"] = "" if share is None else share
    misses += ["multiply-adds"] if share is not None and share < MIN_SHARE else []
    return row | {"misses": ", ".join(misses)}


def report(workspace: Workspace, target: str, subjects: Sequence[Subject]) -> int:
    """Prints one target's table, and returns how many of its kernels miss."""
    version = (
        intel.version() if target in intel.DEVICES else amd.Compiler(workspace, target).version
    )
    print(f"{target}, {version}", flush=True)
    rows = workspace.map(lambda subject: measure(workspace, subject, target), subjects)
    print_table([list(rows[0]), *(list(row.values()) for row in rows)])
    print(flush=True)
    return sum(bool(row["misses"]) for row in rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench --offline", description=__doc__)
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument(
        "--target",
        action="append",
        choices=TARGETS,
        help=f"may be repeated; the default is {' and '.join(USUAL_TARGETS)}",
    )
    parser.add_argument(
        "--filter", default="", metavar="TEXT", help="only the kernels whose names contain this"
    )
    return parser.parse_args()


def run(targets: Sequence[str], text: str) -> int:
    workspace = Workspace(ROOT / "build", os.cpu_count() or 1)
    streaming = streaming_subjects(workspace)
    missed = total = 0
    for target in targets:
        subjects = [*gemm_subjects(workspace, TARGETS[target]), *streaming]
        if chosen := [subject for subject in subjects if text in subject.name]:
            missed += report(workspace, target, chosen)
            total += len(chosen)
    if total == 0:
        raise CannotRunError(f"no kernel's name contains '{text}'")
    print(
        f"{total - missed} of {total} meet the targets: no spills, {MIN_WAVES} waves per SIMD on "
        f"navi21, and in a GEMM's main loop {MIN_SHARE}% multiply-adds."
    )
    return int(missed > 0)


def main() -> int:
    arguments = parse_arguments()
    try:
        return run(arguments.target or USUAL_TARGETS, arguments.filter)
    except CannotRunError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
