"""The command line. Exits with 1 if polyop fails or gives a wrong result, not if it is slow."""

import argparse
import shlex
import signal
import sys
from dataclasses import replace
from pathlib import Path

import polyop
import torch

from bench import cases, documents, terminal
from bench.contenders import POLYOP
from bench.lineup import Lineup
from bench.measure import FULL, QUICK, Schedule, measure
from bench.probes import PROBES
from bench.results import GroupResult, Results
from bench.targets import targets_for

GPU_CALLS_PER_WAIT = 10  # most cases take a GPU no longer than one wait does


def select_probes(patterns: list[str]) -> list[str]:
    return [name for name in PROBES if cases.matches(name, patterns)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description="Times polyop beside PyTorch, CLBlast, ONNX Runtime and ncnn.",
        epilog="For GPU compilers' statistics instead, see ./run bench --offline --help.",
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
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="and their tables here")
    arguments = parser.parse_args()
    arguments.filter = arguments.filter or [""]
    for pattern in arguments.filter:
        if not cases.select([pattern]) and not select_probes([pattern]):
            parser.error(f"no case has all the words of '{pattern}'; --list names the cases")
    for file in filter(None, (arguments.json, arguments.markdown)):
        if file.is_dir() or not file.parent.is_dir():
            parser.error(f"cannot write {file}: it must name a file in a folder that exists")
    return arguments


def run_group(result: GroupResult, lineup: Lineup, schedule: Schedule) -> None:
    contenders = lineup.contenders(result.group)
    peers = [name for name in contenders if name != POLYOP]
    if not peers:
        return
    for name, operation in result.group.cases.items():
        case = measure(operation, lineup.judge(result.group), contenders, schedule)
        if not result.cases:
            terminal.print_heading(result.group.name, case.work.unit, peers)
        terminal.print_case(name, case, peers)
        result.cases[name] = case


def interrupt(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cost the report
    raise KeyboardInterrupt


def run(arguments: argparse.Namespace) -> int:
    groups, probes = cases.select(arguments.filter), select_probes(arguments.filter)
    if arguments.list:
        names = [f"{group.name} {name}" for group in groups for name in group.cases]
        print(*probes, *names, sep="\n")
        return 0

    lineup = Lineup(arguments.device, groups)
    schedule = QUICK if arguments.quick else FULL
    if lineup.is_gpu:
        schedule = replace(schedule, calls_per_wait=GPU_CALLS_PER_WAIT)
    targets = targets_for(lineup.is_gpu, lineup.torch.use_cuda)
    results = Results(lineup.setup, targets, [GroupResult(group) for group in groups])
    terminal.print_setup(results.setup)
    status = 0
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    try:
        with torch.no_grad():
            for name in probes:
                results.probed += PROBES[name](lineup.device.properties, schedule.rounds)
            for result in results.groups:
                run_group(result, lineup, schedule)
    except KeyboardInterrupt:
        print("\ninterrupted; this is what was measured")
        status = 128 + signal.SIGINT
    terminal.print_summary(results)

    if arguments.json:
        arguments.json.write_text(documents.to_json(results))
    if arguments.markdown:
        command = shlex.join(["./run", "bench", *sys.argv[1:]])
        arguments.markdown.write_text(documents.to_markdown(results, command))
    return 1 if results.polyop_failed() else status


def main() -> int:
    try:
        return run(parse_arguments())
    except (OSError, polyop.Error) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
