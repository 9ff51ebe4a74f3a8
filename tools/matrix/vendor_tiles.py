"""The tiles for Adreno's and Intel's OpenCL, on Intel's CPU driver, which has what they need."""

from .drivers import Driver, conform
from .variants import variants_in
from .workspace import Result, Workspace

RUNTIME = "intel-opencl-rt=2026.2"
FEW_PRODUCTS = "matmul/f32/*/53,matmul/f16/*/54,conv2d_forward/bf16/last/11"
ALL_PRODUCTS = "matmul/*,linear_*,conv2d_*/last/*"


def row(workspace: Workspace) -> Result:
    manifest = workspace.conda_prefix(RUNTIME) / "etc/OpenCL/vendors/intel-ocl-cpu.icd"
    settings = {"OCL_ICD_VENDORS": str(manifest), "POLYOP_KERNELS": "gpu"}
    cases = ["--case", FEW_PRODUCTS if workspace.quick else ALL_PRODUCTS]
    result = Result()
    for tile in ("images-64x64x8", "blocks-64x64"):
        forced = settings | {"POLYOP_FORCE": f"gemm.tile={tile}"}
        run = conform(workspace, tile, Driver("opencl", r"Intel\(R\) OpenCL [\d.]+", forced), cases)
        result.version = run.result.version
        result.add(run.result)
        kernel = "gemm_gpu_" + tile.partition("-")[0]
        if not any(variant.kernel == kernel for variant in variants_in(run.log)):
            result.failures.append(f"no case ran {kernel}")
    return result
