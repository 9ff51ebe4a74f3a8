"""Prints the cases as they are measured, and then a chart and the targets."""

import math
import sys
from collections.abc import Mapping, Sequence

from bench.contenders import POLYOP
from bench.measure import Measurement
from bench.results import Results, Spread, verdict_on

NAME_WIDTH = 42
RATIO_WIDTH = 20
CHART_OCTAVES = 2  # to each side of 1
CELLS_PER_OCTAVE = 7
LOSSES_SHOWN = 10


def print_setup(setup: Mapping[str, str]) -> None:
    for name, description in setup.items():
        print(f"{name:<9}{description}")
    print("\nfloat32. Under each library's name is its median rate; ms is polyop's time.")
    print("A ratio is polyop's speed over the peer's: median (lowest-highest) over the rounds.")


def _print_line(name: str, ours: tuple[str, str], peers: Sequence[tuple[str, str]]) -> None:
    line = f"{name:<{NAME_WIDTH + 2}}{ours[0]:>9}{ours[1]:>9}"
    line += "".join(f"{speed:>9}  {ratio:<{RATIO_WIDTH}}" for speed, ratio in peers)
    print(line.rstrip(), flush=True)


def print_heading(group: str, unit: str, peers: Sequence[str]) -> None:
    print()
    _print_line(f"{group}, {unit}", ("ms", POLYOP), [(peer, "ratio") for peer in peers])


def print_case(name: str, case: Measurement, peers: Sequence[str]) -> None:
    def speed(contender: str) -> str:
        if contender not in case.seconds:
            return "-"
        rate = case.rate(contender)
        return f"{rate:.{1 if rate >= 10 else 2}f}"

    milliseconds = f"{case.median_seconds(POLYOP) * 1e3:.3f}" if POLYOP in case.seconds else "-"
    columns = [(speed(peer), str(Spread.of(case.ratios(peer)) or "-")) for peer in peers]
    _print_line(f"  {name}", (milliseconds, speed(POLYOP)), columns)
    for contender, reason in case.failures.items():
        print(f"    {contender} FAILED: {reason}")


def bar(ratio: float, fill: str = "#") -> str:
    """Grows from an axis at 1, to the left for a loss, on a logarithmic scale."""
    half = CHART_OCTAVES * CELLS_PER_OCTAVE
    cells = round(abs(math.log2(ratio)) * CELLS_PER_OCTAVE)
    drawn = fill * min(cells, half)
    if ratio < 1:
        return f"{'<' + drawn[1:] if cells > half else drawn:>{half}}|{'':{half}}"
    return f"{'':{half}}|{drawn[1:] + '>' if cells > half else drawn:<{half}}"


def _print_chart(results: Results) -> None:
    fill = "█" if (sys.stdout.encoding or "").lower() == "utf-8" else "#"
    half, most = CHART_OCTAVES * CELLS_PER_OCTAVE, 2**CHART_OCTAVES
    print(f"\n{'geometric means':<{NAME_WIDTH + 11}}{f'1/{most}':<{half}}1{most:>{half}}")
    for result in results.groups:
        for peer in result.group.peers:
            if mean := result.mean(peer):
                drawn = bar(mean.median, fill)
                print(f"  {result.group.name:<{NAME_WIDTH}}{peer:<9}{drawn} {mean}")


def print_summary(results: Results) -> None:
    if any(result.cases for result in results.groups):
        _print_chart(results)
    if losses := results.losses():
        print(f"\nthe worst of {len(losses)} losses")
        for ratio, name, peer in losses[:LOSSES_SHOWN]:
            print(f"  {ratio!s:<{RATIO_WIDTH}}{peer:<9}{name}")
    outcomes, figures = results.outcomes(), results.figures()
    if outcomes or figures:
        print("\ntargets")
    for outcome in outcomes:
        target = outcome.target
        measured = f"{target.name:<{NAME_WIDTH}}{target.peer:<9}{outcome.mean or '-'!s:<24}"
        worst = f"; worst {outcome.worst[0].median:.2f}" if outcome.worst and target.floor else ""
        print(f"  {measured}{outcome.verdict} (target {target}{worst})")
    for figure in figures:
        value = f"{Spread.of(figure.rounds) or '-'} {figure.unit}"
        details = "; ".join(filter(None, [f"at most {figure.at_most:g}", figure.note]))
        print(f"  {figure.name:<{NAME_WIDTH + 9}}{value:<23} {verdict_on(figure)} ({details})")
    for contender, name, reason in results.failures():
        print(f"{contender} FAILED {name}: {reason}")
