"""RVS-Movie's videos: NumPy arrays of RGB frames, one per second."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from frameblend_ros.camera.images import check_size
from frameblend_ros.camera.rig import Rig
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.camera.shot import Shot
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.source import Recording
from frameblend_ros.settings import Settings


class FrameArray(Recording):
    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        try:
            self._array = np.load(path, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise UserError(f"Cannot read {path} as an array of frames: {error}") from error
        if self._array.dtype != np.uint8 or self._array.shape[3:] != (3,):
            raise UserError(f"{path} must hold uint8 frames shaped [frames, height, width, 3].")
        check_size(self._array.shape[2], self._array.shape[1])
        self.duration = len(self._array)

    def shots(self, rig: Rig) -> Iterator[tuple[str, Shot]]:
        for second, rgb in enumerate(self._array):
            yield self.image_topic, Shot(second * SECOND, second * SECOND, partial(np.array, rgb))
