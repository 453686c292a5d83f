"""What an operator sees of a mission without asking: the newest frame, and the path so far."""

from typing import TYPE_CHECKING, NamedTuple

from frameblend_ros.records import Pose

if TYPE_CHECKING:
    from frameblend_ros.mission.timeline import Timeline

MAX_WAYPOINTS = 512


class Waypoint(NamedTuple):
    t: float  # seconds since the mission's first frame
    pose: Pose


class Overview(NamedTuple):
    thumbnail: bytes = b""  # JPEG
    path: tuple[Waypoint, ...] = ()


def thinned_path(timeline: "Timeline") -> tuple[Waypoint, ...]:
    """Evenly spaced poses and the newest, at a cost that does not grow with the mission."""
    count = len(timeline)
    places = [*range(0, count - 1, 1 + count // MAX_WAYPOINTS), *range(count)[-1:]]
    return tuple(Waypoint(seen.t, seen.pose) for p in places if (seen := timeline[p]).pose)
