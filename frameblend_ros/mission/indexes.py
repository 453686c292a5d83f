"""What the indexes hold of each keyframe: a scene vector, and regions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from torch import Tensor

from frameblend_ros.models.indexes import IndexModels
from frameblend_ros.models.region_index import Regions
from frameblend_ros.store.archive import Archive
from frameblend_ros.store.journal import Items
from frameblend_ros.store.rows import Rows
from frameblend_ros.store.shelf import Shelf

# Cosines between scene vectors.
SAME_VIEW = 0.98
SAME_SCENE = 0.88
SCAN_KEYFRAMES = 32  # at once, so that their regions stay in a CPU's cache


class Indexed(NamedTuple):
    """One picture's outputs, which a GPU may still be computing."""

    scene: Tensor | None
    regions: Regions | None


class Indexes:
    def __init__(self, models: IndexModels, archive: Archive, keyframes: set[int]) -> None:
        self.models = models
        self.scenes = Rows((models.scenes.width if models.scenes else 0,))
        for keyframe in sorted(archive.saved("scene") & keyframes):
            self.scenes.add([keyframe], archive.tensor("scene", keyframe)[None])
        self.regions = Shelf(archive, "regions")
        self.last_scene: Tensor | None = None

    @property
    def nbytes(self) -> int:
        return self.scenes.nbytes + self.regions.nbytes

    def holds(self, keyframes: np.ndarray) -> np.ndarray:
        return np.isin(keyframes, self.scenes.owners) | (self.models.scenes is None)

    def see(self, picture: Tensor) -> Indexed:
        scenes, regions = self.models
        return Indexed(
            scenes.picture_vector(picture) if scenes else None,
            regions.regions(picture) if regions else None,
        )

    def add(self, keyframe: int, seen: Indexed) -> Items:
        """Return what the journal needs."""
        items: Items = {}
        if seen.scene is not None:
            items["scene", keyframe] = scene = seen.scene.cpu()
            self.scenes.add([keyframe], scene[None])
        if seen.regions and self.models.regions:
            items["regions", keyframe] = packed = self.models.regions.pack(seen.regions)
            self.regions.put(keyframe, packed)
        return items

    def repeats_the_last(self, seen: Indexed) -> bool:
        if seen.scene is None:
            return False
        last = self.last_scene
        self.last_scene = seen.scene.cpu()
        return last is not None and float(last @ self.last_scene) > SAME_VIEW

    def scan(self, keyframes: list[int]) -> Iterator[np.ndarray]:
        """Yield the keyframes' region records [keyframes, regions], a few at a time."""
        assert self.models.regions
        for start in range(0, len(keyframes), SCAN_KEYFRAMES):
            part = keyframes[start : start + SCAN_KEYFRAMES]
            data = bytearray().join(self.regions[keyframe] for keyframe in part)
            yield np.frombuffer(data, self.models.regions.record).reshape(len(part), -1)

    def drop(self, keyframe: int) -> None:
        self.scenes.drop([keyframe])
        self.regions.drop(keyframe)
