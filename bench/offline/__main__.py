"""What can be measured with no GPU: launches, and what GPUs' compilers make of the default kernels.

Exits with 1 if anything misses its target."""

import argparse
import os
import sys
from collections.abc import Sequence

from matrix import card
from matrix.workspace import ROOT, CannotRunError, Workspace

from bench.offline import compilers, launches
from bench.offline.subjects import subjects_for

TARGETS = ("launches", *compilers.VENDORS)
USUAL_TARGETS = ("launches", "navi21", "navi31", "dg2", "adreno740", "mali-g610", "sm_86")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench --offline", description=__doc__)
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument(
        "--target",
        action="append",
        choices=TARGETS,
        help=f"may be repeated; the default is {', '.join(USUAL_TARGETS)}",
    )
    parser.add_argument(
        "--filter", default="", metavar="TEXT", help="only the rows whose names contain this"
    )
    return parser.parse_args()


def report(workspace: Workspace, target: str, text: str) -> tuple[int, int]:
    """How many rows miss, and how many there are."""
    if target == "launches":
        return launches.report(text)
    subjects = subjects_for(workspace, compilers.VENDORS[target], target == card.CARD)
    chosen = [subject for subject in subjects if text in subject.name]
    return compilers.report(workspace, target, chosen) if chosen else 0, len(chosen)


def run(targets: Sequence[str], text: str) -> int:
    workspace = Workspace(ROOT / "build", os.cpu_count() or 1)
    missed = total = unmeasured = 0
    for target in targets:
        try:
            misses, rows = report(workspace, target, text)
        except CannotRunError as error:
            print(f"bench: {target} cannot be measured: {error}", file=sys.stderr)
            misses, rows, unmeasured = 0, 0, unmeasured + 1
        missed, total = missed + misses, total + rows
    if total + unmeasured == 0:
        print(f"bench: no row's name contains '{text}'", file=sys.stderr)
        return 1
    print(
        f"{total - missed} of {total} meet the targets: no spills, {compilers.MIN_WAVES} waves per "
        f"SIMD on navi21 and navi31, and in a main loop {compilers.MIN_SHARE}% multiply-adds, or "
        "matrix instructions and 16-byte loads."
    )
    return int(missed + unmeasured > 0)


if __name__ == "__main__":
    given = parse_arguments()
    sys.exit(run(given.target or USUAL_TARGETS, given.filter))
