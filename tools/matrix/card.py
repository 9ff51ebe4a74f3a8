"""A card that executes nothing: AMD's whole Vulkan driver, on Mesa's stand-in for the kernel's.

polyop opens it, compiles and records as it would for the real one, so host times, launches and the
paths taken are true, and results are not. `python3 -m matrix.card COMMAND...` runs a command there.
"""

import json
import os
import platform
import shutil
import sys
from pathlib import Path

from .drivers import Driver, conform, usual_cases
from .variants import variants_in
from .workspace import ROOT, CannotRunError, Result, Workspace, output_of, vulkan_driver

CARD = "navi31"  # a Radeon RX 7900 XTX
PACKAGES = ("libvulkan1", "mesa-vulkan-drivers", "vulkan-validationlayers")
UNPACKED = ("mesa-drm-shim", "mesa-vulkan-drivers", "libdrm2", "libdrm-amdgpu1")
BACKPORTED_TO = "bookworm"  # whose own Mesa has no such stand-in


def download(folder: Path) -> None:
    """With package lists of its own, so that the system's stay as they are."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
    apt: list[str] = ["apt-get", "-qq"]
    wanted = list(UNPACKED)
    if release == BACKPORTED_TO:
        query = ["indextargets", "--format", "$(REPO_URI)", f"Codename: {release}"]
        mirror = output_of([*apt, *query]).partition("\n")[0]
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources").write_text(f"deb {mirror} {release}-backports main\n")
        own = {"Etc::SourceList": "sources", "Etc::SourceParts": "lists/partial"}
        own |= {"State::Lists": "lists", "Cache": "."}
        apt += [f"-oDir::{setting}={folder / name}" for setting, name in own.items()]
        output_of([*apt, "update"])
        wanted = [f"{name}/{release}-backports" for name in UNPACKED]
    output_of([*apt, "download", *wanted], folder)


def unpacked_driver(workspace: Workspace) -> Path:
    folder = workspace.folder("drivers") / "card"
    if not (folder / "installed").exists():
        if not shutil.which("apt-get"):
            raise CannotRunError("the card that executes nothing comes from Debian's packages")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        download(folder)
        for package in folder.glob("*.deb"):
            output_of(["dpkg-deb", "--extract", package, folder])
        (folder / "installed").touch()
    return folder / "usr"


def environment(workspace: Workspace) -> dict[str, str]:
    prefix = unpacked_driver(workspace)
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
