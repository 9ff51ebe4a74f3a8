"""What a probe finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polyop

BUILD_FOLDER = Path(polyop.__file__).resolve().parents[2]


@dataclass(frozen=True)
class Figure:
    """Something of which less is better. Without rounds, the note says why."""

    name: str
    unit: str
    at_most: float
    rounds: Sequence[float] = ()
    note: str = ""
    has_failed: bool = False
