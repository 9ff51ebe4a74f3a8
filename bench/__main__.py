"""The command line. Exits with 1 if polyop fails or gives a wrong result, not if it is slow."""

import argparse
import json
import os
import platform
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import polyop
import torch

from bench import cases, report
from bench.contenders import CLBLAST, POLYOP, PYTORCH, Contender, PolyopContender, TorchContender
from bench.measure import FULL, QUICK, Schedule, measure

NVIDIA_VENDOR_ID = 0x10DE


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run bench", description="Times polyop beside PyTorch and CLBlast."
    )
    parser.add_argument(
        "--filter",
        default="",
        metavar="PATTERN",
        help="only the cases whose names contain this, such as gemm or 'forward nhwc*3x3'",
    )
    parser.add_argument("--device", metavar="D", help="a selector from `polyop devices`")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter rounds")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    arguments = parser.parse_args()
    if not cases.select(arguments.filter):
        groups = ", ".join(group.name for group in cases.GROUPS)
        parser.error(f"no case matches '{arguments.filter}'; the groups are: {groups}")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    return arguments


def describe_cpu() -> str:
    name = platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                name = line.partition(":")[2].strip()
                break
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return f"{name}, {cores} logical cores"


def describe_device(device: polyop.Device) -> str:
    properties = device.properties
    units = f", {properties.compute_units} compute units" if properties.compute_units else ""
    return f"{properties.selector}, {properties.name}{units}"


def open_contenders(
    selector: str | None, cleanup: ExitStack
) -> tuple[dict[str, Contender], dict[str, str]]:
    """Returns the contenders that can run, and a description of the setup."""
    # AUTO would choose CLBlast on OpenCL GPUs, and compare it with itself.
    device = cleanup.enter_context(polyop.Device(selector, gemm="builtin"))
    properties = device.properties
    is_cpu = properties.kind == "cpu"
    use_cuda = properties.vendor_id == NVIDIA_VENDOR_ID and not is_cpu and torch.cuda.is_available()
    contenders: dict[str, Contender] = {
        POLYOP: PolyopContender(device),
        PYTORCH: TorchContender(use_cuda),
    }

    torch_device = f"the CPU, {torch.get_num_threads()} threads"
    if use_cuda:
        torch_device = f"{torch.cuda.get_device_name()}, CUDA without TF32"
    elif not is_cpu:
        torch_device += " (not the hardware that polyop runs on)"
    setup = {
        "CPU": describe_cpu(),
        "device": describe_device(device),
        "driver": properties.driver,
        POLYOP: f"{polyop.__version__}, built-in kernels",
        PYTORCH: f"{torch.__version__} on {torch_device}",
        CLBLAST: "cannot run: it needs an OpenCL device",
    }

    if properties.backend == "opencl":
        try:
            clblast = polyop.Device(properties.selector, gemm="clblast")
        except polyop.Error as error:
            setup[CLBLAST] = f"cannot run: {error}"
        else:
            contenders[CLBLAST] = PolyopContender(cleanup.enter_context(clblast))
            setup[CLBLAST] = "as installed, on the same device, called through polyop_matmul"
    return contenders, setup


def run_group(
    group: cases.Group, contenders: Mapping[str, Contender], schedule: Schedule
) -> report.GroupResult:
    entrants = {name: contenders[name] for name in (POLYOP, *group.peers) if name in contenders}
    measurements = {}
    report.print_heading(group)
    for name, operation in group.cases.items():
        measurements[name] = measure(operation, entrants, schedule)
        report.print_case(group, name, measurements[name])
    return report.GroupResult(group, measurements)


def run(arguments: argparse.Namespace) -> int:
    schedule = QUICK if arguments.quick else FULL
    with ExitStack() as cleanup, torch.no_grad():
        contenders, setup = open_contenders(arguments.device, cleanup)
        for name, description in setup.items():
            print(f"{name:<9}{description}")
        report.print_legend()
        results = [
            run_group(group, contenders, schedule) for group in cases.select(arguments.filter)
        ]
    report.print_summary(results)

    if arguments.json:
        document = {"setup": setup, "groups": [result.to_json() for result in results]}
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")
    measurements = [case for result in results for case in result.measurements.values()]
    return int(any(POLYOP in case.failures for case in measurements))


def main() -> int:
    try:
        return run(parse_arguments())
    except (OSError, polyop.Error) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
