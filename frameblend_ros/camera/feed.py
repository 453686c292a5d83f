"""Turns a camera's shots into frames with poses, for the node and for a replay alike."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from frameblend_ros.camera.images import BadImage, rotate
from frameblend_ros.camera.poses import PoseTrack
from frameblend_ros.camera.sampler import Moment, Sampler
from frameblend_ros.records import Frame
from frameblend_ros.settings import Settings

_MAX_HELD_FRAMES = 8


class Shot(NamedTuple):
    """A picture that is converted only if it is sampled."""

    stamp_ns: int
    received_ns: int  # on the clock that the poses are received by
    decode: Callable[[], np.ndarray]  # may raise BadImage
    wall_ns: int = 0


class Feed:
    """`offer` every shot and add every pose to `poses`. Frames come out of `release`."""

    def __init__(self, settings: Settings, camera: str, glancing: bool = True) -> None:
        self._glancing = glancing
        self.settings = settings  # may be replaced at any time
        self.camera = camera
        self.poses = PoseTrack()
        self.sampled = 0
        self.skipped = 0
        self.fault: BadImage | None = None  # of the newest shot that was due
        self._held: deque[tuple[Moment, Frame]] = deque()
        self.restart()

    def restart(self) -> None:
        """Sample the next shot at once, at time 0."""
        self.sampler = Sampler(self.settings.fps)
        self._glances = Sampler(self.settings.glance_fps)
        self._origin: float | None = None

    def note_clock_step(self, step_ns: int) -> None:
        """Stamps that jump with this computer's clock do not stretch the mission."""
        self.sampler.clock_step_ns = self._glances.clock_step_ns = step_ns

    def offer(self, shot: Shot) -> None:
        self.sampler.fps = self.settings.fps
        due = self.sampler.offer(shot.stamp_ns, shot.received_ns)
        spare = self._glances.offer(shot.stamp_ns, shot.received_ns)
        glancing = self._glancing and self._glances.fps > self.sampler.fps
        if not (moment := due or (spare if glancing else None)):
            return
        try:
            rgb = rotate(shot.decode(), self.settings.rotate)
        except BadImage as error:
            if due:
                self.skipped += 1
                self.fault = error
            return
        self._glances.take(moment)
        if due:
            self.sampler.take(moment)
            self.sampled += 1
        self.fault = None
        self._origin = moment.t if self._origin is None else self._origin
        t = round(moment.t - self._origin, 9)
        self._held.append(
            (moment, Frame(rgb, t, shot.stamp_ns, None, shot.wall_ns, self.camera, glance=not due))
        )

    def release(self, received_by_ns: float = math.inf) -> Iterator[Frame]:
        """Yield the frames received by then. The rest wait, as a nearer pose may yet come."""
        while self._held and (
            self._held[0][0].received_ns <= received_by_ns or len(self._held) > _MAX_HELD_FRAMES
        ):
            moment, frame = self._held.popleft()
            yield replace(frame, pose=self.poses.nearest(moment, self.settings.pose_tolerance))
