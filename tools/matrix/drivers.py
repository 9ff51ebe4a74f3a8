"""The drivers that run kernels, and `polyop conform` on one of them."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .workspace import CannotRunError, Result, Workspace, complaint, execute, vulkan_driver

NEW_POCL = "pocl-cpu=7.1"
NEW_LAVAPIPE = "mesa-lavapipe=26.2"
REPORT_VERSION = 1

# A few cases of each engine, and those that once failed on some row.
QUICK_CASES = (
    "linear_forward/f32/*/0",
    "conv2d_forward/f16/last/1",
    "softmax_forward/f32/*/?",
    "layer_norm_backward/f32/*/0",
    "pool2d_forward/f32/first/0",
    "embedding_backward/f32/*/0",
    "ctc_loss_forward/f32/*/0",
    "cast/f32/*/0",
    "fill/f16/*/?",
    "conv2d_backward_filter/f32/last/2",
    "conv2d_transpose_forward/bf16/first/0",
    "conv_add_forward/f32/last/3",
    "batch_norm_backward/f32/last/0",
    "softmax_cross_entropy_backward/f32/*/0",
    "lstm_backward/f32/*/0",
    "adam/f32/*/0",
    "add/f16/*/?",
    "sum/f32/*/?",
    "permute/f16/*/?",
    "dropout_forward/f32/*/0",
    "grid_sample_backward/f32/first/0",
    "auc_roc/f32/*/0",
    "softsign_forward/f32/*/13",
    "sigmoid_forward/f64/*/0",
    "quantized_conv/f32/last/0",
)


@dataclass(frozen=True)
class Driver:
    selector: str
    # Finds the version in the driver's description, and so proves which driver answered.
    version_pattern: str
    environment: Mapping[str, str]

    def with_settings(self, **settings: str) -> "Driver":
        return replace(self, environment={**self.environment, **settings})


@dataclass
class Run:
    result: Result
    log: str


def cache_folder(workspace: Workspace, name: str, new: bool) -> str:
    """The system's drivers share the tests' caches."""
    folder = workspace.folder("cache") / name if new else workspace.build / "tests/cache" / name
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def pocl(workspace: Workspace, new: bool = False) -> Driver:
    prefix = workspace.conda_prefix(NEW_POCL) if new else Path("/")
    manifest = prefix / "etc/OpenCL/vendors/pocl.icd"
    if not manifest.exists():
        raise CannotRunError(f"there is no {manifest} (install pocl-opencl-icd)")
    return Driver(
        "opencl",
        rf"PoCL {re.escape(NEW_POCL.partition('=')[2]) if new else ''}[\d.]*",
        {"OCL_ICD_VENDORS": str(manifest), "POCL_CACHE_DIR": cache_folder(workspace, "pocl", new)},
    )


def lavapipe(workspace: Workspace, new: bool = False) -> Driver:
    prefix = workspace.conda_prefix(NEW_LAVAPIPE) if new else Path("/usr")
    return Driver(
        "vulkan",
        rf"llvmpipe Mesa {re.escape(NEW_LAVAPIPE.partition('=')[2]) if new else ''}[\d.]*",
        {
            **vulkan_driver("lvp", prefix),
            "MESA_SHADER_CACHE_DIR": cache_folder(workspace, "mesa", new),
            "POLYOP_KERNELS": "gpu",
            "POLYOP_VALIDATION": "1",
        },
    )


def usual_cases(workspace: Workspace) -> list[str]:
    return ["--case", ",".join(QUICK_CASES)] if workspace.quick else ["--cut", workspace.cut]


def conform(
    workspace: Workspace, name: str, driver: Driver, options: Sequence[str], float64: bool = True
) -> Run:
    """Leaves NAME.json and NAME.log among the reports."""
    report_path = workspace.folder("reports") / f"{name}.json"
    report_path.unlink(missing_ok=True)
    program = workspace.build / "polyop"
    command = [str(program), "conform", "--device", driver.selector]
    settings = {"POLYOP_CACHE_DIR": "", "POLYOP_GEMM": "builtin", **driver.environment}
    log_path = report_path.with_suffix(".log")
    with log_path.open("w") as log:  # as it comes, so that a long run can be watched
        arguments = [*options, "--quiet", "--json", str(report_path)]
        process = execute([*command, *arguments], settings | {"POLYOP_LOG": "trace"}, log=log)
    process.stderr = log_path.read_text(errors="replace")
    if not report_path.exists() or report_path.stat().st_size == 0:
        raise CannotRunError(complaint(process))
    report = json.loads(report_path.read_text())
    if report["version"] != REPORT_VERSION:
        raise CannotRunError(f"{report_path} has version {report['version']}, not {REPORT_VERSION}")
    version = re.search(driver.version_pattern, report["device"]["driver"])
    if not version:
        raise CannotRunError(f"the wrong driver answered: {report['device']['driver']}")

    result = Result(version[0], failures=[report["problem"]] if report["problem"] else [])
    replay = shlex.join(["env", *(f"{k}={v}" for k, v in settings.items()), *command])
    refused = 0
    for case in report["cases"]:
        if case["verdict"] == "pass":
            result.passed += 1
        elif case["verdict"] == "unsupported" and not float64 and "float64" in case["message"]:
            refused += 1
        else:
            result.failures.append(
                f"{case['id']}: {case['verdict']}: {case['message']}\n{replay} --case {case['id']}"
            )
    if process.returncode != 0 and not result.failures:
        result.failures.append(complaint(process))
    if refused:
        result.notes.append(f"{refused} refused for want of float64")
    return Run(result, process.stderr)
