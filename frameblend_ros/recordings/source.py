"""What bags and video files have in common: a stream of pictures, sampled as a topic is."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from frameblend_ros.camera.feed import Feed, Shot
from frameblend_ros.camera.images import IMAGE, BadImage, UnusableTopic
from frameblend_ros.camera.poses import PoseTrack
from frameblend_ros.camera.sampler import SECOND, SMALL_STEP_NS
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.messages import Message, image_message
from frameblend_ros.records import Frame
from frameblend_ros.settings import Settings

log = logging.getLogger(__name__)


class Recording(ABC):
    """Every call of `frames` or `messages` streams the recording from its start."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.settings = settings
        self.files = [path]  # all that is read
        self.duration = 0.0  # seconds, or 0 if the file does not say
        self.image_topic = "image"
        self.image_type = IMAGE
        self.pose_topic = self.pose_type = ""
        self.skipped_frames = 0  # broken ones, in the latest pass
        self.dropped_stamps = 0
        self.damage: list[str] = []

    @property
    def signature(self) -> str:
        """The same only if a replay would give the same frames."""
        digest = hashlib.sha256()
        for file in self.files:
            with file.open("rb") as data:
                digest.update(data.read(2**16) + b"%d" % file.stat().st_size)
        settings = self.settings
        sampling = (self.image_topic, settings.fps, settings.glance_fps, settings.rotate)
        return f"{digest.hexdigest()} {sampling}"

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

    def frames(self, glances: bool = False) -> Generator[Frame, None, None]:
        """Yield the sampled frames, upright and with their poses. `t` starts at 0."""
        feed = Feed(self.settings, self.image_topic, glances)
        fault = None
        patience = min(round(self.settings.pose_tolerance * SECOND), SMALL_STEP_NS)
        for shot in self.shots(feed.poses):
            feed.offer(shot)
            fault = feed.fault or fault
            self.skipped_frames = feed.skipped
            self.dropped_stamps = feed.sampler.dropped_stamps
            if not feed.sampled and isinstance(fault, UnusableTopic):
                break
            yield from feed.release(shot.received_ns - (patience if self.pose_topic else 0))
        yield from feed.release()
        if not feed.sampled:
            raise UserError(f"{self} has no usable picture. {fault or ''}".strip())
        if feed.skipped:
            log.warning("Broken frames skipped in %s: %d. %s", self, feed.skipped, fault)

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

    def __str__(self) -> str:
        return str(self.path)
