"""What each vendor's compiler makes of the default kernels."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from matrix import amd, card, intel, nvidia, phones
from matrix.table import print_table
from matrix.variants import Compiled, usual_shader
from matrix.workspace import CannotRunError, Workspace

from bench.offline import listings
from bench.offline.subjects import Subject

MIN_WAVES = 4  # of 64 lanes, on navi21 and navi31
MIN_SHARE = 70  # percent of the main loop's vector ALU instructions that are multiply-adds
VENDORS = {
    **dict.fromkeys((*amd.FAMILIES, card.CARD), "AMD"),
    **dict.fromkeys(("dg2", "tgllp"), "INTEL"),
    **dict.fromkeys(nvidia.DEVICES, "NVIDIA"),
    "adreno740": "ADRENO",
    "mali-g610": "MALI",
}
Row = dict[str, object]


@dataclass(frozen=True)
class Compiler:
    version: str
    measure: Callable[[Subject], Row]


def checked(compiled: Compiled, subject: Subject) -> dict[str, int]:
    if compiled.error:
        raise CannotRunError(f"{subject.variant}: {compiled.error}")
    return compiled.statistics


def row_of(subject: Subject, compiled: Compiled, shown: Row, misses: Sequence[str] = ()) -> Row:
    spills = ["spills"] if compiled.spills else []
    return {"kernel": subject.name, **shown, "misses": ", ".join([*spills, *misses])}


def amd_compiler(workspace: Workspace, target: str) -> Compiler:
    compiler = amd.Compiler(workspace, target)

    def measure(subject: Subject) -> Row:
        shader = usual_shader(workspace, subject.variant)
        compiled = compiler.compile([shader])[0]
        found = checked(compiled, subject)
        listing = compiler.assembly(shader) if subject.is_gemm or subject.uses_matrix_units else ""
        # From navi10 on, RADV counts a wave of 64 lanes as two of 32.
        waves = found["waves per SIMD"] // (1 if target == "polaris10" else 2)
        shown: Row = {"registers": found["vector registers"], "shared": found["shared bytes"]}
        shown |= {"waves": waves, "scratch": found["scratch bytes"], "main loop": ""}
        misses = ["waves"] if target.startswith("navi") and waves < MIN_WAVES else []
        if subject.uses_matrix_units:
            products, loads = listings.matrix_loop(listing)
            shown["main loop"] = f"{products} matrix instructions, {loads} loads of 16 bytes"
            misses += [] if products and loads else ["main loop"]
        elif subject.is_gemm:
            share = listings.multiply_add_share(listing, listings.count_amd)
            shown["main loop"] = f"{share}% multiply-adds"
            misses += ["main loop"] if share < MIN_SHARE else []
        return row_of(subject, compiled, shown, misses)

    return Compiler(compiler.version, measure)


def intel_compiler(workspace: Workspace, target: str) -> Compiler:
    def measure(subject: Subject) -> Row:
        with tempfile.TemporaryDirectory() as folder:
            listing = Path(folder, "listing")
            compiled = intel.compile_variant(workspace, subject.variant, target, listing)
            found = checked(compiled, subject)
            share = listings.multiply_add_share(listing.read_text(), listings.count_intel)
            products = listing.read_text().count("dpas")
        shown: Row = {"SIMD": found["SIMD width"], "registers": found["registers named"]}
        shown["scratch"] = found["scratch bytes"] + found["spill bytes"]
        shown["main loop"] = f"{share}% multiply-adds" if subject.is_gemm else ""
        is_thin = subject.is_gemm and share < MIN_SHARE and not products
        if products:
            shown["main loop"] = f"{products} matrix instructions"
        return row_of(subject, compiled, shown, ["main loop"] if is_thin else [])

    return Compiler(intel.version(), measure)


def plain_compiler(version: str, compile_subject: Callable[[Subject], Compiled]) -> Compiler:
    def measure(subject: Subject) -> Row:
        compiled = compile_subject(subject)
        return row_of(subject, compiled, dict(checked(compiled, subject)))

    return Compiler(version, measure)


def compiler_for(workspace: Workspace, target: str) -> Compiler:
    if target in nvidia.DEVICES:
        return plain_compiler(
            nvidia.version(), lambda it: nvidia.compile_variant(workspace, it.variant, target)
        )
    if target in phones.DEVICES:
        phone = phones.Compiler(workspace, target)
        return plain_compiler(
            phone.version, lambda it: phone.compile(usual_shader(workspace, it.variant))
        )
    return (amd_compiler if VENDORS[target] == "AMD" else intel_compiler)(workspace, target)


def report(workspace: Workspace, target: str, subjects: Sequence[Subject]) -> int:
    """Prints one target's table, and returns how many of its kernels miss."""
    compiler = compiler_for(workspace, target)
    print(f"{target}, {compiler.version}", flush=True)
    rows = workspace.map(compiler.measure, subjects)
    print_table([list(rows[0]), *(list(row.values()) for row in rows)])
    print(flush=True)
    return sum(bool(row["misses"]) for row in rows)
