"""Turns a robot's messages into frames with poses, for the node and for a replay alike."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from frameblend_ros.camera.feed import Feed, Taken
from frameblend_ros.camera.images import BadImage, rotate
from frameblend_ros.camera.lens import lens_of
from frameblend_ros.camera.locator import Locator
from frameblend_ros.camera.sampler import CLOCK_JUMP_NS, SECOND
from frameblend_ros.camera.shot import Shot
from frameblend_ros.records import Frame
from frameblend_ros.settings import Settings

_MAX_HELD_FRAMES = 8  # for each camera


class Rig:
    """`offer` every shot, and give `locator` every pose. Frames come out of `release`."""

    def __init__(self, settings: Settings, cameras: Sequence[str], glancing: bool = True) -> None:
        self.settings = settings  # may be replaced at any time
        self.feeds = {name: Feed(name) for name in cameras}
        self.locator = Locator()
        self._glancing = glancing
        self._held: deque[Taken] = deque()
        self.restart()

    def restart(self) -> None:
        """Sample the next shot at once, at time 0."""
        self._origins: dict[str, float] = {}  # each camera's own clock at time 0
        self._newest: Taken | None = None
        for feed in self.feeds.values():
            feed.restart()

    def note_clock_step(self, step_ns: int) -> None:
        """Stamps that jump with this computer's clock do not stretch the mission."""
        for feed in self.feeds.values():
            feed.sampler.clock_step_ns = feed.glances.clock_step_ns = step_ns

    def offer(self, camera: str, shot: Shot) -> None:
        glance_fps = self.settings.glance_fps * self._glancing
        if taken := self.feeds[camera].take(shot, self.settings.fps, glance_fps):
            if camera not in self._origins:
                self._origins[camera] = taken.moment.t - self._time_of_a_first(taken)
            taken.t = round(taken.moment.t - self._origins[camera], 9)
            self._newest = taken
            self._held.append(taken)

    def offer_depth(self, camera: str, depth: Shot) -> None:
        self.feeds[camera].depths.append(depth)
        for taken in self._held:
            if taken.feed.name == camera:
                taken.offer_depth(depth)

    def release(self, received_by_ns: float = math.inf) -> Iterator[Frame]:
        """Yield the frames received by then. The rest wait, as a nearer pose may yet come."""
        most = _MAX_HELD_FRAMES * len(self.feeds)
        while self._held and (
            self._held[0].shot.received_ns <= received_by_ns or len(self._held) > most
        ):
            yield self._frame(self._held.popleft())

    def _time_of_a_first(self, taken: Taken) -> float:
        """A camera joins on the time of those that are running."""
        if self._newest is None:
            return 0
        ours, theirs = taken.moment, self._newest.moment
        by_stamp = ours.stamp_ns - theirs.stamp_ns
        by_receipt = ours.received_ns - theirs.received_ns
        one_clock = ours.stamp_ns and theirs.stamp_ns and abs(by_stamp - by_receipt) < CLOCK_JUMP_NS
        return self._newest.t + max(0, by_stamp if one_clock else by_receipt) / SECOND

    def _frame(self, taken: Taken) -> Frame:
        feed = taken.feed
        turn = self.settings.rotation_of(list(self.feeds).index(feed.name))
        lens = feed.info and lens_of(feed.info, "rect" in feed.name, taken.rgb.shape, turn)
        optical = feed.frame_id or (feed.info.header.frame_id.lstrip("/") if feed.info else "")
        pose, eye = self.locator.locate(taken.moment, optical, self.settings)
        depth = None
        with suppress(BadImage):
            depth = rotate(taken.depth.decode(), turn) if taken.depth and lens and eye else None
        shot = taken.shot
        times = (taken.t, shot.stamp_ns, pose, shot.wall_ns)
        return Frame(rotate(taken.rgb, turn), *times, feed.name, taken.glance, eye, lens, depth)
