"""The rows of the matrix."""

from collections.abc import Callable
from dataclasses import dataclass

from . import amd, card, compilers, intel, matrix_units, oclgrind, survey, vendor_tiles
from .drivers import conform, lavapipe, pocl, usual_cases
from .workspace import Result, Workspace

POCL = ("ocl-icd-libopencl1", "pocl-opencl-icd")
LAVAPIPE = ("libvulkan1", "mesa-vulkan-drivers", "vulkan-validationlayers")


@dataclass(frozen=True)
class Row:
    about: str
    packages: tuple[str, ...]  # Debian's
    run: Callable[[Workspace], Result]


def pocl_row(workspace: Workspace, name: str, new: bool) -> Result:
    driver = pocl(workspace, new)
    result = conform(workspace, name, driver, usual_cases(workspace)).result
    if not workspace.quick:  # a CPU's driver has to rewrite every kernel that has a barrier
        gpu_shape = driver.with_settings(POLYOP_KERNELS="gpu", POCL_WORK_GROUP_METHOD="loops")
        options = ["--family", "matmul,softmax", "--cut", "single"]
        result.add(conform(workspace, f"{name}-gpu", gpu_shape, options).result)
    return result


def new_lavapipe_row(workspace: Workspace) -> Result:
    driver = lavapipe(workspace, new=True)
    return conform(workspace, "lavapipe-new", driver, usual_cases(workspace)).result


def phone_row(workspace: Workspace) -> Result:
    driver = lavapipe(workspace).with_settings(POLYOP_RESTRICT="phone")
    return conform(workspace, "phone", driver, usual_cases(workspace), float64=False).result


def discrete_row(workspace: Workspace) -> Result:
    """Each API has its own staging, which the kernels do not depend on."""
    options = usual_cases(workspace) if workspace.quick else ["--cut", "single", "--first", "8"]
    result = Result()
    for driver in (lavapipe(workspace), pocl(workspace)):
        card = driver.with_settings(POLYOP_RESTRICT="discrete")
        part = conform(workspace, f"discrete-{driver.selector}", card, options).result
        result.version = ", ".join(filter(None, (result.version, part.version)))
        result.add(part)
    return result


ROWS = {
    "pocl-old": Row("the system's PoCL", POCL, lambda w: pocl_row(w, "pocl-old", new=False)),
    "pocl-new": Row("conda-forge's PoCL", POCL[:1], lambda w: pocl_row(w, "pocl-new", new=True)),
    "lavapipe-old": Row(
        "the system's lavapipe, with synchronisation validation",
        LAVAPIPE,
        lambda w: survey.lavapipe_run(w).result,
    ),
    "lavapipe-new": Row("conda-forge's lavapipe, likewise", LAVAPIPE, new_lavapipe_row),
    "matrix-units": Row(
        "cooperative matrices, on conda-forge's lavapipe", LAVAPIPE, matrix_units.row
    ),
    "vendor-tiles": Row(
        "images and block reads, on Intel's OpenCL for CPUs", POCL[:1], vendor_tiles.row
    ),
    "phone": Row("lavapipe with a weak phone's limits", LAVAPIPE, phone_row),
    "discrete": Row("both APIs with a discrete card's copies", LAVAPIPE + POCL, discrete_row),
    "card": Row("AMD's whole driver, on a card that executes nothing", card.PACKAGES, card.row),
    "oclgrind": Row(
        "races, bounds and unwritten memory, in a simulator",
        LAVAPIPE + POCL[:1] + oclgrind.PACKAGES,
        oclgrind.row,
    ),
    "spirv-val": Row("every shader is valid SPIR-V", ("spirv-tools",), compilers.spirv_val_row),
    "amd": Row("every shader through AMD's compiler", LAVAPIPE + amd.PACKAGES, compilers.amd_row),
    "intel": Row(
        "every OpenCL kernel through Intel's compiler",
        LAVAPIPE + intel.PACKAGES,
        compilers.intel_row,
    ),
}
