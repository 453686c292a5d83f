"""The part of a mission that a question is about, and how much of it was watched."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from frameblend_ros.mission.mission import Mission
from frameblend_ros.mission.places import Place
from frameblend_ros.mission.timeline import PAUSE_PERIODS
from frameblend_ros.questions.draft import Refusal
from frameblend_ros.questions.found import Found
from frameblend_ros.questions.phrasing import area, duration
from frameblend_ros.questions.times import Clock
from frameblend_ros.records import Coverage, Status, Verdict

LEAST_WATCHED = 0.5  # the share of a span below which finding nothing means little


def clock_of(mission: Mission, blind_seconds: float) -> Clock:
    timeline = mission.timeline
    wall_ns = timeline[-1].wall_ns
    wall_now = datetime.fromtimestamp(wall_ns / 1e9) + timedelta(seconds=blind_seconds)
    return Clock(
        timeline.now + blind_seconds,
        wall_now if wall_ns else None,
        lambda moment: timeline.at_wall_time(round(moment.timestamp() * 1e9)),
    )


def no_frames(mission: Mission) -> Refusal:
    if not len(mission.timeline):
        return Refusal(Status.NO_FRAMES, "No frame has been seen yet.")
    return Refusal(
        Status.NO_FRAMES,
        "No frame is remembered between since and until. The mission runs from "
        f"{mission.timeline.times[0]:.0f} to {mission.timeline.now:.1f} s.",
    )


@dataclass(frozen=True)
class Scope:
    mission: Mission
    clock: Clock
    start: float
    end: float  # infinite if it runs to the present
    camera: str = ""
    place: Place | None = None
    dead_cameras: tuple[str, ...] = ()
    only_newest: bool = False  # each camera's

    @cached_property
    def frames(self) -> np.ndarray:
        timeline = self.mission.timeline
        frames = timeline.between(self.start, self.end)
        if self.only_newest:
            recent = frames[timeline.times[frames] >= timeline.times[frames[-1:]] - self._pause]
            alive = [name for name in timeline.cameras if name not in self.dead_cameras]
            newest = (timeline.of_camera(name, recent)[-1:] for name in alive)
            frames = np.sort(np.concatenate([recent[:0], *newest]))
        if self.camera:
            frames = timeline.of_camera(self.camera, frames)
        return self.mission.ground.frames_of(self.place, frames) if self.place else frames

    @cached_property
    def times(self) -> np.ndarray:
        return self.mission.timeline.times[self.frames]

    @property
    def blind_seconds(self) -> float:
        """How far it runs past the newest frame."""
        return max(0, min(self.end, self.clock.now) - self.mission.timeline.now)

    def narrowed(self, start: float = -math.inf, end: float = math.inf) -> "Scope":
        return replace(self, start=max(self.start, start), end=min(self.end, end))

    def newest(self) -> "Scope":
        return replace(self, only_newest=True)

    def coverage(self, searched: np.ndarray) -> Coverage:
        period = 1 / self.mission.settings.fps
        return (
            self.mission.timeline.coverage(self.frames, searched, period)
            if len(searched)
            else Coverage()
        )

    def qualify(self, found: Found, present: bool = False) -> Found:
        """Time that was not watched never gives an all-clear."""
        if self.blind_seconds and (present or found.verdict is Verdict.NOT_SEEN):
            age = duration(self.clock.now - self.mission.timeline.now)
            return found.doubted(f"my newest view is {age} old")
        if not len(found.searched):
            return found.doubted(self.unseen)
        # A robot only passes through a place, and the answer says for how long.
        whole = not (self.only_newest or self.place)
        if (
            whole
            and found.verdict is Verdict.NOT_SEEN
            and self._watched_share(found) < LEAST_WATCHED
        ):
            return found.doubted("I have no view of most of that time")
        return found

    @property
    def unseen(self) -> str:
        of = area(self.place.name) if self.place else ""
        when = "now" if self.only_newest else "at that time"
        if self.camera:
            return f"I have no view {f'of {of} ' if of else ''}from {self.camera} {when}"
        return f"I have no view of {of} {when}" if of else "I have no view of that time"

    def missing_cameras(self) -> list[str]:
        """Those that saw much less of this time than the others, which an all-clear must name."""
        timeline = self.mission.timeline
        frames = timeline.between(self.start, self.end)
        if self.camera or not len(frames):
            return []
        last_run = timeline[frames[-1]].run
        cameras = {source.camera for source in timeline.sources if source.run == last_run}
        frames = frames[-1:] if len(cameras) < 2 else frames[timeline.runs(frames) == last_run]
        ends = timeline.times[frames[[0, -1]]]
        missing = set(self.dead_cameras if self.end >= timeline.now else ())
        for camera in cameras if len(cameras) > 1 else ():
            times = timeline.times[timeline.of_camera(camera, frames)]
            pauses = np.diff(times, prepend=ends[0], append=ends[1])
            if (pauses[-1] if self.only_newest else pauses.max()) > self._pause:
                missing.add(camera)
        return sorted(missing)

    @property
    def _pause(self) -> float:
        return PAUSE_PERIODS / self.mission.settings.fps

    def watched(self, searched: np.ndarray) -> float:
        """In seconds."""
        return self.mission.timeline.watched(self.frames, searched, 1 / self.mission.settings.fps)

    def _watched_share(self, found: Found) -> float:
        """Time before the mission began is left out, as is deleted time that nobody asked for."""
        timeline = self.mission.timeline
        start = self.start if self.start > 0 else float(timeline.times[0])
        asked = min(self.end, timeline.now) - start
        period = 1 / self.mission.settings.fps
        return (self.watched(found.searched) + period) / asked if asked > 0 else 1
