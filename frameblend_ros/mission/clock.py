"""Gives frames their mission time and their time of day, across restarts and clock steps."""

import numpy as np

from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.records import EARLIEST_WALL_NS, Frame

MAX_DOWNTIME = 180 * 86400  # seconds; a larger step is taken for a wrong clock
WALL_STEP = 30.0  # seconds by which the wall clock must jump to count as having been set


class MissionClock:
    """Mission time follows the caller's steady clock. The wall clock only measures a restart."""

    def __init__(self, timeline: Timeline, period: float, same_run: bool, rebooted: bool) -> None:
        """In the `same_run`, the caller's clock goes on from where the mission stopped."""
        self._timeline = timeline
        self._period = period
        self._gap_is_a_guess = rebooted  # a clock with no battery starts where it was saved
        self._origin: float | None = None  # the caller's clock at mission time 0
        self.run = 0
        if len(timeline):
            self.run = timeline[-1].run + (not same_run)
            self._origin = 0.0 if same_run else None

    def read(self, frame: Frame) -> tuple[float, int]:
        """Return its mission time, and its time of day or 0."""
        timeline = self._timeline
        wall_ns = frame.wall_ns if frame.wall_ns > EARLIEST_WALL_NS else 0
        if self._origin is None:
            self._origin = frame.t - (timeline.now + self._downtime(frame, wall_ns))
        last = timeline[-1] if len(timeline) else None
        if last and last.run == self.run:
            elapsed_ns = round((self._time_of(frame) - last.t) * 1e9)
            expected_ns = last.wall_ns and last.wall_ns + elapsed_ns
            if wall_ns and abs(wall_ns - expected_ns) > WALL_STEP * 1e9:
                self._redate(wall_ns - elapsed_ns)
            wall_ns = wall_ns or expected_ns
        return self._time_of(frame), wall_ns

    def _time_of(self, frame: Frame) -> float:
        assert self._origin is not None
        return max(self._timeline.now, round(frame.t - self._origin, 6))

    def _downtime(self, frame: Frame, wall_ns: int) -> float:
        if not len(self._timeline):
            return 0
        last = self._timeline[-1]
        if last.wall_ns and 0 < (away := (wall_ns - last.wall_ns) / 1e9) < MAX_DOWNTIME:
            return away
        self._gap_is_a_guess = True
        away = (frame.stamp_ns - last.stamp_ns) / 1e9
        return away if 0 < away < MAX_DOWNTIME else self._period

    def _redate(self, newest_wall_ns: int) -> None:
        """A clock is set because it was wrong, so this run's earlier frames follow it."""
        timeline = self._timeline
        frames = np.flatnonzero(timeline.runs() == self.run)
        walls = timeline.columns["wall_ns"]
        ages = timeline.now - timeline.times[frames]
        walls[frames] = newest_wall_ns - np.rint(ages * 1e9).astype(np.int64)
        first = frames[0]
        if self._gap_is_a_guess and first and walls[first - 1]:
            away = int(walls[first] - walls[first - 1]) / 1e9
            if 0 < away < MAX_DOWNTIME:
                assert self._origin is not None
                shift = float(timeline.times[first - 1] + away - timeline.times[first])
                timeline.times[frames] += shift
                self._origin -= shift
                self._gap_is_a_guess = False
        timeline.save(frames)
