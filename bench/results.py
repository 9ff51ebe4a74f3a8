"""Measurements, summed up and held against the targets."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bench.cases import GROUPS, Group, matches
from bench.contenders import POLYOP
from bench.figure import Figure
from bench.measure import Measurement
from bench.targets import MODEL_MEMORY_OVER_PEER, Target


@dataclass(frozen=True, order=True)
class Spread:
    """The median and the extremes over the rounds."""

    median: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, rounds: Sequence[float]) -> "Spread | None":
        return cls(statistics.median(rounds), min(rounds), max(rounds)) if rounds else None

    def __str__(self) -> str:
        if self.lowest == self.highest:
            return f"{self.median:.2f}"
        return f"{self.median:.2f} ({self.lowest:.2f}-{self.highest:.2f})"


def geometric_mean(measurements: Iterable[Measurement], peer: str) -> Spread | None:
    """Of polyop's speed over the peer's. None if a case failed, since the rest could flatter."""
    by_case = [measurement.ratios(peer) for measurement in measurements]
    if not all(by_case):
        return None
    rounds = range(max(map(len, by_case), default=0))  # a case with fewer repeats its own
    return Spread.of([statistics.geometric_mean(it[i % len(it)] for it in by_case) for i in rounds])


@dataclass
class GroupResult:
    group: Group
    cases: dict[str, Measurement] = field(default_factory=dict)

    def mean(self, peer: str) -> Spread | None:
        return geometric_mean(self.cases.values(), peer)

    def ratios(self, peer: str) -> Iterator[tuple[Spread, str]]:
        """Each case's, with its full name."""
        for name, case in self.cases.items():
            if ratio := Spread.of(case.ratios(peer)):
                yield ratio, f"{self.group.name} {name}"


@dataclass(frozen=True)
class Outcome:
    target: Target
    mean: Spread | None
    worst: tuple[Spread, str] | None  # of whatever the floor applies to
    measured: int
    total: int

    @property
    def verdict(self) -> str:
        if self.mean is None or self.worst is None:
            return "not measured"
        if self.measured < self.total:
            return f"only {self.measured} of {self.total} cases"
        if self.mean.median < self.target.mean:
            return "MISSED"
        return "met" if self.worst[0].median >= self.target.floor else "floor MISSED"


def hold_against(target: Target, results: Sequence[GroupResult]) -> Outcome:
    covered = [result for result in results if matches(result.group.name, target.groups)]
    cases = [case for result in covered for case in result.cases.values()]
    if target.floor_is_for_families:
        means = [(result.mean(target.peer), result.group.name) for result in covered]
        parts = [(mean, name) for mean, name in means if mean]
    else:
        parts = [part for result in covered for part in result.ratios(target.peer)]
    total = sum(len(group.cases) for group in GROUPS if matches(group.name, target.groups))
    mean = geometric_mean(cases, target.peer)
    return Outcome(target, mean, min(parts, default=None), len(cases), total)


def verdict_on(figure: Figure) -> str:
    if not figure.rounds:
        return "FAILED" if figure.has_failed else "not measured"
    return "met" if statistics.median(figure.rounds) <= figure.at_most else "MISSED"


@dataclass
class Results:
    setup: dict[str, str]
    targets: Sequence[Target]
    groups: list[GroupResult] = field(default_factory=list)
    probed: list[Figure] = field(default_factory=list)

    def outcomes(self) -> list[Outcome]:
        """Of the targets whose groups were asked for."""
        return [
            hold_against(target, self.groups)
            for target in self.targets
            if any(matches(result.group.name, target.groups) for result in self.groups)
        ]

    def figures(self) -> list[Figure]:
        """The models' peak memory, and what the probes found."""
        memory = [
            Figure(
                f"memory, {result.group.name.removeprefix('model ')} {name}",
                f"x {peer}",
                MODEL_MEMORY_OVER_PEER,
                [ratio],
                " beside ".join(f"{case.peak_bytes[it] / 2**20:.0f} MiB" for it in (POLYOP, peer)),
            )
            for result in self.groups
            for name, case in result.cases.items()
            for peer in result.group.peers
            if (ratio := case.memory_ratio(peer))
        ]
        return memory + self.probed

    def failures(self) -> Iterator[tuple[str, str, str]]:
        """The contender, the case and the reason."""
        for result in self.groups:
            for name, case in result.cases.items():
                for contender, reason in case.failures.items():
                    yield contender, f"{result.group.name} {name}", reason

    def polyop_failed(self) -> bool:
        in_a_case = any(contender == POLYOP for contender, _, _ in self.failures())
        return in_a_case or any(figure.has_failed for figure in self.probed)

    def losses(self) -> list[tuple[Spread, str, str]]:
        """The cases where a peer was faster, worst first, and that peer."""
        return sorted(
            (ratio, name, peer)
            for result in self.groups
            for peer in result.group.peers
            for ratio, name in result.ratios(peer)
            if ratio.median < 1
        )
