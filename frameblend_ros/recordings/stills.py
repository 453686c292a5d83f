"""Reads picture files, each as one sampled frame."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from frameblend_ros.camera.images import BadImage, decode_file
from frameblend_ros.camera.rig import Rig
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.camera.shot import Shot
from frameblend_ros.recordings.source import Recording
from frameblend_ros.settings import Settings


class Stills(Recording):
    def __init__(self, path: Path, files: list[Path], settings: Settings) -> None:
        super().__init__(path, settings)
        self.files = files
        self.duration = (len(files) - 1) / settings.fps

    def shots(self, rig: Rig) -> Iterator[tuple[str, Shot]]:
        for index, file in enumerate(self.files):
            time_ns = round(index * SECOND / self.settings.fps)
            yield self.image_topic, Shot(time_ns, time_ns, partial(_read, file))


def _read(file: Path) -> np.ndarray:
    try:
        return decode_file(file.read_bytes(), file.name)
    except OSError as error:
        raise BadImage(f"Cannot read {file}: {error.strerror}.") from error
