"""Mesa's compilers for Adreno and Mali: its arm64 drivers under qemu, with no GPU behind them."""

import re
import shutil
from pathlib import Path

from . import card
from .amd import LIBRARY_PART, request
from .variants import Compiled, Shader
from .workspace import SOURCES, CannotRunError, Workspace, complaint, execute, output_of

# Each one's driver, and what has it pretend.
DEVICES = {
    "adreno740": ("freedreno", {"FD_GPU_ID": "740"}),
    "mali-g610": (
        "panfrost",
        {
            "PAN_GPU_ID": "a867",
            "PAN_I_WANT_A_BROKEN_VULKAN_DRIVER": "1",
            "BIFROST_MESA_DEBUG": "shaderdb",
        },
    ),
}
ADRENO_STATISTICS = {
    "Registers used": "registers",
    "Max Waves Per Core": "waves",
    "STP Count": "spill stores",
    "LDP Count": "spill loads",
}


def cross_compiled(libraries: Path) -> Path:
    source, folder = SOURCES / "compile_pipelines.c", libraries.parents[2]
    program, headers = folder / source.stem, folder / "headers"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        for part in ("vulkan", "vk_video"):  # the rest of /usr/include is for this machine
            shutil.copytree(Path("/usr/include", part), headers / part, dirs_exist_ok=True)
        options = [*LIBRARY_PART, "-I", headers, "-L", libraries, "-l:libvulkan.so.1"]
        output_of(["aarch64-linux-gnu-gcc", source, "-o", program, *map(str, options)])
    return program


class Compiler:
    def __init__(self, workspace: Workspace, device: str) -> None:
        folder = workspace.folder("drivers") / "phones"
        prefix = card.unpacked(folder, ("mesa-drm-shim", "mesa-vulkan-drivers"), "arm64")
        libraries, (driver, settings) = prefix / "lib/aarch64-linux-gnu", DEVICES[device]
        settings = settings | {
            "LD_LIBRARY_PATH": str(libraries),
            "LD_PRELOAD": str(libraries / f"lib{driver}_noop_drm_shim.so"),
            "VK_ICD_FILENAMES": str(next(prefix.glob(f"share/vulkan/icd.d/{driver}_icd*.json"))),
            "MESA_SHADER_CACHE_DISABLE": "true",
        }
        inside = (word for name, value in settings.items() for word in ("-E", f"{name}={value}"))
        self.command = ["qemu-aarch64", "-L", str(folder), *inside, str(cross_compiled(libraries))]
        process = execute(self.command)
        if process.returncode != 0:
            raise CannotRunError(f"Mesa does not pretend to have {device}: {complaint(process)}")
        self.version = process.stdout.strip().partition("\t")[2]

    def compile(self, shader: Shader) -> Compiled:
        process = execute(self.command, stdin=request(shader))
        if process.returncode != 0:
            return Compiled(complaint(process), {})
        # The shader itself is the last that PanVK compiles, after any of its own.
        if mali := re.findall(r"(\d+) threads, \d+ loops, (\d+):(\d+) spills", process.stderr):
            names = "waves", "spill stores", "spill loads"
            return Compiled("", dict(zip(names, map(int, mali[-1]), strict=True)))
        found = dict(re.findall(r"([^\t\n=]+)=(\d+)", process.stdout))
        if not found.keys() >= ADRENO_STATISTICS.keys():
            return Compiled("the driver gave no statistics", {})
        return Compiled("", {ours: int(found[it]) for it, ours in ADRENO_STATISTICS.items()})
