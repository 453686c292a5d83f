"""What an operator sees of a mission without asking: the newest frame, and the path so far."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from frameblend_ros.records import Pose

MAX_WAYPOINTS = 512


class Waypoint(NamedTuple):
    t: float  # seconds since the mission's first frame
    pose: Pose


class Overview(NamedTuple):
    thumbnail: bytes = b""  # JPEG
    path: tuple[Waypoint, ...] = ()


class _Seen(Protocol):
    @property
    def t(self) -> float: ...
    @property
    def pose(self) -> Pose | None: ...


def thinned_path(entries: Sequence[_Seen]) -> tuple[Waypoint, ...]:
    """Evenly spaced poses and the newest, at a cost that does not grow with the mission."""
    stride = 1 + len(entries) // MAX_WAYPOINTS
    kept = (*entries[:-1:stride], *entries[-1:])
    return tuple(Waypoint(seen.t, seen.pose) for seen in kept if seen.pose)
