"""Which variants of the GPU-shaped kernels really occur, found by running the cases on lavapipe."""

import math
import re
from dataclasses import dataclass
from functools import cache

from .drivers import Run, conform, lavapipe, usual_cases
from .variants import Variant, variants_in
from .workspace import CannotRunError, Workspace


@dataclass(frozen=True, order=True)
class Case:
    elements: int  # of every tensor that a call took or gave
    id: str
    variants: tuple[Variant, ...]


@cache
def lavapipe_run(workspace: Workspace) -> Run:
    return conform(workspace, "lavapipe-old", lavapipe(workspace), usual_cases(workspace))


def cases_in(log: str) -> list[Case]:
    pieces = re.split(r"^polyop conform: case (\S+)$", log, flags=re.MULTILINE)
    cases = []
    for name, trace in zip(pieces[1::2], pieces[2::2], strict=True):
        shapes = re.findall(r"\w\[([\d,]+)\]", trace)
        elements = sum(math.prod(map(int, shape.split(","))) for shape in shapes)
        cases.append(Case(elements, name, tuple(variants_in(trace))))
    if not any(case.variants for case in cases):
        raise CannotRunError("the trace of polyop conform on lavapipe names no case or no kernel")
    return cases


@cache
def cases(workspace: Workspace) -> list[Case]:
    found = cases_in(lavapipe_run(workspace).log)
    # Lavapipe's own tiles use no shared memory, as most GPUs' do.
    slabs = lavapipe(workspace).with_settings(POLYOP_FORCE="gemm.tile=double-32x64x16")
    products = ["--case", "matmul/f32/*/18"] if workspace.quick else ["--op", "*matmul"]
    found += cases_in(conform(workspace, "slabs", slabs, products).log)
    if not workspace.quick:  # the smaller cuts have no integers, which have kernels of their own
        integers = ["--dtype", "i8,i16,i32,i64,u8,u16,u32,u64", "--first", "8"]
        found += cases_in(conform(workspace, "integers", lavapipe(workspace), integers).log)
    return found


@cache
def variants(workspace: Workspace) -> list[Variant]:
    """With those of the CPU's GEMM, which a GPU runs under POLYOP_KERNELS=cpu."""
    found = {variant for case in cases(workspace) for variant in case.variants}
    if not workspace.quick:
        driver = lavapipe(workspace).with_settings(POLYOP_KERNELS="cpu")
        options = ["--family", "matmul", "--cut", "single", "--first", "6"]
        log = conform(workspace, "cpu-gemm", driver, options).log
        known = {variant.kernel for variant in found}
        found |= {variant for variant in variants_in(log) if variant.kernel not in known}
    return sorted(found)
