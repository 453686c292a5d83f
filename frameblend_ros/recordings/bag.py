"""Reads a ROS 1 or ROS 2 bag from its data files, so that metadata.yaml may be missing."""

import re
import shutil
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import zstandard

from frameblend_ros.camera.feed import Shot
from frameblend_ros.camera.images import BadImage, decode_image, unless_depth
from frameblend_ros.camera.poses import PoseTrack
from frameblend_ros.camera.sampler import SECOND, cdr_stamp_ns
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.messages import Message
from frameblend_ros.recordings.source import Recording
from frameblend_ros.recordings.storage import STORAGES, Contents, Storage
from frameblend_ros.recordings.topics import choose_image_topic, choose_pose_topic
from frameblend_ros.settings import Settings

_FILE_NAME = re.compile(r"(?P<bag>[^.].*?)(?:_(?P<split>\d+))?\.(?:mcap|db3|bag)(?:\.zstd)?")
_PROBED_FRAMES = 10


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == "metadata.yaml" or bool(_FILE_NAME.fullmatch(path.name))


class Bag(Recording):
    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        folder = path.parent if path.name == "metadata.yaml" else path
        self.files = _data_files(folder) if folder.is_dir() else [path]
        self._scratch = TemporaryDirectory(prefix="frameblend-")
        try:
            self._parts = self._survey()
            self._choose_topics()
        except BaseException:
            self.close()
            raise

    def messages(self) -> Iterator[Message]:
        return self._read({self.image_topic, self.pose_topic} - {""})

    def shots(self, poses: PoseTrack) -> Iterator[Shot]:
        for message in self.messages():
            if message.topic == self.image_topic:
                received = message.received_ns
                yield Shot(cdr_stamp_ns(message.cdr), received, partial(_rgb, message), received)
            else:
                with suppress(BadImage):  # a broken pose is no pose
                    poses.add(message.parse(), message.received_ns)

    def close(self) -> None:
        self._scratch.cleanup()

    def __str__(self) -> str:
        return f"{self.image_topic} in {self.path}"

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
            self.image_topic = choose_image_topic(types, self.settings.image_topic, self._first)
            self.pose_topic = choose_pose_topic(types, self.settings.pose_topic)
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from error
        self.image_type = types[self.image_topic]
        self.pose_type = types.get(self.pose_topic, "")
        self.duration = max(0, filled[-1].end_ns - filled[0].start_ns) / SECOND

    def _first(self, topic: str) -> Any:
        """Return the first of the topic's opening messages that decodes."""
        fault = BadImage("It cannot be read.")
        with closing(self._read({topic})) as messages:
            for message in islice(messages, _PROBED_FRAMES):
                try:
                    _rgb(message)
                    return message.parse()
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


def _rgb(message: Message) -> np.ndarray:
    return decode_image(unless_depth(message.parse(), message.topic))


def _data_files(folder: Path) -> list[Path]:
    """Return the splits of the one bag in this folder, in numeric order."""
    splits: dict[tuple[str, int], Path] = {}
    for file in sorted(folder.iterdir()):
        if file.is_file() and (name := _FILE_NAME.fullmatch(file.name)):
            # Playing a compressed bag leaves a plain copy beside each file.
            splits.setdefault((name["bag"], int(name["split"] or -1)), file)
    bags = sorted({bag for bag, _ in splits})
    if not bags:
        inner = sorted(str(file.parent) for file in folder.glob("*/metadata.yaml"))
        hint = f" Did you mean {inner[0]}?" if inner else ""
        raise UserError(f"{folder} holds no .mcap, .db3 or .bag file.{hint}")
    if len(bags) > 1:
        raise UserError(f"{folder} holds several bags ({', '.join(bags)}). Name one file.")
    return [splits[key] for key in sorted(splits)]
