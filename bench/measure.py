"""Checks that the contenders agree on a case, then times them in turn."""

import math
import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import polyop

from bench.contenders import (
    POLYOP,
    CannotRunError,
    Contender,
    CountsMemory,
    Judge,
    Prepared,
)
from bench.operation import Draw, Operation, Tensors, Work


@dataclass(frozen=True)
class Schedule:
    rounds: int
    seconds_per_turn: float
    fewest_rounds: int = 1  # for a case that has used up its seconds
    seconds_per_case: float = math.inf
    calls_per_wait: int = 1


FULL = Schedule(rounds=5, seconds_per_turn=0.008, fewest_rounds=3, seconds_per_case=0.2)
QUICK = Schedule(rounds=2, seconds_per_turn=0.004, fewest_rounds=1, seconds_per_case=0.03)


@dataclass
class Measurement:
    work: Work
    seconds: dict[str, list[float]] = field(default_factory=dict)  # each round's median call
    failures: dict[str, str] = field(default_factory=dict)  # why a contender has no times
    peak_bytes: dict[str, int] = field(default_factory=dict)  # of a model

    def median_seconds(self, contender: str) -> float:
        return statistics.median(self.seconds[contender])

    def rate(self, contender: str) -> float:
        return self.work.amount / self.median_seconds(contender) / 1e9

    def ratios(self, peer: str) -> list[float]:
        """polyop's speed over the peer's in each round; empty unless both ran."""
        if POLYOP not in self.seconds or peer not in self.seconds:
            return []
        pairs = zip(self.seconds[peer], self.seconds[POLYOP], strict=True)
        return [theirs / ours for theirs, ours in pairs]

    def memory_ratio(self, peer: str) -> float | None:
        peaks = self.peak_bytes
        return peaks[POLYOP] / peaks[peer] if POLYOP in peaks and peer in peaks else None


class DisagreementError(Exception):
    """A contender's output is not the judge's."""


def require_agreement(operation: Operation, results: Tensors, expected: Tensors) -> None:
    shapes, expected_shapes = ([list(x.shape) for x in side] for side in (results, expected))
    if shapes != expected_shapes:
        raise DisagreementError(f"gives the shapes {shapes}, not {expected_shapes}")
    for index, pair in enumerate(zip(results, expected, strict=True)):
        deviation = operation.deviation(*pair)
        if not deviation <= operation.tolerance:  # NaN fails too
            raise DisagreementError(
                f"output {index} is {deviation:.1e} from the judge's, not {operation.tolerance:g}"
            )


def _time_turn(prepared: Prepared, schedule: Schedule) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + schedule.seconds_per_turn
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        prepared.run(schedule.calls_per_wait)
        times.append(time.perf_counter() - start)
    prepared.end_turn()
    # The first call wakes the threads and refills the caches, which matters only to short ones.
    return statistics.median(times[1:] or times) / schedule.calls_per_wait


def measure(
    operation: Operation,
    judge: Judge,
    contenders: Mapping[str, Contender],
    schedule: Schedule,
) -> Measurement:
    """The judge gives the expected result, and is timed if it is among the contenders."""
    inputs = operation.inputs(Draw(operation.layout))
    try:
        reference = judge.prepare(operation, inputs)
    except CannotRunError as error:
        peers = (name for name in contenders if name != POLYOP)
        return Measurement(Work(0), failures=dict.fromkeys(peers, str(error)))
    assert reference.result
    expected = reference.result()
    measurement = Measurement(operation.work(inputs, expected))

    entrants = {}
    for name, contender in contenders.items():
        try:
            prepared = reference
            if contender is not judge:
                prepared = contender.prepare(operation, inputs, measurement.work)
                if prepared.result:
                    require_agreement(operation, prepared.result(), expected)  # also the warm-up
            if operation.is_model and isinstance(contender, CountsMemory):
                measurement.peak_bytes[name] = contender.peak_bytes(operation, inputs)
            entrants[name] = prepared
        except (polyop.Error, CannotRunError, DisagreementError) as error:
            measurement.failures[name] = str(error)
    del expected, inputs
    reference.end_turn()

    order = list(entrants)
    deadline = time.perf_counter() + schedule.seconds_per_case
    for done in range(schedule.rounds):
        if done >= schedule.fewest_rounds and time.perf_counter() > deadline:
            break
        for name in order:
            measurement.seconds.setdefault(name, []).append(_time_turn(entrants[name], schedule))
        order = order[1:] + order[:1]  # nobody always goes first
    return measurement
