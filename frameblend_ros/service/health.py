"""How one part of the flow from camera to answer is doing. The node and the console share it."""

from collections.abc import Mapping
from enum import IntEnum
from time import monotonic
from typing import NamedTuple


class Level(IntEnum):
    """Numbered as in diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


OK = Level.OK
WARN = Level.WARN
ERROR = Level.ERROR


class Health(NamedTuple):
    level: Level
    message: str  # counts go in `values`, so that this changes only when the state does
    values: Mapping[str, object] = {}

    def texts(self) -> dict[str, str]:
        return {
            key: f"{value:.1f}" if isinstance(value, float) else str(value)
            for key, value in self.values.items()
        }


class Rise:
    """Tells whether a count has risen lately, so that a warning outlasts its moment."""

    def __init__(self, seconds: float = 5.0) -> None:
        self._seconds = seconds
        self._count = 0
        self._until = 0.0

    def lately(self, count: int) -> bool:
        if count > self._count:
            self._until = monotonic() + self._seconds
        self._count = count
        return monotonic() < self._until
