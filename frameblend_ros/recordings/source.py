"""What bags and video files have in common: a stream of pictures, sampled as a topic is."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from frameblend_ros.camera.images import IMAGE, BadImage, UnusableTopic, rotate
from frameblend_ros.camera.poses import PoseTrack
from frameblend_ros.camera.sampler import SECOND, SMALL_STEP_NS, Moment, Sampler
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.messages import Message, image_message
from frameblend_ros.records import Frame
from frameblend_ros.settings import Settings

log = logging.getLogger(__name__)
_MAX_WAITING_FRAMES = 8


class Shot(NamedTuple):
    """A picture that is converted only if it is sampled."""

    stamp_ns: int
    received_ns: int
    decode: Callable[[], np.ndarray]  # may raise BadImage


class Recording(ABC):
    """Every call of `frames` or `messages` streams the recording from its start."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.settings = settings
        self.files = [path]  # all that is read
        self.duration = 0.0  # seconds, or 0 if the file does not say
        self.image_topic, self.image_type = "image", IMAGE
        self.pose_topic = self.pose_type = ""
        self.skipped_frames = 0  # broken ones, in the latest pass
        self.dropped_stamps = 0
        self.damage: list[str] = []

    @abstractmethod
    def shots(self, poses: PoseTrack) -> Iterator[Shot]:
        """Yield every picture, adding the poses that come between them to `poses`."""

    def messages(self) -> Iterator[Message]:
        """Yield every image and pose message, unsampled, in the order received."""
        for shot in self.shots(PoseTrack()):
            try:
                yield image_message(shot.decode(), self.image_topic, shot.stamp_ns)
            except BadImage:
                self.skipped_frames += 1

    def frames(self) -> Generator[Frame, None, None]:
        """Yield the sampled frames, upright and with their poses. `t` starts at 0."""
        poses, tolerance = PoseTrack(), self.settings.pose_tolerance
        # A frame's nearest pose may come just after it.
        patience = min(tolerance * SECOND, SMALL_STEP_NS) if self.pose_topic else 0
        waiting: deque[tuple[Moment, Frame]] = deque()

        def release() -> Frame:
            moment, frame = waiting.popleft()
            return replace(frame, pose=poses.nearest(moment, tolerance))

        for received_ns, sampled in self._sample(poses):
            if sampled:
                waiting.append(sampled)
            while waiting and (
                received_ns >= waiting[0][0].received_ns + int(patience)
                or len(waiting) > _MAX_WAITING_FRAMES
            ):
                yield release()
        while waiting:
            yield release()

    def check(self) -> None:
        """Raise UserError now if there is no usable picture."""
        with closing(self.frames()) as frames:
            next(frames)

    def note_damage(self, description: str) -> None:
        if description not in self.damage:
            self.damage.append(description)
            log.warning("%s", description)

    def close(self) -> None:  # noqa: B027 - most recordings hold nothing between passes
        """Remove any temporary files."""

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _sample(self, poses: PoseTrack) -> Iterator[tuple[int, tuple[Moment, Frame] | None]]:
        """Yield each picture's receive time, with its frame if it is sampled."""
        sampler, origin, fault = Sampler(self.settings.fps), None, ""
        self.skipped_frames = 0
        for shot in self.shots(poses):
            sampled = None
            if moment := sampler.offer(shot.stamp_ns, shot.received_ns):
                try:
                    rgb = rotate(shot.decode(), self.settings.rotate)
                except BadImage as error:
                    self.skipped_frames, fault = self.skipped_frames + 1, str(error)
                    if origin is None and isinstance(error, UnusableTopic):
                        break
                else:
                    sampler.take(moment)
                    origin = moment.t if origin is None else origin
                    sampled = moment, Frame(rgb, round(moment.t - origin, 9), shot.stamp_ns)
            self.dropped_stamps = sampler.dropped_stamps
            yield shot.received_ns, sampled
        if origin is None:
            raise UserError(f"{self} has no usable picture. {fault}".strip())
        if self.skipped_frames:
            log.warning("Broken frames skipped in %s: %d. %s", self, self.skipped_frames, fault)

    def __str__(self) -> str:
        return str(self.path)
