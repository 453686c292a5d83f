"""Which of a mission's poses can still be driven to, and which named places they lie in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from frameblend_ros.mission.places import Place
from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.records import Evidence, Pose, Position
from frameblend_ros.store.entries import Entry

FIXED_FRAMES = ("map", "world", "earth", "")  # that a restart does not move, besides map_frame
SIGHT_METRES = (1.0, 2.5, 4.0)  # ahead of a camera, where it counts as looking into a place


class Ground:
    def __init__(self, timeline: Timeline, map_frame: str, places: list[Place], run: int) -> None:
        """`run` is the one that the robot is in now."""
        self._timeline = timeline
        self._map_frame = map_frame
        self._run = run
        self.places = places

    def is_fixed(self, frame_id: str) -> bool:
        return frame_id == self._map_frame or frame_id.rpartition("/")[2] in FIXED_FRAMES

    def still_holds(self, pose: Pose | None, run: int) -> Pose | None:
        """Odometry starts again from zero, so its poses end with their run."""
        return pose if pose and (run == self._run or self.is_fixed(pose.frame_id)) else None

    def pose_of(self, entry: Entry) -> Pose | None:
        return self.still_holds(entry.pose, entry.run)

    @property
    def here(self) -> Pose | None:
        newest = self._timeline[-1] if len(self._timeline) else None
        return newest.pose if newest and newest.run == self._run else None

    def in_one_frame(
        self, evidence: Sequence[Evidence], prefer_fixed: bool = False
    ) -> tuple[Evidence, ...]:
        """Keep only the poses that share the first one's frame."""
        names = [at.frame_id for seen in evidence if (at := seen.pose or seen.position)]
        name = max(names, key=lambda name: prefer_fixed and self.is_fixed(name), default="")
        return tuple(
            replace(seen, pose=None, position=None, place="")
            if (at := seen.pose or seen.position) and at.frame_id != name
            else seen
            for seen in evidence
        )

    def place_of(self, point: Pose | Position | None) -> str:
        if point is None or point.frame_id != self._map_frame:
            return ""
        at = np.array([point.x, point.y])
        return next((place.name for place in self.places if place.holds(at)), "")

    def is_in(self, place: Place, point: Pose | Position | None) -> bool:
        mapped = point is not None and point.frame_id == self._map_frame
        return bool(point and mapped and place.holds(np.array([point.x, point.y])))

    def frames_of(self, place: Place, frames: np.ndarray) -> np.ndarray:
        """Those that were taken in a place, or looking into it."""
        timeline = self._timeline
        frames = frames[timeline.where(frames, lambda source: source.pose_frame == self._map_frame)]
        near = place.holds(timeline.columns["pose"][frames, :2])
        x, y, _, qx, qy, qz, qw = timeline.columns["eye"][frames].T
        for metres in SIGHT_METRES:
            ahead = (x + 2 * metres * (qx * qz + qw * qy), y + 2 * metres * (qy * qz - qw * qx))
            near |= place.holds(np.stack(ahead, 1))
        return frames[near]

    def route(self, most: int) -> list[tuple[float, Pose]]:
        """Evenly spaced poses and the newest, all in one frame: a fixed one, if there is one."""
        timeline = self._timeline
        count = len(timeline)
        frames = np.array([*range(0, count - 1, 1 + count // most), *range(count)[-1:]], int)
        frames = frames[~np.isnan(timeline.columns["pose"][frames, 0])]
        sources = [timeline.sources[number] for number in timeline.columns["source"][frames]]
        usable = [s for s in sources if s.run == self._run or self.is_fixed(s.pose_frame)]
        if not usable:
            return []
        name = max(usable[::-1], key=lambda source: self.is_fixed(source.pose_frame)).pose_frame
        chosen = {source for source in set(usable) if source.pose_frame == name}
        frames = frames[[source in chosen for source in sources]]
        rows = zip(
            timeline.times[frames].tolist(), timeline.columns["pose"][frames].tolist(), strict=True
        )
        return [(t, Pose(x, y, z, qx, qy, qz, qw, name)) for t, (x, y, z, qx, qy, qz, qw) in rows]
