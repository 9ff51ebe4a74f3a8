"""AMD's compiler, ACO, in a RADV driver that pretends to have a GPU."""

from collections.abc import Sequence

from . import card
from .variants import Compiled, Shader
from .workspace import ROOT, CannotRunError, Workspace, complaint, execute, vulkan_driver

FAMILIES = ("polaris10", "navi21", "gfx1100")
PACKAGES = ("mesa-vulkan-drivers",)
# What compile_pipelines.c shares with the library.
LIBRARY_PART = (f"-I{ROOT}/host", f"{ROOT}/host/backend/vulkan/loop_exits.c")
STATISTICS = {
    "VGPRs": "vector registers",
    "SGPRs": "scalar registers",
    "Spilled VGPRs": "vector spills",
    "Spilled SGPRs": "scalar spills",
    "Scratch size": "scratch bytes",
    "LDS size": "shared bytes",
    "Subgroups per SIMD": "waves per SIMD",
    "Instructions": "instructions",
    "Branches": "branches",
    "Inverse Throughput": "inverse throughput",
}


class Compiler:
    def __init__(self, workspace: Workspace, family: str) -> None:
        self.family = family
        self.command = [
            str(workspace.program("compile_pipelines.c", "cc", *LIBRARY_PART, "-lvulkan"))
        ]
        self.environment = vulkan_driver("radeon") | {
            "RADV_FORCE_FAMILY": family,
            "RADV_DEBUG": "nocache",
        }
        if family == card.CARD:  # a newer driver, which knows matrix units
            self.environment = card.environment(workspace) | {"RADV_DEBUG": "nocache"}
            self.command.append("--full-subgroups")
        process = execute(self.command, self.environment)
        device, _, self.version = process.stdout.strip().partition("\t")
        if process.returncode != 0 or family not in device.lower():
            raise CannotRunError(f"RADV does not pretend to be {family}: {complaint(process)}")

    def compile(self, shaders: Sequence[Shader]) -> list[Compiled]:
        """One process takes them all; after a shader that ends it, another takes the rest."""
        results: list[Compiled] = []
        while len(results) < len(shaders):
            requests = "".join(map(request, shaders[len(results) :]))
            process = execute(self.command, self.environment, requests)
            results += map(parse, process.stdout.splitlines()[1:])
            if len(results) < len(shaders):
                process.stdout = ""
                results.append(Compiled(complaint(process), {}))
        return results

    def assembly(self, shader: Shader) -> str:
        environment = self.environment | {"RADV_DEBUG": "nocache,shaders"}
        return execute(self.command, environment, request(shader)).stderr.rpartition("disasm:\n")[2]


def request(shader: Shader) -> str:
    return f"{' '.join(str(value) for _, value in shader.variant.constants)}\t{shader.module}\n"


def parse(line: str) -> Compiled:
    values = dict(entry.split("=") for entry in line.strip().split("\t"))
    return Compiled("", {ours: int(values[theirs]) for theirs, ours in STATISTICS.items()})
