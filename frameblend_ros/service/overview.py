"""What an operator sees of a mission without asking: its newest frame, path, hours and places."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from frameblend_ros.errors import UserError
from frameblend_ros.records import Pose

if TYPE_CHECKING:
    from frameblend_ros.mission.mission import Mission

MAX_WAYPOINTS = 512
RECOUNT_FRAMES = 1000  # after which the gaps are found anew, as that reads the whole timeline


class Waypoint(NamedTuple):
    t: float  # seconds since the mission's first frame
    pose: Pose


class Stretch(NamedTuple):
    """Of time that was watched."""

    start: float
    end: float
    wall_ns: int  # at its start, or 0


class Area(NamedTuple):
    name: str
    corners: tuple[tuple[float, float], ...]
    frame_id: str


class Floor(NamedTuple):
    """The robot's occupancy map."""

    png: bytes  # its first row is the lowest y
    origin: Pose
    width: float  # metres
    height: float


class Overview(NamedTuple):
    thumbnail: bytes = b""  # JPEG
    path: tuple[Waypoint, ...] = ()
    watched: tuple[Stretch, ...] = ()
    places: tuple[Area, ...] = ()
    floor: Floor | None = None


def overview_of(mission: "Mission", before: Overview | None) -> Overview:
    """`before` is that of the frame before, if only a frame has been added since."""
    from frameblend_ros.mission.pictures import thumbnail  # a client has no need of OpenCV

    timeline = mission.timeline
    jpeg = b""
    with suppress(UserError):  # it is forgotten or damaged
        jpeg = thumbnail(mission.picture(timeline[-1].keyframe)) if len(timeline) else b""
    frame_id = mission.settings.map_frame
    places = (
        Area(p.name, tuple(map(tuple, p.corners.tolist())), frame_id) for p in mission.ground.places
    )
    path = tuple(map(Waypoint._make, mission.ground.route(MAX_WAYPOINTS)))
    return Overview(jpeg, path, _watched(mission, before.watched if before else ()), tuple(places))


def _watched(mission: "Mission", before: tuple[Stretch, ...]) -> tuple[Stretch, ...]:
    timeline = mission.timeline
    period = 1 / mission.settings.fps
    if before and len(timeline) % RECOUNT_FRAMES and timeline.times[0] == before[0].start:
        newest, last = timeline[-1], before[-1]
        drift = (
            (newest.wall_ns - last.wall_ns) / 1e9 - (newest.t - last.start) if newest.wall_ns else 0
        )
        if (
            newest.t - last.end < 2 * period
            and abs(drift) < 30
            and newest.run == timeline[-2 % len(timeline)].run
        ):
            return (*before[:-1], last._replace(end=newest.t))
    kept = timeline.keyframes[mission.pictures.holds(timeline.keyframes)]
    if not len(kept):
        return ()
    covered = timeline.coverage(np.arange(len(timeline)), kept, period)
    edges = np.reshape([covered.start, *np.ravel(covered.gaps), covered.end], (-1, 2))
    walls = timeline.columns["wall_ns"][np.searchsorted(timeline.times, edges[:, 0])].tolist()
    return tuple(Stretch(a, b, wall) for (a, b), wall in zip(edges.tolist(), walls, strict=True))
