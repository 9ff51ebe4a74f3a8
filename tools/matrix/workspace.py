"""What the rows share: the build, their own programs and drivers, and a way to run commands."""

import os
import platform
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TypeVar

SOURCES = Path(__file__).resolve().parent
ROOT = SOURCES.parent.parent
# Settings of the caller's that would change what a row tests.
FOREIGN_PREFIXES = ("POLYOP_", "OCLGRIND_", "OCL_ICD_", "POCL_", "VK_", "RADV_", "ACO_", "IGC_")

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class CannotRunError(Exception):
    """A row lacks something that it needs."""


@dataclass
class Result:
    version: str = ""
    passed: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Result") -> None:
        self.version = self.version or other.version
        self.passed += other.passed
        self.failures += other.failures
        self.notes += other.notes


def execute(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    stdin: str = "",
    folder: Path | None = None,
    log: IO[str] | None = None,
) -> subprocess.CompletedProcess[str]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN_PREFIXES)}
    try:
        return subprocess.run(
            command,
            env={**inherited, **(environment or {})},
            input=stdin,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=log or subprocess.PIPE,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise CannotRunError(f"cannot start {command[0]}: {error.strerror}") from error


def complaint(process: subprocess.CompletedProcess[str]) -> str:
    """The end of what a failed command printed."""
    lines = (process.stdout + process.stderr).strip().splitlines()[-12:]
    return "\n".join([f"{Path(process.args[0]).name} ended with {process.returncode}", *lines])


def output_of(command: Sequence[str | Path], folder: Path | None = None) -> str:
    process = execute(command, folder=folder)
    if process.returncode != 0:
        raise CannotRunError(complaint(process))
    return process.stdout


def vulkan_driver(name: str, prefix: Path = Path("/usr")) -> dict[str, str]:
    """The environment in which Vulkan's loader sees one Mesa driver and no other."""
    folder = prefix / "share/vulkan/icd.d"
    for manifest in (folder / f"{name}_icd.{platform.machine()}.json", folder / f"{name}_icd.json"):
        if manifest.exists():
            return {"VK_ICD_FILENAMES": str(manifest)}
    raise CannotRunError(f"{folder} has no {name} driver (install mesa-vulkan-drivers)")


@dataclass(frozen=True)
class Workspace:
    build: Path
    jobs: int = 1
    quick: bool = False
    cut: str = "thin"

    def folder(self, name: str) -> Path:
        path = self.build / "matrix" / name
        path.mkdir(parents=True, exist_ok=True)
        return path

    @property
    def opencl_folder(self) -> Path:
        return self.build / "host/generated/kernels"

    @property
    def spirv_folder(self) -> Path:
        for line in (self.build / "CMakeCache.txt").read_text().splitlines():
            name, _, value = line.partition("=")
            if name.startswith("POLYOP_SPIRV_DIR:") and value:
                return self.build / value
        return self.opencl_folder

    def program(self, source: str, compiler: str, *options: str) -> Path:
        """Builds one of this folder's helpers, which the library's users should not need."""
        path = self.folder("programs") / Path(source).stem
        if not path.exists() or path.stat().st_mtime < (SOURCES / source).stat().st_mtime:
            warnings = ["-Wall", *(["-Werror"] if os.environ.get("CI") == "true" else [])]
            output_of([compiler, "-O2", *warnings, SOURCES / source, "-o", path, *options])
        return path

    def conda_prefix(self, package: str) -> Path:
        """Installs NAME=VERSION from conda-forge, unless it is there already."""
        prefix = self.folder("drivers") / package.replace("=", "-")
        finished = prefix / "installed"
        if not finished.exists():
            tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
            if not tool:
                raise CannotRunError(f"{package} is on conda-forge; put micromamba on the PATH")
            shutil.rmtree(prefix, ignore_errors=True)
            output_of([tool, "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", package])
            finished.touch()
        return prefix

    def map(self, function: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
        with ThreadPoolExecutor(self.jobs) as pool:
            return list(pool.map(function, items))
