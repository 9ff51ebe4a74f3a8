"""NVIDIA's assembler, ptxas, on what Clang makes of the OpenCL kernels."""

import re
import shutil
import tempfile
from pathlib import Path

from .variants import Compiled, Variant
from .workspace import CannotRunError, Workspace, complaint, execute, output_of

DEVICES = ("sm_86",)  # GeForce RTX 30
BUILT_INS = Path("/usr/lib/clc/nvptx64--nvidiacl.bc")
STATISTICS = {
    r"Used (\d+) registers": "registers",
    r"(\d+) bytes stack frame": "scratch bytes",
    r"(\d+) bytes spill stores": "spill bytes",
}


def version() -> str:
    if not shutil.which("ptxas"):
        raise CannotRunError("ptxas is in NVIDIA's CUDA toolkit; put it on the PATH")
    numbers = re.findall(r"V[\d.]+", output_of(["ptxas", "--version"]))
    return f"ptxas {numbers[0]}"


def compile_variant(workspace: Workspace, variant: Variant, device: str) -> Compiled:
    clang = ["clang", "-cl-std=CL1.2", "-w", "-O3", "-S", "--target=nvptx64--nvidiacl"]
    clang += ["-march=sm_80", "-include", "opencl-c.h", "-cl-no-stdinc"]
    clang += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(BUILT_INS)]
    clang += [f"-D{name}={value}" for name, value in variant.constants]
    with tempfile.TemporaryDirectory() as folder:
        ptx, source = Path(folder, "kernel.ptx"), workspace.opencl_folder / f"{variant.kernel}.cl"
        process = execute([*clang, source, "-o", ptx])
        if process.returncode == 0:
            process = execute(["ptxas", "-v", f"-arch={device}", ptx, "-o", Path(folder, "code")])
    if process.returncode != 0:
        return Compiled(complaint(process), {})
    found = {ours: re.findall(theirs, process.stderr) for theirs, ours in STATISTICS.items()}
    return Compiled("", {name: max(map(int, values)) for name, values in found.items()})
