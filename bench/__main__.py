"""The command line. Exits with 1 if polyop fails or gives a wrong result, not if it is slow."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import polyop
import torch

from bench import cases, documents, terminal
from bench.contenders import POLYOP
from bench.lineup import Lineup
from bench.measure import FULL, QUICK, Schedule, measure
from bench.results import GroupResult, Results
from bench.targets import targets_for

GPU_CALLS_PER_WAIT = 10  # most cases take a GPU no longer than one wait does


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run bench", description="Times polyop beside PyTorch and CLBlast."
    )
    parser.add_argument(
        "--filter",
        action="append",
        metavar="WORDS",
        help="only the cases whose names have all these words, such as gemm, '16M norm' or "
        "'conv backward* b16 3x3'; may be repeated",
    )
    parser.add_argument("--list", action="store_true", help="name the cases instead of timing them")
    parser.add_argument("--device", metavar="D", help="a selector from `polyop devices`")
    parser.add_argument("--quick", action="store_true", help="fewer and shorter rounds")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    arguments = parser.parse_args()
    arguments.filter = arguments.filter or [""]
    for pattern in arguments.filter:
        if not cases.select([pattern]):
            parser.error(f"no case has all the words of '{pattern}'; --list names the cases")
    if arguments.json and not arguments.json.parent.is_dir():
        parser.error(f"--json: there is no folder {arguments.json.parent}")
    return arguments


def run_group(group: cases.Group, lineup: Lineup, schedule: Schedule) -> GroupResult:
    contenders = lineup.contenders(group)
    peers = [name for name in contenders if name != POLYOP]
    result = GroupResult(group)
    for name, operation in group.cases.items():
        case = measure(operation, lineup.torch, contenders, schedule)
        if not result.cases:
            terminal.print_heading(group.name, case.work.unit, peers)
        terminal.print_case(name, case, peers)
        result.cases[name] = case
    return result


def run(arguments: argparse.Namespace) -> int:
    groups = cases.select(arguments.filter)
    if arguments.list:
        print("\n".join(f"{group.name} {name}" for group in groups for name in group.cases))
        return 0

    lineup = Lineup(arguments.device, groups)
    schedule = QUICK if arguments.quick else FULL
    if lineup.is_gpu:
        schedule = replace(schedule, calls_per_wait=GPU_CALLS_PER_WAIT)
    results = Results(lineup.setup, targets_for(lineup.is_gpu, lineup.torch.use_cuda))
    terminal.print_setup(results.setup)
    with torch.no_grad():
        results.groups = [run_group(group, lineup, schedule) for group in groups]
    terminal.print_summary(results)

    if arguments.json:
        arguments.json.write_text(documents.to_json(results))
    return int(results.polyop_failed())


def main() -> int:
    try:
        return run(parse_arguments())
    except (OSError, polyop.Error) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
