"""Cooperative matrices, which need a newer glslc, driver and validation layer than Debian 12's."""

import shutil
from dataclasses import replace

from .drivers import conform, lavapipe
from .variants import variants_in
from .workspace import ROOT, Result, Workspace, output_of

NEW_SHADERC = "shaderc=2026.3"
NEW_LAYERS = "vulkan-validation-layers=1.4.341"
KERNEL = "gemm_gpu_matrices"
ALL_CASES = "matmul/f16/*,linear_*/f16/*,conv2d_*/f16/*"
FEW_CASES = "matmul/f16/*/18,matmul/f16/*/23,conv2d_forward/f16/last/11"


def build_with_new_glslc(workspace: Workspace) -> Workspace:
    """Unoptimised, and with the other kernels' SPIR-V as the main build has it, to save minutes."""
    build, modules = workspace.folder("with-matrices"), workspace.folder("with-matrices/spirv")
    for pattern in ("*.comp", "*.spv"):
        for path in workspace.spirv_folder.glob(pattern):
            shutil.copy(path, modules)
    settings = {
        "POLYOP_GLSLC": workspace.conda_prefix(NEW_SHADERC) / "bin/glslc",
        "POLYOP_SPIRV_DIR": modules,
        "POLYOP_OPENCL": "OFF",
        "POLYOP_BUILD_EXAMPLES": "OFF",
        "CMAKE_BUILD_TYPE": "None",
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    output_of(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *options])
    output_of(["cmake", "--build", build, "--target", "polyop_cli", "-j", str(workspace.jobs)])
    return replace(workspace, program_folder=build)


def row(workspace: Workspace) -> Result:
    layers = workspace.conda_prefix(NEW_LAYERS)
    driver = lavapipe(workspace, new=True).with_settings(
        VK_LAYER_PATH=str(layers / "share/vulkan/explicit_layer.d"),
        LD_LIBRARY_PATH=str(layers / "lib"),
    )
    rebuilt = build_with_new_glslc(workspace)
    result = Result()
    for name, tile, cases, restrictions in (
        ("small", "matrices-64x64", FEW_CASES if workspace.quick else ALL_CASES, ""),
        ("large", "matrices-128x128", FEW_CASES, ""),
        ("off", "matrices-64x64", FEW_CASES, "no-matrix-units"),
    ):
        forced = driver.with_settings(
            POLYOP_FORCE=f"gemm.tile={tile}", POLYOP_RESTRICT=restrictions
        )
        run = conform(rebuilt, f"matrix-units-{name}", forced, ["--case", cases])
        result.add(run.result)
        used = sum(variant.kernel == KERNEL for variant in variants_in(run.log))
        if bool(used) == bool(restrictions):
            result.failures.append(f"{used} variants of {KERNEL} ran in the '{name}' run")
        elif used:
            result.notes.append(f"{used} variants of {tile}")
    return result
