"""Kernels with their constants, as polyop's log spells them, and the files that they come from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .workspace import ROOT, CannotRunError, Workspace

TYPE_CODES = {"f32": 8, "f64": 9, "f16": 10, "bf16": 11}  # PolyopDataType
TYPE_TAGS = {code: tag for tag, code in TYPE_CODES.items()}
PLAIN_CONSTANTS = (("GROUP_SIZE", 128), ("TEAM", 1), ("CPU_SHAPE", 0), ("LANE_COUNT", 4))
# For the kernels of models and views, which no conformance case launches. The chain is
# sigmoid(register 0) * register 1, with a broadcast operand.
EXAMPLE_CONSTANTS = {
    **dict(PLAIN_CONSTANTS),
    **{"CHAIN_LENGTH": 2, "CHAIN_FEATURES": 4, "CHAIN_REGISTERS": 2, "CHAIN_OPERANDS": 1},
    **{"CHAIN_BROADCASTS": 1, "CHAIN_STEP_0": 2115, "CHAIN_STEP_1": 4196372},
    **{f"CHAIN_STEP_{step}": 0 for step in range(2, 64)},
    **{"REDUCTION": 0, "ALONG_ROWS": 1, "SUBGROUP": 0, "SMOOTH": 1, "BACKWARD": 1, "COSTLY": 0},
    "EXACT": 0,
}
LOGGED = re.compile(r"\bpolyop_(\w+)\{(\w+=\d+(?: \w+=\d+)*)\}")


@dataclass(frozen=True, order=True)
class Variant:
    kernel: str
    constants: tuple[tuple[str, int], ...]

    def __str__(self) -> str:
        return f"polyop_{self.kernel}{{{' '.join(f'{k}={v}' for k, v in self.constants)}}}"

    @property
    def dtype(self) -> str:
        return TYPE_TAGS[dict(self.constants)["T_TYPE"]]

    def in_type(self, dtype: str) -> "Variant":
        """The same choices, with `dtype` for T and for every other floating buffer."""
        return Variant(
            self.kernel,
            tuple(
                (name, TYPE_CODES[dtype])
                if name.lower().endswith("_type") and value in TYPE_TAGS
                else (name, value)
                for name, value in self.constants
            ),
        )


@dataclass(frozen=True, order=True)
class Shader:
    """A variant in one SPIR-V module, such as gemm_gpu.f16.storage16.spv."""

    variant: Variant
    module: Path

    def __str__(self) -> str:
        return f"{self.variant} in {self.module.name}"


@dataclass(frozen=True)
class Compiled:
    """What an offline compiler made of a variant."""

    error: str
    statistics: dict[str, int]

    @property
    def spills(self) -> bool:
        return any(
            value and ("spill" in name or "scratch" in name)
            for name, value in self.statistics.items()
        )


def variants_in(log: str) -> list[Variant]:
    found = (
        Variant(kernel, tuple((k, int(v)) for k, v in re.findall(r"(\w+)=(\d+)", constants)))
        for kernel, constants in LOGGED.findall(log)
    )
    return list(dict.fromkeys(found))


def kernel_names(workspace: Workspace) -> list[str]:
    """From the templates, as the build's folder may still hold kernels that are gone. Those for
    matrix units, and those for OpenCL alone, are left to rows of their own."""
    text = "".join(path.read_text() for path in (ROOT / "shaders").glob("*/*.kernel"))
    names = re.findall(r"^@kernel +(\w+)", text, re.MULTILINE)
    return sorted(
        name
        for plain in names
        for name in (plain, f"{plain}_twin")
        if "matrices" not in name and (workspace.spirv_folder / f"{name}.f32.spv").exists()
    )


def modules_of(workspace: Workspace, kernel: str, dtype: str = "*") -> list[Path]:
    """The one with 16-bit stores, which most GPUs use, comes last."""
    folder = workspace.spirv_folder
    modules = sorted(
        {*folder.glob(f"{kernel}.{dtype}.spv"), *folder.glob(f"{kernel}.{dtype}.*spv")}
    )
    if not modules:
        raise CannotRunError(f"{folder} has no {kernel}.{dtype}.spv")
    return modules


def declared_constants(module: Path) -> list[str]:
    """In the order of their ids."""
    own = re.findall(
        r"constant_id = (\d+)\) const uint (\w+)", module.with_suffix(".comp").read_text()
    )
    built_in = [name for name, _ in PLAIN_CONSTANTS] + ["T_TYPE"]
    return built_in + [name for number, name in own if int(number) >= len(built_in)]


def usual_shader(workspace: Workspace, variant: Variant) -> Shader:
    code = dict(variant.constants).get("T_TYPE")
    if code not in TYPE_TAGS:
        raise CannotRunError(f"T_TYPE is {code} in {variant}; it must be one of {TYPE_CODES}")
    module = modules_of(workspace, variant.kernel, variant.dtype)[-1]
    names = declared_constants(module)
    if names != [name for name, _ in variant.constants]:
        raise CannotRunError(f"{variant} must have these constants, in order: {' '.join(names)}")
    return Shader(variant, module)


def one_for_each_kernel(workspace: Workspace, seen: Iterable[Variant]) -> dict[str, Variant]:
    """In float32, and with the largest constants, which tend to mean the most code."""
    chosen = {variant.kernel: variant for variant in sorted(v.in_type("f32") for v in seen)}
    for kernel in sorted(set(kernel_names(workspace)) - set(chosen)):
        sibling = chosen.get(kernel.removesuffix("_twin"))
        known = EXAMPLE_CONSTANTS | dict(sibling.constants if sibling else ())
        names = declared_constants(modules_of(workspace, kernel, "f32")[0])
        known |= {
            name: TYPE_CODES["f32"]
            for name in names
            if name.lower().endswith("_type") and name not in known
        }
        if known.keys() >= set(names):
            chosen[kernel] = Variant(kernel, tuple((name, known[name]) for name in names))
    return chosen
