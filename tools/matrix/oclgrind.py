"""Oclgrind, a simulator that finds races, accesses out of bounds, and reads of unwritten memory."""

import math
from collections.abc import Iterable
from pathlib import Path

from . import survey
from .drivers import Driver, Run, conform
from .survey import Case
from .variants import Variant, variants_in
from .workspace import SOURCES, CannotRunError, Result, Workspace, complaint, execute

PACKAGES = ("oclgrind", "liboclgrind-dev", "g++")
LIBRARY = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
# A case of 400,000 elements has taken the simulator minutes.
USUAL_ELEMENTS = 10_000
MAX_ELEMENTS = 170_000
CASES_PER_PROCESS = 100
# With its optimiser on, Oclgrind 21.10 gets accuracy's masks wrong where there is a NaN, and
# cannot run the funnel shifts that it makes of binary's 64-bit arithmetic.
MISOPTIMISED = ("accuracy/", "binary")
UNOPTIMISED = "-cl-opt-disable -Dalways_inline=unused"
PLANTED_FAULTS = {
    "race": "data race",
    "overrun": "Invalid write",
    "unwritten_global": "Read of unwritten global",
    "unwritten_local": "Read of unwritten local",
}


def driver(workspace: Workspace) -> Driver:
    """By the ICD: the `oclgrind` command cannot stand in for a loader opened at run time."""
    if not LIBRARY.exists():
        raise CannotRunError(f"there is no {LIBRARY} (install {' '.join(PACKAGES)})")
    options = ["-std=c++17", "-shared", "-fPIC", "-fno-rtti", "-DCL_TARGET_OPENCL_VERSION=120"]
    plugin = workspace.program("oclgrind_plugin.cpp", "c++", *options, "-loclgrind")
    return Driver(
        "opencl",
        r"Oclgrind [\d.]+",
        {
            "OCL_ICD_VENDORS": str(LIBRARY),
            "OCLGRIND_PLUGINS": str(plugin),
            "OCLGRIND_DATA_RACES": "1",
            "OCLGRIND_CHECK_API": "1",
            "OCLGRIND_COMPUTE_UNITS": "4",  # as is assumed of lavapipe, for the same variants
            "POLYOP_KERNELS": "gpu",
            "POLYOP_RESTRICT": "no-pool",
        },
    )


def prove_that_it_detects(workspace: Workspace, simulator: Driver) -> None:
    for kernel, expected in PLANTED_FAULTS.items():
        launch = workspace.folder("programs") / f"{kernel}.sim"
        launch.write_text(f"planted_faults.cl\n{kernel}\n4 1 1\n4 1 1\n<size=16 noinit>\n")
        process = execute(["oclgrind-kernel", launch], simulator.environment, folder=SOURCES)
        if process.returncode == 0 or expected not in process.stderr:
            raise CannotRunError(f"Oclgrind missed the planted {kernel}: {complaint(process)}")


def covering_cases(cases: Iterable[Case], max_elements: float) -> list[str]:
    """For each variant, its largest case of the usual size. For one that has none in any floating
    type, its smallest."""
    chosen: dict[Variant, Case] = {}
    reached: set[Variant] = set()
    for case in sorted(case for case in cases if case.elements <= max_elements):
        for variant in case.variants:
            if case.elements <= USUAL_ELEMENTS or variant.in_type("f32") not in reached:
                chosen[variant] = case
                reached.add(variant.in_type("f32"))
    return sorted({case.id for case in chosen.values()})


def row(workspace: Workspace) -> Result:
    simulator = driver(workspace)
    prove_that_it_detects(workspace, simulator)
    cases = survey.cases(workspace)
    ids = covering_cases(cases, math.inf if workspace.cut == "full" else MAX_ELEMENTS)
    misoptimised = [name for name in ids if name.startswith(MISOPTIMISED)]
    ids = [name for name in ids if name not in misoptimised]
    batches = [
        (simulator, ids[start : start + CASES_PER_PROCESS])
        for start in range(0, len(ids), CASES_PER_PROCESS)
    ]
    if misoptimised:
        batches.append((simulator.with_settings(OCLGRIND_BUILD_OPTIONS=UNOPTIMISED), misoptimised))

    def run_batch(number: int) -> Run:
        device, names = batches[number]
        options = ["--timeout", "3600", "--case", ",".join(names)]
        return conform(workspace, f"oclgrind-{number}", device, options)

    runs = workspace.map(run_batch, range(len(batches)))
    variants = variants_in("".join(run.log for run in runs))
    kernels = {variant.kernel for variant in variants}
    surveyed = {variant for case in cases for variant in case.variants}
    result = Result(
        notes=[f"{len(variants)} of {len(surveyed)} variants, in {len(kernels)} kernels"]
    )
    for run in runs:
        result.add(run.result)
    return result
