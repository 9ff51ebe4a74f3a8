"""Turns measurements into tables and JSON."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from bench.cases import Group
from bench.contenders import POLYOP
from bench.measure import Measurement

NAME_WIDTH = 28
RATIO_WIDTH = 22


@dataclass(frozen=True)
class Ratio:
    """polyop's speed over a peer's: the median and the extremes over the rounds."""

    median: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, rounds: Sequence[float]) -> "Ratio | None":
        return cls(statistics.median(rounds), min(rounds), max(rounds)) if rounds else None

    def __str__(self) -> str:
        return f"{self.median:.2f}x ({self.lowest:.2f}-{self.highest:.2f})"


@dataclass(frozen=True)
class GroupResult:
    group: Group
    measurements: Mapping[str, Measurement]

    def geometric_mean(self, peer: str) -> Ratio | None:
        """None if any case is missing, since a mean of the rest could flatter."""
        by_case = [measurement.ratios(peer) for measurement in self.measurements.values()]
        if not all(by_case):
            return None
        by_round = zip(*by_case, strict=True)
        return Ratio.of([statistics.geometric_mean(ratios) for ratios in by_round])

    def verdict(self, peer: str) -> str:
        target, mean = self.group.targets.get(peer), self.geometric_mean(peer)
        if target is None or mean is None:
            return ""
        if self.group.is_partial:
            return f"target {target:g}x is for the whole group"
        return f"target {target:g}x {'met' if mean.median >= target else 'MISSED'}"

    def to_json(self) -> dict[str, object]:
        means = {peer: self.geometric_mean(peer) for peer in self.group.peers}
        return {
            "name": self.group.name,
            "partial": self.group.is_partial,
            "targets": dict(self.group.targets),
            "geometric_means": {peer: mean and asdict(mean) for peer, mean in means.items()},
            "cases": {name: asdict(case) for name, case in self.measurements.items()},
        }


def _print_line(name: str, ours: tuple[str, str], peers: Sequence[tuple[str, str]]) -> None:
    line = f"{name:<{NAME_WIDTH}}{ours[0]:>9}{ours[1]:>9}"
    line += "".join(f"{speed:>9}  {ratio:<{RATIO_WIDTH}}" for speed, ratio in peers)
    print(line.rstrip(), flush=True)


def print_legend() -> None:
    print("\nfloat32. Under each library's name is its median GFLOP/s; ms is polyop's time.")
    print("A ratio is polyop's speed over the peer's: median (lowest-highest) over the rounds.")


def print_heading(group: Group) -> None:
    print()
    _print_line(group.name, ("ms", POLYOP), [(peer, "ratio") for peer in group.peers])


def print_case(group: Group, name: str, measurement: Measurement) -> None:
    def speed(contender: str) -> str:
        return f"{measurement.gflops(contender):.1f}" if contender in measurement.seconds else "-"

    ran = POLYOP in measurement.seconds
    milliseconds = f"{measurement.median_seconds(POLYOP) * 1e3:.2f}" if ran else "-"
    peers = [(speed(peer), str(Ratio.of(measurement.ratios(peer)) or "-")) for peer in group.peers]
    _print_line(f"  {name}", (milliseconds, speed(POLYOP)), peers)
    for contender, reason in measurement.failures.items():
        print(f"    {contender} FAILED: {reason}")


def print_summary(results: Sequence[GroupResult]) -> None:
    print("\ngeometric means")
    for result in results:
        for peer in result.group.peers:
            mean = str(result.geometric_mean(peer) or "not measured")
            line = f"  {result.group.name:<{NAME_WIDTH}}{peer:<9}{mean:<{RATIO_WIDTH}}"
            print((line + result.verdict(peer)).rstrip())
