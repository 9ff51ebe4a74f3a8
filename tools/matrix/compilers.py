"""The rows that compile kernels and run none."""

import csv
import re
from collections.abc import Sequence

from . import amd, intel, survey
from .variants import (
    Compiled,
    Shader,
    Variant,
    kernel_names,
    modules_of,
    one_for_each_kernel,
    usual_shader,
)
from .workspace import Result, Workspace, complaint, execute, output_of

QUICK_INTEL_KERNELS = ("gemm_gpu", "softmax_forward", "activation", "cast_exactly", "chain")


def dtype_of(module_name: str) -> str:
    return module_name.split(".")[1]


def spirv_val_row(workspace: Workspace) -> Result:
    modules = [
        module for kernel in kernel_names(workspace) for module in modules_of(workspace, kernel)
    ]
    processes = workspace.map(
        lambda module: execute(["spirv-val", "--target-env", "vulkan1.1", module]), modules
    )
    failures = [f"{p.args[-1]}: {complaint(p)}" for p in processes if p.returncode != 0]
    version = re.split(r" unknown|,|\n", output_of(["spirv-val", "--version"]))[0]
    return Result(version, len(modules) - len(failures), failures)


def summary(
    workspace: Workspace, name: str, results: Sequence[tuple[str, str, Compiled]]
) -> Result:
    """Each result is a target, what was compiled, and the outcome. Their statistics are kept."""
    good = [result for result in results if not result[2].error]
    with (workspace.folder("reports") / f"{name}.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["target", "variant", *(good[0][2].statistics if good else [])])
        table.writerows([target, what, *each.statistics.values()] for target, what, each in good)
    failures = [
        f"{what} for {target}: {each.error}" for target, what, each in results if each.error
    ]
    if not workspace.quick:
        reached = one_for_each_kernel(workspace, survey.variants(workspace))
        failures += [
            f"no case launches {kernel}, so its constants are unknown"
            for kernel in kernel_names(workspace)
            if kernel not in reached
        ]
    spilling = sum(each.spills for _, _, each in good)
    return Result("", len(good), failures, [f"{spilling} spill or use scratch memory"])


def amd_shaders(workspace: Workspace) -> list[Shader]:
    """Each variant that occurs, and each other module with the constants of one of them."""
    seen = survey.variants(workspace)
    shaders = [usual_shader(workspace, variant) for variant in seen]
    covered = {shader.module for shader in shaders}
    for kernel, variant in one_for_each_kernel(workspace, seen).items():
        if not workspace.quick or kernel in ("chain", "gemm_gpu_twin"):
            modules = [module for module in modules_of(workspace, kernel) if module not in covered]
            shaders += [Shader(variant.in_type(dtype_of(m.name)), m) for m in modules]
    return shaders


def amd_row(workspace: Workspace) -> Result:
    compilers = [amd.Compiler(workspace, family) for family in amd.FAMILIES]
    shaders = amd_shaders(workspace)
    outcomes = workspace.map(lambda compiler: compiler.compile(shaders), compilers)
    results = [
        (compiler.family, str(shader), compiled)
        for compiler, outcome in zip(compilers, outcomes, strict=True)
        for shader, compiled in zip(shaders, outcome, strict=True)
    ]
    result = summary(workspace, "amd", results)
    result.version = compilers[0].version
    result.notes.insert(0, f"{len({shader.module for shader in shaders})} modules")
    return result


def intel_tasks(workspace: Workspace) -> list[tuple[str, Variant]]:
    """One variant of each kernel, as a compilation takes a second or more. As with the cases, the
    thin cut has the other types, and so the other devices, for every fourth."""
    chosen = one_for_each_kernel(workspace, survey.variants(workspace))
    tasks = []
    for number, kernel in enumerate(QUICK_INTEL_KERNELS if workspace.quick else sorted(chosen)):
        dtypes = {dtype_of(module.name) for module in modules_of(workspace, kernel)}
        every_type = workspace.cut == "full" or (workspace.cut == "thin" and number % 4 == 0)
        for device, dtype in intel.DEVICES.items():
            if dtype == "f32" or every_type:
                tasks.append((device, chosen[kernel].in_type(dtype if dtype in dtypes else "f32")))
    return tasks


def intel_row(workspace: Workspace) -> Result:
    version = intel.version()
    tasks = intel_tasks(workspace)
    results = workspace.map(
        lambda task: (task[0], str(task[1]), intel.compile_variant(workspace, task[1], task[0])),
        tasks,
    )
    result = summary(workspace, "intel", results)
    result.version = version
    result.notes.insert(0, f"{len({variant.kernel for _, variant in tasks})} kernels")
    return result
