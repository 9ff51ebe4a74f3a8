"""The command line of `./run matrix` and `./run matrix stats`."""

import argparse
import os
import sys
import textwrap
from pathlib import Path

from . import amd, intel
from .rows import ROWS
from .stats import print_statistics
from .table import print_table
from .variants import variants_in
from .workspace import ROOT, CannotRunError, Result, Workspace

MAX_SHOWN = 10


def row_name(text: str) -> str:
    if text not in ROWS:
        raise argparse.ArgumentTypeError(f"'{text}' is no row; they are {', '.join(ROWS)}")
    return text


def job_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"it is '{text}'; it must be a whole number from 1 up")
    return int(text)


def matrix_parser() -> argparse.ArgumentParser:
    matrix = argparse.ArgumentParser(
        prog="./run matrix",
        description="Checks polyop on every driver and compiler that runs without a GPU.\n"
        "For one kernel's registers and spills, see ./run matrix stats --help.",
        epilog="rows:\n" + "\n".join(f"  {name:14}{row.about}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    matrix.add_argument("rows", nargs="*", type=row_name, metavar="ROW", help="the default is all")
    size = matrix.add_mutually_exclusive_group()
    size.add_argument("--quick", action="store_true", help="a few cases and kernels in each row")
    size.add_argument(
        "--cut",
        choices=("single", "thin", "full"),
        default="thin",
        help="as for polyop conform; the default is thin",
    )
    matrix.add_argument(
        "--jobs",
        type=job_count,
        default=os.cpu_count() or 1,
        help="compilers or simulators at once",
    )
    return matrix


def stats_parser() -> argparse.ArgumentParser:
    stats = argparse.ArgumentParser(
        prog="./run matrix stats",
        description="Prints what AMD's and Intel's compilers make of a kernel.",
    )
    stats.add_argument(
        "variants",
        nargs="+",
        metavar="VARIANT",
        help="'polyop_NAME{GROUP_SIZE=128 ...}', as POLYOP_LOG=info prints it; - reads such a log",
    )
    stats.add_argument("--kernel", help="only the variants of this kernel")
    stats.add_argument(
        "--target",
        action="append",
        default=[],
        choices=(*amd.FAMILIES, *intel.DEVICES),
        help="may be repeated; the default is all that suit the type",
    )
    stats.add_argument("--assembly", type=Path, metavar="FOLDER", help="keep the listings here")
    return stats


def parse_arguments(words: list[str]) -> argparse.Namespace:
    is_stats = words[:1] == ["stats"]
    parser = stats_parser() if is_stats else matrix_parser()
    # `run` first asks which of Debian's packages to install.
    parser.add_argument("--list-packages-in", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args(words[1:] if is_stats else words, argparse.Namespace(stats=is_stats))


def chosen_rows(arguments: argparse.Namespace) -> list[str]:
    return list(dict.fromkeys(arguments.rows or ROWS))


def packages_for(arguments: argparse.Namespace) -> set[str]:
    if arguments.stats:
        return {*amd.PACKAGES, *intel.PACKAGES}
    return {package for name in chosen_rows(arguments) for package in ROWS[name].packages}


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def run_row(workspace: Workspace, name: str) -> list[object]:
    """Prints the row's failures, and returns its line of the summary."""
    print(f"{name}: {ROWS[name].about}", flush=True)
    start = cpu_seconds()
    try:
        result = ROWS[name].run(workspace)
        verdict = "ok" if result.passed and not result.failures else "FAILED"
    except CannotRunError as error:
        result, verdict = Result(failures=[str(error)]), "CANNOT RUN"
    for failure in result.failures[:MAX_SHOWN]:
        print(textwrap.indent(failure, "    ")[2:], flush=True)
    if len(result.failures) > MAX_SHOWN:
        print(f"  and {len(result.failures) - MAX_SHOWN} more", flush=True)
    counts = [result.passed, len(result.failures), round(cpu_seconds() - start)]
    return [name, verdict, *counts, result.version, "; ".join(result.notes)]


def run_matrix(arguments: argparse.Namespace) -> bool:
    workspace = Workspace(ROOT / "build", arguments.jobs, arguments.quick, arguments.cut)
    lines = [run_row(workspace, name) for name in chosen_rows(arguments)]
    print()
    print_table([["ROW", "RESULT", "PASSED", "FAILED", "CPU S", "VERSION", "NOTES"], *lines])
    cut = "quick" if workspace.quick else workspace.cut
    print(f"\nThe {cut} cut. Reports, logs and statistics are in {workspace.folder('reports')}")
    return all(line[1] == "ok" for line in lines)


def run_stats(arguments: argparse.Namespace) -> bool:
    workspace = Workspace(ROOT / "build")
    variants = []
    for text in arguments.variants:
        found = variants_in(sys.stdin.read() if text == "-" else text)
        if not found:
            raise CannotRunError(
                f"'{text}' names no variant, as in polyop_NAME{{GROUP_SIZE=128 ...}}"
            )
        variants += [each for each in found if arguments.kernel in (None, each.kernel)]
    if not variants:
        raise CannotRunError(f"none of the variants is of the kernel {arguments.kernel}")
    compiled = [
        print_statistics(workspace, v, arguments.target, arguments.assembly) for v in variants
    ]
    return all(compiled)


def main() -> int:
    arguments = parse_arguments(sys.argv[1:])
    if arguments.list_packages_in:
        arguments.list_packages_in.write_text(
            "".join(f"{p}\n" for p in sorted(packages_for(arguments)))
        )
        return 0
    try:
        passed = run_stats(arguments) if arguments.stats else run_matrix(arguments)
    except CannotRunError as error:
        print(f"matrix: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
