"""What an operator sees of a mission without asking: the newest frame, and the path so far."""

from typing import NamedTuple

from frameblend_ros.records import Pose

MAX_WAYPOINTS = 512


class Waypoint(NamedTuple):
    t: float  # seconds since the mission's first frame
    pose: Pose


class Overview(NamedTuple):
    thumbnail: bytes = b""  # JPEG
    path: tuple[Waypoint, ...] = ()
