"""What bags, videos and folders have in common: a stream of pictures, sampled as a topic is."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from frameblend_ros.camera.images import IMAGE, BadImage, UnusableTopic
from frameblend_ros.camera.rig import Rig
from frameblend_ros.camera.sampler import SECOND, SMALL_STEP_NS
from frameblend_ros.camera.shot import Shot
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.messages import Message, image_message
from frameblend_ros.records import Frame
from frameblend_ros.settings import Settings

log = logging.getLogger(__name__)

NO_KEY_FRAME = "It is empty, or its video never reaches a key frame."


class Camera(NamedTuple):
    """Its topics. Those that the recording lacks are empty."""

    image: str
    info: str = ""
    depth: str = ""


class Recording(ABC):
    """Every call of `frames` or `messages` streams the recording from its start."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.settings = settings
        self.files = [path]  # all that is read
        self.duration = 0.0  # seconds, or 0 if the file does not say
        self.cameras = [Camera("image")]
        self.pose_topic = ""
        self.tf_topics: list[str] = []
        self.types = {"image": IMAGE}  # of each topic that is used
        self.skipped_frames = 0  # broken ones, in the latest pass
        self.dropped_stamps = 0
        self.damage: list[str] = []

    @property
    def image_topic(self) -> str:
        return ",".join(camera.image for camera in self.cameras)

    @property
    def has_moving_tf(self) -> bool:
        return not all(topic.endswith("_static") for topic in self.tf_topics)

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
    def shots(self, rig: Rig) -> Iterator[tuple[str, Shot]]:
        """Yield every picture with its camera, giving the rig whatever comes between them."""

    def messages(self) -> Iterator[Message]:
        """Yield every message that is used, unsampled, in the order received."""
        for camera, shot in self.shots(self._rig(False)):
            try:
                yield image_message(shot.decode(), camera, shot.stamp_ns)
            except BadImage:
                self.skipped_frames += 1

    def frames(self, glances: bool = False) -> Generator[Frame, None, None]:
        """Yield the sampled frames, upright and with their poses. `t` starts at 0."""
        rig = self._rig(glances)
        feeds = rig.feeds.values()
        faults: dict[str, BadImage] = {}
        patience = min(round(self.settings.pose_tolerance * SECOND), SMALL_STEP_NS)
        for camera, shot in self.shots(rig):
            rig.offer(camera, shot)
            if fault := rig.feeds[camera].fault:
                faults[camera] = fault
            self.skipped_frames = sum(feed.skipped for feed in feeds)
            self.dropped_stamps = sum(feed.sampler.dropped_stamps for feed in feeds)
            if not rig.feeds[camera].sampled and isinstance(fault, UnusableTopic):
                raise UserError(f"{camera} in {self.path} has no usable picture. {fault}")
            yield from rig.release(shot.received_ns - (patience if len(self.types) > 1 else 0))
        yield from rig.release()
        reason = " ".join(map(str, faults.values()))
        if not any(feed.sampled for feed in feeds):
            raise UserError(f"{self} has no usable picture. {reason or NO_KEY_FRAME}")
        if self.skipped_frames:
            log.warning("Broken frames skipped in %s: %d. %s", self, self.skipped_frames, reason)

    def check(self) -> None:
        """Raise UserError now if there is no usable picture."""
        with closing(self.frames()) as frames:
            pose = next(frames).pose
        if pose and self.tf_topics and pose.frame_id != self.settings.map_frame:
            log.info("The first pose is in %s, not in %s.", pose.frame_id, self.settings.map_frame)

    def note_damage(self, description: str) -> None:
        if description not in self.damage:
            self.damage.append(description)
            log.warning("%s", description)

    def close(self) -> None:  # noqa: B027 - most recordings hold nothing between passes
        """Remove any temporary files."""

    def _rig(self, glances: bool) -> Rig:
        return Rig(self.settings, [camera.image for camera in self.cameras], glances)

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        return str(self.path)
