"""Checks that the contenders agree on a case, then times them in turn."""

import statistics
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

import polyop
import torch

from bench.contenders import POLYOP, PYTORCH, Contender
from bench.operations import Operation

# A share of the largest output: float32 sums in another order stay below it, a lost term does not.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Schedule:
    rounds: int
    seconds_per_turn: float


FULL = Schedule(rounds=5, seconds_per_turn=0.06)
QUICK = Schedule(rounds=2, seconds_per_turn=0.02)


@dataclass
class Measurement:
    flops: int
    seconds: dict[str, list[float]] = field(default_factory=dict)  # each round's median call
    failures: dict[str, str] = field(default_factory=dict)  # why a contender has no times

    def median_seconds(self, contender: str) -> float:
        return statistics.median(self.seconds[contender])

    def gflops(self, contender: str) -> float:
        return self.flops / self.median_seconds(contender) / 1e9

    def ratios(self, peer: str) -> list[float]:
        """polyop's speed over the peer's in each round; empty unless both ran."""
        if POLYOP not in self.seconds or peer not in self.seconds:
            return []
        pairs = zip(self.seconds[peer], self.seconds[POLYOP], strict=True)
        return [theirs / ours for theirs, ours in pairs]


class DisagreementError(Exception):
    """A contender's output is not PyTorch's."""


def _require_agreement(result: torch.Tensor, expected: torch.Tensor) -> None:
    if result.shape != expected.shape:
        raise DisagreementError(f"shape {list(result.shape)}, not {list(expected.shape)}")
    error = float((result - expected).abs().max() / expected.abs().max())
    if not error <= TOLERANCE:  # NaN fails too
        raise DisagreementError(f"differs from PyTorch by {error:.1e} of the largest output")


def _wait_until_idle() -> None:
    """OpenMP's threads spin for a while after PyTorch returns, on the cores that the next needs."""
    for _ in range(100):
        busy_before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - busy_before < 0.001:
            return


def _time_turn(run: Callable[[], None], schedule: Schedule) -> float:
    _wait_until_idle()
    run()  # wakes this contender's threads and refills the caches
    calls: list[float] = []
    deadline = time.perf_counter() + schedule.seconds_per_turn
    while not calls or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        calls.append(time.perf_counter() - start)
    return statistics.median(calls)


def measure(
    operation: Operation, contenders: Mapping[str, Contender], schedule: Schedule
) -> Measurement:
    measurement = Measurement(operation.flops())
    generator = torch.Generator().manual_seed(0)
    inputs = [torch.randn(shape, generator=generator) for shape in operation.input_shapes()]
    with contenders[PYTORCH].prepare(operation, inputs) as reference:
        expected = reference.result()

    with ExitStack() as cleanup:
        runs = {}
        for name, contender in contenders.items():
            try:
                prepared = cleanup.enter_context(contender.prepare(operation, inputs))
                _require_agreement(prepared.result(), expected)  # also the warm-up
                runs[name] = prepared.run
            except (polyop.Error, DisagreementError) as error:
                measurement.failures[name] = str(error)

        order = list(runs)
        for _ in range(schedule.rounds):
            for name in order:
                seconds = _time_turn(runs[name], schedule)
                measurement.seconds.setdefault(name, []).append(seconds)
            order = order[1:] + order[:1]  # nobody always goes first
    return measurement
