"""A card that executes nothing: AMD's whole Vulkan driver, on Mesa's stand-in for the kernel's.

polyop opens it, compiles and records as it would for the real one, so host times, launches and the
paths taken are true, and results are not. `python3 -m matrix.card COMMAND...` runs a command there.
"""

import json
import os
import platform
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from .drivers import Driver, conform, usual_cases
from .variants import variants_in
from .workspace import ROOT, CannotRunError, Result, Workspace, output_of, vulkan_driver

CARD = "navi31"  # a Radeon RX 7900 XTX
PACKAGES = ("libvulkan1", "mesa-vulkan-drivers", "vulkan-validationlayers")
UNPACKED = ("mesa-drm-shim", "mesa-vulkan-drivers", "libdrm2", "libdrm-amdgpu1")
BACKPORTED_TO = "bookworm"  # whose own Mesa has no such stand-in


def download(folder: Path, packages: Sequence[str], foreign_architecture: str = "") -> None:
    """With package lists of its own, so that the system's stay as they are. Another architecture's
    packages come with all that they need."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Codename: {release}"]
    mirror = output_of(query).partition("\n")[0]
    suites = [release, f"{release}-backports"] if release == BACKPORTED_TO else [release]
    for part in ("lists", "archives"):
        (folder / part / "partial").mkdir(parents=True)
    (folder / "sources").write_text("".join(f"deb {mirror} {suite} main\n" for suite in suites))
    (folder / "status").touch()
    own = {"Etc::SourceList": "sources", "Etc::SourceParts": "lists/partial"}
    own |= {"State::Lists": "lists", "State::status": "status", "Cache": "."}
    apt = [
        "apt-get",
        "-qq",
        *(f"-oDir::{setting}={folder / name}" for setting, name in own.items()),
    ]
    fetch = ["download"]
    if foreign_architecture:
        apt += [f"-oAPT::Architecture{s}={foreign_architecture}" for s in ("", "s")]
        fetch = ["install", "--yes", "--download-only", "--no-install-recommends"]
    output_of([*apt, "update"])
    output_of([*apt, *fetch, "-t", suites[-1], *packages], folder / "archives")


def unpacked(folder: Path, packages: Sequence[str], foreign_architecture: str = "") -> Path:
    """Their /usr."""
    if not (folder / "installed").exists():
        if not shutil.which("apt-get"):
            raise CannotRunError("the GPUs that execute nothing come from Debian's packages")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        download(folder, packages, foreign_architecture)
        for package in folder.glob("archives/*.deb"):
            output_of(["dpkg-deb", "--extract", package, folder])
        (folder / "installed").touch()
    return folder / "usr"


def environment(workspace: Workspace) -> dict[str, str]:
    prefix = unpacked(workspace.folder("drivers") / "card", UNPACKED)
    shim = next(prefix.glob("lib/*/libamdgpu_noop_drm_shim.so"), None)
    if not shim:
        raise CannotRunError(f"{prefix} has no stand-in for AMD's kernel driver")
    return {
        **vulkan_driver("radeon", prefix),
        "LD_LIBRARY_PATH": str(shim.parent),
        "LD_PRELOAD": str(shim),
        "AMDGPU_GPU_ID": CARD,
        "POLYOP_DEVICE": "vulkan",
        "MESA_SHADER_CACHE_DIR": str(workspace.folder("cache") / "card"),
    }


def row(workspace: Workspace) -> Result:
    """A case passes if its calls succeed, as neither its values nor its guards are written."""
    settings = environment(workspace) | {"POLYOP_VALIDATION": "1"}
    driver = Driver("vulkan", r"radv Mesa [\d.]*", settings)
    run = conform(workspace, "card", driver, [*usual_cases(workspace), "--no-guards"])
    report = json.loads((workspace.folder("reports") / "card.json").read_text())
    result = Result(run.result.version, failures=[report["problem"]] if report["problem"] else [])
    for case in report["cases"]:
        if case["verdict"] == "pass" or case["message"].endswith(" wrong)"):
            result.passed += 1
        else:
            result.failures.append(f"{case['id']}: {case['verdict']}: {case['message']}")
    result.notes.append(f"{len(variants_in(run.log))} variants compiled and submitted")
    return result


def main(command: list[str]) -> str:
    if not command:
        return "usage: ./run card COMMAND [ARGUMENTS]"
    try:
        os.execvpe(command[0], command, os.environ | environment(Workspace(ROOT / "build")))
    except (CannotRunError, OSError) as error:
        return f"card: {command[0]}: {error}"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
