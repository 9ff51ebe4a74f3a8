"""Registers, spills, occupancy and instruction counts of chosen variants."""

import re
from collections.abc import Sequence
from pathlib import Path

from . import amd, intel
from .table import print_table
from .variants import Compiled, Variant, usual_shader
from .workspace import Workspace


def compile_for(
    workspace: Workspace, variant: Variant, target: str, assembly_folder: Path | None
) -> Compiled:
    shader = usual_shader(workspace, variant)
    assembly = None
    if assembly_folder:
        assembly_folder.mkdir(parents=True, exist_ok=True)
        values = "-".join(re.findall(r"=(\d+)", str(variant)))
        assembly = assembly_folder / f"{variant.kernel}.{values}.{target}.asm"
    if target in intel.DEVICES:
        return intel.compile_variant(workspace, variant, target, assembly)
    compiler = amd.Compiler(workspace, target)
    if assembly:
        assembly.write_text(compiler.assembly(shader))
    return compiler.compile([shader])[0]


def default_targets(variant: Variant) -> list[str]:
    has_float64 = variant.dtype == "f64"
    devices = [name for name, dtype in intel.DEVICES.items() if (dtype == "f64") == has_float64]
    return [*amd.FAMILIES, *devices]


def print_statistics(
    workspace: Workspace, variant: Variant, targets: Sequence[str], assembly_folder: Path | None
) -> bool:
    """False if a compiler failed."""
    usual_shader(workspace, variant)  # checks the variant
    results = {
        target: compile_for(workspace, variant, target, assembly_folder)
        for target in targets or default_targets(variant)
    }
    good = {target: each.statistics for target, each in results.items() if not each.error}
    names = dict.fromkeys(name for statistics in good.values() for name in statistics)
    print(variant)
    print_table(
        [["", *good], *([name, *(each.get(name, "") for each in good.values())] for name in names)]
    )
    for target, each in results.items():
        if each.error:
            print(f"{target}: {each.error}")
    print(flush=True)
    return len(good) == len(results)
