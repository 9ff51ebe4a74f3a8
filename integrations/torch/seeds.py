"""Each device's random numbers: a seed, and a count of the calls that have drawn from it."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import torch

MASK = 2**64 - 1
_lock = threading.Lock()


@dataclass
class State:
    seed: int
    draws: int = 0


_states: dict[int, State] = {}
_first_seed = [torch.initial_seed()]


def state_of(index: int) -> State:
    return _states.setdefault(index, State(_first_seed[0]))


def seed_all(seed: int) -> None:
    _first_seed[0] = seed & MASK
    _states.clear()


def set_state(index: int, state: State) -> None:
    _states[index] = state


class Recording(threading.local):
    state: State | None = None


_recording = Recording()


@contextlib.contextmanager
def recorded() -> Iterator[State]:
    """A recording's seeds are the same whenever it is made; each replay adds a draw to them."""
    _recording.state = State(0)
    try:
        yield _recording.state
    finally:
        _recording.state = None


def mixed(number: int) -> int:
    """SplitMix64's bijection, so that neighbouring seeds have no draws in common."""
    number = (number ^ number >> 30) * 0xBF58476D1CE4E5B9 & MASK
    number = (number ^ number >> 27) * 0x94D049BB133111EB & MASK
    return number ^ number >> 31


def next_seed(index: int, generator: torch.Generator | None = None) -> int:
    """For one of polyop's calls: from 1, as 0 would ask for the system's, to 2^62."""
    if generator is not None:
        return 1 + int(torch.randint(2**62, (), generator=generator, device=generator.device))
    with _lock:
        state = _recording.state or state_of(index)
        state.draws += 1
        return 1 + (mixed(mixed(state.seed) + state.draws & MASK) >> 2)
