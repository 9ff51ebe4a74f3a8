"""Intel's compiler, IGC, through ocloc."""

import re
import tempfile
from pathlib import Path

from .variants import Compiled, Variant
from .workspace import Workspace, complaint, execute, output_of

# The type that each is given in the matrix. Only the oldest has float64.
DEVICES = {"dg2": "f32", "tgllp": "f16", "skl": "f64"}
PACKAGES = ("intel-opencl-icd",)
STATISTICS = {
    "spill size": "spill bytes",
    "private memory size": "scratch bytes",
    "instCount": "instructions",
}


def version() -> str:
    with tempfile.TemporaryDirectory() as folder:  # the answer comes as a file
        output_of(["ocloc", "query", "OCL_DRIVER_VERSION"], folder=Path(folder))
        return "ocloc " + (Path(folder) / "OCL_DRIVER_VERSION").read_text().strip("\0\n")


def compile_variant(
    workspace: Workspace, variant: Variant, device: str, assembly: Path | None = None
) -> Compiled:
    """With the source and the options that the OpenCL backend would give the driver."""
    options = "-cl-std=CL1.2 -w" + "".join(f" -D {k}={v}" for k, v in variant.constants)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = folder / "kernel.cl"
        source.write_text((workspace.opencl_folder / f"{variant.kernel}.cl").read_text())
        command: list[str | Path] = ["ocloc", "compile", "-q", "-file", source, "-device", device]
        process = execute(
            [*command, "-options", options, "-out_dir", folder, "-output_no_suffix"],
            {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": name},
        )
        if process.returncode != 0:
            return Compiled(complaint(process), {})
        listing = kept_listing(folder)
        if not listing:
            return Compiled("ocloc left no listing of the code in its binary", {})
        text = listing.read_text()
    if assembly:
        assembly.write_text(text)
    return Compiled("", statistics(listing.name, text))


def kept_listing(folder: Path) -> Path | None:
    """IGC tries several widths, and again after a spill. It lists them all, and keeps one."""
    binary = b"".join(path.read_bytes() for path in folder.glob("kernel*") if path.suffix != ".cl")
    for listing in folder.glob("*.asm"):
        code = listing.with_suffix(".dat")
        if code.exists() and code.read_bytes() in binary:
            return listing
    return None


def statistics(name: str, listing: str) -> dict[str, int]:
    code = re.sub(r"//.*", "", listing)
    width = re.findall(r"simd(\d+)", name)[0]
    # A thread's 128 registers are fixed, so the width and the spills are what pressure changes.
    found = {"SIMD width": int(width), "registers named": len(set(re.findall(r"\br\d+", code)))}
    # After a bad spill it tries again with no loop unrolled, and its arrays in memory.
    found["spill retries"] = int(bool(re.search(r"_\d+_simd", name)))
    for theirs, ours in STATISTICS.items():
        match = re.search(rf"^//\.{theirs} (\d+)", listing, re.MULTILINE)
        found[ours] = int(match[1]) if match else 0
    return found
