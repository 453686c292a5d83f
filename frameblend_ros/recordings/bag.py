"""Reads a ROS 1 or ROS 2 bag from its data files, so that metadata.yaml may be missing."""

import itertools
import math
import shutil
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import zstandard

from frameblend_ros.camera.images import BadImage, is_colour
from frameblend_ros.camera.locator import SILENT_METRES
from frameblend_ros.camera.packets import codec_of
from frameblend_ros.camera.poses import Fix
from frameblend_ros.camera.rig import Rig
from frameblend_ros.camera.sampler import SECOND, cdr_stamp_ns
from frameblend_ros.camera.shot import Shot
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.messages import Message
from frameblend_ros.recordings.source import Recording
from frameblend_ros.recordings.storage import STORAGES, Contents, Storage
from frameblend_ros.recordings.topics import choose_cameras, choose_pose_topic, choose_tf_topics
from frameblend_ros.settings import Settings

_PROBED_FRAMES = 10


class Bag(Recording):
    def __init__(self, path: Path, files: list[Path], settings: Settings) -> None:
        super().__init__(path, settings)
        self.files = files
        self._scratch = TemporaryDirectory(prefix="frameblend-")
        try:
            self._parts = self._survey()
            self._choose_topics()
        except BaseException:
            self.close()
            raise

    def messages(self) -> Iterator[Message]:
        return self._read(self.types)

    def shots(self, rig: Rig) -> Iterator[tuple[str, Shot]]:
        rig.locator.still_there = _Lookahead(self._read({self.pose_topic})).still_there
        for message in self.messages():
            if feed := rig.feeds.get(message.topic):
                times = cdr_stamp_ns(message.cdr), message.received_ns, message.received_ns
                yield from ((feed.name, shot) for shot in feed.shots(*times, message.parse))
            else:
                with suppress(BadImage):  # a broken pose is no pose
                    self._inform(rig, message)

    def close(self) -> None:
        self._scratch.cleanup()

    def __str__(self) -> str:
        return f"{self.image_topic} in {self.path}"

    def _inform(self, rig: Rig, message: Message) -> None:
        topic, _, received_ns, cdr = message
        if topic == self.pose_topic:
            rig.locator.poses.add(message.parse(), received_ns)
        elif topic in self.tf_topics:
            rig.locator.transforms.add(message.parse(), received_ns, topic.endswith("_static"))
        for camera in self.cameras:
            feed = rig.feeds[camera.image]
            if topic == camera.info:
                feed.info = message.parse()
            elif topic == camera.depth:
                named = bool(self.settings.depth_topic)
                depth = feed.depth_shot(cdr_stamp_ns(cdr), received_ns, message.parse, named)
                rig.offer_depth(feed.name, depth)

    def _survey(self) -> list[tuple[Storage, Contents]]:
        parts = []
        faults = []
        for file in self.files:
            # Parsers of damaged files raise errors of every type.
            try:
                plain = self._decompressed(file) if file.suffix == ".zstd" else file
                storage: Any = STORAGES[plain.suffix](plain)
                parts.append((storage, storage.contents()))
            except Exception as error:
                faults.append(f"Cannot read {file}: {str(error) or 'it ends too soon'}")
        if not parts:
            raise UserError(faults[0])
        for fault in faults:
            self.note_damage(fault)
        for storage, contents in parts:
            if contents.damaged:
                self._note_cut(storage)
        return parts

    def _decompressed(self, file: Path) -> Path:
        plain = Path(self._scratch.name, file.stem)
        with zstandard.open(file, "rb") as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
        return plain

    def _choose_topics(self) -> None:
        filled = [contents for _, contents in self._parts if contents.types]
        types = {topic: kind for contents in filled for topic, kind in contents.types.items()}
        try:
            self.cameras = choose_cameras(types, self.settings, self._is_colour)
            self.tf_topics = choose_tf_topics(types, self.settings)
            self.pose_topic = choose_pose_topic(
                types, self.settings.pose_topic, bool(self.tf_topics)
            )
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from error
        used = (*itertools.chain(*self.cameras), self.pose_topic, *self.tf_topics)
        self.types = {topic: types[topic] for topic in used if topic}
        self.duration = max(0, filled[-1].end_ns - filled[0].start_ns) / SECOND

    def _is_colour(self, topic: str) -> bool:
        """Going by the first of the topic's opening messages that decodes."""
        fault = BadImage("It cannot be read.")
        with closing(self._read({topic})) as messages:
            for message in itertools.islice(messages, _PROBED_FRAMES):
                try:
                    picture = message.parse()
                    return bool(codec_of(picture)) or is_colour(picture, topic)
                except BadImage as error:
                    fault = error
        raise fault

    def _read(self, topics: Collection[str]) -> Generator[Message, None, None]:
        for storage, contents in self._parts:
            if contents.types.keys() & topics:
                try:
                    yield from storage.messages(topics)
                except Exception:
                    self._note_cut(storage)

    def _note_cut(self, storage: Storage) -> None:
        self.note_damage(f"{storage.path.name} is cut short or damaged. Reading up to the damage.")


class _Lookahead:
    """A bag cannot say whether a silent localiser is alive, but its next pose can."""

    def __init__(self, messages: Iterator[Message]) -> None:
        self._messages = messages
        self._next: Message | None = None

    def still_there(self, fix: Fix, confirmed: bool) -> bool:
        if not confirmed and (self._next is None or self._next.received_ns <= fix.received_ns):
            self._next = next((m for m in self._messages if m.received_ns > fix.received_ns), None)
        with suppress(BadImage):
            if not confirmed and self._next:
                at = self._next.parse().pose.pose.position
                return math.hypot(at.x - fix.pose.x, at.y - fix.pose.y) < 2 * SILENT_METRES
        return confirmed
